"""A fit, read from TOML and checked in full before any of it is done."""

import dataclasses
import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ghostgrid.arguments import as_choice, as_flag, as_floats
from ghostgrid.cli.inputs import ranges
from ghostgrid.cli.inputs.sources import hubble_constant, is_store, open_source
from ghostgrid.cli.recipes.model import MODEL_KEYS, build_model
from ghostgrid.cli.recipes.sections import location, read_sections, subtable, within
from ghostgrid.data import DATASETS, Measurement, load_data
from ghostgrid.data.reading import read_data
from ghostgrid.errors import GhostgridError
from ghostgrid.inference.likelihood import Likelihood
from ghostgrid.inference.posterior import Posterior
from ghostgrid.sources.source import Source

_SECTIONS = {
    "model": (*MODEL_KEYS, "source"),
    "priors": None,
    "data": None,
    "fit": ("method", "samples", "r_hat", "budget", "chains", "starts", "seed", "output"),
}
_LIKELIHOOD_KEYS = tuple(field.name for field in dataclasses.fields(Likelihood))[1:]
_READING_KEYS = tuple(
    name
    for name, parameter in list(inspect.signature(read_data).parameters.items())[1:]
    if name not in ("name", "to_h") and parameter.kind is not parameter.VAR_KEYWORD
)
_OBSERVABLE_KEYS = (
    "band",
    "component",
    "quantity",
    "z",
    "population",
    "cumulative",
    "dust",
    "frequency",
    "min_log_mstar",
)


@dataclasses.dataclass(frozen=True)
class FitRecipe:
    posterior: Posterior
    unfitted: tuple[Likelihood, ...]  # for `check` alone
    options: dict[str, Any]  # of `fit`
    output: Path


def read_fit_recipe(path: str | Path) -> FitRecipe:
    """Relative paths in a recipe start from its own folder."""
    path = Path(path)
    sections = read_sections(path, _SECTIONS, "ghostgrid init --fit")
    with within(path, "model"):
        source, fixed = _source(sections["model"], path.parent)
    terms: dict[bool, list[Likelihood]] = {True: [], False: []}
    for name in sections["data"]:
        with within(path, f"data.{name}"):
            entry = dict(subtable(sections["data"], name))
            fitted = as_flag("fit", entry.pop("fit", True))
            terms[fitted].append(
                _likelihood(name, entry, path.parent, hubble_constant({**source.params, **fixed}))
            )
    if not terms[True] or not sections["priors"]:
        raise GhostgridError(
            f"{path} needs [priors] and a [data.NAME] table to fit. `ghostgrid init --fit` writes an example."
        )
    with within(path, "priors"):
        priors = {name: _prior(name, form, source) for name, form in sections["priors"].items()}
        posterior = Posterior(source, terms[True], priors, fixed)
    with within(path, "fit"):
        options = dict(sections["fit"])
        output = Path(location(options.pop("output", f"{path.stem}-results"), "output", path.parent))
    return FitRecipe(posterior, tuple(terms[False]), options, output)


def _source(section: Mapping[str, Any], folder: Path) -> tuple[Source, dict[str, float]]:
    if "source" not in section:
        return build_model(section.get("preset", "fiducial"), section, folder), {}
    for key in section.keys() - {"source", "parameters"}:
        raise GhostgridError(f"source names a table or an emulator, which has its own {key}. Drop one.")
    name = section["source"]
    place = location(name, "source", folder)
    source = open_source(place if Path(place).exists() or is_store(place) else name).source
    return source, subtable(section, "parameters")


def _prior(name: str, form: Any, source: Source) -> Any:
    if isinstance(form, Mapping) and form.keys() & {"plus_minus", "factor"}:
        return ranges.sobol_range(form, source.params[as_choice("parameter", name, source.parameters)])
    return form


def _likelihood(name: str, entry: dict[str, Any], folder: Path, h: float) -> Likelihood:
    own = ("file", *_READING_KEYS, *_OBSERVABLE_KEYS) if "file" in entry else ()
    for key, value in entry.items():
        if isinstance(value, dict) and key != "where":
            raise GhostgridError(f'Put a name that has a dot in quotes, as in [data."{name}.{key}"].')
        as_choice("key", key, ("fit", "range", "file", *_LIKELIHOOD_KEYS, *own[1:]))
    options = {key: entry.pop(key) for key in _LIKELIHOOD_KEYS if key in entry}
    limits = entry.pop("range", None)
    if own:
        if isinstance(entry.get("covariance"), str):
            entry["covariance"] = location(entry["covariance"], "covariance", folder)
        if not entry.keys() >= {"kind", "x"}:
            raise GhostgridError('A file needs a kind, such as "luminosity_function", and its column x.')
        data = read_data(location(entry.pop("file"), "file", folder), to_h=h, name=name, **entry)
    else:
        data = load_data(as_choice("data set (or give a file)", name, DATASETS), h)
    return Likelihood(data if limits is None else _cut(data, limits), **options)


def _cut(data: Measurement, given: Any) -> Measurement:
    limits, x = as_floats("range", given), data.observable.axes[0].values
    if limits.shape != (2,):
        raise GhostgridError(f"range must be [low, high], not {given!r}.")
    if not (keep := (x >= limits.min()) & (x <= limits.max())).any():
        raise GhostgridError(
            f"range = {given} holds none of its bins, which run from {x.min():g} to {x.max():g}."
        )
    return data.select(keep)
