"""Checks that a plot was given the results that it draws."""

from collections.abc import Iterable, Mapping
from typing import Any

import xarray as xr

from ghostgrid.arguments import as_list
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable

Observables = Observable | Iterable[Observable] | Mapping[str, Observable]


def keyed(observables: Observables) -> dict[str, Observable]:
    """By the keys that results have for them."""
    if isinstance(observables, Mapping):
        return dict(zip(observables, _observables(list(observables.values())), strict=True))
    items = _observables(observables)
    if len({observable.key for observable in items}) < len(items):
        raise GhostgridError("Two of these observables have the same name: pass a dict with a key for each.")
    return {observable.key: observable for observable in items}


def _observables(given: Any) -> list[Observable]:
    kind: Any = Observable
    return as_list("observables", given, kind, "an observable, such as those in source.observables")


def require_result(name: str, given: Any, maker: str, dimensions: set[str]) -> None:
    if not isinstance(given, xr.Dataset) or not all(given.sizes.get(dim) for dim in dimensions):
        raise GhostgridError(
            f"{name} must be the Dataset that {maker} returns, with its dimensions "
            f"{', '.join(sorted(dimensions))}; this {type(given).__name__} is not."
        )


def other_observable(key: str, maker: str) -> GhostgridError:
    return GhostgridError(
        f"The values of {key!r} in this result are at other points than this observable's. "
        f"Pass the observables that {maker} was given, or source.observables."
    )
