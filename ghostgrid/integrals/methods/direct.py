"""The plain double sum, for any distributions and for two tracers at once."""

import numpy as np

from ghostgrid.arguments import Complexes, Floats
from ghostgrid.integrals.galaxies import Points
from ghostgrid.integrals.halo_sum import filled
from ghostgrid.integrals.methods.base import Unsuitable
from ghostgrid.integrals.methods.plane import Plane, PlaneMethod
from ghostgrid.integrals.tracers import Tracer
from ghostgrid.physics.distributions import Delta, Distribution
from ghostgrid.physics.sums import Smeared
from ghostgrid.quadrature.demand import Demand
from ghostgrid.quadrature.deposit import Grid
from ghostgrid.quadrature.lattice import COS, SIN
from ghostgrid.quadrature.targets import Targets

_BLOCK = 2**17  # array elements
_CELLS = 256


class Direct(PlaneMethod):
    """Evaluates each tracer's own pdf or cdf at every node and target."""

    one_case_at_a_time = True

    def survey_plane(self, points: Points, components: slice, demand: Demand, inner: Floats) -> None:
        request, weight = self.request, demand.weight[components]
        shared_latent = sum(tracer.latent is not None for tracer in request.tracers) > 1
        if shared_latent and "latent" not in points.cases.settings:
            raise Unsuitable
        shape = (len(points.log_sfr), *weight.shape)
        for tracer, targets in zip(request.tracers, request.targets, strict=True):
            distribution = _distribution(tracer, points)
            low, high = 0.0, 0.0
            if isinstance(distribution, Smeared):
                distribution, low, high = distribution.base, distribution.spread.low, distribution.spread.high
            lowest, below, median, above, highest = (
                filled(distribution.from_normal(np.float64(u)), points.log_sfr.shape)
                for u in (-7.6, -1, 0, 1, 7.6)
            )
            # Nothing is known of the results, so whatever reaches a target above the floor matters.
            near = (lowest + low <= targets.high.max()) & (highest + high >= targets.low.min())
            near &= weight[:, 0] > 1e-5 * request.floor.min()
            near = near if near.any() else ~near
            width = 0.9 * np.minimum(median - below, above - median)[near].min()
            if not width > 0:
                raise Unsuitable(always=False)
            ends = (
                targets.span[0] - (highest - median)[near].max(),
                targets.span[1] + (median - lowest)[near].max(),
            )
            grid = Grid.covering(
                *(ends if tracer.rare_when_low else ends[::-1]), (ends[1] - ends[0]) / _CELLS
            )
            first, last = (
                filled(edge, median.shape).reshape(shape) for edge in grid.edges(median, low, high)
            )
            gain = np.full(grid.size, 1 / (width * request.floor.min()))
            gain[0] *= not np.isfinite(targets.high - targets.low).all()
            gain[-1] = 0.0
            reach = np.cumsum(np.append(0.0, gain))[None]
            demand.add_boxes(components.start, first, last, reach, width / abs(grid.step), inner)

    def sum_plane(self, plane: Plane) -> tuple[Floats, Complexes]:
        request, all_points = self.request, plane.points
        weight = plane.weight
        block = max(1, _BLOCK // (len(weight) * max(map(len, request.targets))))
        sums = np.zeros((3, len(request.floor)))
        for start in range(0, weight.shape[1], block):
            rows = slice(start, start + block)
            points = Points(
                all_points.cases,
                all_points.owner[rows],
                all_points.log_mstar[rows],
                all_points.log_sfr[:, rows],
                all_points.passive[rows],
            )
            weights = weight[:, rows]
            phased = np.array([weights, weights * COS[plane.phase[rows]], weights * SIN[plane.phase[rows]]])
            first, *second = (
                filled(respond(_distribution(tracer, points), targets, 2), (len(targets), *weights.shape))
                for tracer, targets in zip(request.tracers, request.targets, strict=True)
            )
            first, phased = first.reshape(len(first), -1), phased.reshape(3, -1)
            if second:
                sums += ((phased[:, None] * first) @ second[0].reshape(-1, weights.size).T).reshape(3, -1)
            else:
                sums += phased @ first.T
        return sums[:1], (sums[1] + 1j * sums[2])[None]


def respond(distribution: Distribution, targets: Targets, axes: int) -> Floats:
    """A distribution with fields of up to this many `axes`, at targets along a new first axis."""
    low, high = (limits.reshape(-1, *(1,) * axes) for limits in (targets.low, targets.high))
    if targets.pointwise:
        return distribution.pdf(low)
    if np.isinf(low).all():
        return distribution.cdf(high)
    return distribution.sf(low) if np.isinf(high).all() else distribution.between(low, high)


def _distribution(tracer: Tracer, points: Points) -> Distribution:
    distribution = tracer.distribution(points)
    if distribution is None or isinstance(distribution, Delta):
        raise Unsuitable
    return distribution
