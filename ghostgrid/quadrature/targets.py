"""Where a distribution is wanted."""

import dataclasses
import functools

import numpy as np

from ghostgrid.arguments import Floats


@dataclasses.dataclass(frozen=True, eq=False)
class Targets:
    """Densities at points, where `low` equals `high`, or else the amounts between the two.

    One limit may be infinite. Results below `floor` need only absolute accuracy.
    """

    low: Floats
    high: Floats
    floor: Floats

    def __len__(self) -> int:
        return len(self.low)

    def __getitem__(self, index: slice | np.ndarray) -> "Targets":
        return Targets(self.low[index], self.high[index], self.floor[index])

    @functools.cached_property
    def pointwise(self) -> bool:
        return bool(self.low[0] == self.high[0])

    @functools.cached_property
    def cumulative(self) -> bool:
        return bool(np.isinf(self.high[0] - self.low[0]))

    @functools.cached_property
    def positions(self) -> Floats:
        """A finite point of each."""
        return np.where(np.isfinite(self.low), self.low, self.high)

    @functools.cached_property
    def span(self) -> tuple[float, float]:
        """The lowest and highest finite limit."""
        limits = np.concatenate([self.low, self.high])
        limits = limits[np.isfinite(limits)]
        return float(limits.min()), float(limits.max())

    @functools.cached_property
    def _bytes(self) -> bytes:
        return self.low.tobytes() + self.high.tobytes() + self.floor.tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Targets) and self._bytes == other._bytes

    def __hash__(self) -> int:
        return hash(self._bytes)
