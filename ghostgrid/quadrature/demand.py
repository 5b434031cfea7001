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

_SHARPNESS = 5.0  # per unit: features of the weights that the pilot is too coarse to show
_INNER_MARGIN = 2.5  # the alias can miss an inner error, so inner nodes resolve this much deeper
_DOUBTFUL_STEP = 0.12  # the coarse pilot underrates needs finer than this
_STEEPEST = 0.09  # the most that an inner step changes from one node to the next


class Demand:
    """Collects the needs of several results that share their nodes."""

    def __init__(self, weight: Floats, width: float, effort: Effort, extra_jump: Floats | None = None):
        components, cases, nodes = weight.shape
        self.weight = weight * width
        self.effort = effort
        self._width = width
        self._bend = _bends(np.log(weight + 1e-30), (_SHARPNESS * width) ** 2)
        self.checksum = self._bend.sum(axis=(0, 2))  # NaN where a weight is negative or NaN
        if extra_jump is not None:
            self._bend += extra_jump**2
        self._outer = np.zeros((cases, nodes - 1))  # squared frequencies, per cell

    def add(self, offset: int, share: Floats, jump: Floats) -> None:
        """For a single integral over the components from `offset` on, given each node's `share` of the results and each cell's `jump`."""
        _add(offset, share, jump, self._bend, self.effort.depth, self.effort.cut, self._outer)

    def add_boxes(
        self, offset: int, low: Floats, high: Floats, reach: Floats, width: float, inner: Floats
    ) -> None:
        """For a double integral of boxes, (deviates, *pilot), smoothed by a kernel of `width`.

        All three are in cells of a grid. `reach` is the running sum, along it, of the share of the
        results that unit weight has in a cell. The inner integral's needs are added to `inner`.
        """
        effort = self.effort
        pilot = (effort.deviates, self.weight, self._bend)
        _add_boxes(
            offset,
            low,
            high,
            reach,
            width,
            *pilot,
            effort.depth,
            effort.cut,
            20.0**effort.level,
            self._outer,
            inner,
        )

    def outer_density(self) -> Floats:
        """Nodes per unit, (integrals, cells)."""
        return np.sqrt(self._outer) * (self.effort.outer_boost / (FREQUENCY * self._width))

    def new_inner(self) -> Floats:
        """An inner integral that needs nothing yet. Results share outer nodes, but not inner ones."""
        components, cases, nodes = self.weight.shape
        return np.zeros((components, cases, len(self.effort.deviates) + 1, nodes - 1))

    def inner_spacing(self, inner: Floats) -> Floats:
        """For each cell, (components, integrals, cells, 4): the lowest and highest deviate, and the steps there."""
        doubt = 0.0 if self.effort.level else _DOUBTFUL_STEP
        return _inner_spacing(inner, self.effort.deviates, self.effort.inner_boost, doubt)


@intrinsic
def _float_to_bits(_context: Any, _value: Any) -> Any:
    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.IntType(64))

    return types.int64(types.float64), generate


@inline
def _min(a: float, b: float) -> float:
    """One instruction, where the built-in spends several on NaN."""
    return a if a < b else b


@inline
def _max(a: float, b: float) -> float:
    return a if a > b else b


@inline
def _rough_log(x: float) -> float:
    """ln |x| to 0.06, read from the bits."""
    return (np.int32(_float_to_bits(abs(x)) >> 32) * 2.0**-20 - 1023) * math.log(2)


@inline
def _resolution(ln_share: float, depth: float) -> float:
    """The squared frequency, in widths, at which a feature's alias no longer matters."""
    return 2 * _max(_min(ln_share, 0.0) + depth, 0.5)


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
                out[j] = least + _max(curvature[j], curvature[j + 1]) + 0.0 * w[j]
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
                need[j] = _max(need[j], wanted if ln_share > -cut else 0.0)


@inline
def _least(a: Floats, b: Floats, j: int) -> float:
    return _min(_min(a[j], a[j + 1]), _min(b[j], b[j + 1]))


