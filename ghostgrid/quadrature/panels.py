"""Adaptive Gauss panels, for many integrals with many outputs at once."""

import functools
from collections.abc import Callable

import numpy as np

from ghostgrid.arguments import Floats, Ints

Integrand = Callable[[Ints, Floats], Floats]
"""Maps the integral that each point belongs to, in ascending order, and the points to (points, outputs)."""

_ORDER = 7
_MAX_HALVINGS = 24
_MAX_PANELS = 2000  # of one integral at one time


@functools.cache
def _rule(smooth: bool) -> tuple[Floats, Floats]:
    """Nodes on 0 to 1, and the matrix from values to coefficients of normalised Legendre polynomials."""
    legendre = np.polynomial.legendre
    nodes = legendre.leggauss(_ORDER)[0]
    if not smooth:  # Lobatto's nodes reach the ends, where a step could hide from Gauss's
        nodes = np.array([-1 + 1e-7, *legendre.Legendre.basis(_ORDER - 1).deriv().roots().real, 1 - 1e-7])
    basis = legendre.legvander(nodes, _ORDER - 1) * np.sqrt(2 * np.arange(_ORDER) + 1)
    return 0.5 * (nodes + 1), np.linalg.inv(basis).astype(np.float64)


def split_evenly(low: Floats, high: Floats, widest: float) -> tuple[Ints, Floats, Floats]:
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
