"""The kernels behind `Demand`: the squared frequency that each cell of a pilot must resolve.

Each small loop runs along the cells, so that it vectorises.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ghostgrid.arguments import Floats, Ints
from ghostgrid.quadrature.jit import inline, intrinsic, kernel
from ghostgrid.quadrature.rows import FAR

_SEEN = 0.3  # a resolution at which no feature falls between two nodes
_INNER_MARGIN = 2.5  # the alias can miss an inner error, so inner nodes resolve this much deeper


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
def _min(a: float, b: float) -> float:
    """One instruction, where the built-in spends several on NaN."""
    return a if a < b else b


@inline
def _max(a: float, b: float) -> float:
    return a if a > b else b


@inline
def _resolution(ln_share: float, depth: float, cut: float) -> float:
    """The squared frequency, in widths, at which a feature's alias no longer matters."""
    return 2 * _max(_min(ln_share, 0.0) + depth, 0.5) if ln_share > -cut else 0.0


@kernel
def bends(ln_weight: Floats, least: float) -> Floats:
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
def of_gaussians(share: Floats, jump: Floats, bend: Floats, depth: float, cut: float, outer: Floats) -> None:
    for c in range(len(share)):
        for case in range(len(outer)):
            shares, jumps, curvature, need = share[c, case], jump[c, case], bend[c, case], outer[case]
            for j in range(len(need)):
                resolution = _resolution(_rough_log(shares[j] + shares[j + 1]), depth, cut)
                need[j] = _max(need[j], resolution * (jumps[j] ** 2 + curvature[j]))


# A patch is one cell of the outer pilot by one of the inner: j to j + 1, and rows k to k + 1.
@inline
def _least(values: Floats, k: int, j: int) -> float:
    return _min(_min(values[k, j], values[k, j + 1]), _min(values[k + 1, j], values[k + 1, j + 1]))


@inline
def _most(values: Floats, k: int, j: int) -> float:
    return _max(_max(values[k, j], values[k, j + 1]), _max(values[k + 1, j], values[k + 1, j + 1]))


@inline
def _squared_move(free: Floats, held: Floats, k: int, j: int, dk: int, dj: int, trust: float) -> float:
    """Of an edge that is `free` to leave the grid or `held` on it.

    Edges run away exponentially, so across a wide cell the free move overstates the speed on the grid.
    With a `trust` of 1, the geometric mean of the two moves stands in for it.
    """
    whole = _min(abs(free[k + dk, j + dj] - free[k, j]), 1e6)
    return whole * _min(whole, trust * abs(held[k + dk, j + dj] - held[k, j]))


@inline
def _locate(
    positions: Floats, reach: Floats, free: Floats, held: Floats, before: Floats, after: Floats
) -> float:
    """Copy one edge, hold it on the grid, and look up `reach` on both sides. Returns NaN if it has any."""
    end, check = len(reach) - 2.0, 0.0
    for k in range(len(free)):
        for j in range(free.shape[1]):
            x = free[k, j] = positions[k, j]
            held[k, j] = _min(x, end) if x > 0 else 0.0
            check += 0.0 if x == x else x
        for j in range(free.shape[1]):
            cell = np.uint32(held[k, j])
            before[k, j], after[k, j] = reach[cell], reach[cell + np.uint32(1)]
    return check


@kernel
def of_boxes(
    low: Floats,
    high: Floats,
    reach: Floats,
    ends: Ints,
    width: float,
    deviates: Floats,
    weight: Floats,
    bend: Floats,
    depth: float,
    cut: float,
    trust: float,
    outer: Floats,
    inner: Floats,
    checksum: Floats,
) -> None:
    """`inner` gains each patch's need, then how far the deviates that count reach from FAR and from -FAR."""
    cells, sharpness, shape = outer.shape[1], 1 / width**2, (2, len(deviates), outer.shape[1] + 1)
    free, held, before, after = np.empty(shape), np.empty(shape), np.empty(shape), np.empty(shape)
    ln_weight, ln_share, spread = np.empty(cells), np.empty(cells), np.empty(cells)
    across, along = np.empty(cells), np.empty(cells)
    for c in range(len(weight)):
        for case in range(len(outer)):
            weights, curvature, need, plan = weight[c, case], bend[c, case], outer[case], inner[c, case]
            for e, edges in enumerate((low, high)):
                checksum[case] += _locate(
                    edges[:, c, case], reach[case, : ends[case]], free[e], held[e], before[e], after[e]
                )
            for j in range(cells):
                ln_weight[j] = _rough_log(weights[j] + weights[j + 1])
            first_cell, below, above = reach[case, 1], plan[-2], plan[-1]
            start, stop, opening, closing, widths = held[0], held[1], before[0], after[1], free[1] - free[0]
            for k in range(len(deviates) - 1):
                u0, u1, rate = deviates[k], deviates[k + 1], plan[k]
                nearest = 0.5 * _min(u0 * u0, u1 * u1)
                # Whole boxes say which patches count. Weight before the grid counts as in its first cell.
                for j in range(cells):
                    spread[j] = _least(widths, k, j)
                for j in range(cells):
                    span = _max(_most(stop, k, j) - _least(start, k, j) + 1, spread[j])
                    gain = (_most(closing, k, j) - _least(opening, k, j)) / span
                    ln_share[j] = ln_weight[j] + _rough_log(
                        _max(gain, first_cell if _least(start, k, j) == 0 else 0.0)
                    )
                for j in range(cells):
                    counts, radius = ln_share[j] + cut > nearest, math.sqrt(2 * _max(ln_share[j] + cut, 0.0))
                    below[j] = _max(below[j], FAR - _max(u0, -radius) if counts else 0.0)
                    above[j] = _max(above[j], FAR + _min(u1, radius) if counts else 0.0)
                for j in range(cells):
                    resolution = _resolution(ln_share[j] - nearest, depth, cut)
                    need[j], rate[j] = _max(need[j], resolution * curvature[j]), _max(rate[j], resolution)
                # Their edges say how sharp those patches are.
                for e in range(2):
                    x, at, left, right = free[e], held[e], before[e], after[e]
                    for j in range(cells):
                        across[j] = sharpness * _max(
                            _squared_move(x, at, k, j, 0, 1, trust),
                            _squared_move(x, at, k + 1, j, 0, 1, trust),
                        )
                    for j in range(cells):
                        along[j] = sharpness * _max(
                            _squared_move(x, at, k, j, 1, 0, 3 * trust),
                            _squared_move(x, at, k, j + 1, 1, 0, 3 * trust),
                        )
                    for j in range(cells):
                        # The edge of a wide box carries only the weight within a kernel of it.
                        span = (_most(at, k, j) - _least(at, k, j) + 1) * _max(1.0, 0.4 * spread[j] / width)
                        gain = (_most(right, k, j) - _least(left, k, j)) / span
                        ln_share[j] = ln_weight[j] - nearest + _rough_log(gain)
                    for j in range(cells):
                        # A fast edge divides that among the targets it passes. In case one has it all, it
                        # keeps enough nodes for the alias to see it.
                        each = ln_share[j] - 0.5 * _rough_log(1 + 0.3 * across[j])
                        resolution = _max(
                            _resolution(each, depth, depth), _SEEN if ln_share[j] > -depth else 0.0
                        )
                        need[j] = _max(need[j], resolution * (across[j] + curvature[j]))
                        resolution = _resolution(each + _INNER_MARGIN, depth + 1, depth)
                        rate[j] = _max(rate[j], resolution * (along[j] / (u1 - u0) ** 2 + 1))
