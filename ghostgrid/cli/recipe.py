"""A job, read from TOML and checked in full before any of it is done."""

import contextlib
import dataclasses
import tomllib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import ghostgrid as gg
from ghostgrid import observables
from ghostgrid.arguments import as_choice, as_count, as_flag, as_number
from ghostgrid.cli import forecast_recipe, ranges
from ghostgrid.data import DATASETS
from ghostgrid.emulation.emulator import MAX_SEED, METHODS
from ghostgrid.errors import GhostgridError
from ghostgrid.physics.relations.submm import PUBLISHED
from ghostgrid.sources.model import Model
from ghostgrid.tabulation.designs import Design, Grid, Sobol

_OPTIONS = {"subhalos": gg.TinkerWetzel10Subhalos, "lensing": gg.StrongLensing}
_BIASES = {"tinker10": gg.Tinker10Bias, "sheth_tormen99": gg.ShethTormen99Bias}

SECTIONS = {
    "model": ("preset", "tolerance", "halos", "power", "submm", "optical", "bias", *_OPTIONS, "parameters"),
    "observables": None,
    "design": ("kind", "n", "seed", "parameters"),
    "table": ("path", "chunk", "storage_options"),
    "cluster": None,  # `connect` knows its keys
    "emulator": ("method", "tolerance", "seed"),
    "report": ("data",),
    "forecast": forecast_recipe.KEYS,
}


@dataclasses.dataclass(frozen=True)
class Recipe:
    preset: str
    model: Model
    observables: dict[str, observables.Observable]
    design: Design
    table: str
    names_its_table: bool
    chunk: int | None
    storage_options: dict[str, Any] | None = dataclasses.field(repr=False)
    cluster: dict[str, Any] = dataclasses.field(repr=False)
    method: str
    tolerance: float
    seed: int
    data: tuple[str, ...]


def read_recipe(path: str | Path) -> Recipe:
    """Relative paths in a recipe start from its own folder."""
    path = Path(path)
    sections = read_sections(path)
    with within(path, "model"):
        preset = sections["model"].get("preset", "fiducial")
        model = build_model(preset, sections["model"], path.parent)
    wanted = dict(read_forecast(path).campaign.observables) if sections["forecast"] else {}
    for key in sections["observables"]:
        with within(path, f"observables.{key}"):
            if not key.isidentifier():
                raise GhostgridError("Name an observable with letters, digits and _, starting with a letter.")
            if key in wanted:
                raise GhostgridError("[forecast] makes an observable of this name. Choose another.")
            wanted[key] = observables.from_dict(_expanded(subtable(sections["observables"], key)))
    if not wanted:
        raise GhostgridError(f"{path} has no [observables.NAME] table. `ghostgrid init` writes an example.")
    with within(path, "design"):
        design = _design(sections["design"], model)
    with within(path, "table"):
        table = sections["table"]
        place = location(table.get("path", f"{path.stem}.zarr"), "path", path.parent)
        chunk = as_count("chunk", table["chunk"], 1, 2**30) if "chunk" in table else None
        storage = subtable(table, "storage_options") or None
    with within(path, "emulator"):
        emulator = sections["emulator"]
        method = as_choice("method", emulator.get("method", "pca"), METHODS)
        tolerance = as_number("tolerance", emulator.get("tolerance", 0.01), 1e-9, 0.999)
        seed = as_count("seed", emulator.get("seed", 0), 0, MAX_SEED)
    with within(path, "report"):
        names = sections["report"].get("data", [])
        data = tuple(
            as_choice("data set", n, DATASETS) for n in (names if isinstance(names, list) else [names])
        )
    return Recipe(
        preset=preset,
        model=model,
        observables=wanted,
        design=design,
        table=place,
        names_its_table="path" in table,
        chunk=chunk,
        storage_options=storage,
        cluster=sections["cluster"],
        method=method,
        tolerance=tolerance,
        seed=seed,
        data=data,
    )


def read_forecast(path: str | Path) -> forecast_recipe.ForecastRecipe:
    section = read_sections(Path(path))["forecast"]
    with within(Path(path), "forecast"):
        return forecast_recipe.read_section(section)


def read_model(path: str | Path) -> Model:
    section = read_sections(Path(path))["model"]
    with within(Path(path), "model"):
        return build_model(section.get("preset", "fiducial"), section, Path(path).parent)


