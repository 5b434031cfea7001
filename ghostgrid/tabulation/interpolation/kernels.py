"""Compiled interpolation on a rectilinear grid, with many columns at each node.

Along each axis a point takes the polynomial through its nearest two or four nodes.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from ghostgrid.arguments import Floats, Ints
from ghostgrid.quadrature.jit import kernel

# Columns of `axes`, which has a row for each dimension.
COUNT, STRIDE, TAPS, FIRST_NODE, IS_LOG, IS_EVEN = range(6)

# A row of `nodes` is a node, the four Lagrange denominators of the stencil that starts there, and the first
# and last node of the smooth stretch that holds the cell above it.
LEAST, MOST = 5, 6

LANES = 8  # values in a cache line

_WIDEST = 48  # values summed at once
_BLOCK = 72  # points whose weights are found together; rows of 2^k would compete for one set of the cache
_u = np.uint64  # unsigned indices spare numba's test for negative ones

# These helpers only borrow their arrays. Counting references to them would take longer than the work.
# Python never calls them, so they need no wrappers, which are slow to compile.
_BORROWING: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
inline: Any = njit(
    forceinline=True, error_model="numpy", fastmath={"reassoc", "contract", "arcp"}, **_BORROWING
)


@kernel
def interpolate(points: Floats, axes: Ints, nodes: Floats, values: Floats, out: Floats) -> bool:
    """Fill `out` (n, columns) from `values`, flat in C order, and say whether any result is NaN.

    A stencil's weights are the outer product of those of its first axes and those of the others.
    """
    n, d = points.shape
    columns = out.shape[1]
    summed = d - 1 if columns == 1 else d  # a lone column's last axis fills the vector instead
    split = summed // 2 if _stencil_size(axes, 0, summed) > 8 else 0
    outer, inner = _stencil_size(axes, 0, split), _stencil_size(axes, split, summed)
    block = min(n, _BLOCK)
    integers = np.empty(outer + inner + block, np.int64)
    offsets, base = integers[: outer + inner], integers[outer + inner :]
    memory = np.empty(_WIDEST + (4 * d + 4 + outer + inner) * block)
    total, rows = memory[:_WIDEST], memory[_WIDEST:].reshape(-1, block)
    weights, products = rows[: 4 * d + 4].reshape(d + 1, 4, block), rows[4 * d + 4 :]
    for start in range(0, n, block):
        results = out[start : start + block]
        _locate(points[start : start + block], axes, nodes, base, weights)
        _expand(axes, weights, 0, split, offsets, products, 0)
        _expand(axes, weights, split, summed, offsets, products, outer)
        if columns == 1:
            _sum_scalars(values, offsets, products, outer, base, weights[-2], axes[-1, TAPS], total, results)
        else:
            _sum_curves(values, offsets, products, outer, base, axes[-1, STRIDE], total, results)
    flat, check = out.reshape(-1), 0.0
    for i in range(len(flat)):
        check += flat[i]
    return np.isnan(check)


@kernel
def trilinear(points: Floats, axes: Ints, nodes: Floats, values: Floats, out: Floats) -> bool:
    """`interpolate` for one column on up to three even axes, where its bookkeeping would outweigh the sum."""
    first, second, third = _ruler(axes, nodes, 0), _ruler(axes, nodes, 1), _ruler(axes, nodes, 2)
    di, dj, dk, check = first[-1], second[-1], third[-1], 0.0
    for p in range(len(points)):
        (i, u), (j, v), (k, w) = _cell(points, p, first), _cell(points, p, second), _cell(points, p, third)
        low, high = i + j + k, i + j + k + di
        near = _mix(
            _mix(values[low], values[low + dk], w), _mix(values[low + dj], values[low + dj + dk], w), v
        )
        far = _mix(
            _mix(values[high], values[high + dk], w), _mix(values[high + dj], values[high + dj + dk], w), v
        )
        out[p, 0] = result = _mix(near, far, u)
        check += result
    return np.isnan(check)


@inline
def _ruler(axes: Ints, nodes: Floats, dim: int) -> tuple[Any, ...]:
    """How to find a cell on an even axis. One that the grid lacks has no length and no stride."""
    own = min(dim, len(axes) - 1)
    origin, cells = nodes[axes[own, FIRST_NODE], 0], axes[own, COUNT] - 1
    per_unit = (dim == own) * cells / (nodes[axes[own, FIRST_NODE] + cells, 0] - origin)
    return _u(own), axes[own, IS_LOG], origin, per_unit, cells - 1, _u((dim == own) * axes[own, STRIDE])


@inline
def _cell(points: Floats, p: int, ruler: tuple[Any, ...]) -> tuple[Any, float]:
    """The offset of a point's cell, and how far across it the point lies."""
    dim, is_log, origin, per_unit, last, stride = ruler
    t = ((math.log(points[p, dim]) if is_log else points[p, dim]) - origin) * per_unit
    cell = min(int(t), last)
    return _u(cell) * stride, t - cell


