"""What is tabulated, a source or a user's function, as one kind of callable."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, as_floats
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable
from ghostgrid.sources.evaluator import Evaluator
from ghostgrid.sources.source import Source

Subject = Source | Callable[[Floats], Any]
Batched = Callable[[Floats], Floats]


class FailedSetError(GhostgridError):
    """A parameter set has no result. The rest of a build can go on."""


class _WrongShapeError(GhostgridError):
    """The function's result has the wrong form, whichever sets it is given."""


def keyed_observables(subject: Any, observables: Any) -> dict[str, Observable]:
    if isinstance(subject, Source):
        return subject.keyed(observables)
    if not callable(subject):
        raise GhostgridError(f"tabulate takes a Model or a function of an (n, d) array, not {subject!r}.")
    items = observables if isinstance(observables, list | tuple) else [observables]
    pairs = (
        list(observables.items()) if isinstance(observables, Mapping) else [(None, item) for item in items]
    )
    if not pairs or not all(isinstance(item, Observable) for _, item in pairs):
        raise GhostgridError(
            f"Label what the function returns, as in Output('y', at={{'x': [1, 2]}}), not {observables!r}."
        )
    keyed = {item.key if key is None else key: item for key, item in pairs}
    if len(keyed) < len(pairs):
        raise GhostgridError("Two of these observables have the same name: pass a dict with a key for each.")
    if len(set(keyed.values())) < len(keyed):
        raise GhostgridError("Two of these outputs have the same label: give each Output its own name.")
    return keyed


def evaluator_of(
    subject: Subject,
    observables: Mapping[str, Observable],
    names: Sequence[str],
    held: Mapping[str, float] | None = None,
) -> Batched:
    """A function from (n, d) values of `names` to (n, bins)."""
    if isinstance(subject, Source):
        return subject.evaluator(list(observables.values()), names, **(held or {}))
    if not callable(subject):
        raise GhostgridError(f"model must be a Model or a function, not {subject!r}.")
    if isinstance(subject, Evaluator) and subject.vary != tuple(names):
        raise GhostgridError(
            f"The evaluator varies {subject.vary} and the design {tuple(names)}; make them agree."
        )
    return lambda points: _flattened(subject(points.copy()), observables, len(points))


def evaluate(function: Batched, points: Floats, names: Sequence[str]) -> Floats:
    """Finite values for all of `points`, or an error that gives the first set at fault."""
    try:
        values = function(points)
    except _WrongShapeError:
        raise
    except Exception as error:
        culprit, cause = _isolate(function, points, error)
        where = describe_set(names, culprit[0])
        if len(culprit) > 1:
            where = f"a batch of {len(culprit)} sets, none of which fails alone, starting at {where}"
        reason = str(cause) if isinstance(cause, GhostgridError) else f"{type(cause).__name__}: {cause}"
        raise FailedSetError(f"The model failed for {where}: {reason}") from cause
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        where = describe_set(names, points[row])
        raise FailedSetError(
            f"The model gave {values[row, column]} for {where}; a table holds finite values."
        )
    return values


def describe_set(names: Sequence[str], point: Floats) -> str:
    return ", ".join(f"{name} = {value!r}" for name, value in zip(names, point.tolist(), strict=True))


def _isolate(function: Batched, points: Floats, error: Exception) -> tuple[Floats, Exception]:
    """Halve a failing batch for as long as one half still fails."""
    if len(points) > 1:
        for half in np.array_split(points, 2):
            try:
                function(half)
            except Exception as narrower:
                return _isolate(function, half, narrower)
    return points, error


def _flattened(result: Any, observables: Mapping[str, Observable], n: int) -> Floats:
    size = sum(observable.size for observable in observables.values())
    if hasattr(result, "columns") and observables.keys() <= set(result.columns):
        result = {key: result[key] for key in observables}  # a data frame goes by its names, in any order
    if isinstance(result, Mapping):
        for key in observables.keys() - result.keys():
            raise _WrongShapeError(f"The function returned the keys {list(result)}, without {key!r}.")
        return np.hstack([_columns(key, result[key], n, item.shape) for key, item in observables.items()])
    shape = next(iter(observables.values())).shape if len(observables) == 1 else (size,)
    return _columns("the result", result, n, shape).copy()  # the function may use its array again


def _columns(name: str, result: Any, n: int, shape: tuple[int, ...]) -> Floats:
    values = as_floats(name, result)
    flat = (n, int(np.prod(shape)))
    if values.shape not in ((n, *shape), flat) and not (flat[1] == 1 and values.shape == (n,)):
        raise _WrongShapeError(
            f"Given {n} parameter sets, one in each row, the function must return {name} with the shape "
            f"{(n, *shape)}, not {values.shape}."
        )
    return values.reshape(flat)
