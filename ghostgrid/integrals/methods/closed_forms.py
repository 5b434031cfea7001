"""Tracers whose pdf and cdf are known at every node: their values at targets, and the nodes they need."""

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.integrals.methods.base import Request, Unsuitable
from ghostgrid.integrals.nodes.galaxies import Points
from ghostgrid.integrals.nodes.tracers import Tracer
from ghostgrid.physics.distributions import Array, Delta, Distribution, Uniform
from ghostgrid.physics.sums import Shifted, Smeared
from ghostgrid.quadrature.arrays import filled
from ghostgrid.quadrature.demand import Boxes, Demand
from ghostgrid.quadrature.deposit import Grid
from ghostgrid.quadrature.targets import Targets

_CELLS = 256


def respond(distribution: Distribution, targets: Targets, axes: int) -> Floats:
    """A distribution with fields of up to this many `axes`, at targets along a new first axis."""
    low, high = (limits.reshape(-1, *(1,) * axes) for limits in (targets.low, targets.high))
    if targets.pointwise:
        return distribution.pdf(low)
    if np.isinf(low).all():
        return distribution.cdf(high)
    return distribution.sf(low) if np.isinf(high).all() else distribution.between(low, high)


def closed_form(tracer: Tracer, points: Points) -> Distribution:
    distribution = tracer.distribution(points)
    if distribution is None or isinstance(distribution, Delta):
        raise Unsuitable(always=distribution is not None)
    if tracer.latent == "dust" and type(distribution) is Shifted and type(distribution.base) is Uniform:
        raise Unsuitable  # nothing but inclination scatters it, and the edges of that are steps
    return distribution


def demand_tracer(
    request: Request, index: int, points: Points, components: slice, demand: Demand, inner: Floats
) -> None:
    """Ask for the nodes that resolve one of a request's tracers wherever it reaches its targets."""
    tracer, targets, shape = request.tracers[index], request.targets[index], points.log_sfr.shape
    distribution, low, high = closed_form(tracer, points), 0.0, 0.0
    if isinstance(distribution, Smeared):
        low, high = distribution.spread.low, distribution.spread.high
        distribution = distribution.base
    lowest, below, median, above, highest = (
        filled(distribution.from_normal(np.float64(u)), shape) for u in (-7.6, -1, 0, 1, 7.6)
    )
    near = (lowest + low <= targets.high.max()) & (highest + high >= targets.low.min())
    near &= demand.weight[components].reshape(shape[1:]) > 1e-5 * request.floor.min()
    near = near if near.any() else ~near
    width = 0.9 * np.minimum(median - below, above - median)[near].min()
    if not width > 0:
        raise Unsuitable(always=False)
    extent = targets.span[0] - (highest - median)[near].max(), targets.span[1] + (median - lowest)[near].max()
    extent = extent if tracer.is_magnitude else extent[::-1]
    demand_everywhere(
        demand,
        inner,
        components,
        shape,
        request.floor.min(),
        median,
        low,
        high,
        width,
        extent,
        targets.cumulative,
    )


def demand_everywhere(
    demand: Demand,
    inner: Floats,
    components: slice,
    shape: tuple[int, ...],
    floor: float,
    centre: Array,
    low: Array,
    high: Array,
    width: float,
    extent: tuple[float, float],
    cumulative: bool,
) -> None:
    """With nothing known of the results, whatever lies above the `floor` within the `extent` matters.

    If they are `cumulative`, so does whatever lies before it.
    """
    grid = Grid.covering(*extent, abs(extent[1] - extent[0]) / _CELLS)
    pilot = demand.weight[components].shape
    first, last = (filled(edge, shape).reshape(-1, *pilot) for edge in grid.edges(centre, low, high))
    gain = np.full(grid.size + 1, 1 / (floor if cumulative else floor * min(width, 1.0)))
    gain[0] = gain[-1] = 0.0
    gain[1] *= cumulative
    reach, ends = np.tile(np.cumsum(gain), (pilot[1], 1)), np.full(pilot[1], len(gain))
    demand.add_boxes(components, Boxes(first, last, reach, ends, width / abs(grid.step)), inner)
