"""Compiled interpolation on a rectilinear grid, with many columns at each node.

Along each axis a point takes the polynomial through its nearest two or four nodes. The quick paths read
`marked`, in which values too small to trust are NaN, and `_careful` redoes whatever comes out as NaN.
"""

import math

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.quadrature.jit import inline, kernel

# Columns of `axes`, which has a row for each dimension.
COUNT, STRIDE, TAPS, FIRST_NODE, IS_LOG, IS_EVEN = range(6)
# Columns of `levels`, which has a row for each column of values, or one for all.
TRUSTED, NOISE, TWO_SIDED = range(3)

_BLOCK = 128  # points whose weights are found together
_ON_NODE = 1e-11  # of a cell's width
_u = np.uint64  # unsigned indices spare numba's test for negative ones


@kernel
def interpolate(
    points: Floats, axes: Ints, nodes: Floats, marked: Floats, values: Floats, levels: Floats, out: Floats
) -> None:
    """Fill `out` (n, columns) from `values`, flat in C order.

    A row of `nodes` is a node, then the four Lagrange denominators of the stencil that starts there.
    """
    n, d = points.shape
    block = min(n, _BLOCK)
    rows = 1
    for dim in range(d):
        rows *= axes[dim, TAPS]
    weights = np.empty((d + 1, 4, block))
    base = np.empty(block, np.int64)
    offsets = _offsets(axes, rows)
    products = np.empty(max(rows, d * block))
    for start in range(0, n, block):
        size = min(block, n - start)
        _locate(points[start : start + size], axes, nodes, base, weights)
        results = out[start : start + size]
        if out.shape[1] == 1:
            _sum_scalars(marked, axes, offsets, base, weights, products, results.reshape(size))
        else:
            _sum_curves(marked, axes, offsets, base, weights, products, results)
        if np.isnan(_total(results.reshape(-1))):
            _mend(points[start : start + size], axes, nodes, values, levels, results)


