"""Best fits, by Levenberg and Marquardt's method from many starts at once."""

import dataclasses
from collections.abc import Callable

import numpy as np

from ghostgrid.arguments import Floats, as_count
from ghostgrid.emulation.emulator import MAX_SEED
from ghostgrid.errors import GhostgridError
from ghostgrid.inference.posterior import Posterior
from ghostgrid.inference.scale import Scale

Misfit = Callable[[Floats], tuple[Floats, Floats]]
"""From (n, d) points to (n, k) residuals and a further cost, which is added to their sum of squares."""

MAX_STARTS = 4096

_STEP = 2e-3  # of finite differences: well above the quadrature's noise
_DAMPINGS = np.array([0.03, 0.3, 3.0, 30.0])  # tried together in each iteration
_FARTHEST = 30.0  # in the prior's normal coordinates
_SETTLED = 0.01  # a smaller gain in chi-squared is not worth another iteration
_SAME_MODE = 0.5  # optima this close in chi-squared count as one


@dataclasses.dataclass(frozen=True)
class BestFit:
    """A local optimum: its `params` by name, its `chi_squared`, and how many `starts` ended there."""

    params: dict[str, float]
    chi_squared: float
    starts: int


def maximise(posterior: Posterior, starts: int = 64, seed: int = 0) -> list[BestFit]:
    """The maxima of the likelihood that random starts reach, best first.

    The limits of the priors bound the search, and Gaussian priors count as further data. Each result has
    its `params` by name, its `chi_squared`, and the number of `starts` that ended there.

    >>> model.with_params(**maximise(posterior)[0].params)
    """
    if not isinstance(posterior, Posterior):
        raise GhostgridError(f"maximise takes a Posterior, not {posterior!r}.")
    random = np.random.default_rng(as_count("seed", seed, 0, MAX_SEED))
    normal = _approach(posterior, as_count("starts", starts, 1, MAX_STARTS), random)
    theta, cost = polish(posterior, posterior.prior.from_normal(normal))
    firsts = [0]
    for row in range(len(cost)):
        if cost[row] > cost[firsts[-1]] + _SAME_MODE:
            firsts.append(row)
    return [
        BestFit(
            dict(zip(posterior.names, theta[row].tolist(), strict=True)),
            posterior.chi_squared(theta[row]),
            count,
        )
        for row, count in zip(firsts, np.diff([*firsts, len(cost)]).tolist(), strict=True)
    ]


def polish(posterior: Posterior, theta: Floats) -> tuple[Floats, Floats]:
    """The optima nearest to (n, d) parameters, which may lie on a limit, and their costs; best first."""
    prior = posterior.prior

    def misfit(standard: Floats) -> tuple[Floats, Floats]:
        residuals, log_det = posterior.misfit(prior.from_standard(standard))
        return np.hstack([residuals, standard[:, prior.gaussian]]), log_det

    standard, cost, _ = least_squares(misfit, prior.to_standard(theta), prior.standard_limits, 60)
    order = cost.argsort()
    return prior.from_standard(standard[order]), cost[order]


def find_modes(
    posterior: Posterior, starts: int, random: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """Peaks of the posterior in the prior's normal coordinates, with -2 ln p and its curvature at each."""

    def misfit(normal: Floats) -> tuple[Floats, Floats]:
        residuals, log_det = posterior.misfit(posterior.prior.from_normal(normal))
        return np.hstack([residuals, normal]), log_det

    return least_squares(misfit, _approach(posterior, starts, random), _open_limits(posterior), 25)


def _approach(posterior: Posterior, starts: int, random: np.random.Generator) -> Floats:
    """Points near good fits. Far from one, logarithms of the values are much more nearly linear."""
    scale, prior, d = Scale.of(posterior), posterior.prior, len(posterior.names)

    def misfit(normal: Floats) -> tuple[Floats, Floats]:
        offsets = scale.targets(posterior.predict(prior.from_normal(normal)))
        return np.hstack([offsets, normal]), np.zeros(len(normal))

    found = np.empty((0, d))
    for attempt in range(20):
        normal = random.normal(0, 0.8, (starts, d))
        normal[0] *= attempt > 0  # the first start is the prior's centre
        found = np.vstack([found, normal[np.isfinite(misfit(normal)[0]).all(axis=1)]])
        if len(found) >= starts:
            break
    if not len(found):
        raise GhostgridError(
            f"The model is undefined at all of {20 * starts} points drawn from the priors. Narrow them; "
            "predict() at one such point names the relation."
        )
    return least_squares(misfit, found[:starts], _open_limits(posterior), 6)[0]


def _open_limits(posterior: Posterior) -> Floats:
    return np.outer([-_FARTHEST, _FARTHEST], np.ones(len(posterior.names)))


def least_squares(
    misfit: Misfit, start: Floats, limits: Floats, iterations: int
) -> tuple[Floats, Floats, Floats]:
    """Each start's minimum within (2, d) limits, its cost, and the Gauss-Newton curvature there."""
    points, (count, d) = start.copy(), start.shape
    residuals, extra = misfit(points)
    cost, curvature = _cost(residuals, extra), np.zeros((count, d, d))
    damping, active = np.full(count, np.nan), np.arange(count)
    for _ in range(iterations):
        here, rows = points[active], np.arange(len(active))
        steps = np.where(here + _STEP > limits[1], -_STEP, _STEP)
        moved, moved_extra = misfit((here[:, None] + steps[:, :, None] * np.eye(d)).reshape(-1, d))
        # A step into a region where the model is undefined tells nothing about that direction.
        jacobian = np.nan_to_num(
            (moved.reshape(len(here), d, -1) - residuals[active, None]) / steps[:, :, None]
        )
        gradient = np.einsum("ndk,nk->nd", jacobian, residuals[active])
        gradient += np.nan_to_num((moved_extra.reshape(-1, d) - extra[active, None]) / (2 * steps))
        curvature[active] = jacobian @ jacobian.swapaxes(1, 2)
        free = ~(((here <= limits[0]) & (gradient > 0)) | ((here >= limits[1]) & (gradient < 0)))
        matrix = curvature[active] * free[:, :, None] * free[:, None]
        size = np.trace(matrix, axis1=1, axis2=2) + 1.0
        tried = np.fmax(np.where(np.isnan(damping[active]), 1e-4 * size, damping[active]), 1e-12 * size)
        tried = tried[:, None] * _DAMPINGS
        damped = matrix[:, None] + tried[:, :, None, None] * np.eye(d)
        shifts = np.linalg.solve(damped, -(gradient * free)[:, None, :, None])[..., 0]
        trials = np.clip(here[:, None] + shifts, *limits).reshape(-1, d)
        new_residuals, new_extra = misfit(trials)
        new_cost = _cost(new_residuals, new_extra)
        best = rows * len(_DAMPINGS) + new_cost.reshape(len(here), -1).argmin(axis=1)
        gain = cost[active] - new_cost[best]
        better, taken = active[gain > 0], best[gain > 0]
        points[better], cost[better] = trials[taken], new_cost[taken]
        residuals[better], extra[better] = new_residuals[taken], new_extra[taken]
        damping[active] = np.where(gain > 0, tried.ravel()[best], 100 * tried[:, -1])
        active = active[np.where(gain > 0, gain > _SETTLED, damping[active] < size)]
        if not len(active):
            break
    return points, cost, curvature


def _cost(residuals: Floats, extra: Floats) -> Floats:
    return np.fmin(np.square(residuals).sum(axis=1) + extra, np.inf)
