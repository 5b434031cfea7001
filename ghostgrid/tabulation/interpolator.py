"""Values on a rectilinear grid in memory, made ready for the kernels."""

import dataclasses
import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.tabulation import kernels

TAPS = {"linear": 2, "cubic": 4}


@dataclasses.dataclass(frozen=True, eq=False)
class Nodes:
    """Two or more increasing coordinates, and whether interpolation runs in their logarithm."""

    values: Floats
    log: bool = False

    @cached_property
    def warped(self) -> Floats:
        return np.log(self.values) if self.log else self.values

    def __getitem__(self, part: slice) -> "Nodes":
        return Nodes(self.values[part], self.log)

    def __len__(self) -> int:
        return len(self.values)


class Interpolator:
    """`values` is (*nodes, columns), already on its scale; `levels` is (columns or 1, 3)."""

    def __init__(self, nodes: Sequence[Nodes], values: Floats, levels: Floats, taps: int) -> None:
        values = np.require(values, float, ["C", "W"])
        self.columns = values.shape[-1]
        rows, first = [], 0
        for dim, axis in enumerate(nodes):
            even = np.linspace(axis.warped[0], axis.warped[-1], len(axis))
            is_even = np.abs(axis.warped - even).max() < 1e-12 * (even[1] - even[0])
            rows.append(
                (
                    len(axis),
                    math.prod(values.shape[dim + 1 :]),
                    min(taps, len(axis)),
                    first,
                    axis.log,
                    is_even,
                )
            )
            first += len(axis)
        stencils = np.vstack([_stencils(axis.warped, min(taps, len(axis))) for axis in nodes])
        marked = _marked(values, levels, taps)
        self._arguments = (np.array(rows, np.int64), stencils, marked.ravel(), values.ravel(), levels)
        self.nbytes = values.nbytes * (1 if marked is values else 2)

    def __call__(self, points: Floats, out: Floats | None = None) -> Floats:
        """(n, columns) at C-ordered `points`, n >= 1, which must lie within the nodes."""
        if out is None:
            out = np.empty((len(points), self.columns))
        kernels.interpolate(points, *self._arguments, out)
        return out


def resample(values: Floats, axis: int, nodes: Nodes, wanted: Floats, levels: Floats, taps: int) -> Floats:
    """`values` interpolated along one axis."""
    lines = np.moveaxis(values, axis, 0)
    found = Interpolator([nodes], lines.reshape(len(nodes), -1), levels, taps)(
        np.array(wanted).reshape(-1, 1)
    )
    return np.moveaxis(found.reshape(-1, *lines.shape[1:]), 0, axis)


def _stencils(x: Floats, taps: int) -> Floats:
    rows = np.zeros((len(x), 5))
    rows[:, 0] = x
    windows = np.lib.stride_tricks.sliding_window_view(x, taps)
    rows[: len(windows), 1 : 1 + taps] = 1 / (windows[:, :, None] - windows[:, None, :] + np.eye(taps)).prod(
        axis=2
    )
    return rows


def _marked(values: Floats, levels: Floats, taps: int) -> Floats:
    """`values`, with NaN for those that would spoil a stencil. A straight line cannot ring, so it bears more."""
    bar = levels[:, kernels.TRUSTED if taps > 2 else kernels.NOISE]
    poor = values <= bar
    if levels[:, kernels.TWO_SIDED].any():
        poor |= values >= np.where(levels[:, kernels.TWO_SIDED], -bar, math.inf)
    return np.where(poor, np.nan, values) if poor.any() else values
