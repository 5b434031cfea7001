"""The optical relation of Bull (2017, section 3.5) and its residual pdf, fitted to a user's galaxies.

The mean comes from least squares, and the residual's shape from least squares on its cdf. Errors come from
each galaxy's influence on both steps, so they allow for residuals that correlate between bands.
"""

import dataclasses
import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.optimize import least_squares
from scipy.stats import kstest

from ghostgrid.arguments import Floats, as_choice
from ghostgrid.catalogues.columns import quantities
from ghostgrid.catalogues.columns.finder import Finder
from ghostgrid.catalogues.columns.quantities import Quantity
from ghostgrid.catalogues.inputs import as_catalogue
from ghostgrid.catalogues.refits.result import Refit, describe_residuals
from ghostgrid.catalogues.refits.sample import inverse_of_normal_matrix, usable_rows
from ghostgrid.catalogues.rows import count_rows
from ghostgrid.catalogues.streams import spans
from ghostgrid.errors import GhostgridError
from ghostgrid.physics.distributions import ShiftedLogNormal
from ghostgrid.physics.domain import OPTICAL_BANDS
from ghostgrid.physics.parameters import parameters_of, with_values
from ghostgrid.physics.relations import Bull17Magnitudes

_FEWEST = 200
_MOST_IN_A_SEARCH = 50_000  # galaxies; with more, Gauss-Newton steps on all of them finish the fit
_SHARED = ("beta", "cross_beta", "cross_gamma")  # `amplitude` and `c` only repeat `beta` and each `c0`
_LEVELS = np.linspace(0.0125, 0.9875, 40)  # of the cdf, at which the residual's shape is fitted
_START = Bull17Magnitudes()
_KNOWN = parameters_of(_START)


def fit_optical(
    galaxies: Any,
    magnitudes: Mapping[str, str] | None = None,
    *,
    sfr: str | None = None,
    mstar: str | None = None,
    mass_unit: str | None = None,
    h: float | None = None,
) -> Refit:
    """Fit the optical relation of Bull (2017), and its residuals, to your own galaxies.

    >>> refit = fit_optical("sam.h5", {band: f"{band}_nodust" for band in "ugriz"}, mstar="M:1e10 Msun/h")

    With fewer than five bands, the others and the powers that all share keep Bull's values. The other
    arguments name columns and units, as for `paint`.

    Args:
        galaxies: A catalogue with 200 to 10,000,000 rows.
        magnitudes: Each band's column of absolute AB magnitudes before dust; by default
            `mag_<band>_before_dust` for ugriz.
    """
    catalogue = as_catalogue(galaxies)
    finder = Finder(catalogue, mass_unit, h)
    if magnitudes is not None and not (isinstance(magnitudes, Mapping) and magnitudes):
        raise GhostgridError(
            f"magnitudes must map bands to columns, as in {{'r': 'Mr'}}, not {magnitudes!r}."
        )
    named: Mapping[str, Any] = magnitudes or dict.fromkeys(OPTICAL_BANDS)
    inputs = {"log_mstar": finder.find(quantities.MSTAR, mstar), "log_sfr": finder.find(quantities.SFR, sfr)}
    for band, column in named.items():
        names = {f"mag_{as_choice('band', band, OPTICAL_BANDS)}_before_dust": "mag"}
        inputs[band] = finder.find(
            Quantity(band, f"{band} magnitude", "magnitude", names, False, "magnitudes"), column
        )
    sample = usable_rows(inputs, count_rows(catalogue), _FEWEST)
    bands = [band for band in OPTICAL_BANDS if band in named]

    mean = _fit_mean(sample, bands)
    residuals = {band: sample[band] - _mean(mean, band, sample) for band in bands}
    shapes = {band: _Shape.fit(residuals[band]) for band in bands}
    values = mean | {
        f"{band}_{name}": value
        for band in bands
        for name, value in zip(("mu", "sigma"), shapes[band].values, strict=True)
    }
    described = {
        band: describe_residuals(residuals[band])
        | {"cdf_gap": float(kstest(residuals[band], shapes[band].distribution.cdf, method="asymp").statistic)}
        for band in bands
    }
    covariance, rows = _covariance(mean, shapes, residuals, sample), len(sample["log_sfr"])
    relation = dataclasses.replace(_START, **values)
    return Refit(relation, tuple(values), covariance, described, rows, count_rows(catalogue) - rows)


def _mean(values: Mapping[str, float], band: str, sample: Mapping[str, Floats]) -> Floats:
    return with_values(_START, values).distribution(band, sample["log_mstar"], sample["log_sfr"]).mean


def _fit_mean(sample: Mapping[str, Floats], bands: list[str]) -> dict[str, float]:
    """Each band is linear in its `cross` and `c0`, so the search runs over the shared powers alone."""
    if len(bands) < len(OPTICAL_BANDS):
        return _fit_linear_terms({}, sample, bands)[0]
    stride = math.ceil(len(sample["log_sfr"]) / _MOST_IN_A_SEARCH)
    some = {name: np.ascontiguousarray(values[::stride]) for name, values in sample.items()}
    start, low, high = np.array([(_KNOWN[n].value, _KNOWN[n].low, _KNOWN[n].high) for n in _SHARED]).T
    scale = np.abs(start)  # beta is a thousand times smaller than the others

    def solve(powers: Floats, galaxies: Mapping[str, Floats]) -> tuple[dict[str, float], Floats]:
        return _fit_linear_terms(dict(zip(_SHARED, powers.tolist(), strict=True)), galaxies, bands)

    bounds = (low / scale, high / scale)
    found = least_squares(lambda x: solve(x * scale, some)[1], start / scale, bounds=bounds, diff_step=1e-6)
    powers = scale * found.x
    for _step in range(2 if stride > 1 else 0):
        mean, residuals = solve(powers, sample)
        inverse, _, pull = _normal_equations(
            mean, dict(zip(bands, residuals.reshape(len(bands), -1), strict=True)), sample
        )
        powers = np.clip(powers + (inverse @ pull)[: len(_SHARED)], low, high)
    return solve(powers, sample)[0]


