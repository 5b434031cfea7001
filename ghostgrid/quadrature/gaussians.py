"""Sums of many weighted Gaussians, with an exponential and a tail probability that vectorise.

Arrays hold the nodes of several integrals end to end; `starts` says where each begins.
A NaN or a negative weight or width in the input gives NaN in the output.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ghostgrid.arguments import Floats, Ints
from ghostgrid.quadrature.jit import inline, intrinsic, kernel

_INV_ROOT_TWO_PI = 1 / math.sqrt(2 * math.pi)
_LOG2_E = 1 / math.log(2)
_FAR = 37.0  # standard deviations beyond which a tail underflows


def _polynomial(function: Any, degree: int, low: float, high: float) -> tuple[float, ...]:
    fit = np.polynomial.Chebyshev.interpolate(np.vectorize(function), degree, (low, high))
    return tuple(fit.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist())


def _scaled_tail(t: float) -> float:
    z = 4 / t - 4
    return 0.5 * math.erfc(z / math.sqrt(2)) * math.exp(0.5 * z * z) / t


# Both are good to about 1e-9.
_EXP2 = _polynomial(lambda x: 2.0**x, 7, 0.0, 1.0)
_TAIL = _polynomial(_scaled_tail, 12, 4 / (4 + _FAR), 1.0)


@intrinsic
def _bits_to_float(_context: Any, _bits: Any) -> Any:
    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.DoubleType())

    return types.float64(types.int64), generate


@inline
def _bell(z: float) -> float:
    """exp(-z^2 / 2), never quite zero, which keeps slow denormal numbers out of the sums."""
    x = -0.5 * _LOG2_E * z * z
    x = -600.0 if x < -600.0 else x
    whole = np.floor(x)
    f = x - whole
    c = _EXP2
    p = ((((((c[0] * f + c[1]) * f + c[2]) * f + c[3]) * f + c[4]) * f + c[5]) * f + c[6]) * f + c[7]
    return p * _bits_to_float((np.int64(np.int32(whole)) + 1023) << 52)


@inline
def _tail(z: float) -> float:
    """The probability beyond |z| standard deviations, on one side."""
    z = abs(z)
    z = _FAR if z > _FAR else z
    t = 4 / (4 + z)
    c = _TAIL
    p = (((((c[0] * t + c[1]) * t + c[2]) * t + c[3]) * t + c[4]) * t + c[5]) * t + c[6]
    p = (((((p * t + c[7]) * t + c[8]) * t + c[9]) * t + c[10]) * t + c[11]) * t + c[12]
    return p * t * _bell(z)


@inline
def _responses(low: float, high: float, mean: Floats, inverse: Floats, weight: Floats, out: Floats) -> None:
    """What each Gaussian gives to one target."""
    if low == high:
        for j in range(len(mean)):
            out[j] = weight[j] * _INV_ROOT_TWO_PI * inverse[j] * _bell((low - mean[j]) * inverse[j])
    elif high == np.inf or low == -np.inf:
        limit, sign = (low, 1.0) if high == np.inf else (high, -1.0)
        for j in range(len(mean)):
            z = sign * (limit - mean[j]) * inverse[j]
            tail = _tail(z)
            out[j] = weight[j] * (tail if z > 0 else 1 - tail)
    else:
        for j in range(len(mean)):
            a, b = (low - mean[j]) * inverse[j], (high - mean[j]) * inverse[j]
            tail_a, tail_b = _tail(a), _tail(b)
            out[j] = weight[j] * (1 - tail_a - tail_b if a * b < 0 else abs(tail_a - tail_b))


@inline
def _inverse(sigma: float, weight: float) -> float:
    return 1 / sigma if (sigma > 0) & (weight >= 0) else np.nan


@inline
def _longest(starts: Ints) -> int:
    longest = 0
    for i in range(len(starts) - 1):
        longest = max(longest, starts[i + 1] - starts[i])
    return longest


@kernel
def gaussian_sums(
    low: Floats,
    high: Floats,
    mean: Floats,
    sigma: Floats,
    weight: Floats,
    starts: Ints,
    cos: Floats,
    sin: Floats,
) -> tuple[Floats, Floats]:
    """Sums and aliases, (integrals, targets), over Gaussians of shape (components, nodes)."""
    total = np.empty((len(starts) - 1, len(low)))
    alias = np.empty(total.shape)
    longest = _longest(starts)
    inverse, terms = np.empty((len(mean), longest)), np.empty(longest)
    for case in range(len(total)):
        a, b = starts[case], starts[case + 1]
        for c in range(len(mean)):
            widths, weights, inverses = sigma[c, a:b], weight[c, a:b], inverse[c]
            for j in range(b - a):
                inverses[j] = _inverse(widths[j], weights[j])
        for i in range(len(low)):
            value = real = imaginary = 0.0
            for c in range(len(mean)):
                _responses(low[i], high[i], mean[c, a:b], inverse[c], weight[c, a:b], terms)
                for j in range(b - a):
                    value += terms[j]
                    real += terms[j] * cos[j]
                    imaginary += terms[j] * sin[j]
            total[case, i], alias[case, i] = value, math.sqrt(real * real + imaginary * imaginary)
    return total, alias


@kernel
def gaussian_survey(
    low: Floats, high: Floats, floor: Floats, mean: Floats, sigma: Floats, weight: Floats
) -> tuple[Floats, Floats]:
    """On a coarse pilot of shape (components, integrals, nodes), what matters and how sharp it is.

    Returns each node's share of the targets, and for each cell the widths that its Gaussian moves.
    """
    components, cases, nodes = mean.shape
    share, jump = np.zeros(mean.shape), np.empty((components, cases, nodes - 1))
    inverse, terms = np.empty((components, nodes)), np.empty((components, nodes))
    for case in range(cases):
        for c in range(components):
            means, widths, jumps, inverses = mean[c, case], sigma[c, case], jump[c, case], inverse[c]
            for j in range(nodes - 1):
                jumps[j] = abs(means[j + 1] - means[j]) / min(widths[j], widths[j + 1])
                # Widened, so that a narrow Gaussian cannot slip between two nodes unseen.
                inverses[j] = 1 / (widths[j] * math.sqrt(1 + 0.15 * jumps[j] ** 2))
            inverses[nodes - 1] = inverses[nodes - 2]
        for i in range(len(low)):
            for c in range(components):
                _responses(low[i], high[i], mean[c, case], inverse[c], weight[c, case], terms[c])
            value = floor[i]
            for c in range(components):
                for j in range(nodes):
                    value += terms[c, j]
            for c in range(components):
                shares = share[c, case]
                for j in range(nodes):
                    shares[j] += terms[c, j] / value
    return share, jump


@kernel
def mixture_density(
    x: Floats,
    x_starts: Ints,
    mean: Floats,
    sigma: Floats,
    weight: Floats,
    starts: Ints,
    floor: float,
    cos: Floats,
    sin: Floats,
) -> tuple[Floats, Floats]:
    """The density of each integral's Gaussians at its own points `x`, and its worst relative alias."""
    density, worst = np.empty(len(x)), np.zeros(len(starts) - 1)
    longest = _longest(starts)
    inverses, heights = np.empty(longest), np.empty(longest)
    top, bottom = np.empty(longest), np.empty(longest)
    for case in range(len(worst)):
        a, b = starts[case], starts[case + 1]
        n, means, widths, weights = b - a, mean[a:b], sigma[a:b], weight[a:b]
        check = 0.0
        for j in range(n):
            inverses[j] = _inverse(widths[j], weights[j])
            heights[j] = weights[j] * inverses[j] * _INV_ROOT_TWO_PI
            check += 0.0 * (heights[j] + means[j])
        # Running extremes of each Gaussian's reach give every point a window that holds all its terms.
        highest, lowest = -np.inf, np.inf
        for j in range(n):
            top[j] = highest = max(highest, means[j] + 9.5 * widths[j])
            bottom[n - 1 - j] = lowest = min(lowest, means[n - 1 - j] - 9.5 * widths[n - 1 - j])
        first = last = 0
        for i in range(x_starts[case], x_starts[case + 1]):
            point = x[i]
            if i > x_starts[case] and point < x[i - 1]:
                first = last = 0
            while first < n and top[first] < point:
                first += 1
            while last < n and bottom[last] <= point:
                last += 1
            # Whole vectors are quicker than a remainder.
            count = min(n, (last - first + 15) // 16 * 16)
            begin = np.uint64(min(first, n - count))
            value = real = imaginary = 0.0
            for j in range(begin, begin + np.uint64(max(count, 0))):
                term = heights[j] * _bell((point - means[j]) * inverses[j])
                value += term
                real += term * cos[j]
                imaginary += term * sin[j]
            density[i] = value + check
            worst[case] = max(worst[case], (real * real + imaginary * imaginary) / (value + floor) ** 2)
        worst[case] = math.sqrt(worst[case])
    return density, worst


@kernel
def largest_jumps(mean: Floats, sigma: Floats, lowest: float) -> tuple[Floats, Ints]:
    """For pilots, (integrals, nodes): the most widths by which a Gaussian changes across a cell.

    Also how many cells at the start never reach `lowest`; they do not count.
    """
    jumps, skipped = np.zeros(len(mean)), np.zeros(len(mean), np.int64)
    for case in range(len(mean)):
        means, widths, cells = mean[case], sigma[case], mean.shape[1] - 1
        first = 0
        while (
            first < cells - 1
            and max(means[first], means[first + 1]) + 9 * max(widths[first], widths[first + 1]) < lowest
        ):
            first += 1
        for j in range(first, cells):
            width = 0.5 * (widths[j] + widths[j + 1])
            widening = min(10 * abs(widths[j + 1] - widths[j]) / width, 4.5)
            jumps[case] = max(jumps[case], math.hypot((means[j + 1] - means[j]) / width, widening))
        skipped[case] = first
    return jumps, skipped
