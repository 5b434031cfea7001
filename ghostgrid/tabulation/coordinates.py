"""Which stored observable covers a request, and where. `holder` names the source in messages."""

from collections.abc import Mapping

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable
from ghostgrid.tabulation.designs import is_geometric

_SAME = 1e-12  # coordinates this close, relative to the largest, differ by rounding alone


def within(key: str, stored: Observable, name: str, values: Floats, holder: str = "table") -> Floats:
    """`values` of one coordinate, if the stored observable covers them."""
    low, high = stored.coordinates[name].min(), stored.coordinates[name].max()
    if not values.size or low <= values.min() <= values.max() <= high:
        return values
    slack = _SAME * max(abs(low), abs(high))
    for bad in values[~((values >= low - slack) & (values <= high + slack))][:1]:
        held = f"{name} = {low:.12g} alone" if low == high else f"{name} from {low:.12g} to {high:.12g}"
        raise GhostgridError(
            f"{name} = {bad:.12g} is outside the {holder}, whose {key!r} has {held}. Stay within that, or "
            "tabulate again with a wider range."
        )
    return np.clip(values, low, high)


def find(
    held: Mapping[str, Observable], wanted: Observable, holder: str = "table"
) -> tuple[str, dict[str, Floats]]:
    """The key of the stored observable that best answers `wanted`, and the coordinates to take from it."""
    answers, refusals = [], []
    for key, stored in held.items():
        if stored.identity != wanted.identity:
            continue
        try:
            coordinates = {
                name: within(key, stored, name, x, holder) for name, x in wanted.coordinates.items()
            }
        except GhostgridError as error:
            refusals.append(error)
            continue
        inexact = sum(
            matches(np.unique(stored.coordinates[n]), x.ravel()) is None for n, x in coordinates.items()
        )
        answers.append(((stored != wanted, inexact, -stored.size), key, coordinates))
    if answers:
        return min(answers, key=lambda answer: answer[0])[1:]
    if refusals:
        raise refusals[0]
    holdings = "; ".join(f"{key}: {stored!r}" for key, stored in held.items())
    raise GhostgridError(
        f"This {holder} does not hold {wanted!r}. Tabulate it, or ask for one of these. {holdings}"
    )


def matches(nodes: Floats, wanted: Floats) -> np.ndarray | None:
    """The index of each wanted value among the nodes, if all of them are nodes."""
    slack = _SAME * np.abs(nodes).max()
    nearest = np.minimum(np.searchsorted(nodes, wanted - slack), len(nodes) - 1)
    return nearest if (np.abs(nodes[nearest] - wanted) <= slack).all() else None


def is_logarithmic(stored: Observable, name: str) -> bool:
    """Whether interpolation along a coordinate runs in its logarithm."""
    declared = any(axis.logarithmic for axis in stored.axes if axis.name == name)
    return declared or is_geometric(np.unique(stored.coordinates[name]))