@inline
def _mix(a: float, b: float, t: float) -> float:
    return a + t * (b - a)


@kernel
def first_nodes(points: Floats, axes: Ints, nodes: Floats) -> Ints:
    """Where each point's stencil starts among the values."""
    base, weights = np.empty(len(points), np.int64), np.empty((len(axes) + 1, 4, _BLOCK))
    for start in range(0, len(points), _BLOCK):
        _locate(points[start : start + _BLOCK], axes, nodes, base[start : start + _BLOCK], weights)
    return base


@kernel
def scatter(values: Floats, rows: Ints, out: Floats) -> None:
    """`out[rows] = values`, which NumPy takes longer over."""
    for p in range(len(rows)):
        for column in range(values.shape[1]):
            out[_u(rows[p]), column] = values[p, column]


@inline
def _search(nodes: Floats, first: int, count: int, x: float) -> int:
    """The cell that holds x, by a bisection that does not branch."""
    cell, span = 0, count - 1
    while span > 1:
        half = span >> 1
        cell += half * (nodes[_u(first + cell + half), 0] <= x)
        span -= half
    return cell


@inline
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
        x = weights[d, 0]
        for p in range(n):
            x[p] = points[p, dim]
        if axes[dim, IS_LOG]:
            for p in range(n):
                x[p] = math.log(x[p])
        w0, w1, w2, w3 = weights[dim, 0], weights[dim, 1], weights[dim, 2], weights[dim, 3]
        if axes[dim, IS_EVEN] and taps != 3:  # no table is read, so these loops vectorise
            origin, back = nodes[first, 0], taps // 4
            per_unit = (count - 1) / (nodes[first + count - 1, 0] - origin)
            for p in range(n):
                t = (x[p] - origin) * per_unit
                lowest = max(0, min(int(t) - back, count - taps))
                base[p] += lowest * stride
                w0[p], w1[p] = 1 - (t - lowest), t - lowest
            for p in range(n if taps == 4 else 0):
                a, b, c, e = w1[p], w1[p] - 1, w1[p] - 2, w1[p] - 3
                w0[p], w1[p], w2[p], w3[p] = -b * c * e / 6, a * c * e / 2, -a * b * e / 2, a * b * c / 6
            continue
        for p in range(n):
            cell = _search(nodes, first, count, x[p])
            least, most = int(nodes[_u(first + cell), LEAST]), int(nodes[_u(first + cell), MOST])
            lowest = max(0, min(max(cell - (taps > 2), least), most + 1 - taps))
            base[p] += lowest * stride
            k = _u(first + lowest)
            a, b = x[p] - nodes[k, 0], x[p] - nodes[k + _u(1), 0]
            c = x[p] - nodes[k + _u(2), 0] if taps > 2 else 1.0
            e = x[p] - nodes[k + _u(3), 0] if taps > 3 else 1.0
            w0[p], w1[p] = b * c * e * nodes[k, 1], a * c * e * nodes[k, 2]
            w2[p], w3[p] = a * b * e * nodes[k, 3], a * b * c * nodes[k, 4]


@inline
def _stencil_size(axes: Ints, start: int, stop: int) -> int:
    size = 1
    for dim in range(start, stop):
        size *= axes[dim, TAPS]
    return size


@inline
def _expand(
    axes: Ints, weights: Floats, start: int, stop: int, offsets: Ints, products: Floats, row: int
) -> None:
    """From `row` on, the offset and each point's weight for every node of a stencil along some axes."""
    offsets[row], filled = 0, 1
    for p in range(products.shape[1]):
        products[row, p] = 1.0
    for dim in range(stop - 1, start - 1, -1):
        for i in range(row, row + filled):
            for tap in range(1, axes[dim, TAPS]):
                k = _u(i + tap * filled)
                offsets[k] = offsets[i] + tap * axes[dim, STRIDE]
                for p in range(products.shape[1]):
                    products[k, p] = products[_u(i), p] * weights[_u(dim), _u(tap), p]
            for p in range(products.shape[1]):
                products[_u(i), p] *= weights[_u(dim), 0, p]
        filled *= axes[dim, TAPS]


