"""Fisher forecasts: how well measurements would constrain parameters."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import linalg

from ghostgrid.arguments import Floats, as_choice, as_number
from ghostgrid.data import Measurement
from ghostgrid.errors import GhostgridError
from ghostgrid.forecasting.campaign import Campaign
from ghostgrid.forecasting.derivatives import Derivatives, derivatives
from ghostgrid.forecasting.noise import campaign_covariance, measurement_covariance
from ghostgrid.forecasting.samples import Samples
from ghostgrid.observables import Observable
from ghostgrid.sources.source import Source

if TYPE_CHECKING:
    import xarray as xr

MAX_VALUES = 4000

_MARGIN = 5.0  # by which every direction's slope must exceed its estimated error


def fisher(
    source: Source,
    data: Measurement | Campaign | Iterable[Measurement | Campaign],
    vary: Iterable[str],
    /,
    *,
    priors: Mapping[str, float] | None = None,
    floor_dex: float = 0.0,
    **params: float,
) -> xr.Dataset:
    """The `fisher` matrix of the parameters `vary`, their `covariance`, `correlation` and errors.

    >>> fisher(model, Campaign(["lsst", "emu"], bins), ["sfr_offset", "smhm_norm"]).sigma

    Args:
        data: Independent of each other. A `Campaign` measures each survey's counts in its bins, with
            Poisson noise and cosmic variance; a `Measurement` brings its own errors.
        priors: The standard deviations of Gaussian priors, by parameter.
        floor_dex: A further error on every value, independent between them.
        params: Where to take the derivatives, if not at the source's own values.
    """
    given = Samples(source, params)
    for name in given.columns:
        raise GhostgridError(f"A Fisher forecast is made at one point: give one value of {name}.")
    point = _point(source, vary, given.fixed)
    fixed = {name: value for name, value in given.fixed.items() if name not in point}
    widths = _prior_widths(priors, list(point))
    observables, root = _noise(source, data, fixed | point, as_number("floor_dex", floor_dex, 0.0, 3.0))
    found = derivatives(source, observables, point, fixed, np.linalg.norm(root, axis=1))
    weighted = np.vstack([linalg.solve_triangular(root, found.slopes, lower=True), np.diag(1 / widths)])
    return _labelled(point, weighted.T @ weighted, _inverse(weighted, _doubts(found, root), list(point)))


def _point(source: Source, vary: Any, given: Mapping[str, float]) -> dict[str, float]:
    names = list(vary) if isinstance(vary, Iterable) and not isinstance(vary, str) else [vary]
    if not names:
        raise GhostgridError("Name at least one parameter to vary.")
    point = {}
    for name in names:
        parameter = source.parameters[as_choice("parameter", name, source.parameters)]
        if name in point:
            raise GhostgridError(f"vary names {name} twice.")
        if parameter.low == parameter.high:
            raise GhostgridError(f"This source holds {name} fixed, so it has no derivative. Use a Model.")
        point[name] = given.get(name, parameter.value)
    return point


def _prior_widths(priors: Any, names: list[str]) -> Floats:
    if not isinstance(priors, Mapping | None):
        raise GhostgridError(f"priors must be {{parameter: standard deviation}}, not {priors!r}.")
    widths = np.full(len(names), np.inf)
    for name, width in (priors or {}).items():
        place = names.index(as_choice("varied parameter in priors", name, names))
        widths[place] = as_number(f"The standard deviation of {name}'s prior", width, 1e-100, 1e100)
    return widths


def _noise(
    source: Source, data: Any, params: Mapping[str, float], floor_dex: float
) -> tuple[list[Observable], Floats]:
    """The observables, and the Cholesky factor of their covariance."""
    items = list(data) if isinstance(data, list | tuple) else [data]
    if not items or not all(isinstance(item, Measurement | Campaign) for item in items):
        raise GhostgridError(f"data must be a Measurement, a Campaign or a list of them, not {data!r}.")
    observables: list[Observable] = []
    for item in items:
        observables += (
            [s.distribution for s in item.singles] if isinstance(item, Campaign) else [item.observable]
        )
    if (size := sum(observable.size for observable in observables)) > MAX_VALUES:
        raise GhostgridError(
            f"A Fisher forecast takes up to {MAX_VALUES:,} values, not {size:,}. Use wider bins."
        )
    roots = []
    for item in items:
        if isinstance(item, Campaign):
            covariance = campaign_covariance(source, item, params, floor_dex)
        else:
            covariance = measurement_covariance(item, floor_dex)
        scale = np.sqrt(covariance.diagonal())
        if np.linalg.eigvalsh(covariance / np.outer(scale, scale))[0] < 1e-10:
            raise GhostgridError(
                f"Some values of {item!r} repeat others exactly, as when two surveys see the same galaxies "
                "in the same field. Leave one out, or give floor_dex."
            )
        roots.append(np.linalg.cholesky(covariance))
    return observables, linalg.block_diag(*roots)


def _doubts(found: Derivatives, root: Floats) -> Floats:
    """Like the weighted slopes, (any, d), but made of their errors."""
    doubt, scatter = (
        linalg.solve_triangular(root, part, lower=True) for part in (found.doubt, found.scatter)
    )
    return np.vstack([doubt, np.diag(np.sqrt(np.square(scatter).sum(axis=0) @ found.amplitudes**2))])


def _inverse(weighted: Floats, doubts: Floats, names: list[str]) -> Floats:
    """The covariance, unless some direction is constrained only by the errors of the slopes."""
    scale = np.linalg.norm(weighted, axis=0)
    if unused := [name for name, size in zip(names, scale, strict=True) if size == 0]:
        raise GhostgridError(
            f"The Fisher matrix is singular: these data do not depend on {', '.join(unused)}. "
            "Leave that out of vary, or give it a prior."
        )
    _, values, directions = np.linalg.svd(weighted / scale, full_matrices=False)
    whitening = directions.T / np.maximum(values, 1e-15)
    _, ratios, worst = np.linalg.svd(doubts / scale @ whitening, full_matrices=False)
    if values[-1] < 1e-12 or ratios[0] * _MARGIN > 1:
        flat = np.abs(whitening @ worst[0] if values[-1] >= 1e-12 else directions[-1])
        involved = [names[i] for i in np.argsort(-flat) if flat[i] > 0.2 * flat.max()]
        *others, last = involved
        what = f"tell apart {', '.join(others)} and {last}" if others else f"constrain {last}"
        raise GhostgridError(
            f"The Fisher matrix is singular: to the accuracy of this source, these data cannot {what}. "
            "Fix a parameter, give it a tighter prior, or add data. A Model is more accurate than a table "
            "or an emulator."
        )
    return whitening @ whitening.T / np.outer(scale, scale)


def _labelled(point: Mapping[str, float], matrix: Floats, covariance: Floats) -> xr.Dataset:
    import xarray as xr

    one, two, sigma = "parameter", ("parameter", "other_parameter"), np.sqrt(covariance.diagonal())
    variables = {
        "value": (one, list(point.values())),
        "sigma": (one, sigma, {"long_name": "error with the other parameters free"}),
        "conditional_sigma": (one, matrix.diagonal() ** -0.5, {"long_name": "error with the others fixed"}),
        "fisher": (two, matrix),
        "covariance": (two, covariance),
        "correlation": (two, covariance / np.outer(sigma, sigma)),
    }
    return xr.Dataset(variables, {dim: list(point) for dim in two})
