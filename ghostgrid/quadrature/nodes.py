"""Trapezoid nodes whose spacing follows a wanted density."""

import functools
import math

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.quadrature.jit import kernel
from ghostgrid.quadrature.lattice import MAX_NODES

_GROWTH = 0.25  # the most that the spacing changes from one node to the next
_WIDEST = 0.4


@functools.lru_cache(maxsize=32)
def smoothing_filters(width: float) -> Floats:
    """A Gaussian of this `width`, in nodes, and its derivative."""
    reach = math.ceil(4.6 * width)
    offset = np.arange(-reach, reach + 1.0)
    value = np.exp(-0.5 * (offset / width) ** 2)
    return np.array([value / value.sum(), offset * value / (offset**2 * value).sum()])


@kernel
def place_nodes(
    density: Floats, low: float, high: float, filters: Floats, edge_boost: float
) -> tuple[Floats, Floats, Ints, Ints]:
    """Nodes from `low` to `high`, given the nodes per unit wanted in equal cells, (integrals, cells).

    Returns the positions, weights and integral of each node, and where each integral starts. Outer cells
    of zero density are left out, and nodes at `low` are `edge_boost` times denser. An integral that needs
    over MAX_NODES gets NaN weights.

    Points a wanted spacing apart are smoothed into a map x(t), sampled at whole t with weights x'(t).
    Points held at `low` or `high` flatten the map there, so the ends cost the rule no accuracy.
    """
    cases, cells = density.shape
    width, reach = (high - low) / cells, filters.shape[1] // 2
    spacing, needed = np.empty((cases, cells + 1)), np.zeros(cases)
    capacity = longest = 0
    for case in range(cases):
        wanted, step = density[case], spacing[case]
        for j in range(cells + 1):
            step[j] = 1 / max(wanted[max(j - 1, 0)], wanted[min(j, cells - 1)], 1 / _WIDEST)
        if wanted[0] > 0:
            step[0] /= edge_boost
        for j in range(cells):
            step[j + 1] = min(step[j + 1], step[j] + _GROWTH * width)
        for j in range(cells - 1, -1, -1):
            step[j] = min(step[j], step[j + 1] + _GROWTH * width)
            needed[case] += width / min(step[j], step[j + 1])
        needed[case] += 2 * reach + 20
        room = int(needed[case]) + 1 if needed[case] < MAX_NODES else 8
        capacity, longest = capacity + room, max(longest, room)
    x, weight, owner = np.empty(capacity), np.empty(capacity), np.empty(capacity, np.int64)
    starts, points = np.zeros(cases + 1, np.int64), np.empty(longest + 2 * reach)
    for case in range(cases):
        step, start = spacing[case], starts[case]
        first, last = 0, cells
        while first < cells - 1 and density[case, first] == 0:
            first += 1
        while last > first + 1 and density[case, last - 1] == 0:
            last -= 1
        if density[case, first] == 0:
            first, last = cells // 2, cells // 2 + 1
        if not needed[case] < MAX_NODES:
            starts[case + 1] = start + 8
            x[start : start + 8], weight[start : start + 8], owner[start : start + 8] = low, np.nan, case
            continue
        lead = reach + (reach - 1 if first == 0 else 0)
        position, end = low + first * width, low + last * width
        for k in range(lead):
            points[k] = max(low, position - (lead - k) * step[first])
        k, count = lead, -1
        while count < 0 or k < count + 2 * reach:
            points[k] = min(position, high)
            k += 1
            if count < 0 and position >= end:
                count = (k - reach + (reach - 2 if last == cells else 0) + 7) // 8 * 8
            at = min((position - low) / width, cells - 1e-9)
            j = int(at)
            position += step[j] + (at - j) * (step[j + 1] - step[j])
        nodes, weights = x[start : start + count], weight[start : start + count]
        nodes[:], weights[:], owner[start : start + count] = 0.0, 0.0, case
        for offset in range(2 * reach + 1):
            shifted, value, slope = points[offset:], filters[0, offset], filters[1, offset]
            for k in range(count):
                nodes[k] += value * shifted[k]
                weights[k] += slope * shifted[k]
        for k in range(count):
            nodes[k], weights[k] = min(max(nodes[k], low), high), max(weights[k], 0.0)
        starts[case + 1] = start + count
    return x[: starts[-1]], weight[: starts[-1]], owner[: starts[-1]], starts
