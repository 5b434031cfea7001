"""Interpolation beside values that are zero, or too small to trust.

Such values would ring through a cubic in the logarithm. The quick kernel sees them as NaN, and the results
that they touch are redone here, an axis at a time, with stencils that move away from them.
"""

import math

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.quadrature.jit import kernel
from ghostgrid.tabulation.interpolation.kernels import (
    COUNT,
    FIRST_NODE,
    IS_LOG,
    LEAST,
    MOST,
    STRIDE,
    TAPS,
    inline,
)

# Columns of `levels`, which has a row for each column of values, or one for all.
NOISE, TWO_SIDED = range(2)

# Columns of `places`, for each axis: the point's cell, the node that it is on or -1, the start of its usual
# stencil, and the nodes beyond which no stencil may go.
_CELL, _ON, _USUAL, _LEAST, _MOST = range(5)

# Columns of `lines`, for each axis: the point; the weights of its usual stencil; and the coordinates and
# values of six nodes, from two below its cell to three above.
_X, _WEIGHTS, _NODES, _VALUES = 0, 1, 5, 11

_ON_NODE = 1e-11  # of a cell's width
_u = np.uint64

Level = tuple[float, float]
Run = tuple[int, int, int, int]
"""The first and last of an axis's six nodes that are gathered, and those to which the run may yet grow."""


@kernel
def mend(points: Floats, axes: Ints, nodes: Floats, values: Floats, levels: Floats, out: Floats) -> None:
    """Replace each NaN in `out`. The arguments are those of `kernels.interpolate`."""
    d = len(axes)
    places, lines, stack = np.empty((d, 5), np.int64), np.empty((d, _VALUES + 6)), np.empty((d, 6), np.int64)
    for p in range(len(out)):
        check = 0.0
        for column in range(out.shape[1]):
            check += out[p, column]
        if not np.isnan(check):
            continue
        for dim in range(d):
            _locate(points[p, dim], axes, nodes, places, lines, _u(dim))
        for column in range(out.shape[1]):
            if np.isnan(out[p, column]):
                row = min(column, len(levels) - 1)
                level = levels[row, NOISE], levels[row, TWO_SIDED]
                out[p, column] = _value(values, column, axes, places, lines, stack, level)


@inline
def _locate(coordinate: float, axes: Ints, nodes: Floats, places: Ints, lines: Floats, dim: int) -> None:
    x = lines[dim, _X] = math.log(coordinate) if axes[dim, IS_LOG] else coordinate
    first, count, taps = axes[dim, FIRST_NODE], axes[dim, COUNT], axes[dim, TAPS]
    cell, span = 0, count - 1
    while span > 1:
        cell += (span >> 1) * (nodes[_u(first + cell + (span >> 1)), 0] <= x)
        span -= span >> 1
    least, most = int(nodes[first + cell, LEAST]), int(nodes[first + cell, MOST])
    usual = max(0, min(max(cell - (taps > 2), least), most + 1 - taps))
    for i in range(6):
        lines[dim, _NODES + i] = nodes[_u(first + max(0, min(cell - 2 + i, count - 1))), 0]
    for i in range(4):
        weight = nodes[first + usual, 1 + i]
        for j in range(4):
            weight *= x - nodes[first + usual + j, 0] if j != i and j < taps else 1.0
        lines[dim, _WEIGHTS + i] = weight
    t = _fraction(lines, dim)
    places[dim, _CELL], places[dim, _ON] = cell, 2 if t < _ON_NODE else 3 if t > 1 - _ON_NODE else -1
    places[dim, _USUAL] = usual - cell + 2
    places[dim, _LEAST], places[dim, _MOST] = least - cell + 2, most - cell + 2


@inline
def _value(
    values: Floats, offset: int, axes: Ints, places: Ints, lines: Floats, stack: Ints, level: Level
) -> float:
    """A recursion over the axes, written as a loop because numba cannot cache a recursive function."""
    last, depth, run = len(axes) - 1, 0, _empty(places, _u(0))
    if last == 0:
        return _line(values, offset, axes, places, lines, _u(last), level)
    while True:
        dim = _u(depth)
        i = _wanted(run, axes, places, lines, dim, level)
        inner = offset + (places[dim, _CELL] - 2 + i) * axes[dim, STRIDE]
        if i < 0:
            value, depth = _combined(run, lines, dim, level), depth - 1
            if depth < 0:
                return value
            dim = _u(depth)
            run, i, offset = (
                (stack[dim, 0], stack[dim, 1], stack[dim, 2], stack[dim, 3]),
                stack[dim, 4],
                stack[dim, 5],
            )
        elif depth == last - 1:
            value = _line(values, inner, axes, places, lines, _u(last), level)
        else:
            stack[dim, 0], stack[dim, 1], stack[dim, 2], stack[dim, 3] = run
            stack[dim, 4], stack[dim, 5] = i, offset
            depth, offset = depth + 1, inner
            run = _empty(places, _u(depth))
            continue
        run = _grown(run, i, value, lines, dim, level)