@inline
def _most(a: Floats, b: Floats, j: int) -> float:
    return _max(_max(a[j], a[j + 1]), _max(b[j], b[j + 1]))


@inline
def _squared_move(x0: float, x1: float, clipped0: float, clipped1: float, trust: float) -> float:
    """Positions run away exponentially, so across a wide cell the whole move overstates the speed on the grid.

    With a `trust` of 1, the geometric mean of the whole and the clipped move stands in for it.
    """
    whole, clipped = _min(abs(x1 - x0), 1e6), abs(clipped1 - clipped0)
    return whole * _min(whole, trust * clipped)


@kernel
def _add_boxes(
    offset: int,
    low: Floats,
    high: Floats,
    reach: Floats,
    width: float,
    deviates: Floats,
    weight: Floats,
    bend: Floats,
    depth: float,
    cut: float,
    trust: float,
    outer: Floats,
    inner: Floats,
) -> None:
    """`inner` gains the squared frequency in each cell of deviates, then how far they count below and above -10."""
    cells, end, sharpness = low.shape[3] - 1, reach.shape[1] - 2.0, 1 / width**2
    # For each edge and deviate: its position on the grid, and `reach` just before and after it.
    at, before, after = (
        np.empty((2, len(deviates), cells + 1)),
        np.empty((2, len(deviates), cells + 1)),
        np.empty((2, len(deviates), cells + 1)),
    )
    ln_weight, ln_box, spread, across, along = (
        np.empty(cells),
        np.empty(cells),
        np.empty(cells),
        np.empty(cells),
        np.empty(cells),
    )
    for index in range(low.shape[1]):
        for case in range(len(outer)):
            sums, need, plan = reach[case], outer[case], inner[offset + index, case]
            weights, bends, below, above = (
                weight[offset + index, case],
                bend[offset + index, case],
                plan[-2],
                plan[-1],
            )
            for edge in range(2):
                for k in range(len(deviates)):
                    x, clipped, first, last = (
                        (high if edge else low)[k, index, case],
                        at[edge, k],
                        before[edge, k],
                        after[edge, k],
                    )
                    for j in range(cells + 1):
                        clipped[j] = _min(x[j], end) if x[j] > 0 else 0.0
                    for j in range(cells + 1):
                        cell = np.uint32(clipped[j])
                        first[j], last[j] = sums[cell], sums[cell + np.uint32(1)]
            for j in range(cells):
                ln_weight[j] = _rough_log(weights[j] + weights[j + 1])
            for k in range(len(deviates) - 1):
                u0, u1, rate = deviates[k], deviates[k + 1], plan[k]
                nearest = 0.5 * _min(u0 * u0, u1 * u1)
                a, b, c, d = (
                    low[k, index, case],
                    low[k + 1, index, case],
                    high[k, index, case],
                    high[k + 1, index, case],
                )
                for j in range(cells):
                    spread[j] = _min(
                        _min(c[j] - a[j], c[j + 1] - a[j + 1]), _min(d[j] - b[j], d[j + 1] - b[j + 1])
                    )
                a, b, c, d = at[0, k], at[0, k + 1], at[1, k], at[1, k + 1]
                e, f, g, h = before[0, k], before[0, k + 1], after[1, k], after[1, k + 1]
                for j in range(cells):
                    span = _max(_most(c, d, j) - _least(a, b, j) + 1, spread[j])
                    # Weight before the grid counts as if it were in the first cell.
                    early = sums[1] if _least(a, b, j) == 0 else 0.0
                    ln_box[j] = ln_weight[j] + _rough_log(
                        _max((_most(g, h, j) - _least(e, f, j)) / span, early)
                    )
                for j in range(cells):
                    counts = ln_box[j] + cut > nearest
                    radius = math.sqrt(2 * _max(ln_box[j] + cut, 0.0))
                    below[j] = _max(below[j], 10 - _max(u0, -radius) if counts else 0.0)
                    above[j] = _max(above[j], 10 + _min(u1, radius) if counts else 0.0)
                for j in range(cells):
                    resolution = _resolution(ln_box[j] - nearest, depth) if ln_box[j] + cut > nearest else 0.0
                    need[j], rate[j] = _max(need[j], resolution * bends[j]), _max(rate[j], resolution)
                for edge in range(2):
                    a, b = (
                        (high if edge else low)[k, index, case],
                        (high if edge else low)[k + 1, index, case],
                    )
                    c, d = at[edge, k], at[edge, k + 1]
                    e, f, g, h = before[edge, k], before[edge, k + 1], after[edge, k], after[edge, k + 1]
                    for j in range(cells):
                        across[j] = _max(
                            _squared_move(a[j], a[j + 1], c[j], c[j + 1], trust),
                            _squared_move(b[j], b[j + 1], d[j], d[j + 1], trust),
                        )
                    for j in range(cells):
                        along[j] = _max(
                            _squared_move(a[j], b[j], c[j], d[j], 3 * trust),
                            _squared_move(a[j + 1], b[j + 1], c[j + 1], d[j + 1], 3 * trust),
                        )
                    for j in range(cells):
                        # An edge carries only the weight within a kernel of it, and only while it passes a target.
                        span = (_most(c, d, j) - _least(c, d, j) + 1) * _max(1.0, 0.4 * spread[j] / width)
                        span *= math.sqrt(1 + 0.05 * across[j] * sharpness)
                        ln_box[j] = (
                            ln_weight[j] - nearest + _rough_log((_most(g, h, j) - _least(e, f, j)) / span)
                        )
                    for j in range(cells):
                        resolution = _resolution(ln_box[j], depth) if ln_box[j] > -depth else 0.0
                        need[j] = _max(need[j], resolution * (across[j] * sharpness + bends[j]))
                        ln_share = ln_box[j] + _INNER_MARGIN
                        resolution = _resolution(ln_share, depth + 1) if ln_share > -depth else 0.0
                        rate[j] = _max(rate[j], resolution * (along[j] * sharpness / (u1 - u0) ** 2 + 1))


