"""A job, read from TOML and checked in full before any of it is done."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ghostgrid import observables
from ghostgrid.arguments import as_choice, as_count, as_number
from ghostgrid.cli.inputs import ranges
from ghostgrid.cli.options import GOALS
from ghostgrid.cli.recipes import forecast as forecast_recipe
from ghostgrid.cli.recipes.model import MODEL_KEYS, build_model
from ghostgrid.cli.recipes.sections import location, read_sections, subtable, within
from ghostgrid.data import DATASETS
from ghostgrid.emulation.emulator import MAX_SEED, METHODS
from ghostgrid.errors import GhostgridError
from ghostgrid.sources.model import Model
from ghostgrid.tabulation.designs import Design, Grid, Sobol

SECTIONS = {
    "model": MODEL_KEYS,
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
    """What to tabulate, where, and how to emulate it. docs/recipes.md describes each key."""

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

    @property
    def bins(self) -> int:
        """The number of values for each parameter set."""
        return sum(observable.size for observable in self.observables.values())


def read_recipe(path: str | Path) -> Recipe:
    """Relative paths in a recipe start from its own folder."""
    path = Path(path)
    sections = read_sections(path, SECTIONS)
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
        tolerance = as_number("tolerance", emulator.get("tolerance", 0.01), *GOALS)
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
    section = read_sections(Path(path), SECTIONS)["forecast"]
    with within(Path(path), "forecast"):
        return forecast_recipe.read_section(section)


def read_model(path: str | Path) -> Model:
    section = read_sections(Path(path), SECTIONS)["model"]
    with within(Path(path), "model"):
        return build_model(section.get("preset", "fiducial"), section, Path(path).parent)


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