def _stencil_sum(width: int) -> Any:
    """Compiles to the following, for i below `outer` and j from there on:

        total[:width] = sum(w[i, p] * w[j, p] * values[first + offsets[i] + offsets[j] :][:width])

    Spelt as vectors, the sums stay in registers; numba's own loops keep them in memory, at half the speed.
    """
    lanes = min(width, LANES)
    vector, pieces = ir.VectorType(ir.DoubleType(), lanes), range(0, width, lanes)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        values, offsets, w, total = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in range(4)
        )
        outer, first, p = arguments[4:]
        points = builder.extract_value(w.shape, 1)

        def element(array: Any, index: Any) -> Any:
            return builder.load(builder.gep(array.data, [index]))

        def vectors(array: Any, start: Any) -> list[Any]:
            places = (builder.gep(array.data, [builder.add(start, start.type(k))]) for k in pieces)
            return [builder.bitcast(place, vector.as_pointer()) for place in places]

        def zeros() -> list[Any]:
            return [cgutils.alloca_once_value(builder, vector(None)) for _ in pieces]

        def add(sums: list[Any], row: Any, terms: list[Any]) -> None:
            weight = element(w, builder.add(builder.mul(row, points), p))
            weight = builder.insert_element(vector(None), weight, ir.IntType(32)(0))
            weight = builder.shuffle_vector(weight, weight, ir.VectorType(ir.IntType(32), lanes)(None))
            for running, term in zip(sums, terms, strict=True):
                product = builder.fmul(weight, builder.load(term, align=8), flags=["contract"])
                builder.store(builder.fadd(builder.load(running), product, flags=["contract"]), running)

        whole = zeros()
        with cgutils.for_range(builder, outer) as i:
            part, start = zeros(), builder.add(first, element(offsets, i.index))
            with cgutils.for_range(builder, offsets.nitems, start=outer) as j:
                add(part, j.index, vectors(values, builder.add(start, element(offsets, j.index))))
            add(whole, i.index, part)
        for running, target in zip(whole, vectors(total, p.type(0)), strict=True):
            builder.store(builder.load(running), target, align=8)

    @intrinsic
    def stencil_sum(
        _: Any, values: Any, offsets: Any, w: Any, total: Any, outer: Any, first: Any, p: Any
    ) -> Any:
        return types.void(values, offsets, w, total, types.intp, types.intp, types.intp), emit

    return stencil_sum


_sum_2, _sum_4, _sum_8, _sum_24, _sum_48 = map(_stencil_sum, (2, 4, LANES, 24, _WIDEST))


@inline
def _sum_scalars(
    values: Floats,
    offsets: Ints,
    w: Floats,
    outer: int,
    base: Ints,
    last: Floats,
    taps: int,
    total: Floats,
    out: Floats,
) -> None:
    for p in range(len(out) if taps == 2 else 0):
        _sum_2(values, offsets, w, total, outer, base[p], p)
        out[p, 0] = total[0] * last[0, p] + total[1] * last[1, p]
    for p in range(len(out) if taps > 2 else 0):
        _sum_4(values, offsets, w, total, outer, base[p], p)
        fourth = total[3] * last[3, p] if taps == 4 else 0.0
        out[p, 0] = total[0] * last[0, p] + total[1] * last[1, p] + total[2] * last[2, p] + fourth


@inline
def _sum_curves(
    values: Floats, offsets: Ints, w: Floats, outer: int, base: Ints, padded: int, total: Floats, out: Floats
) -> None:
    """Each node's columns are padded to a multiple of LANES."""
    for p in range(len(out)):
        done = 0
        while done < padded:
            width = _WIDEST if padded - done >= _WIDEST else 24 if padded - done >= 24 else LANES
            if width == _WIDEST:
                _sum_48(values, offsets, w, total, outer, base[p] + done, p)
            elif width == 24:
                _sum_24(values, offsets, w, total, outer, base[p] + done, p)
            else:
                _sum_8(values, offsets, w, total, outer, base[p] + done, p)
            for j in range(_u(min(width, out.shape[1] - done))):
                out[p, _u(done) + j] = total[j]
            done += width
