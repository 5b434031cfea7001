"""Many weighted boxes, all smoothed by one kernel: deposit them on a grid, then smooth once.

A box is a step up and a step down. Cubic B-splines deposit the steps, and a running sum turns them into
a density. The grid starts at the end towards which cumulative results count.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ghostgrid.arguments import Complexes, Floats, Ints
from ghostgrid.quadrature.jit import intrinsic, kernel
from ghostgrid.quadrature.lattice import COS, PERIOD, SIN

_MARGIN = 4  # cells at each end that only the splines' wings reach
_NARROWEST = 0.02  # in cells: a narrower box is widened to this


@dataclasses.dataclass(frozen=True, eq=False)
class Grid:
    """Cell i is centred on `origin` + i * `step`. The step may be negative."""

    origin: float
    step: float
    size: int

    @classmethod
    def covering(cls, rare: float, common: float, spacing: float) -> "Grid":
        step = math.copysign(spacing, common - rare)
        return cls(rare - _MARGIN * step, step, math.ceil((common - rare) / step) + 2 * _MARGIN + 1)

    def edges(self, centre: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """The first and last edge, in cells, of boxes from `centre` + `low` to `centre` + `high`."""
        cells = (centre - self.origin) * (1 / self.step)
        first, last = cells + low / self.step, cells + high / self.step
        return (first, last) if self.step > 0 else (last, first)


@dataclasses.dataclass(frozen=True, eq=False)
class Response:
    """What unit weight in each cell of `grid` gives to each target: (targets, cells), banded."""

    grid: Grid
    matrix: Floats
    bands: Ints

    @classmethod
    def sampled(cls, grid: Grid, function: Callable[[Floats], Floats]) -> "Response":
        values = function(grid.origin + grid.step * np.arange(-2, grid.size + 2))
        second = np.diff(values, 2)
        # Undoes the blur of the quadratic spline that is left after the running sum.
        matrix = values[:, 2:-2] - second[:, 1:-1] / 8 + np.diff(second, 2) * (37 / 1920)
        used = np.abs(matrix) > 1e-16
        bands = np.column_stack([used.argmax(axis=1), grid.size - used[:, ::-1].argmax(axis=1)])
        return cls(grid, matrix, bands)

    def sums(
        self, centre: Floats, low: Floats, high: Floats, weight: Floats, phase: Ints, starts: Ints
    ) -> tuple[Floats, Complexes]:
        """Sums and aliases, (integrals, targets), of boxes from `centre` + `low` to `centre` + `high`.

        `centre` and `weight` are (nodes in a row, rows); `low` and `high` are that or (1, rows).
        """
        low, high = (low, high) if self.grid.step > 0 else (high, low)
        response = self.grid.origin, self.grid.step, self.matrix, self.bands
        return _sums(centre, low, high, weight, phase, starts, *response, COS, SIN)

    def reach(
        self, first: Floats, last: Floats, weight: Floats, shares: Floats, floor: Floats
    ) -> tuple[Floats, Floats]:
        """From a pilot whose deviates have these `shares`, the reach of `Boxes` and rough results."""
        return _reach(first, last, weight, shares, floor, self.matrix, self.bands)


# The four weights of a cubic B-spline, by falling powers of the position within a cell.
_SPLINE = np.array([[-1, 3, -3, 1], [3, -6, 3, 0], [-3, 0, 3, 0], [1, 4, 1, 0]]) / 6


@intrinsic
def _add_spline(_context: Any, grid: Any, _cell: Any, _fraction: Any, _height: Any) -> Any:
    """grid[cell : cell + 4] += height * spline(fraction), as one vector."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        vector, flags = ir.VectorType(ir.DoubleType(), 4), ("contract",)

        def spread(value: Any) -> Any:
            first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), 4)(None))

        fraction, height = spread(arguments[2]), spread(arguments[3])
        weights = vector(_SPLINE[0].tolist())
        for row in _SPLINE[1:].tolist():
            weights = builder.fadd(builder.fmul(weights, fraction, flags=flags), vector(row), flags=flags)
        data = context.make_array(grid)(context, builder, arguments[0]).data
        cells = builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())
        added = builder.fadd(
            builder.fmul(weights, height, flags=flags), builder.load(cells, align=8), flags=flags
        )
        builder.store(added, cells, align=8)

    return types.void(grid, types.int64, types.float64, types.float64), generate


