"""The inner nodes of a double integral, over a standard normal deviate u.

They come in rows of ROW, as many rows as each outer node needs, so that all of them make one 2-D array.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.quadrature.jit import inline, kernel
from ghostgrid.quadrature.lattice import PERIOD

ROW = 8
FAR = 10.0  # a deviate beyond all that count

_GROUP = 6000
_SHIFTS = (2 * np.arange(PERIOD) % PERIOD + 0.5) / PERIOD
_STEEPEST = 0.09  # the most that a step changes from one node to the next


@inline
def _exp(x: float) -> float:
    """For |x| < 40, to 1e-9, in plain arithmetic that vectorises."""
    r = x / 256
    value = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720 + r / 5040))))))
    for _ in range(8):
        value *= value
    return value


@kernel
def fit_spacing(steps: Floats, inner: Floats, deviates: Floats, doubt: float) -> Floats:
    """A step that is linear in u and as long as the `steps` between the pilot's `deviates` allow.

    Steps under `doubt` are shortened further. Returns (components, integrals, cells, 4): the lowest
    and highest u, and the steps there.
    """
    components, cases, count, cells = steps.shape
    spacing, allowed, points = np.zeros((components, cases, cells, 4)), np.empty(count), np.empty(count)
    # Each step holds at a point nearer to the middle, where the weight is.
    for k in range(count):
        points[k] = deviates[k] + (0.4 if deviates[k + 1] > 0 else 0.6) * (deviates[k + 1] - deviates[k])
    for c in range(components):
        for case in range(cases):
            for j in range(cells):
                lowest, highest = FAR - inner[c, case, -2, j], inner[c, case, -1, j] - FAR
                if not highest > lowest:
                    continue
                finest = 0
                for k in range(count):
                    step = steps[c, case, k, j]
                    allowed[k] = step * step / doubt if step < doubt else step
                    finest = k if allowed[k] < allowed[finest] else finest
                step, anchor = allowed[finest], min(max(points[finest], lowest), highest)
                side = 1.0 if anchor > 0 else -1.0
                beyond = highest - anchor if anchor > 0 else anchor - lowest
                slope = min(_STEEPEST, 0.35 * step / (beyond + 1e-9))
                for k in range(count):
                    distance = side * (anchor - points[k])
                    if distance > 0 and step + slope * distance > allowed[k]:
                        slope = (allowed[k] - step) / distance
                spacing[c, case, j, 0], spacing[c, case, j, 1] = lowest, highest
                spacing[c, case, j, 2] = step + side * slope * (anchor - lowest)
                spacing[c, case, j, 3] = step + side * slope * (anchor - highest)
    return spacing


@kernel
def count_rows(
    x: Floats, weight: Floats, starts: Ints, low: float, high: float, spacing: Floats
) -> tuple[Ints, Ints, Ints]:
    """For outer nodes `x` from `low` to `high`, and `spacing` from `fit_spacing`.

    Returns the rows of each (component, node), each node's cell, and the rows of each integral.
    `spacing` then holds the logarithm of the ratio of its two steps in place of the second.
    """
    components, cases, cells, _ = spacing.shape
    counts, cell = np.zeros(weight.shape, np.int64), np.empty(len(x), np.int64)
    totals, rows = np.zeros(cases, np.int64), np.empty(cells, np.int64)
    for j in range(len(x)):
        cell[j] = min(int((x[j] - low) / (high - low) * cells), cells - 1)
    for c in range(components):
        for case in range(cases):
            for j in range(cells):
                lowest, highest, first, last = spacing[c, case, j]
                rows[j] = 0
                if highest > lowest:
                    spacing[c, case, j, 3] = growth = math.copysign(
                        max(abs(math.log(last / first)), 1e-3), last - first
                    )
                    mean_step = first * (_exp(growth) - 1) / growth
                    rows[j] = math.ceil(min((highest - lowest) / (mean_step * ROW), 1e6) - 0.03) or 1
            for j in range(starts[case], starts[case + 1]):
                counts[c, j] = rows[cell[j]] if weight[c, j] != 0 else 0
                totals[case] += counts[c, j]
    return counts, cell, totals


def group_rows(counts: Ints, totals: Ints, starts: Ints, most: int) -> Iterator[Ints]:
    """Groups of rows that fit in cache, leaving out integrals of over `most` rows.

    A group is a table of pieces: an integral, its first and last outer node, and their rows.
    """
    group: list[tuple[int, int, int, int]] = []
    size = 0
    for case, (rows, first, last) in enumerate(
        zip(totals.tolist(), starts.tolist(), starts[1:].tolist(), strict=False)
    ):
        if rows > most:
            continue
        if group and size + rows > _GROUP:
            yield np.array(group)
            group, size = [], 0
        if rows <= 2 * _GROUP:
            group.append((case, first, last, rows))
            size += rows
            continue
        before = np.append(0, counts[:, first:last].sum(axis=0).cumsum())
        cuts = np.unique([*np.searchsorted(before, np.arange(0, rows, 2 * _GROUP)), last - first])
        for a, b in itertools.pairwise(cuts):
            yield np.array([(case, first + a, first + b, before[b] - before[a])])
    if group:
        yield np.array(group)


@kernel
def place_rows(
    weight: Floats,
    mean: Floats,
    sigma: Floats,
    starts: Ints,
    spacing: Floats,
    counts: Ints,
    cell: Ints,
    pieces: Ints,
) -> tuple[Floats, Floats, Ints, Ints]:
    """The rows of one group from `group_rows`.

    Returns `mean` + `sigma` u and the weights of the double integral, each (ROW, rows); every row's
    component, outer node and that node's place in the PERIOD; and where each piece's rows start.
    """
    rows = 0
    for index in range(len(pieces)):
        rows += pieces[index, 3]
    labels, row_starts = np.empty((3, rows), np.int64), np.zeros(len(pieces) + 1, np.int64)
    lowest, span, growth, part, begin, height, centre, scale = np.empty((8, rows))
    row = 0
    for index in range(len(pieces)):
        case, first, last, _ = pieces[index]
        for c in range(len(weight)):
            plan, place = spacing[c, case], (first - starts[case]) % PERIOD
            for j in range(np.uint64(first), np.uint64(last)):
                here, count, shift = np.uint64(cell[j]), counts[c, j], _SHIFTS[place]
                for k in range(count):
                    at = np.uint64(row + k)
                    lowest[at], span[at], growth[at] = plan[here, 0], plan[here, 1], plan[here, 3]
                    part[at], begin[at], height[at] = count * ROW, k * ROW + shift, weight[c, j]
                    centre[at], scale[at] = mean[c, j], sigma[c, j]
                    labels[0, at], labels[1, at], labels[2, at] = c, j, place
                row += count
                place = place + 1 if place < PERIOD - 1 else 0
        row_starts[index + 1] = row
    # u = lowest + span (exp(growth t) - 1) / (exp(growth) - 1), for t from 0 to 1.
    for r in range(rows):
        span[r] = (span[r] - lowest[r]) / (_exp(growth[r]) - 1)
        lowest[r] -= span[r]
    for r in range(rows):
        rate = growth[r] / part[r]
        span[r] *= _exp(rate * begin[r])
        growth[r] = _exp(rate)
        height[r] *= rate / math.sqrt(2 * math.pi) if height[r] > 0 else np.nan
    values, weights = np.empty((ROW, rows)), np.empty((ROW, rows))
    for k in range(ROW):
        value, mass = values[k], weights[k]
        for r in range(rows):
            mass[r] = height[r] * span[r] * _exp(-0.5 * (lowest[r] + span[r]) ** 2)
        for r in range(rows):
            value[r] = centre[r] + scale[r] * (lowest[r] + span[r])
            span[r] *= growth[r]
    return values, weights, labels, row_starts
