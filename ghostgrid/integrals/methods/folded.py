"""Normal scatters along straight lines fold into one normal distribution, and need no nodes in SFR."""

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.integrals.methods.base import Method, Unsuitable
from ghostgrid.integrals.nodes.galaxies import Galaxies, gaussian_moments
from ghostgrid.integrals.nodes.tracers import Tracer
from ghostgrid.physics.distributions import Array, Distribution
from ghostgrid.quadrature.arrays import filled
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
        mean, _, sigma = fold(tracer, pilot, components, test=True)
        if not sigma.all():
            raise Unsuitable(always=False)
        weight = demand.weight[components]
        moments = mean.reshape(weight.shape), sigma.reshape(weight.shape)
        demand.add(components, *gaussian_survey(targets.low, targets.high, targets.floor, *moments, weight))

    def sums(self, galaxies: Galaxies, starts: Ints) -> tuple[Floats, Floats]:
        (tracer,), (targets,) = self.request.tracers, self.request.targets
        components = galaxies.components(self.request.populations)
        mean, _, sigma = fold(tracer, galaxies, components, test=False)
        return gaussian_sums(
            targets.low, targets.high, mean, sigma, galaxies.weight[components], starts, COS, SIN
        )


def fold(tracer: Tracer, galaxies: Galaxies, components: slice, test: bool) -> tuple[Floats, Floats, Floats]:
    """The tracer's mean, its rise per deviate of SFR and its whole sigma. Only a `test` checks the lines."""
    if galaxies.mean is None:
        raise Unsuitable
    points = galaxies.points(components, _SFR[: len(_SFR) if test else 3 if tracer.latent else 2])
    shape = points.log_sfr.shape
    hidden, latent = tracer.hidden(points), None
    if hidden is not None:
        latent_mean, latent_sigma = _moments(hidden)
        latent = latent_mean + latent_sigma * _LATENT[: shape[0]]
    value, scatter = _moments(tracer.base(points, latent if tracer.latent == "dustmass" else None))
    value = filled(value + latent if tracer.latent == "dust" and latent is not None else value, shape)
    mean = value[0]
    rise = value[1] - mean
    latent_rise = 0.0 if latent is None else value[2] - mean
    if test:
        departure = value[3:] - mean - rise * _SFR[3:]
        if latent is not None:
            departure -= latent_rise * _LATENT[3:]
        changing = np.ndim(scatter) == 3 and np.ptp(scatter, axis=0).any()
        if changing or np.abs(departure).max() > 1e-8:
            raise Unsuitable(always=False)
    sigma = np.sqrt(rise * rise + (latent_rise**2 + (scatter[0] if np.ndim(scatter) == 3 else scatter) ** 2))
    return mean, rise, sigma


def _moments(distribution: Distribution) -> tuple[Array, Array]:
    moments = gaussian_moments(distribution)
    if moments is None:
        raise Unsuitable
    mean, sigma = moments
    return mean, (sigma if type(sigma) is float and sigma >= 0 else np.where(sigma < 0, np.nan, sigma))