@kernel
def _inner_spacing(inner: Floats, deviates: Floats, boost: float, doubt: float) -> Floats:
    """The step is linear in the deviate, and as long as it can be within every cell's need."""
    components, cases, _, cells = inner.shape
    spacing = np.zeros((components, cases, cells, 4))
    # Each need holds at a point nearer to the middle, where the weight is.
    near = np.where(deviates[1:] > 0, deviates[:-1], deviates[1:])
    points = near + 0.4 * (deviates[1:] + deviates[:-1] - 2 * near)
    steps = np.empty((len(points), cells))
    for c in range(components):
        for case in range(cases):
            plan = inner[c, case]
            for k in range(len(points)):
                for j in range(cells):
                    steps[k, j] = 2 * math.pi / (boost * math.sqrt(plan[k, j] + 1e-6))
                    steps[k, j] *= _min(1.0, steps[k, j] / (doubt + 1e-300))
            for j in range(cells):
                lowest, highest = 10 - plan[-2, j], plan[-1, j] - 10
                if highest > lowest:
                    finest = 0
                    for k in range(len(points)):
                        finest = k if steps[k, j] < steps[finest, j] else finest
                    step, anchor = steps[finest, j], _min(_max(points[finest], lowest), highest)
                    side = 1.0 if anchor > 0 else -1.0
                    beyond = highest - anchor if anchor > 0 else anchor - lowest
                    slope = _min(_STEEPEST, 0.35 * step / (beyond + 1e-9))
                    for k in range(len(points)):
                        distance = side * (anchor - points[k])
                        if distance > 0 and step + slope * distance > steps[k, j]:
                            slope = (steps[k, j] - step) / distance
                    spacing[c, case, j, 0], spacing[c, case, j, 1] = lowest, highest
                    spacing[c, case, j, 2] = step + side * slope * (anchor - lowest)
                    spacing[c, case, j, 3] = step + side * slope * (anchor - highest)
    return spacing
