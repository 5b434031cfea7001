"""A stored observable, seen at other coordinates."""

import dataclasses
import hashlib
from collections.abc import Mapping

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable
from ghostgrid.tabulation.answering.scales import Scale
from ghostgrid.tabulation.designs import is_geometric
from ghostgrid.tabulation.interpolation.interpolator import Nodes, resample

_SAME = 1e-12  # coordinates this close, relative to the largest, differ by rounding alone


@dataclasses.dataclass(frozen=True, eq=False)
class Selection:
    """`coordinates` has every coordinate of `stored`, within its range, in the order of the result."""

    key: str
    stored: Observable
    coordinates: Mapping[str, Floats]
    scale: Scale
    redshift_kinks: tuple[float, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(values.size for values in self.coordinates.values())

    @property
    def token(self) -> str:
        parts = [(name, values.tobytes()) for name, values in self.coordinates.items()]
        return hashlib.sha256(repr((type(self), self.key, self.scale, parts)).encode()).hexdigest()

    def scaled(self, chunk: Floats, taps: int) -> Floats:
        return self.scale.forward(chunk)

    def apply(self, chunk: Floats, rank: int, taps: int) -> Floats:
        """A chunk, whose first `rank` axes are the design's, on its scale and at the new coordinates."""
        stored = self.stored.coordinates
        values = self.scaled(chunk, taps).reshape(chunk.shape[:rank] + tuple(x.size for x in stored.values()))
        # Shrinking axes go first, so that nothing on the way is larger than both the chunk and the result.
        for name in sorted(stored, key=lambda name: self.coordinates[name].size / stored[name].size):
            axis, wanted = rank + list(stored).index(name), self.coordinates[name].ravel()
            if np.array_equal(wanted, stored[name].ravel()):
                continue
            nodes, positions = np.unique(stored[name], return_index=True)
            nearest = _matches(nodes, wanted)
            if nearest is not None:
                values = values.take(positions[nearest], axis)
            else:
                levels = np.array([self.scale.level], float)
                values = resample(values.take(positions, axis), axis, self.nodes(name), wanted, levels, taps)
        return values.transpose(*range(rank), *(rank + list(stored).index(name) for name in self.coordinates))

    def nodes(self, name: str) -> Nodes:
        values = np.unique(self.stored.coordinates[name])
        log = is_geometric(values) or any(a.logarithmic for a in self.stored.axes if a.name == name)
        ends = [0]  # a kink is honoured if it is at a node, with enough for a cubic on each side
        for kink in sorted(self.redshift_kinks) if name == "redshift" else ():
            index = _matches(values, np.array([kink]))
            if index is not None and ends[-1] + 3 <= index[0] < len(values) - 3:
                ends.append(index[0])
        return Nodes(values, log, tuple(values[ends[1:]]))


def within(key: str, stored: Observable, name: str, values: Floats) -> Floats:
    """`values` of one coordinate, if the stored observable covers them."""
    low, high = stored.coordinates[name].min(), stored.coordinates[name].max()
    if not values.size or low <= values.min() <= values.max() <= high:
        return values
    slack = _SAME * max(abs(low), abs(high))
    for bad in values[~((values >= low - slack) & (values <= high + slack))][:1]:
        held = f"{name} = {low:.12g} alone" if low == high else f"{name} from {low:.12g} to {high:.12g}"
        raise GhostgridError(
            f"{name} = {bad:.12g} is outside the table, whose {key!r} has {held}. Stay within that, or "
            "tabulate again with a wider range."
        )
    return np.clip(values, low, high)


def find(held: Mapping[str, Observable], wanted: Observable) -> tuple[str, dict[str, Floats]]:
    """The key of the stored observable that best answers `wanted`, and the coordinates to take from it."""
    answers, refusals = [], []
    for key, stored in held.items():
        if stored.identity != wanted.identity:
            continue
        try:
            coordinates = {name: within(key, stored, name, x) for name, x in wanted.coordinates.items()}
        except GhostgridError as error:
            refusals.append(error)
            continue
        inexact = sum(
            _matches(np.unique(stored.coordinates[n]), x.ravel()) is None for n, x in coordinates.items()
        )
        answers.append(((stored != wanted, inexact, -stored.size), key, coordinates))
    if answers:
        return min(answers, key=lambda answer: answer[0])[1:]
    if refusals:
        raise refusals[0]
    holdings = "; ".join(f"{key}: {stored!r}" for key, stored in held.items())
    raise GhostgridError(
        f"This table does not hold {wanted!r}. Tabulate it, or ask for one of these. {holdings}"
    )


def _matches(nodes: Floats, wanted: Floats) -> np.ndarray | None:
    """The index of each wanted value among the nodes, if all of them are nodes."""
    slack = _SAME * np.abs(nodes).max()
    nearest = np.minimum(np.searchsorted(nodes, wanted - slack), len(nodes) - 1)
    return nearest if (np.abs(nodes[nearest] - wanted) <= slack).all() else None
