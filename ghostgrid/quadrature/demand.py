"""How many nodes an integral needs, and where, judged from a coarse pilot.

A Gaussian feature of width s that holds a share w of a result has the alias w exp(-(k s)^2 / 2) at the
frequency k. So features that matter little get few nodes, and those that do not matter get none.
Pilot arrays are (components, integrals, nodes), and a *jump* is a change across one cell in widths.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ghostgrid.arguments import Floats
from ghostgrid.quadrature.jit import inline, kernel
from ghostgrid.quadrature.lattice import FREQUENCY, Effort

DEVIATES = np.array([-7.6, -4.6, -2.3, 0.0, 2.3, 4.6, 7.6])  # the pilot of the inner integral

_SHARPNESS = 5.0  # per unit: features of the weights that the pilot is too coarse to show


class Demand:
    """Collects the needs of several results that share their nodes."""

    def __init__(self, weight: Floats, width: float, effort: Effort, extra_jump: Floats | None = None):
        components, cases, nodes = weight.shape
        self.weight = weight * width
        self.effort = effort
        self._width = width
        self._bend = _bends(np.log(weight + 1e-30), (_SHARPNESS * width) ** 2)
        self.faults = 0.0 * self._bend.sum(axis=(0, 2))[:, None]  # NaN where a weight is negative or NaN
        if extra_jump is not None:
            self._bend += extra_jump**2
        self._outer = np.zeros((cases, nodes - 1))  # squared frequencies, per cell
        self._inner = np.zeros((3, components, cases, nodes - 1))
        self._inner[0], self._inner[1] = np.inf, -np.inf

    def add(self, offset: int, share: Floats, jump: Floats) -> None:
        """For a single integral over the components from `offset` on, given each node's `share` of the results and each cell's `jump`."""
        _add(offset, share, jump, self._bend, self.effort.depth, self.effort.cut, self._outer)

    def add_boxes(self, offset: int, low: Floats, high: Floats, reach: Floats, width: float) -> None:
        """For a double integral of boxes, (DEVIATES, *pilot), smoothed by a kernel of `width`.

        All three are in cells of a grid. `reach` is the running sum, along it, of the share of the
        results that unit weight has in a cell.
        """
        depth, cut = self.effort.depth, self.effort.cut
        _add_boxes(
            offset, low, high, reach, width, self.weight, self._bend, depth, cut, self._outer, self._inner
        )

    def outer_density(self) -> Floats:
        return np.sqrt(self._outer) * (self.effort.outer_boost / (FREQUENCY * self._width))

    def inner_plan(self) -> Floats:
        """The lowest and highest deviate and the nodes per unit, for `place_rows`."""
        self._inner[2] = np.sqrt(self._inner[2]) * (self.effort.inner_boost / (2 * math.pi))
        return self._inner


@intrinsic
def _float_to_bits(_context: Any, _value: Any) -> Any:
    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.IntType(64))

    return types.int64(types.float64), generate


@inline
def _rough_log(x: float) -> float:
    """ln |x| to 0.06, read from the bits."""
    return (np.int32(_float_to_bits(abs(x)) >> 32) * 2.0**-20 - 1023) * math.log(2)


@inline
def _resolution(ln_share: float, depth: float) -> float:
    """The squared frequency, in widths, at which a feature's alias no longer matters."""
    return 2 * max(min(ln_share, 0.0) + depth, 0.5)


@kernel
def _bends(ln_weight: Floats, least: float) -> Floats:
    """The squared jump of the weights in each cell, from the curvature of their logarithm."""
    components, cases, nodes = ln_weight.shape
    bend, curvature = np.empty((components, cases, nodes - 1)), np.zeros(nodes)
    for c in range(components):
        for case in range(cases):
            w, out = ln_weight[c, case], bend[c, case]
            for j in range(nodes - 2):
                curvature[j + 1] = abs(w[j] - 2 * w[j + 1] + w[j + 2])
            for j in range(nodes - 1):
                out[j] = least + max(curvature[j], curvature[j + 1]) + 0.0 * w[j]
    return bend


@kernel
def _add(
    offset: int, share: Floats, jump: Floats, bend: Floats, depth: float, cut: float, outer: Floats
) -> None:
    for index in range(len(share)):
        c = offset + index
        for case in range(len(outer)):
            shares, jumps, bends, need = share[index, case], jump[index, case], bend[c, case], outer[case]
            for j in range(len(need)):
                ln_share = _rough_log(shares[j] + shares[j + 1])
                wanted = _resolution(ln_share, depth) * (jumps[j] ** 2 + bends[j])
                need[j] = max(need[j], wanted if ln_share > -cut else 0.0)


