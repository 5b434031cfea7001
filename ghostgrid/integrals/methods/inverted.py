"""A tracer with no scatter picks out one SFR at each stellar mass."""

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.errors import GhostgridError
from ghostgrid.integrals.methods.base import Method, Unsuitable
from ghostgrid.integrals.nodes.galaxies import Galaxies, gaussian_moments
from ghostgrid.integrals.nodes.tracers import Tracer
from ghostgrid.physics.distributions import Array, Normal, standard_normal_pdf
from ghostgrid.quadrature.arrays import filled
from ghostgrid.quadrature.demand import Demand
from ghostgrid.quadrature.lattice import lattice_sums

_REACH = 9.0  # deviates
_STANDARD = Normal(0.0, 1.0)


class Inverted(Method):
    """For a Delta tracer that is a monotonic function of the SFR, whatever the SFR's distribution."""

    cases_at_once = 1

    def survey(self, pilot: Galaxies, demand: Demand) -> None:
        (tracer,), (targets,) = self.request.tracers, self.request.targets
        components = pilot.components(self.request.populations)
        values = check_invertible(tracer, pilot, components)
        # A node counts if it or its neighbour's values reach the targets.
        nearby = np.concatenate([np.roll(values, shift, axis=-1) for shift in (-1, 0, 1)])
        near = (nearby.min(axis=0) <= targets.high.max()) & (nearby.max(axis=0) >= targets.low.min())
        below, median, above = values[len(values) // 2 - 1 : len(values) // 2 + 2]
        sigma = 0.5 * np.abs(above - below)
        jump = np.abs(np.diff(median)) / np.maximum(sigma[:, 1:], 1e-3)
        share = demand.weight[components] * near[:, None] / targets.floor.min()
        demand.add(components, share, jump[:, None].copy())

    def sums(self, galaxies: Galaxies, starts: Ints) -> tuple[Floats, Floats]:
        (tracer,), (targets,) = self.request.tracers, self.request.targets
        components = galaxies.components(self.request.populations)
        u, slope = invert(tracer, galaxies, components, targets.low[:, None, None])
        if targets.pointwise:
            response = standard_normal_pdf(u) / slope
        else:
            other, _ = invert(tracer, galaxies, components, targets.high[:, None, None])
            response = _STANDARD.between(np.minimum(u, other), np.maximum(u, other))
        return lattice_sums((response * galaxies.weight[components]).sum(axis=1), starts)


def check_invertible(tracer: Tracer, galaxies: Galaxies, components: slice) -> Floats:
    """The tracer at whole deviates of the SFR, if it has no scatter and is monotonic."""
    values = _values(tracer, galaxies, components, np.arange(-_REACH, _REACH + 1)[:, None, None])
    steps = np.diff(values, axis=0)
    if not steps.any():
        raise Unsuitable(always=False)
    if ((steps > 0).any(axis=0) == (steps < 0).any(axis=0)).any() and np.isfinite(values).all():
        raise GhostgridError(
            f"With no scatter, {tracer.name} must steadily rise or fall with the SFR. Give it some."
        )
    return values


def invert(tracer: Tracer, galaxies: Galaxies, components: slice, wanted: Array) -> tuple[Floats, Floats]:
    """The SFR's deviate where the tracer is `wanted`, and its rise per deviate (infinite if nowhere)."""
    first, last = _values(tracer, galaxies, components, np.array([-_REACH, _REACH])[:, None, None])
    sign = np.sign(last - first)
    u, step = np.zeros(np.broadcast_shapes(np.shape(wanted), sign.shape)), _REACH / 2
    for _ in range(34):
        u += np.where(sign * (_values(tracer, galaxies, components, u) - wanted) < 0, step, -step)
        step /= 2
    below, above = (_values(tracer, galaxies, components, u + shift) for shift in (-1e-5, 1e-5))
    return u + 0.0 * sign, np.where(np.abs(u) < _REACH - 1e-6, np.abs(above - below) / 2e-5, np.inf)


def _values(tracer: Tracer, galaxies: Galaxies, components: slice, u: Floats) -> Floats:
    points = galaxies.points(components, u)
    distribution = tracer.distribution(points)
    moments = None if distribution is None else gaussian_moments(distribution)
    if moments is None or np.any(moments[1]):
        raise Unsuitable(always=moments is None)
    return filled(moments[0], points.log_sfr.shape)
