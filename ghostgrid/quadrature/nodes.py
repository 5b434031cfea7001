"""Trapezoid nodes whose spacing follows a wanted density."""

import functools
import math

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.quadrature.jit import inline, kernel
from ghostgrid.quadrature.lattice import MAX_NODES, PERIOD

ROW = 8  # inner nodes come in rows of this many, so that any number of them makes one 2-D array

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
    density: Floats, low: float, high: float, filters: Floats
) -> tuple[Floats, Floats, Ints, Ints]:
    """Nodes from `low` to `high`, given the nodes per unit wanted in equal cells, (integrals, cells).

    Returns the positions, weights and integral of each node, and where each integral starts. Outer cells
    of zero density are left out. An integral that needs over MAX_NODES gets NaN weights.

    Points a wanted spacing apart are smoothed into a map x(t), sampled at whole t with weights x'(t).
    Points held at `low` or `high` flatten the map there, so the ends cost the rule no accuracy.
    """
    cases, cells = density.shape
    width, reach = (high - low) / cells, filters.shape[1] // 2
    spacing, needed = np.empty((cases, cells + 1)), np.zeros(cases)
    for case in range(cases):
        wanted, step = density[case], spacing[case]
        for j in range(cells + 1):
            step[j] = 1 / max(wanted[max(j - 1, 0)], wanted[min(j, cells - 1)], 1 / _WIDEST)
        for j in range(cells):
            step[j + 1] = min(step[j + 1], step[j] + _GROWTH * width)
        for j in range(cells - 1, -1, -1):
            step[j] = min(step[j], step[j + 1] + _GROWTH * width)
            needed[case] += width / min(step[j], step[j + 1])
        needed[case] += 2 * reach + 20
    room = np.where(needed < MAX_NODES, needed, 8.0)
    capacity = int(room.sum()) + cases
    x, weight, owner = np.empty(capacity), np.empty(capacity), np.empty(capacity, np.int64)
    starts, points = np.zeros(cases + 1, np.int64), np.empty(int(room.max()) + 2 * reach + 1)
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


@kernel
def place_rows(
    x: Floats, weight: Floats, starts: Ints, low: float, high: float, inner: Floats, most: int
) -> tuple[Floats, Floats, Ints, Ints, Ints]:
    """Nodes in a standard normal deviate u, for each outer node `x` and component of `weight`.

    `inner` holds the lowest u, the highest u and the nodes per unit u, as (3, components, integrals, cells).
    Returns u and the weights of the double integral, each (ROW, rows); each row's index into the
    flattened `weight`; its outer node's place in the PERIOD; and where each integral's rows start,
    which is -1 if there would be over `most` rows.
    """
    components, cases, cells = inner.shape[1:]
    counts, cell = np.zeros(weight.shape, np.int64), np.empty(len(x), np.int64)
    for j in range(len(x)):
        cell[j] = min(int((x[j] - low) / (high - low) * cells), cells - 1)
    for c in range(components):
        for case in range(cases):
            for j in range(starts[case], starts[case + 1]):
                span = inner[1, c, case, cell[j]] - inner[0, c, case, cell[j]]
                if span > 0 and weight[c, j] != 0:
                    counts[c, j] = math.ceil(min(span * inner[2, c, case, cell[j]] / ROW, most + 1))
    rows = counts.sum()
    if rows > most:
        return np.empty((0, 0)), np.empty((0, 0)), cell, cell, np.full(1, -1)
    source, phase = np.empty(rows, np.int64), np.empty(rows, np.int64)
    row_starts = np.zeros(cases + 1, np.int64)
    origin, step, height = np.empty(rows), np.empty(rows), np.empty(rows)
    row = 0
    for case in range(cases):
        for c in range(components):
            for j in range(starts[case], starts[case + 1]):
                count, place = counts[c, j], (j - starts[case]) % PERIOD
                lowest = inner[0, c, case, cell[j]]
                spacing = (inner[1, c, case, cell[j]] - lowest) / (max(count, 1) * ROW)
                shift = (2 * place % PERIOD + 0.5) / PERIOD
                for k in range(count):
                    origin[row], step[row] = lowest + (k * ROW + shift) * spacing, spacing
                    height[row] = weight[c, j] * spacing if weight[c, j] > 0 else np.nan
                    source[row], phase[row] = c * len(x) + j, place
                    row += 1
        row_starts[case + 1] = row
    u, weights = np.empty((ROW, rows)), np.empty((ROW, rows))
    # A Gaussian at equal steps follows from two products a node.
    ratio, decay = np.empty(rows), np.empty(rows)
    for r in range(rows):
        u[0, r] = origin[r]
        weights[0, r] = height[r] * _small_exp(-0.5 * origin[r] ** 2) / math.sqrt(2 * math.pi)
        ratio[r] = _small_exp(-step[r] * (origin[r] + 0.5 * step[r]))
        decay[r] = _small_exp(-(step[r] ** 2))
    for k in range(1, ROW):
        for r in range(rows):
            u[k, r] = u[k - 1, r] + step[r]
            weights[k, r] = weights[k - 1, r] * ratio[r]
            ratio[r] *= decay[r]
    return u, weights, source, phase, row_starts


@inline
def _small_exp(x: float) -> float:
    """exp(x) for |x| < 40, to 1e-9, in plain arithmetic that vectorises."""
    r = x / 256
    value = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720 + r / 5040))))))
    for _ in range(8):
        value *= value
    return value
