"""Normal scatters along straight lines fold into one normal distribution, and need no nodes in SFR."""

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.errors import GhostgridError
from ghostgrid.integrals.galaxies import Galaxies, Points, gaussian_moments
from ghostgrid.integrals.halo_sum import filled
from ghostgrid.integrals.methods.base import Method, Unsuitable
from ghostgrid.integrals.tracers import Tracer
from ghostgrid.physics.distributions import Array, Distribution
from ghostgrid.quadrature.demand import Demand
from ghostgrid.quadrature.gaussians import gaussian_sums, gaussian_survey
from ghostgrid.quadrature.lattice import COS, SIN

# Deviates of the SFR and of the latent variable. The first three fix a plane and the rest test it.
_SFR = np.array([0.0, 1.0, 0.0, -7.0, 7.0, 2.6])[:, None, None]
_LATENT = np.array([0.0, 0.0, 1.0, -6.0, 6.5, -2.9])[:, None, None]


class Folded(Method):
    """For a Normal or Delta tracer whose mean is linear in a normal log SFR and latent variable."""

    def survey(self, pilot: Galaxies, demand: Demand) -> None:
        (tracer,), (targets,) = self.request.tracers, self.request.targets
        components = pilot.components(self.request.populations)
        mean, _, sigma = fold_galaxies(tracer, pilot, components, test=True)
        weight = demand.weight[components]
        moments = mean.reshape(weight.shape), sigma.reshape(weight.shape)
        demand.add(
            components.start, *gaussian_survey(targets.low, targets.high, targets.floor, *moments, weight)
        )

    def sums(self, galaxies: Galaxies, starts: Ints) -> tuple[Floats, Floats]:
        (tracer,), (targets,) = self.request.tracers, self.request.targets
        components = galaxies.components(self.request.populations)
        mean, _, sigma = fold_galaxies(tracer, galaxies, components, test=False)
        return gaussian_sums(
            targets.low, targets.high, mean, sigma, galaxies.weight[components], starts, COS, SIN
        )


def fold_galaxies(
    tracer: Tracer, galaxies: Galaxies, components: slice, test: bool
) -> tuple[Floats, Floats, Floats]:
    if galaxies.mean is None:
        raise Unsuitable
    count = len(_SFR) if test else 3 if tracer.latent else 2
    return fold(tracer, galaxies.points(components, _SFR[:count]))


def fold_at(tracer: Tracer, points: Points) -> tuple[Floats, Floats]:
    """The mean and sigma at a known SFR, for 1-D points."""
    log_sfr = points.log_sfr + np.zeros_like(_SFR)
    mean, _, sigma = fold(
        tracer, Points(points.cases, points.owner, points.log_mstar, log_sfr, points.passive)
    )
    return mean[0], sigma[0]


def fold(tracer: Tracer, points: Points) -> tuple[Floats, Floats, Floats]:
    """The tracer's mean, its rise per deviate of SFR and its whole sigma, from points at `_SFR`."""
    shape = points.log_sfr.shape
    hidden, latent = tracer.hidden(points), None
    if hidden is not None:
        latent_mean, latent_sigma = _moments(hidden)
        latent = latent_mean + latent_sigma * _LATENT[: shape[0]]
    value, scatter = _moments(tracer.base(points, latent if tracer.latent == "dustmass" else None))
    value = filled(value + latent if tracer.latent == "dust" else value, shape)
    mean = value[0]
    rise = value[1] - mean
    latent_rise = 0.0 if latent is None else value[2] - mean
    if shape[0] > 3:
        departure = value[3:] - mean - rise * _SFR[3:]
        if latent is not None:
            departure -= latent_rise * _LATENT[3:]
        changing = np.ndim(scatter) == 3 and np.ptp(scatter, axis=0).any()
        if changing or np.abs(departure).max() > 1e-8:
            raise Unsuitable(always=False)
    sigma = np.sqrt(rise * rise + (latent_rise**2 + (scatter[0] if np.ndim(scatter) == 3 else scatter) ** 2))
    if shape[0] > 3 and not sigma.all():
        raise GhostgridError(
            f"At fixed parents {tracer.name} has no scatter, so it has no density. Give it some."
        )
    return mean, rise, sigma


def _moments(distribution: Distribution) -> tuple[Array, Array]:
    moments = gaussian_moments(distribution)
    if moments is None:
        raise Unsuitable
    mean, sigma = moments
    return mean, (sigma if type(sigma) is float and sigma >= 0 else np.where(sigma < 0, np.nan, sigma))