def read_sections(
    path: Path, known: Mapping[str, Collection[str] | None] = SECTIONS, example: str = "ghostgrid init"
) -> dict[str, dict[str, Any]]:
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise GhostgridError(
            f"Cannot read the recipe {path}: {error.strerror}. `{example}` writes an example."
        ) from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise GhostgridError(f"{path} is not valid TOML in UTF-8: {error}.") from error
    for name in content:
        with within(path, name):
            as_choice("section", name, known)
            subtable(content, name, known[name])
    return {name: content.get(name, {}) for name in known}


def build_model(preset: str, section: Mapping[str, Any], folder: Path) -> Model:
    model = Model.from_preset(preset)
    if "tolerance" in section:
        model = model.with_tolerance(section["tolerance"])
    if "halos" in section and "power" in section:
        raise GhostgridError("Give either halos (a mass function) or power (a spectrum), not both.")
    for slot in section.keys() & {"submm", "optical"}:
        model = model.replace(**{slot: _relation(slot, section[slot], folder)})
    for slot in section.keys() & _OPTIONS.keys():
        model = model.replace(**{slot: _OPTIONS[slot]() if as_flag(slot, section[slot]) else None})
    if "bias" in section:
        model = model.replace(bias=_BIASES[as_choice("bias", section["bias"], _BIASES)]())
    model = model.with_params(**subtable(section, "parameters", model.parameters))
    if "halos" in section:
        return model.replace(halos=gg.TabulatedHalos.from_file(location(section["halos"], "halos", folder)))
    if "power" in section:
        power = gg.TabulatedPower.from_file(location(section["power"], "power", folder))
        return model.replace(halos=gg.Tinker08(power=power))
    return model


def _relation(slot: str, name: Any, folder: Path) -> gg.Relation:
    """A refit's file, or a published set of sub-mm coefficients."""
    if slot == "submm" and not str(name).lower().endswith(".json"):
        return PUBLISHED[as_choice("sub-mm relation (or a refit's .json file)", name, PUBLISHED)]
    return gg.Refit.load(location(name, slot, folder)).relation_for(slot)


def _design(section: Mapping[str, Any], model: Model) -> Design:
    is_grid = as_choice("kind of design", section.get("kind", "sobol"), ("sobol", "grid")) == "grid"
    read, varied = ranges.grid_values if is_grid else ranges.sobol_range, {}
    for name, form in subtable(section, "parameters").items():
        value = model.params[as_choice("parameter", name, model.parameters)]
        try:
            varied[name] = read(form, value)
        except GhostgridError as error:
            raise GhostgridError(f"for {name}: {error}") from None
    if not varied:
        raise GhostgridError("Name the parameters to vary under [design.parameters].")
    if is_grid and section.keys() & {"n", "seed"}:
        raise GhostgridError("A grid takes no n or seed: each parameter has its own values.")
    design = Grid(varied) if is_grid else Sobol(varied, section.get("n", 4096), section.get("seed", 0))
    for name, limits in design.limits.items():
        for limit in limits:
            as_number(name, limit, model.parameters[name].low, model.parameters[name].high)
    return design


def _expanded(options: Mapping[str, Any]) -> dict[str, Any]:
    """An observable's options with short forms written out; a joint function holds two observables."""
    expanded = dict(options)
    for name, value in options.items():
        if isinstance(value, dict) and name not in ("survey", "other"):
            expanded[name] = _expanded(value) if name in ("first", "second") else ranges.expand(value)
    return expanded


def subtable(parent: Mapping[str, Any], name: str, keys: Collection[str] | None = None) -> dict[str, Any]:
    table = parent.get(name, {})
    if not isinstance(table, dict):
        raise GhostgridError(f"{name} must be a table of keys and values, not {table!r}.")
    for key in table if keys is not None else ():
        as_choice("parameter" if name == "parameters" else "key", key, keys or ())
    return table


def location(value: Any, name: str, folder: Path) -> str:
    if not isinstance(value, str) or not value:
        raise GhostgridError(f"{name} must be a path in quotes, not {value!r}.")
    return value if "://" in value else str(folder / Path(value).expanduser())


@contextlib.contextmanager
def within(path: Path, section: str) -> Iterator[None]:
    try:
        yield
    except GhostgridError as error:
        raise GhostgridError(f"{path}, [{section}]: {error}") from None