@inline
def _line(
    values: Floats, offset: int, axes: Ints, places: Ints, lines: Floats, dim: int, level: Level
) -> float:
    """Along the last axis: by its usual stencil, unless that has a poor node."""
    stride, total, worst = axes[dim, STRIDE], 0.0, math.inf
    offset += (places[dim, _CELL] - 2) * stride
    for i in range(4):
        value = values[_u(offset + (places[dim, _USUAL] + min(i, axes[dim, TAPS] - 1)) * stride)]
        total, worst = total + lines[dim, _WEIGHTS + i] * value, min(worst, _quality(value, level))
    if worst > level[NOISE] and not np.isnan(total):
        return total
    run = _empty(places, dim)
    while True:
        i = _wanted(run, axes, places, lines, dim, level)
        if i < 0:
            return _combined(run, lines, dim, level)
        run = _grown(run, i, values[_u(offset + i * stride)], lines, dim, level)


@inline
def _empty(places: Ints, dim: int) -> Run:
    return 6, -1, places[dim, _LEAST], places[dim, _MOST]


@inline
def _wanted(run: Run, axes: Ints, places: Ints, lines: Floats, dim: int, level: Level) -> int:
    """The ends of the cell, then neighbours on the sides that are good; -1 when there are enough."""
    low, high, least, most = run
    if places[dim, _ON] >= 0:
        return places[dim, _ON] if high < 0 else -1
    if high < 3:
        return 2 if high < 0 else 3
    below, above = _quality(lines[dim, _VALUES + 2], level), _quality(lines[dim, _VALUES + 3], level)
    # A true zero is no part of a smooth curve.
    if high - low + 1 == axes[dim, TAPS] or max(min(below, above), level[NOISE]) == -math.inf:
        return -1
    down, up = low > least and below > level[NOISE], high < most and above > level[NOISE]
    return low - 1 if down and (not up or low + high > 4) else high + 1 if up else -1


@inline
def _grown(run: Run, i: int, value: float, lines: Floats, dim: int, level: Level) -> Run:
    """The run with node i, unless that is a poor neighbour."""
    low, high, least, most = run
    lines[dim, _u(_VALUES + i)] = value
    if 2 <= i <= 3 or _quality(value, level) > level[NOISE]:
        return min(low, i), max(high, i), least, most
    return (low, high, i + 1, most) if i < 2 else (low, high, least, i - 1)


@inline
def _combined(run: Run, lines: Floats, dim: int, level: Level) -> float:
    low, high = run[0], run[1]
    if low == high:
        return lines[dim, _u(_VALUES + low)]
    below, above = _quality(lines[dim, _VALUES + 2], level), _quality(lines[dim, _VALUES + 3], level)
    worst, best = min(below, above), max(below, above)
    if np.isnan(below + above):
        return math.nan
    if worst < level[NOISE] < best:
        # That end is known only to be tiny: take it from the trend of the others, if they agree.
        end, start, stop = (2, 3, high) if below < above else (3, low, 2)
        sign = -1.0 if level[TWO_SIDED] and lines[dim, _u(_VALUES + end)] > 0 else 1.0
        trend = _polynomial(lines, dim, lines[dim, _u(_NODES + end)], start, stop)
        lines[dim, _u(_VALUES + end)] = sign * min(sign * trend, level[NOISE])
    elif best == -math.inf:
        return best
    elif worst == -math.inf:  # a true zero: the values themselves are joined by a straight line
        return best + math.log(_fraction(lines, dim) if below < above else 1 - _fraction(lines, dim))
    value = _polynomial(lines, dim, lines[dim, _X], low, high)
    if worst > level[NOISE]:
        return value
    one, other = lines[dim, _VALUES + 2], lines[dim, _VALUES + 3]
    return min(max(value, min(one, other)), max(one, other))


@inline
def _polynomial(lines: Floats, dim: int, at: float, low: int, high: int) -> float:
    """Through one to four nodes, by Newton's divided differences."""

    def node(i: int) -> tuple[float, float]:
        return lines[dim, _u(_NODES + min(low + i, high))], lines[dim, _u(_VALUES + min(low + i, high))]

    (x0, y0), (x1, y1), (x2, y2), (x3, y3) = node(0), node(1), node(2), node(3)
    slope01, slope12, slope23 = (y1 - y0) / (x1 - x0), (y2 - y1) / (x2 - x1), (y3 - y2) / (x3 - x2)
    bend02, bend13 = (slope12 - slope01) / (x2 - x0), (slope23 - slope12) / (x3 - x1)
    total = (at - x2) * (bend13 - bend02) / (x3 - x0) if high - low > 2 else 0.0
    total = (at - x1) * (bend02 + total) if high - low > 1 else 0.0
    return y0 + (at - x0) * (slope01 + total) if high > low else y0


@inline
def _fraction(lines: Floats, dim: int) -> float:
    return (lines[dim, _X] - lines[dim, _NODES + 2]) / (lines[dim, _NODES + 3] - lines[dim, _NODES + 2])


@inline
def _quality(value: float, level: Level) -> float:
    return -abs(value) if level[TWO_SIDED] else value
