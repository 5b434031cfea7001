"""Values on a rectilinear grid in memory, made ready for the kernels."""

import dataclasses
import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ghostgrid.arguments import Floats
from ghostgrid.tabulation.interpolation import kernels, tails

TAPS = {"linear": 2, "cubic": 4}


@dataclasses.dataclass(frozen=True, eq=False)
class Nodes:
    """Two or more increasing coordinates, and whether interpolation runs in their logarithm."""

    values: Floats
    log: bool = False
    kinks: tuple[float, ...] = ()  # nodes that no stencil may straddle

    @cached_property
    def warped(self) -> Floats:
        return np.log(self.values) if self.log else self.values

    @property
    def is_even(self) -> bool:
        even = np.linspace(self.warped[0], self.warped[-1], len(self))
        return not self.kinks and np.abs(self.warped - even).max() < 1e-12 * (even[1] - even[0])

    def __getitem__(self, part: slice) -> "Nodes":
        return Nodes(self.values[part], self.log, self.kinks)

    def __len__(self) -> int:
        return len(self.values)


class Interpolator:
    """`values` is (*nodes, columns), already on its scale; `levels` is (columns or 1, 2)."""

    def __init__(self, nodes: Sequence[Nodes], values: Floats, levels: Floats, taps: int) -> None:
        self.columns = values.shape[-1]
        poor = _poor(values, levels)
        values = marked = _aligned(values)
        if poor.any():
            marked = _aligned(values)
            marked[..., : self.columns][poor] = np.nan
        rows, first = [], 0
        for dim, axis in enumerate(nodes):
            stride = math.prod(values.shape[dim + 1 :])
            rows.append((len(axis), stride, min(taps, len(axis)), first, axis.log, axis.is_even))
            first += len(axis)
        self._axes = np.array(rows, np.int64)
        self._nodes = np.vstack([_stencils(axis, min(taps, len(axis))) for axis in nodes])
        self._marked, self._values, self._levels = marked.ravel(), values.ravel(), levels
        self.nbytes = values.nbytes * (1 if marked is values else 2)
        simple = self.columns == 1 and taps == 2 and len(nodes) <= 3 and self._axes[:, kernels.IS_EVEN].all()
        self._kernel = kernels.trilinear if simple else kernels.interpolate
        stencil_bytes = 8 * values.shape[-1] * self._axes[:, kernels.TAPS].prod()
        self.gains_from_order = stencil_bytes >= 2**13 and values.nbytes >= 2**19

    def __call__(self, points: Floats, out: Floats | None = None) -> Floats:
        """(n, columns) at C-ordered `points`, n >= 1, which must lie within the nodes."""
        if out is None:
            out = np.empty((len(points), self.columns))
        if self._kernel(points, self._axes, self._nodes, self._marked, out):
            tails.mend(points, self._axes, self._nodes, self._values, self._levels, out)
        return out

    def order(self, points: Floats) -> NDArray[np.intp]:
        """An order in which each point finds most of its nodes still in the processor's cache."""
        places = kernels.first_nodes(points, self._axes, self._nodes) * (2**16 / self._values.size)
        return np.argsort(places.astype(np.uint16), kind="stable")  # 16 bits get a radix sort


def resample(values: Floats, axis: int, nodes: Nodes, wanted: Floats, levels: Floats, taps: int) -> Floats:
    """`values` interpolated along one axis."""
    lines = np.moveaxis(values, axis, 0)
    found = Interpolator([nodes], lines.reshape(len(nodes), -1), levels, taps)(
        np.array(wanted).reshape(-1, 1)
    )
    return np.moveaxis(found.reshape(-1, *lines.shape[1:]), 0, axis)


def _stencils(axis: Nodes, taps: int) -> Floats:
    """The kernels' rows of `nodes` for one axis."""
    x, cells = axis.warped, np.arange(len(axis) - 1)
    rows = np.zeros((len(x), 7))
    rows[:, 0] = x
    ends = np.unique([0, *np.flatnonzero(np.isin(axis.values, axis.kinks)), len(x) - 1])
    stretch = np.searchsorted(ends, cells, "right")
    rows[:-1, kernels.LEAST], rows[:-1, kernels.MOST] = ends[stretch - 1], ends[stretch]
    windows = np.lib.stride_tricks.sliding_window_view(x, taps)
    gaps = windows[:, :, None] - windows[:, None, :] + np.eye(taps)
    rows[: len(windows), 1 : 1 + taps] = 1 / gaps.prod(axis=2)
    return rows


def padded(columns: int) -> int:
    return 1 if columns == 1 else -(-columns // kernels.LANES) * kernels.LANES


def _aligned(values: Floats) -> Floats:
    """A copy in which each node's columns start on a cache line, so that no read straddles two."""
    shape = (*values.shape[:-1], padded(values.shape[-1]))
    memory = np.zeros(math.prod(shape) + 2 * kernels.LANES)  # the kernel may read one past the end
    copy = memory[-memory.ctypes.data // 8 % kernels.LANES :][: math.prod(shape)].reshape(shape)
    copy[..., : values.shape[-1]] = values
    return copy


def _poor(values: Floats, levels: Floats) -> NDArray[np.bool_]:
    """The values that would spoil a stencil."""
    bar = levels[:, tails.NOISE]
    poor = values <= bar
    if levels[:, tails.TWO_SIDED].any():
        poor |= values >= np.where(levels[:, tails.TWO_SIDED], -bar, math.inf)
    return poor
