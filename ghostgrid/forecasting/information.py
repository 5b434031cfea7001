"""Fisher forecasts: how well measurements would constrain parameters."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import linalg

from ghostgrid.arguments import Floats, as_choice, as_number
from ghostgrid.data import Measurement, load_data
from ghostgrid.data.conventions import DEFAULT_H
from ghostgrid.errors import GhostgridError
from ghostgrid.forecasting.campaign import Campaign
from ghostgrid.forecasting.derivatives import Derivatives, derivatives
from ghostgrid.forecasting.noise import campaign_covariance, measurement_covariance
from ghostgrid.forecasting.samples import Samples
from ghostgrid.observables import Observable
from ghostgrid.sources.source import Source

if TYPE_CHECKING:
    import xarray as xr

Data = Measurement | Campaign | str

MAX_VALUES = 4000

_MARGIN = 5.0  # by which every direction's slope must exceed its estimated error


def fisher(
    source: Source,
    data: Data | Iterable[Data],
    vary: Iterable[str],
    /,
    *,
    priors: Mapping[str, Any] | None = None,
    floor_dex: float = 0.0,
    **params: float,
) -> xr.Dataset:
    """The `fisher` matrix of the parameters `vary`, their `covariance`, `correlation` and errors.

    >>> fisher(model, Campaign(["lsst", "emu"], bins), ["sfr_offset", "smhm_norm"]).sigma

    Args:
        data: Independent of each other. A `Campaign` measures each survey's counts in its bins, with
            Poisson noise and cosmic variance; a `Measurement`, or the name of one, brings its own errors.
        priors: By parameter, a standard deviation, a `Gaussian` or a `LogGaussian`. Only widths matter.
        floor_dex: A further error on every value, independent between them.
        params: Where to take the derivatives, if not at the source's own values.
    """
    given = Samples(source, params)
    for name in given.columns:
        raise GhostgridError(f"A Fisher forecast is made at one point: give one value of {name}.")
    point = _point(source, vary, given.fixed)
    fixed = {name: value for name, value in given.fixed.items() if name not in point}
    widths = _prior_widths(priors, point)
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


def _prior_widths(priors: Any, point: Mapping[str, float]) -> Floats:
    names = list(point)
    if not isinstance(priors, Mapping | None):
        raise GhostgridError(f"priors must be {{parameter: standard deviation}}, not {priors!r}.")
    widths = np.full(len(names), np.inf)
    for name, prior in (priors or {}).items():
        place = names.index(as_choice("varied parameter in priors", name, names))
        width: Any = getattr(prior, "sigma", prior)
        if hasattr(prior, "sigma") and prior.log:
            width *= math.log(10) * point[name]
        widths[place] = as_number(f"The standard deviation of {name}'s prior", width, 1e-100, 1e100)
    return widths


def _independent(data: Any, h: float) -> list[Measurement | Campaign]:
    listed = data if isinstance(data, list | tuple) and data else [data]
    items = [load_data(item, h) if isinstance(item, str) else item for item in listed]
    for item in (item for item in items if not isinstance(item, Measurement | Campaign)):
        raise GhostgridError(
            f"data must be a Measurement, its name, a Campaign or a list, not a {type(item).__name__}. "
            "For a Likelihood, give its .data, and its floor as floor_dex."
        )
    for item in items:
        if isinstance(item, Measurement):
            item.check_h(h)
    for first, second in itertools.combinations(items, 2):
        if isinstance(first, Measurement) and isinstance(second, Measurement):
            same = first.observable == second.observable and np.array_equal(first.values, second.values)
            if same:
                raise GhostgridError(f"{first.name} is given twice, and would count double. Drop one.")
        elif isinstance(first, Campaign) and isinstance(second, Campaign):
            overlap = min(first.bins.max(), second.bins.max()) > max(first.bins.min(), second.bins.min())
            for survey in (survey for survey in first.surveys if overlap and survey in second.surveys):
                raise GhostgridError(f"{survey.name} is in two campaigns, and would count double. Join them.")
    return items


def _noise(
    source: Source, data: Any, params: Mapping[str, float], floor_dex: float
) -> tuple[list[Observable], Floats]:
    """The observables, and the Cholesky factor of their covariance."""
    items = _independent(data, {**source.params, **params}.get("cosmology_h", DEFAULT_H))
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