def _fit_linear_terms(
    powers: dict[str, float], sample: Mapping[str, Floats], bands: list[str]
) -> tuple[dict[str, float], Floats]:
    """The `powers` with each band's best `cross` and `c0`, and the residuals of one band after another."""
    old = _mean(powers | {"r_cross": 0.0, "r_c0": 0.0}, "r", sample)
    young = _mean(powers | {"r_cross": 1.0, "r_c0": 0.0}, "r", sample) - old
    values, residuals, centred = dict(powers), np.empty((len(bands), len(old))), young - young.mean()
    for band, rest in zip(bands, residuals, strict=True):
        rest[:] = sample[band] - old
        cross = float(rest @ centred / max(centred @ centred, 1e-300))
        rest -= cross * young
        level = float(rest.mean())
        rest -= level
        values |= {f"{band}_cross": cross, f"{band}_c0": -level}
    return values, residuals.ravel()


def _normal_equations(
    mean: dict[str, float], residuals: Mapping[str, Floats], sample: Mapping[str, Floats]
) -> tuple[Floats, dict[str, Floats], Floats]:
    """For the slopes J of the mean magnitudes: (J^T J)^-1, each band's average slopes, and J^T residuals."""
    rows = len(sample["log_sfr"])
    normal, pull = np.zeros((len(mean), len(mean))), np.zeros(len(mean))
    average = {band: np.zeros(len(mean)) for band in residuals}
    for part in itertools.starmap(slice, spans(0, rows)):
        for band in residuals:
            slopes = _slopes(mean, band, sample, part)
            normal += slopes @ slopes.T
            pull += slopes @ residuals[band][part]
            average[band] += slopes.sum(axis=1) / rows
    return inverse_of_normal_matrix(normal, list(mean)), average, pull


@dataclasses.dataclass(frozen=True)
class _Shape:
    """`values` are mu and sigma. `response` is their change for a change in the cdf at each of `edges`."""

    values: list[float]
    edges: Floats
    response: Floats

    @property
    def distribution(self) -> ShiftedLogNormal:
        return ShiftedLogNormal(0.0, *self.values)

    @classmethod
    def fit(cls, residuals: Floats) -> "_Shape":
        edges, weights = np.quantile(residuals, _LEVELS), (_LEVELS * (1 - _LEVELS)) ** -0.5
        bounds = np.array([(_KNOWN[name].low, _KNOWN[name].high) for name in ("r_mu", "r_sigma")]).T
        start = np.clip([np.log(max(residuals.std(), 1e-3) / 0.25), 0.25], *bounds)
        found = least_squares(
            lambda x: weights * (ShiftedLogNormal(0.0, *x).cdf(edges) - _LEVELS), start, bounds=bounds
        )
        return cls(found.x.tolist(), edges, np.linalg.pinv(found.jac) * weights)

    def influence(self, residuals: Floats, shifts: Floats) -> Floats:
        """(2, galaxies). Each adds to the cdf above it, and moves all residuals by minus its `shifts`."""
        above = np.cumsum(np.pad(self.response, ((0, 0), (0, 1)))[:, ::-1], axis=1)[:, ::-1]
        own = above[:, np.searchsorted(self.edges, residuals)] - (self.response @ _LEVELS)[:, None]
        return own + np.outer(self.response @ self.distribution.pdf(self.edges), shifts)


def _covariance(
    mean: dict[str, float],
    shapes: Mapping[str, _Shape],
    residuals: Mapping[str, Floats],
    sample: Mapping[str, Floats],
) -> Floats:
    rows = len(sample["log_sfr"])
    (inverse, average, _), total = _normal_equations(mean, residuals, sample), 0.0
    for part in itertools.starmap(slice, spans(0, rows)):
        pulls = sum(_slopes(mean, band, sample, part) * residuals[band][part] for band in shapes)
        on_mean = rows * inverse @ pulls
        on_shapes = [
            shapes[band].influence(residuals[band][part], average[band] @ on_mean) for band in shapes
        ]
        influence = np.vstack([on_mean, *on_shapes])
        total = total + influence @ influence.T
    return np.asarray(total) / rows**2


def _slopes(mean: dict[str, float], band: str, sample: Mapping[str, Floats], part: slice) -> Floats:
    """(parameters, galaxies): how the mean magnitudes of `part` change with each parameter."""
    galaxies = {name: sample[name][part] for name in ("log_mstar", "log_sfr")}
    centre = _mean(mean, band, galaxies)
    slopes = np.zeros((len(mean), len(centre)))
    for row, (name, value) in zip(slopes, mean.items(), strict=True):
        if name in _SHARED or name.startswith(f"{band}_"):
            step = 1e-5 * abs(_KNOWN[name].value)
            row[:] = (_mean(mean | {name: value + step}, band, galaxies) - centre) / step
    return slopes
