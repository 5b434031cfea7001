"""A stored observable, seen at other coordinates."""

import dataclasses
import hashlib
from collections.abc import Mapping

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.observables import Observable
from ghostgrid.tabulation.answering.scales import Scale
from ghostgrid.tabulation.coordinates import is_logarithmic, matches
from ghostgrid.tabulation.interpolation.interpolator import Nodes, resample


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
            nearest = matches(nodes, wanted)
            if nearest is not None:
                values = values.take(positions[nearest], axis)
            else:
                levels = np.array([self.scale.level], float)
                values = resample(values.take(positions, axis), axis, self.nodes(name), wanted, levels, taps)
        return values.transpose(*range(rank), *(rank + list(stored).index(name) for name in self.coordinates))

    def nodes(self, name: str) -> Nodes:
        values = np.unique(self.stored.coordinates[name])
        ends = [0]  # a kink is honoured if it is at a node, with enough for a cubic on each side
        for kink in sorted(self.redshift_kinks) if name == "redshift" else ():
            index = matches(values, np.array([kink]))
            if index is not None and ends[-1] + 3 <= index[0] < len(values) - 3:
                ends.append(index[0])
        return Nodes(values, is_logarithmic(self.stored, name), tuple(values[ends[1:]]))
