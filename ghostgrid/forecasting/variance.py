"""How the mean density of matter varies between survey volumes, in linear theory and on the curved sky.

A volume is a circular field between two redshifts; fields share their centre. The covariance of two is
the correlation function xi averaged over their pairs of points. For points at distances a and b, the
average over angle becomes, by parts, one over Xi(r), the integral of xi r dr, weighted by the rate at
which the fields' overlap shrinks as they are moved apart. That leaves three smooth integrals.
"""

import functools
import math

import numpy as np
from scipy.fft import fht, fhtoffset
from scipy.interpolate import CubicSpline

from ghostgrid.arguments import Floats, Ints
from ghostgrid.physics.cosmology import Cosmology
from ghostgrid.physics.gauss import gauss_nodes
from ghostgrid.physics.power import EisensteinHu98, TabulatedPower

Power = EisensteinHu98 | TabulatedPower

_STEP = 0.01
_LN_K = np.arange(-2048, 2048) * _STEP  # per Mpc; far wider than is used, to keep the transform's ends away
_LN_R_RANGE = (-11.0, 11.0)  # Mpc
_SEPARATION_NODES, _DISTANCE_NODES, _ANGLE_NODES = 4, 6, 24
_CUSP = 2.0  # Mpc: separations are spaced evenly below this, and geometrically above
_WIDEST_PANEL = 0.2  # of separations, in the logarithm; it resolves the baryon peak
_PANELS_AT_ONCE = 64


class MatterField:
    """The linear density field on our past light cone."""

    def __init__(self, power: Power, cosmology: Cosmology) -> None:
        self._cosmology = cosmology
        self._integrated = _integrated_correlation(power, cosmology)
        z = np.expm1(np.linspace(0, math.log(22), 48))
        self._growth = CubicSpline(cosmology.comoving_distance(z), cosmology.growth(z))

    def covariance(self, bins: Floats, area: float, other_bins: Floats, other_area: float) -> Floats:
        """Between the mean overdensities in each row of `bins` and the same row of `other_bins`.

        Rows are (low, high) redshifts, and areas are in deg^2.
        """
        first, second = (self._cosmology.comoving_distance(edges) for edges in (bins, other_bins))
        angles = _angle_rule(area, other_area)
        total = self._second_behind(first, second, *angles)
        total += total if np.array_equal(bins, other_bins) else self._second_behind(second, first, *angles)
        return 9 * total / (np.diff(first**3) * np.diff(second**3))[:, 0]

    def covariance_matrix(self, bins: Floats, area: float, other_bins: Floats, other_area: float) -> Floats:
        """Between every row of `bins` and every row of `other_bins`."""
        shape = (len(bins), len(other_bins))
        symmetric = np.array_equal(bins, other_bins)
        rows, columns = np.triu_indices(len(bins)) if symmetric else np.indices(shape).reshape(2, -1)
        matrix = np.zeros(shape)
        matrix[rows, columns] = self.covariance(bins[rows], area, other_bins[columns], other_area)
        return matrix + np.triu(matrix, 1).T if symmetric else matrix

    def _second_behind(self, first: Floats, second: Floats, chords: Floats, weights: Floats) -> Floats:
        """The integral over the pairs of points of which the one in `second` is the farther."""
        # The range of the nearer point's distance is linear in the separation, between these.
        kinks = np.sort((second[:, :, None] - first[:, None, :]).reshape(-1, 4).clip(min=0))
        rows, starts, ends = _panels(np.arcsinh(kinks / _CUSP))
        sums = np.empty(len(rows))
        for start in range(0, len(rows), _PANELS_AT_ONCE):
            part = slice(start, start + _PANELS_AT_ONCE)
            row = rows[part]
            stretched, step = gauss_nodes(starts[part], ends[part], _SEPARATION_NODES)
            gap, step = _CUSP * np.sinh(stretched), _CUSP * np.cosh(stretched) * step
            low = np.maximum(first[row, :1], second[row, :1] - gap)
            high = np.minimum(first[row, 1:], second[row, 1:] - gap)
            near, depth = gauss_nodes(low, high, _DISTANCE_NODES)
            far, gap = near + gap[..., None], gap[..., None]
            apart = 0.5 * np.log(gap[..., None] ** 2 + (near * far)[..., None] * chords**2)
            across = (self._integrated(apart) - self._integrated(np.log(gap))[..., None]) @ weights
            along = across * near * far * self._growth(near) * self._growth(far) * depth
            sums[part] = (along.sum(axis=-1) * step).sum(axis=-1)
        return np.bincount(rows, sums, len(first)).astype(float)


def _panels(kinks: Floats) -> tuple[Ints, Floats, Floats]:
    """The row, start and end of equal panels between each row's kinks. Bins far apart need only one each."""
    widths = np.diff(kinks).ravel()
    counts = np.ceil(widths / _WIDEST_PANEL - 1e-9).astype(int)
    interval = np.repeat(np.arange(len(counts)), counts)
    within = np.arange(len(interval)) - (counts.cumsum() - counts)[interval]
    width = widths[interval] / counts[interval]
    starts = kinks[:, :-1].ravel()[interval] + within * width
    return interval // (kinks.shape[1] - 1), starts, starts + width


@functools.lru_cache(maxsize=16)
def _integrated_correlation(power: Power, cosmology: Cosmology) -> CubicSpline:
    """The integral of xi r dr from zero, at z = 0 and in Mpc^2, against ln r."""
    k, h = np.exp(_LN_K), cosmology.h
    offset = fhtoffset(_STEP, 0.5)
    transform = fht(k**1.5 * power.spectrum(k / h, cosmology) / h**3, _STEP, 0.5, offset)
    ln_r = offset - _LN_K[::-1]
    xi_r_squared = transform * np.exp(ln_r / 2) / (2 * math.pi) ** 1.5
    used = (ln_r > _LN_R_RANGE[0]) & (ln_r < _LN_R_RANGE[1])
    ln_r = ln_r[used]
    integral = CubicSpline(ln_r, CubicSpline(ln_r, xi_r_squared[used]).antiderivative()(ln_r))
    integral.c[:, 0] = 0.0  # zero below the grid, rather than extrapolated
    return integral


def _angle_rule(area: float, other_area: float) -> tuple[Floats, Floats]:
    """Chords 2 sin(angle / 2), and weights for -2 pi d(overlap) over the product of the fields' areas."""
    solid = np.minimum(np.array([area, other_area]) * math.radians(1) ** 2, 4 * math.pi)
    a, b = 2 * np.arcsin(np.sqrt(solid / (4 * math.pi)))
    low, high = abs(a - b), min(a + b, 2 * math.pi - a - b)
    # Fields that cover more than the sky between them still overlap when they are opposite.
    angles, weights = np.array([math.pi]), np.array([max(solid.sum() - 4 * math.pi, 0.0)])
    if high > low + 1e-12:
        turn, step = gauss_nodes(np.array(0.0), np.array(math.pi / 2), _ANGLE_NODES)
        angle = low + (high - low) * np.sin(turn) ** 4
        step = step * 4 * (high - low) * np.sin(turn) ** 3 * np.cos(turn)
        # The overlap shrinks at the rate of the chord between the points where the rims cross.
        half = (a + b + angle) / 2
        sines = np.sin(half) * np.sin(half - a) * np.sin(half - b) * np.sin(half - angle)
        angles = np.append(angles, angle)
        weights = np.append(weights, 4 * np.sqrt(sines.clip(min=0)) / np.sin(angle) * step)
    return 2 * np.sin(angles / 2), 2 * math.pi * weights / solid.prod()
