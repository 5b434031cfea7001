"""What SOURCE names on the command line, and the parameters set for it."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import ghostgrid as gg
from ghostgrid.arguments import as_choice
from ghostgrid.cli.inputs.ranges import parse_numbers
from ghostgrid.emulation import presets
from ghostgrid.errors import GhostgridError, unknown_name
from ghostgrid.observables import Observable
from ghostgrid.sources.source import Source

_READY_EMULATORS = {f"{name}-emulator": presets.preset_url(name) for name in presets.PRESETS}


@dataclasses.dataclass(frozen=True)
class Named:
    """A source, what to call it in a legend, and the observables that it holds or its recipe lists."""

    source: Source
    label: str
    observables: Mapping[str, Observable]
    box: Any = None  # a recipe's ranges; a store knows its own


def is_recipe(name: str) -> bool:
    return name.lower().endswith(".toml")


def is_store(name: str) -> bool:
    return "://" in name or name.rstrip("/").endswith(".zarr") or (Path(name) / "zarr.json").exists()


def open_source(name: str) -> Named:
    """A source that can answer."""
    named = open_any(name)
    require_answers(named.source)
    return named


def open_model(name: str) -> gg.Model:
    """A preset, or the [model] of a recipe, which need have no other section."""
    if is_recipe(name):
        from ghostgrid.cli.recipes.job import read_model

        return read_model(name)
    return gg.Model.from_preset(name)


def require_answers(source: Any) -> None:
    if hasattr(source, "design") and isinstance(source.design, gg.Sobol):
        raise GhostgridError(
            f"A Sobol table does not interpolate. Make an emulator of it: ghostgrid train {source.path}"
        )


def open_any(name: str) -> Named:
    if is_recipe(name):
        from ghostgrid.cli.recipes.job import read_recipe

        recipe = read_recipe(name)
        return Named(recipe.model, Path(name).stem, recipe.observables, recipe.design.box)
    if name in _READY_EMULATORS:
        ready = gg.open(_READY_EMULATORS[name])
        return Named(ready, name, ready.observables)
    if is_store(name):
        stored = gg.open(name)
        return Named(stored, type(stored).__name__.lower(), stored.observables)
    from ghostgrid.physics.presets import PRESETS

    if name in PRESETS:
        return Named(gg.Model.from_preset(name), name, {})
    inside = sorted(map(str, Path(name).glob("*.zarr")))
    if inside:
        raise GhostgridError(f"{name} is a folder of results. Name one of them: {', '.join(inside)}.")
    unknown = unknown_name("preset", name, [*PRESETS, *_READY_EMULATORS])
    raise GhostgridError(f"{unknown} Or give the path of a recipe (.toml), table or emulator.")


def store_location(name: str) -> tuple[str, dict[str, Any] | None]:
    """A store's path and its fsspec options. A recipe stands for its table."""
    if not is_recipe(name):
        return _READY_EMULATORS.get(name, name), None
    from ghostgrid.cli.recipes.job import read_recipe

    recipe = read_recipe(name)
    return recipe.table, recipe.storage_options


def parse_settings(settings: list[str] | None, source: Source) -> dict[str, Any]:
    """The values of `--set NAME=VALUE`, each a number or an array."""
    values: dict[str, Any] = {}
    for setting in settings or ():
        name, equals, text = (part.strip() for part in setting.partition("="))
        if not equals:
            raise GhostgridError(f"--set takes NAME=VALUE, such as sfr_sigma=0.25, not {setting!r}.")
        if as_choice("parameter", name, source.parameters) in values:
            raise GhostgridError(f"--set gives {name} twice. For several values, write {name}=1,2,3.")
        values[name] = parse_numbers(f"--set {name}", text)
    return values


def hubble_constant(params: Mapping[str, float]) -> float:
    """The h to convert measurements to, for a source with these parameters."""
    from ghostgrid.data.conventions import DEFAULT_H

    return params.get("cosmology_h", DEFAULT_H)
