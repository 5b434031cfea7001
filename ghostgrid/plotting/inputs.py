"""Checks that a plot was given the results that it draws."""

import reprlib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import xarray as xr

from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable

Observables = Observable | Iterable[Observable] | Mapping[str, Observable]
T = TypeVar("T")


def listed(name: str, given: Any, kind: type[T], wanted: str) -> list[T]:
    """One `kind` of thing, or several, as a list."""
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, kind) else [given]
    if not items or not all(isinstance(item, kind) for item in items):
        raise GhostgridError(f"{name} must be {wanted}, or a list of them, not {reprlib.repr(given)}.")
    return items


def keyed(observables: Observables) -> dict[str, Observable]:
    """By the keys that results have for them."""
    if isinstance(observables, Mapping):
        return dict(zip(observables, _observables(list(observables.values())), strict=True))
    return {observable.key: observable for observable in _observables(observables)}


def _observables(given: Any) -> list[Observable]:
    kind: Any = Observable
    return listed("observables", given, kind, "an observable, such as those in source.observables")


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