@inline
def _corners(a: Floats, b: Floats, j: int) -> tuple[float, float]:
    return min(min(a[j], a[j + 1]), min(b[j], b[j + 1])), max(max(a[j], a[j + 1]), max(b[j], b[j + 1]))


@kernel
def _add_boxes(
    offset: int,
    low: Floats,
    high: Floats,
    reach: Floats,
    width: float,
    weight: Floats,
    bend: Floats,
    depth: float,
    cut: float,
    outer: Floats,
    inner: Floats,
) -> None:
    deviates, nodes, size = len(DEVIATES), low.shape[3], reach.shape[1] - 1
    # For each edge and deviate: its position on the grid, and `reach` just before and after it.
    at, before, after = np.empty((3, 2, deviates, nodes))
    need, rate, lowest, highest, ln_weight, ln_box, spread = np.empty((7, nodes - 1))
    for index in range(low.shape[1]):
        c = offset + index
        for case in range(len(outer)):
            sums, inverse = reach[case], 1 / width
            for edge in range(2):
                for k in range(deviates):
                    positions = high[k, index, case] if edge else low[k, index, case]
                    for j in range(nodes):
                        at[edge, k, j] = min(positions[j], size - 1.0) if positions[j] > 0 else 0.0
                    for j in range(nodes):
                        cell = np.uint32(at[edge, k, j])
                        before[edge, k, j], after[edge, k, j] = sums[cell], sums[cell + np.uint32(1)]
            weights, bends = weight[c, case], bend[c, case]
            for j in range(nodes - 1):
                ln_weight[j] = _rough_log(weights[j] + weights[j + 1])
                need[j], rate[j], lowest[j], highest[j] = 0.0, 0.0, np.inf, -np.inf
            for k in range(deviates - 1):
                u0, u1 = DEVIATES[k], DEVIATES[k + 1]
                nearest = 0.5 * min(u0 * u0, u1 * u1)
                for j in range(nodes - 1):
                    span = _corners(at[1, k], at[1, k + 1], j)[1] - _corners(at[0, k], at[0, k + 1], j)[0]
                    gain = _corners(after[1, k], after[1, k + 1], j)[1]
                    gain -= _corners(before[0, k], before[0, k + 1], j)[0]
                    spread[j] = min(
                        _corners(high[k, index, case], high[k + 1, index, case], j)[0]
                        - _corners(low[k, index, case], low[k + 1, index, case], j)[1],
                        1e100,
                    )
                    ln_box[j] = ln_weight[j] + _rough_log(gain / max(span + 1, spread[j]))
                for j in range(nodes - 1):
                    counts = ln_box[j] + cut > nearest
                    radius = math.sqrt(2 * max(ln_box[j] + cut, 0.0))
                    resolution = _resolution(ln_box[j] - nearest, depth) if counts else 0.0
                    lowest[j] = min(lowest[j], max(u0, -radius) if counts else np.inf)
                    highest[j] = max(highest[j], min(u1, radius) if counts else -np.inf)
                    need[j], rate[j] = max(need[j], resolution * bends[j]), max(rate[j], resolution)
                for edge in range(2):
                    a, b = (
                        (high if edge else low)[k, index, case],
                        (high if edge else low)[k + 1, index, case],
                    )
                    for j in range(nodes - 1):
                        first, last = _corners(at[edge, k], at[edge, k + 1], j)
                        gain = _corners(after[edge, k], after[edge, k + 1], j)[1]
                        gain -= _corners(before[edge, k], before[edge, k + 1], j)[0]
                        # The edge of a wide box carries only the weight within a kernel of it.
                        thinning = max(1.0, 0.4 * spread[j] * inverse)
                        ln_share = ln_weight[j] - nearest + _rough_log(gain / ((last - first + 1) * thinning))
                        counts = (ln_share > -depth) & (first < size - 1) & (last > 0)
                        resolution = _resolution(ln_share, depth) if counts else 0.0
                        across = min(0.5 * (abs(a[j + 1] - a[j]) + abs(b[j + 1] - b[j])), size) * inverse
                        along = (
                            min(max(abs(b[j] - a[j]), abs(b[j + 1] - a[j + 1])), size) * inverse / (u1 - u0)
                        )
                        need[j] = max(need[j], resolution * (across * across + bends[j]))
                        rate[j] = max(rate[j], resolution * (along * along + 1))
            for j in range(nodes - 1):
                outer[case, j] = max(outer[case, j], need[j])
                inner[0, c, case, j] = min(inner[0, c, case, j], lowest[j])
                inner[1, c, case, j] = max(inner[1, c, case, j], highest[j])
                inner[2, c, case, j] = max(inner[2, c, case, j], rate[j])
