"""Adaptive Gauss panels, for many integrals with many outputs at once."""

import functools
from collections.abc import Callable

import numpy as np

from ghostgrid.arguments import Floats, Ints

Integrand = Callable[[Ints, Floats], Floats]
"""Maps the integral that each point belongs to, in ascending order, and the points to (points, outputs)."""

_ORDER = 7
_MAX_HALVINGS = 24
_CROWD = 10  # more points than this in a panel are worth a fit
_PEAK = 4.0  # of the last Legendre polynomials
_MAX_PANELS = 2000  # of one integral at one time


@functools.cache
def _rule(smooth: bool) -> tuple[Floats, Floats]:
    """Nodes on 0 to 1, and the matrix from values to coefficients of normalised Legendre polynomials."""
    legendre = np.polynomial.legendre
    nodes = legendre.leggauss(_ORDER)[0]
    if not smooth:  # Lobatto's nodes reach the ends, where a step could hide from Gauss's
        nodes = np.array([-1 + 1e-7, *legendre.Legendre.basis(_ORDER - 1).deriv().roots().real, 1 - 1e-7])
    return 0.5 * (nodes + 1), np.linalg.inv(_legendre(nodes)).astype(np.float64)


def _legendre(x: Floats) -> Floats:
    norms: Floats = np.sqrt(2 * np.arange(_ORDER) + 1)
    return np.asarray(np.polynomial.legendre.legvander(x, _ORDER - 1) * norms, np.float64)


def split_evenly(low: Floats, high: Floats, widest: Floats | float) -> tuple[Ints, Floats, Floats]:
    """Panels of at most `widest` that cover each interval: their interval, start and width."""
    counts = np.maximum(np.ceil((high - low) / widest - 1e-9), 1).astype(np.int64)
    owner = np.repeat(np.arange(len(low)), counts)
    width = ((high - low) / counts)[owner]
    place = np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]
    return owner, low[owner] + place * width, width


def integrate_panels(
    integrand: Integrand,
    owner: Ints,
    start: Floats,
    width: Floats,
    tolerance: float,
    floor: Floats | float,
    smooth: bool = False,
) -> Floats:
    """The sums over each `owner`'s panels, (integrals, outputs); NaN where they do not converge.

    The error is the size of a panel's last Legendre coefficients, and panels that fail are halved. Only
    for an integrand that is known to be `smooth` are the coefficients trusted to keep falling.
    """
    nodes, transform = _rule(smooth)
    count = int(owner[-1]) + 1
    total: Floats | float = 0.0
    for _ in range(_MAX_HALVINGS):
        points = start[:, None] + width[:, None] * nodes
        values = integrand(np.repeat(owner, _ORDER), points.ravel()).reshape(len(owner), _ORDER, -1)
        coefficients = (transform @ values) * width[:, None, None]
        middle, last = (np.hypot(coefficients[:, k], coefficients[:, k + 1]) for k in (2, _ORDER - 2))
        error = last * np.minimum(1.0, last / (middle + 1e-300)) if smooth else last
        estimate = total + _sum_by(owner, coefficients[:, 0], count)
        failed = (error > 0.5 * tolerance * (np.abs(estimate) + floor)[owner]).any(axis=1)
        if not failed.any():
            return estimate
        total = total + _sum_by(owner[~failed], coefficients[~failed, 0], count)
        owner, width = np.repeat(owner[failed], 2), np.repeat(width[failed] / 2, 2)
        start = np.repeat(start[failed], 2) + width * (np.arange(len(owner)) % 2)
        if np.bincount(owner).max() > _MAX_PANELS:
            break
    estimate[owner] = np.nan
    return estimate


def _sum_by(owner: Ints, values: Floats, count: int) -> Floats:
    sums = np.zeros((count, values.shape[1]))
    if len(owner):
        starts = np.flatnonzero(np.diff(owner, prepend=-1))
        sums[owner[starts]] = np.add.reduceat(values, starts)
    return sums


def through_fits(
    function: Integrand, owner: Ints, x: Floats, edges: Floats, tolerance: float, floor: float
) -> Floats:
    """The one output of `function`, which is never negative and is smooth between `edges`, at `x`.

    Where an owner's points crowd into a panel, they are read from a polynomial through its logarithm.
    Panels whose polynomial fails are halved. The function gets its points in no order.
    """
    nodes, transform = _rule(True)
    values, pending = np.empty(len(x)), np.arange(len(x))
    panel = np.clip(np.searchsorted(edges, x) - 1, 0, len(edges) - 2)
    start, width = edges[panel], np.diff(edges)[panel]
    for halvings in range(_MAX_HALVINGS + 1):
        _, first, group, counts = np.unique(
            owner[pending] + 1j * start[pending], return_index=True, return_inverse=True, return_counts=True
        )
        crowded = (counts > _CROWD) & (halvings < _MAX_HALVINGS)
        alone, fitted, panels = pending[~crowded[group]], pending[crowded[group]], pending[first[crowded]]
        found = function(
            np.append(owner[alone], owner[panels].repeat(_ORDER)),
            np.append(x[alone], start[panels, None] + width[panels, None] * nodes),
        )[:, 0]
        values[alone], samples = found[: len(alone)], found[len(alone) :].reshape(-1, _ORDER)
        coefficients = np.log(samples + tolerance * floor) @ transform.T
        error = np.expm1(_PEAK * np.hypot(coefficients[:, -2], coefficients[:, -1]))
        failed = error > 0.5 * tolerance * (1 + floor / (samples.max(axis=1) + tolerance * floor))
        fit = (np.cumsum(crowded) - 1)[group[crowded[group]]]
        terms = _legendre(2 * (x[fitted] - start[fitted]) / width[fitted] - 1) * coefficients[fit]
        values[fitted] = np.maximum(np.exp(terms.sum(axis=1)) - tolerance * floor, 0.0)
        pending = fitted[failed[fit]]
        if not len(pending):
            break
        width[pending] /= 2
        start[pending] += width[pending] * (x[pending] > start[pending] + width[pending])
    return values