@kernel
def _sums(
    centre: Floats,
    low: Floats,
    high: Floats,
    weight: Floats,
    phase: Ints,
    starts: Ints,
    origin: float,
    step: float,
    matrix: Floats,
    bands: Ints,
    cos: Floats,
    sin: Floats,
) -> tuple[Floats, Complexes]:
    targets, size = matrix.shape
    total, alias = np.empty((len(starts) - 1, targets)), np.empty((len(starts) - 1, targets), np.complex128)
    steps, density, early = np.empty(PERIOD * size), np.empty((3, size)), np.empty(PERIOD)
    longest = 1
    for case in range(len(total)):
        longest = max(longest, starts[case + 1] - starts[case])
    rise, fall, heights, missed = np.empty((4, longest))
    rise_at, fall_at = np.empty((2, longest), np.uint32)
    start, stop, scale = 2.0, size - 3.0, 1 / step
    for case in range(len(total)):
        a, b = starts[case], starts[case + 1]
        phases, check = phase[a:b], 0.0
        steps[:], missed[: b - a], early[:] = 0.0, 0.0, 0.0
        for k in range(len(centre)):
            centres, weights = centre[k, a:b], weight[k, a:b]
            lows, highs = low[min(k, len(low) - 1), a:b], high[min(k, len(high) - 1), a:b]
            for r in range(b - a):
                width = (highs[r] - lows[r]) * scale
                wide = max(width, _NARROWEST)
                # Half a cell on, since the running sum moves everything half a cell back.
                first = (centres[r] + lows[r] - origin) * scale + 0.5 * (width - wide) + 0.5
                height = weights[r] / wide
                check += 0.0 * (first + height) + (0.0 if width >= 0 else np.nan)
                missed[r] += height * min(max(start - first, 0.0), wide)
                up = min(first, stop) if first > start else start
                down = min(first + wide, stop) if first + wide > start else start
                heights[r] = height if down > up else 0.0
                up_cell, down_cell = np.floor(up), np.floor(down)
                rise[r], fall[r] = up - up_cell, down - down_cell
                offset = np.int32(phases[r] * size - 1)
                rise_at[r], fall_at[r] = np.int32(up_cell) + offset, np.int32(down_cell) + offset
            for r in range(b - a):
                if heights[r] != 0:
                    _add_spline(steps, np.int64(rise_at[r]), rise[r], heights[r])
            for r in range(b - a):
                if heights[r] != 0:
                    _add_spline(steps, np.int64(fall_at[r]), fall[r], -heights[r])
        for r in range(b - a):
            early[phases[r]] += missed[r]
        density[:] = 0.0
        for p in range(PERIOD):
            grid = steps[p * size : (p + 1) * size]
            for i in range(size):
                density[0, i] += grid[i]
                density[1, i] += grid[i] * cos[p]
                density[2, i] += grid[i] * sin[p]
        # Summed towards the peak from both ends, so that its round-off does not reach an empty tail.
        value, peak, highest = 0.0, 0, 0.0
        for i in range(size):
            value += density[0, i]
            if value > highest:
                peak, highest = i, value
        value = real = imaginary = 0.0
        for i in range(peak):
            value, real, imaginary = value + density[0, i], real + density[1, i], imaginary + density[2, i]
            density[0, i], density[1, i], density[2, i] = value, real, imaginary
        value = real = imaginary = 0.0
        for i in range(size - 1, peak - 1, -1):
            here = density[0, i], density[1, i], density[2, i]
            density[0, i], density[1, i], density[2, i] = value, real, imaginary
            value, real, imaginary = value - here[0], real - here[1], imaginary - here[2]
        for p in range(PERIOD):
            density[0, 0] += early[p]
            density[1, 0] += early[p] * cos[p]
            density[2, 0] += early[p] * sin[p]
        for t in range(targets):
            value = real = imaginary = 0.0
            for i in range(np.uint64(bands[t, 0]), np.uint64(bands[t, 1])):
                value += matrix[t, i] * density[0, i]
                real += matrix[t, i] * density[1, i]
                imaginary += matrix[t, i] * density[2, i]
            total[case, t], alias[case, t] = value + check, complex(real, imaginary)
    return total, alias


@kernel
def _reach(
    first: Floats, last: Floats, weight: Floats, shares: Floats, floor: Floats, matrix: Floats, bands: Ints
) -> tuple[Floats, Floats]:
    _, components, cases, nodes = first.shape
    targets, size = matrix.shape
    reach, density, gain = np.empty((cases, size + 1)), np.empty(size + 1), np.empty(size)
    rough = np.empty((cases, targets))
    heights, means = np.empty((2, nodes - 1))
    ups, downs = np.empty((2, nodes - 1), np.uint32)
    for case in range(cases):
        # Rough results first: each cell of the pilot as one box.
        density[:], gain[:] = 0.0, 0.0
        early = 0.0
        for c in range(components):
            weights = weight[c, case]
            for j in range(nodes - 1):
                means[j] = math.sqrt(weights[j] * weights[j + 1])
            for k in range(len(shares)):
                a, b = first[k, c, case], last[k, c, case]
                for j in range(nodes - 1):
                    up, down = np.floor(min(a[j], a[j + 1])), np.floor(max(b[j], b[j + 1])) + 1
                    wide = max(down - up, 1.0)
                    heights[j] = shares[k] * means[j] / wide
                    early += heights[j] * min(max(-up, 0.0), wide)
                    ups[j] = np.int32(min(up, size) if up > 0 else 0.0)
                    downs[j] = np.int32(min(down, size) if down > 0 else 0.0)
                for j in range(nodes - 1):
                    if ups[j] < downs[j]:
                        density[ups[j]] += heights[j]
                        density[downs[j]] -= heights[j]
        value = 0.0
        for i in range(size):
            value += density[i]
            density[i] = value
        density[0] += early
        for t in range(targets):
            a_cell, b_cell = np.uint64(bands[t, 0]), np.uint64(bands[t, 1])
            value = 0.0
            for i in range(a_cell, b_cell):
                value += matrix[t, i] * density[i]
            rough[case, t] = abs(value)
            inverse = 1 / (abs(value) + floor[t])
            for i in range(a_cell, b_cell):
                gain[i] = max(gain[i], abs(matrix[t, i]) * inverse)
        value = reach[case, 0] = 0.0
        for i in range(size):
            value += gain[i]
            reach[case, i + 1] = value
    return reach, rough
