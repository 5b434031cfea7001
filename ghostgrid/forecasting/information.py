"""Fisher forecasts: how well measurements would constrain parameters."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import linalg

from ghostgrid.arguments import Floats, as_choice, as_number
from ghostgrid.errors import GhostgridError
from ghostgrid.forecasting.campaign import Campaign
from ghostgrid.forecasting.derivatives import Derivatives, derivatives
from ghostgrid.forecasting.noise import campaign_covariance
from ghostgrid.forecasting.samples import Samples
from ghostgrid.inference.likelihood import Likelihood
from ghostgrid.inference.posterior import Data, as_likelihoods
from ghostgrid.inference.priors import Gaussian, as_prior
from ghostgrid.observables import Observable
from ghostgrid.sources.source import Source
from ghostgrid.tabulation.box import Uniform

if TYPE_CHECKING:
    import xarray as xr

MAX_VALUES = 4000

_MARGIN = 5.0  # by which every direction's slope must exceed its estimated error


def fisher(
    source: Source,
    data: Data | Campaign | Sequence[Data | Campaign],
    vary: Iterable[str],
    *,
    priors: Mapping[str, Any] | None = None,
    floor_dex: float = 0.0,
    **params: float,
) -> xr.Dataset:
    """How well data would constrain the parameters `vary`, in the Gaussian approximation.

    >>> fisher(model, Campaign(["lsst", "emu"], bins), ["sfr_offset", "smhm_norm"]).sigma

    Args:
        source: A model, a grid table or an emulator.
        data: One or a list of independent data. A `Campaign` measures each survey's counts in its bins,
            with Poisson noise and cosmic variance. A `Likelihood`, a measurement or its name brings the
            errors that it would have in a fit.
        vary: The names of the parameters.
        priors: By parameter, a standard deviation, a `Gaussian` or a `LogGaussian`. Only widths matter.
        floor_dex: A further error on every value, independent between them.
        params: Where to take the derivatives, if not at the source's own values.

    Returns:
        Each parameter's `value`, its error with the others free (`sigma`) and fixed (`conditional_sigma`),
            and the `fisher`, `covariance` and `correlation` matrices.
    """
    given = Samples(source, params)
    for name in given.columns:
        raise GhostgridError(f"A Fisher forecast is made at one point: give one value of {name}.")
    point = _point(source, vary, given.fixed)
    fixed = {name: value for name, value in given.fixed.items() if name not in point}
    widths = _prior_widths(source, priors, point)
    floor = as_number("floor_dex", floor_dex, 0.0, 3.0, "dex")
    items = _independent(data, {**source.params, **given.fixed}, point, floor)
    observables = [observable for item in items for observable in _observables(item)]
    if (size := sum(observable.size for observable in observables)) > MAX_VALUES:
        raise GhostgridError(
            f"A Fisher forecast takes up to {MAX_VALUES:,} values, not {size:,}. Use wider bins."
        )
    root = linalg.block_diag(*(_noise_root(source, item, fixed | point, floor) for item in items))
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


def _prior_widths(source: Source, priors: Any, point: Mapping[str, float]) -> Floats:
    if not isinstance(priors, Mapping | None):
        raise GhostgridError(f"priors must be a dict of {{parameter: standard deviation}}, not {priors!r}.")
    widths = dict.fromkeys(point, math.inf)
    for name, width in (priors or {}).items():
        as_choice("varied parameter in priors", name, point)
        if isinstance(width, Mapping | Gaussian | Uniform | list | tuple):
            prior = as_prior(name, width)
            if not isinstance(prior, Gaussian):
                raise GhostgridError(
                    f"The prior of {name}, {width!r}, is flat, and adds nothing to a Fisher matrix. "
                    "Leave it out, or give a standard deviation."
                )
            width = prior.sigma * (math.log(10) * point[name] if prior.log else 1.0)
        unit = source.parameters[name].unit
        widths[name] = as_number(f"The standard deviation of {name}'s prior", width, 1e-100, 1e100, unit)
    return np.array(list(widths.values()))


def _independent(
    data: Any, params: Mapping[str, float], varied: Collection[str], floor: float
) -> list[Campaign | Likelihood]:
    listed = list(data) if isinstance(data, list | tuple) else [data]
    campaigns = [item for item in listed if isinstance(item, Campaign)]
    for first, second in itertools.combinations(campaigns, 2):
        overlap = min(first.bins.max(), second.bins.max()) > max(first.bins.min(), second.bins.min())
        for survey in (survey for survey in first.surveys if overlap and survey in second.surveys):
            raise GhostgridError(f"{survey.name} is in two campaigns, and would count double. Join them.")
    others = [item for item in listed if not isinstance(item, Campaign)]
    terms = as_likelihoods(others, params, varied, floor) if others or not campaigns else ()
    for term in (term for term in terms if term.incomplete_beyond is not None):
        raise GhostgridError(
            f"A Fisher forecast cannot vary the incompleteness of {term.data.name}. Drop incomplete_beyond, "
            "and leave out the faint bins with select()."
        )
    return [*campaigns, *terms]


def _observables(item: Campaign | Likelihood) -> list[Observable]:
    return (
        [single.distribution for single in item.singles] if isinstance(item, Campaign) else [item.observable]
    )


def _noise_root(
    source: Source, item: Campaign | Likelihood, params: Mapping[str, float], floor: float
) -> Floats:
    """The Cholesky factor of the covariance. A likelihood has the floor already."""
    if isinstance(item, Likelihood):
        return linalg.cholesky(
            item.covariance(source.evaluator(item.observable, (), **params)([])), lower=True
        )
    covariance = campaign_covariance(source, item, params, floor)
    scale = np.sqrt(covariance.diagonal())
    if np.linalg.eigvalsh(covariance / np.outer(scale, scale))[0] < 1e-10:
        raise GhostgridError(
            f"Some values of {item!r} repeat others exactly, as when two surveys see the same galaxies "
            "in the same field. Leave one out, or give floor_dex."
        )
    return linalg.cholesky(covariance, lower=True)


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