@inline
def _total(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


@inline
def _offsets(axes: Ints, rows: int) -> Ints:
    """Where each node of a stencil lies, counted from its first."""
    offsets = np.zeros(rows, np.int64)
    filled = 1
    for dim in range(len(axes) - 1, -1, -1):
        for tap in range(1, axes[dim, TAPS]):
            for row in range(filled):
                offsets[tap * filled + row] = offsets[row] + tap * axes[dim, STRIDE]
        filled *= axes[dim, TAPS]
    return offsets


@inline
def _search(nodes: Floats, first: int, count: int, x: float) -> int:
    """The cell that holds x, by a bisection that does not branch."""
    cell, span = 0, count - 1
    while span > 1:
        half = span >> 1
        cell += half * (nodes[_u(first + cell + half), 0] <= x)
        span -= half
    return cell


@kernel
def _locate(points: Floats, axes: Ints, nodes: Floats, base: Ints, weights: Floats) -> None:
    """Each point's first node, and its weights along each axis."""
    n, d = points.shape
    base[:] = 0
    for dim in range(d):
        count, stride, taps, first = (
            axes[dim, COUNT],
            axes[dim, STRIDE],
            axes[dim, TAPS],
            axes[dim, FIRST_NODE],
        )
        is_log, is_even, origin = axes[dim, IS_LOG], axes[dim, IS_EVEN], nodes[first, 0]
        per_unit = (count - 1) / (nodes[first + count - 1, 0] - origin)
        where = weights[d, 0]
        for p in range(n):
            where[p] = points[p, dim]
        if is_log:
            for p in range(n):
                where[p] = math.log(where[p])
        for p in range(n):
            x = where[p]
            cell = int((x - origin) * per_unit) if is_even else _search(nodes, first, count, x)
            lowest = max(0, min(cell - (taps > 2), count - taps))
            base[p] += lowest * stride
            k = _u(first + lowest)
            a, b = x - nodes[k, 0], x - nodes[k + _u(1), 0]
            if taps == 2:
                weights[dim, 0, p], weights[dim, 1, p] = b * nodes[k, 1], a * nodes[k, 2]
                continue
            c, e = x - nodes[k + _u(2), 0], x - nodes[k + _u(3), 0] if taps == 4 else 1.0
            weights[dim, 0, p], weights[dim, 1, p] = b * c * e * nodes[k, 1], a * c * e * nodes[k, 2]
            weights[dim, 2, p], weights[dim, 3, p] = a * b * e * nodes[k, 3], a * b * c * nodes[k, 4]


@kernel
def _sum_scalars(
    marked: Floats, axes: Ints, offsets: Ints, base: Ints, weights: Floats, products: Floats, out: Floats
) -> None:
    """Points run innermost, so that the processor overlaps their reads."""
    n, last = len(out), len(axes) - 1
    taps, w = axes[last, TAPS], weights[last]
    partial = products[: (last + 1) * n].reshape(last + 1, n)  # of the weights along the first axes
    partial[0] = 1.0
    out[:] = 0.0
    digits = np.zeros(last + 1, np.int64)
    changed = 0
    for row in range(0, len(offsets), taps):
        for dim in range(changed, last):
            factor, before, after = weights[dim, digits[dim]], partial[dim], partial[dim + 1]
            for p in range(n):
                after[p] = before[p] * factor[p]
        offset, outer = offsets[row], partial[last]
        for p in range(n):
            k = _u(base[p] + offset)
            line = w[0, p] * marked[k] + w[1, p] * marked[k + _u(1)]
            if taps > 2:
                line += w[2, p] * marked[k + _u(2)]
            if taps > 3:
                line += w[3, p] * marked[k + _u(3)]
            out[p] += outer[p] * line
        changed = last - 1
        while changed >= 0 and digits[changed] == axes[changed, TAPS] - 1:
            digits[changed] = 0
            changed -= 1
        digits[changed] += 1


@kernel
def _sum_curves(
    marked: Floats, axes: Ints, offsets: Ints, base: Ints, weights: Floats, w: Floats, out: Floats
) -> None:
    """Columns run innermost, eight nodes at a time."""
    rows, columns = len(offsets), _u(out.shape[1])
    out[:] = 0.0
    for p in range(len(out)):
        w[0], filled = 1.0, 1
        for dim in range(len(axes) - 1, -1, -1):
            for tap in range(axes[dim, TAPS] - 1, -1, -1):
                factor = weights[dim, tap, p]
                for i in range(filled):
                    w[_u(tap * filled + i)] = w[i] * factor
            filled *= axes[dim, TAPS]
        first = base[p]
        for r in range(0, rows - 7, 8):
            k0, k1 = _u(first + offsets[r]), _u(first + offsets[r + 1])
            k2, k3 = _u(first + offsets[r + 2]), _u(first + offsets[r + 3])
            k4, k5 = _u(first + offsets[r + 4]), _u(first + offsets[r + 5])
            k6, k7 = _u(first + offsets[r + 6]), _u(first + offsets[r + 7])
            w0, w1, w2, w3, w4, w5, w6, w7 = (
                w[r],
                w[r + 1],
                w[r + 2],
                w[r + 3],
                w[r + 4],
                w[r + 5],
                w[r + 6],
                w[r + 7],
            )
            for j in range(columns):
                low = w0 * marked[k0 + j] + w1 * marked[k1 + j] + w2 * marked[k2 + j] + w3 * marked[k3 + j]
                high = w4 * marked[k4 + j] + w5 * marked[k5 + j] + w6 * marked[k6 + j] + w7 * marked[k7 + j]
                out[p, j] += low + high
        for r in range(rows - rows % 8, rows):
            k0, w0 = _u(first + offsets[r]), w[r]
            for j in range(columns):
                out[p, j] += w0 * marked[k0 + j]


# What `_careful` keeps for each axis: the point's cell and the node that it is on, if any; the run of
# nodes gathered and the limits to its growth; the node being fetched; and the offset reached.
_CELL, _ON, _LOW, _HIGH, _LEAST, _MOST, _NEXT, _OFFSET = range(8)


@kernel
def _mend(points: Floats, axes: Ints, nodes: Floats, values: Floats, levels: Floats, out: Floats) -> None:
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
                cell = _search(nodes, first, axes[dim, COUNT], x[dim])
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
