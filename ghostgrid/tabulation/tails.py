"""Interpolation beside values that are zero, or too small to trust.

Such values would ring through a cubic in the logarithm. The quick kernel sees them as NaN, and the results
that they touch are redone here.
"""

import math

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.quadrature.jit import inline, kernel
from ghostgrid.tabulation.kernels import COUNT, FIRST_NODE, IS_LOG, STRIDE, TAPS

# Columns of `levels`, which has a row for each column of values, or one for all.
TRUSTED, NOISE, TWO_SIDED = range(3)

_ON_NODE = 1e-11  # of a cell's width

# What `_careful` keeps for each axis: the point's cell and the node that it is on, if any; the run of
# nodes gathered and the limits to its growth; the node being fetched; and the offset reached.
_CELL, _ON, _LOW, _HIGH, _LEAST, _MOST, _NEXT, _OFFSET = range(8)


@kernel
def mend(points: Floats, axes: Ints, nodes: Floats, values: Floats, levels: Floats, out: Floats) -> None:
    """Replace each NaN in `out`. The arguments are those of `kernels.interpolate`."""
    d = len(axes)
    state, found, x = np.empty((d, 8), np.int64), np.empty((d, 6)), np.empty(d)
    for p in range(len(out)):
        located = False
        for column in range(out.shape[1]):
            if not np.isnan(out[p, column]):
                continue
            for dim in range(0 if located else d):
                first = axes[dim, FIRST_NODE]
                x[dim] = math.log(points[p, dim]) if axes[dim, IS_LOG] else points[p, dim]
                cell = np.searchsorted(nodes[first + 1 : first + axes[dim, COUNT] - 1, 0], x[dim])
                t = (x[dim] - nodes[first + cell, 0]) / (nodes[first + cell + 1, 0] - nodes[first + cell, 0])
                state[dim, _CELL] = cell
                state[dim, _ON] = cell if t < _ON_NODE else cell + 1 if t > 1 - _ON_NODE else -1
            located = True
            k = min(column, len(levels) - 1)
            level = (levels[k, TRUSTED], levels[k, NOISE], levels[k, TWO_SIDED])
            out[p, column] = _careful(x, axes, nodes, values, column, level, state, found)


Level = tuple[float, float, float]


@inline
def _quality(value: float, level: Level) -> float:
    return -abs(value) if level[TWO_SIDED] else value


@inline
def _careful(
    x: Floats,
    axes: Ints,
    nodes: Floats,
    values: Floats,
    column: int,
    level: Level,
    state: Ints,
    found: Floats,
) -> float:
    """One value, an axis at a time, with stencils that move away from what cannot be trusted.

    This is a recursion over the axes, written as a loop because numba cannot cache a recursive function.
    `found[dim]` holds the values at the nodes from two below the cell to three above.
    """
    dim, last = 0, len(axes) - 1
    state[0, _OFFSET], state[0, _HIGH] = column, -1
    while True:
        cell, low, high = state[dim, _CELL], state[dim, _LOW], state[dim, _HIGH]
        node, bar = -1, math.inf
        if high < 0:
            node = cell if state[dim, _ON] < 0 else state[dim, _ON]
            state[dim, _LOW], state[dim, _LEAST], state[dim, _MOST] = node, 0, axes[dim, COUNT] - 1
        elif state[dim, _ON] < 0 and high == cell:
            node = cell + 1
        elif state[dim, _ON] < 0 and high - low + 1 < axes[dim, TAPS]:
            below, above = _quality(found[dim, 2], level), _quality(found[dim, 3], level)
            bar = min(level[TRUSTED], max(below, above))
            if max(below, above) > level[NOISE] and max(min(below, above), level[NOISE]) > -math.inf:
                down, up = (
                    low > state[dim, _LEAST] and below >= bar,
                    high < state[dim, _MOST] and above >= bar,
                )
                node = low - 1 if down and (not up or cell - low < high - cell) else high + 1 if up else -1
        if node >= 0:
            state[dim, _NEXT] = node
            offset = state[dim, _OFFSET] + node * axes[dim, STRIDE]
            if dim < last:
                dim += 1
                state[dim, _OFFSET], state[dim, _HIGH] = offset, -1
                continue
            value = values[offset]
        else:
            value = _combine(x[dim], nodes, axes[dim, FIRST_NODE], found, dim, cell, low, high, level)
            if dim == 0:
                return value
            dim -= 1
        _keep(value, state, found, dim, level)


@inline
def _keep(value: float, state: Ints, found: Floats, dim: int, level: Level) -> None:
    """Add the fetched node to the run, unless it lies outside the cell and is worse than the cell's best."""
    node, cell = state[dim, _NEXT], state[dim, _CELL]
    if not cell <= node <= cell + 1:
        best = max(_quality(found[dim, 2], level), _quality(found[dim, 3], level))
        quality = _quality(value, level)
        if quality <= level[TRUSTED] and quality < best:
            state[dim, _LEAST if node < cell else _MOST] = node + 1 if node < cell else node - 1
            return
    found[dim, node - cell + 2] = value
    state[dim, _LOW], state[dim, _HIGH] = min(state[dim, _LOW], node), max(state[dim, _HIGH], node)


@inline
def _combine(
    x: float, nodes: Floats, first: int, found: Floats, dim: int, cell: int, low: int, high: int, level: Level
) -> float:
    shift = 2 - cell
    if low == high:
        return found[dim, low + shift]
    below, above = _quality(found[dim, 2], level), _quality(found[dim, 3], level)
    worst, best = min(below, above), max(below, above)
    if best == -math.inf:
        return best
    if worst < level[NOISE] < best:
        # That end is known only to be tiny: take it from the trend of the others, if they agree.
        end, start, stop = (cell, cell + 1, high) if below < above else (cell + 1, low, cell)
        sign = -1.0 if level[TWO_SIDED] and found[dim, end + shift] > 0 else 1.0
        trend = _polynomial(nodes[first + end, 0], nodes, first, found, dim, shift, start, stop)
        found[dim, end + shift] = sign * min(sign * trend, level[NOISE])
    elif worst == -math.inf:  # a true zero: the values themselves are joined by a straight line
        t = (x - nodes[first + cell, 0]) / (nodes[first + cell + 1, 0] - nodes[first + cell, 0])
        return best + math.log(t if below < above else 1 - t)
    value = _polynomial(x, nodes, first, found, dim, shift, low, high)
    if worst > level[TRUSTED]:
        return value
    return min(max(value, min(found[dim, 2], found[dim, 3])), max(found[dim, 2], found[dim, 3]))


@inline
def _polynomial(
    x: float, nodes: Floats, first: int, found: Floats, dim: int, shift: int, low: int, high: int
) -> float:
    total = 0.0
    for i in range(low, high + 1):
        above, below = found[dim, i + shift], 1.0
        for j in range(low, high + 1):
            if j != i:
                above *= x - nodes[first + j, 0]
                below *= nodes[first + i, 0] - nodes[first + j, 0]
        total += above / below
    return total
