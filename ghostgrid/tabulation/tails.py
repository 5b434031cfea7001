"""Interpolation beside values that are zero, or too small to trust.

Such values would ring through a cubic in the logarithm. The quick kernel sees them as NaN, and the results
that they touch are redone here, an axis at a time, with stencils that move away from them.
"""

import math

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.quadrature.jit import kernel
from ghostgrid.tabulation.kernels import COUNT, FIRST_NODE, IS_LOG, LEAST, MOST, STRIDE, TAPS

# Columns of `levels`, which has a row for each column of values, or one for all.
NOISE, TWO_SIDED = range(2)

# Columns of `state`, for each axis: the point's cell, the node that it is on if any, and the start of its
# usual stencil; the run of nodes gathered and the limits to its growth; the node being fetched; the offset.
_CELL, _ON, _USUAL, _LOW, _HIGH, _LEAST, _MOST, _NEXT, _OFFSET = range(9)

_ON_NODE = 1e-11  # of a cell's width


@kernel
def mend(points: Floats, axes: Ints, nodes: Floats, values: Floats, levels: Floats, out: Floats) -> None:
    """Replace each NaN in `out`. The arguments are those of `kernels.interpolate`."""
    d = len(axes)
    state, x, weights = np.empty((d, 9), np.int64), np.empty(d), np.empty((d, 4))
    found = np.empty((d, 6))  # the values at the nodes from two below the cell to three above
    level = np.empty(2)

    def node(dim: int, i: int) -> float:
        return nodes[axes[dim, FIRST_NODE] + i, 0]

    def limit(dim: int, cell: int, side: int) -> int:
        return int(nodes[axes[dim, FIRST_NODE] + cell, side])

    def quality(value: float) -> float:
        return -abs(value) if level[TWO_SIDED] else value

    def fraction(dim: int) -> float:
        start = node(dim, state[dim, _CELL])
        return (x[dim] - start) / (node(dim, state[dim, _CELL] + 1) - start)

    def basis(dim: int, at: float, i: int, low: int, high: int) -> float:
        above, below = 1.0, 1.0
        for j in range(low, high + 1):
            if j != i:
                above *= at - node(dim, j)
                below *= node(dim, i) - node(dim, j)
        return above / below

    def polynomial(dim: int, at: float, low: int, high: int) -> float:
        usual = at == x[dim] and low == state[dim, _USUAL] and high - low + 1 == axes[dim, TAPS]
        total = 0.0
        for i in range(low, high + 1):
            weight = weights[dim, i - low] if usual else basis(dim, at, i, low, high)
            total += weight * found[dim, i + 2 - state[dim, _CELL]]
        return total

    def locate(dim: int, coordinate: float) -> None:
        x[dim] = math.log(coordinate) if axes[dim, IS_LOG] else coordinate
        cell, span, taps = 0, axes[dim, COUNT] - 1, axes[dim, TAPS]
        while span > 1:
            cell += (span >> 1) * (node(dim, cell + (span >> 1)) <= x[dim])
            span -= span >> 1
        least, most = limit(dim, cell, LEAST), limit(dim, cell, MOST)
        usual = max(0, min(max(cell - (taps > 2), least), most + 1 - taps))
        state[dim, _CELL], state[dim, _USUAL] = cell, usual
        t = fraction(dim)
        state[dim, _ON] = cell if t < _ON_NODE else cell + 1 if t > 1 - _ON_NODE else -1
        for i in range(taps):
            weights[dim, i] = basis(dim, x[dim], usual + i, usual, usual + taps - 1)

    def usual_line(offset: int) -> float:
        """The last axis by its usual stencil, or NaN if that has a poor node."""
        dim, total, worst = d - 1, 0.0, math.inf
        for i in range(axes[dim, TAPS]):
            value = values[offset + (state[dim, _USUAL] + i) * axes[dim, STRIDE]]
            total, worst = total + weights[dim, i] * value, min(worst, quality(value))
        return total if worst > level[NOISE] else math.nan

    def next_node(dim: int) -> int:
        """The ends of the cell, then neighbours on the sides that are good; -1 when there are enough."""
        cell, low, high, wanted = state[dim, _CELL], state[dim, _LOW], state[dim, _HIGH], -1
        if high < 0:
            wanted = cell if state[dim, _ON] < 0 else state[dim, _ON]
            state[dim, _LOW] = wanted
            state[dim, _LEAST], state[dim, _MOST] = limit(dim, cell, LEAST), limit(dim, cell, MOST)
        elif state[dim, _ON] < 0 and high == cell:
            wanted = cell + 1
        elif state[dim, _ON] < 0 and high - low + 1 < axes[dim, TAPS]:
            below, above = quality(found[dim, 2]), quality(found[dim, 3])
            if max(min(below, above), level[NOISE]) > -math.inf:  # a true zero is no part of a smooth curve
                down = low > state[dim, _LEAST] and below > level[NOISE]
                up = high < state[dim, _MOST] and above > level[NOISE]
                wanted = low - 1 if down and (not up or cell - low < high - cell) else high + 1 if up else -1
        return wanted

    def keep(dim: int, value: float) -> None:
        """Add the fetched node to the run, unless it is a poor neighbour."""
        i, cell = state[dim, _NEXT], state[dim, _CELL]
        if cell <= i <= cell + 1 or quality(value) > level[NOISE]:
            found[dim, i - cell + 2] = value
            state[dim, _LOW], state[dim, _HIGH] = min(state[dim, _LOW], i), max(state[dim, _HIGH], i)
        else:
            state[dim, _LEAST if i < cell else _MOST] = i + 1 if i < cell else i - 1

    def combine(dim: int) -> float:
        cell, low, high = state[dim, _CELL], state[dim, _LOW], state[dim, _HIGH]
        if low == high:
            return found[dim, low + 2 - cell]
        below, above = quality(found[dim, 2]), quality(found[dim, 3])
        worst, best = min(below, above), max(below, above)
        if np.isnan(below + above):
            return math.nan
        if worst < level[NOISE] < best:
            # That end is known only to be tiny: take it from the trend of the others, if they agree.
            end, start, stop = (0, cell + 1, high) if below < above else (1, low, cell)
            sign = -1.0 if level[TWO_SIDED] and found[dim, 2 + end] > 0 else 1.0
            trend = polynomial(dim, node(dim, cell + end), start, stop)
            found[dim, 2 + end] = sign * min(sign * trend, level[NOISE])
        elif best == -math.inf:
            return best
        elif worst == -math.inf:  # a true zero: the values themselves are joined by a straight line
            return best + math.log(fraction(dim) if below < above else 1 - fraction(dim))
        value = polynomial(dim, x[dim], low, high)
        if worst > level[NOISE]:
            return value
        return min(max(value, min(found[dim, 2], found[dim, 3])), max(found[dim, 2], found[dim, 3]))

    for p in range(len(out)):
        check, located = 0.0, False
        for column in range(out.shape[1]):
            check += out[p, column]
        if not np.isnan(check):
            continue
        for column in range(out.shape[1]):
            if not np.isnan(out[p, column]):
                continue
            for axis in range(0 if located else d):
                locate(axis, points[p, axis])
            located = True
            for k in range(2):
                level[k] = levels[min(column, len(levels) - 1), k]
            # A recursion over the axes, written as a loop because numba cannot cache a recursive function.
            depth, state[0, _OFFSET], state[0, _HIGH] = 0, column, -1
            while True:
                state[depth, _NEXT] = next_node(depth)
                offset = state[depth, _OFFSET] + state[depth, _NEXT] * axes[depth, STRIDE]
                if state[depth, _NEXT] < 0:
                    result, depth = combine(depth), depth - 1
                    if depth < 0:
                        break
                elif depth == d - 1:
                    result = values[offset]
                else:
                    result = usual_line(offset) if depth == d - 2 else math.nan
                    if np.isnan(result):
                        depth += 1
                        state[depth, _OFFSET], state[depth, _HIGH] = offset, -1
                        continue
                keep(depth, result)
            out[p, column] = result
