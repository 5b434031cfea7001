"""A residual of one shape for all galaxies is applied once, after they are deposited on a grid."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np

from ghostgrid.arguments import Complexes, Floats, Ints
from ghostgrid.integrals.galaxies import Galaxies, Points
from ghostgrid.integrals.halo_sum import filled
from ghostgrid.integrals.methods.base import Unsuitable
from ghostgrid.integrals.methods.direct import closed_form, demand_tracer, respond
from ghostgrid.integrals.methods.plane import Plane, PlaneMethod
from ghostgrid.integrals.shapes import FIXED_SHAPES, TAILS, centred, effective_width
from ghostgrid.integrals.tracers import Tracer
from ghostgrid.physics.distributions import Array, Delta, Distribution, Uniform
from ghostgrid.quadrature.demand import Demand
from ghostgrid.quadrature.deposit import Grid, Response
from ghostgrid.quadrature.targets import Targets

_LEFT_OUT = 150  # cells' worth
_MAX_CELLS = 40_000


class Deposited(PlaneMethod):
    """For a tracer whose residual has a fixed shape, plus any Uniform or Delta attenuation."""

    def survey_plane(self, points: Points, components: slice, demand: Demand, inner: Floats) -> None:
        first, last, width = self._on_grid(points, demand)
        weight, floor = demand.weight[components], self.request.floor
        reach, rough = self._response.reach(first, last, weight, demand.effort.deviates, floor)
        # What is left out is small beside the rough results, which may prove too high.
        self._left_out: Array = rough * (_LEFT_OUT * math.exp(-demand.effort.cut))
        demand.add_boxes(components, first, last, reach, width, inner)

    def sums(self, galaxies: Galaxies, starts: Ints) -> tuple[Floats, Floats]:
        total, error = super().sums(galaxies, starts)
        return total, np.maximum(error, self._left_out)

    def sum_plane(self, plane: Plane) -> tuple[Floats, Complexes]:
        return self._response.sums(*self._at_nodes(plane), plane.weight, plane.phase, plane.starts)

    def _on_grid(self, points: Points, demand: Demand) -> tuple[Floats, Floats, float]:
        """Choose the grid. Returns the edges of the pilot's boxes and the residual's width, in cells."""
        tracer, targets = self.request.tracers[-1], self.request.targets[-1]
        base, low, high = boxes(tracer, points)
        # Where the residual's short tail sets a result, as in a joint function, the grid must be finer.
        joint = "selected" in points.cases.settings or (len(self.request.tracers) > 1 and targets.pointwise)
        fineness = demand.effort.tolerance ** (-1 / 3) * demand.effort.inner_boost * (2.5 if joint else 1.0)
        response = _small_response if len(targets) <= 32 else _large_response
        self._response, width = response(
            fixed_shape(base), targets, tracer.is_magnitude, fineness, demand.effort.depth
        )
        shape = (*points.log_sfr.shape[:2], points.cases.count, -1)
        first, last = self._response.grid.edges(base.mean, low, high)
        return (
            filled(first, points.log_sfr.shape).reshape(shape),
            filled(last, points.log_sfr.shape).reshape(shape),
            width,
        )

    def _at_nodes(self, plane: Plane) -> tuple[Floats, Floats, Floats]:
        base, low, high = boxes(self.request.tracers[-1], plane.points)
        shape = plane.weight.shape
        low, high = (
            filled(edge, shape) if np.ndim(edge) == 2 else filled(edge, shape[1:])[None]
            for edge in (low, high)
        )
        return filled(base.mean, shape), low, high


class DepositedSingly(Deposited):
    """The same, where the shape differs from one case to the next."""

    cases_at_once = 1


class Thinned(Deposited):
    """For two independent tracers: the second is deposited, weighted by each target of the first."""

    def survey_plane(self, points: Points, components: slice, demand: Demand, inner: Floats) -> None:
        request = self.request
        request.check_independent(points.cases)
        first, last, width = self._on_grid(points, demand)
        # Nothing is known of the results, so whatever reaches a target above the floor matters.
        floor = request.floor.reshape(len(request.targets[0]), -1).min(axis=0)
        reach, _ = self._response.reach(
            first, last, 0.0 * demand.weight[components], demand.effort.deviates, floor
        )
        demand.add_boxes(components, first, last, reach, width, inner)
        demand_tracer(request, 0, points, components, demand, inner)
        self._left_out = 0.0

    def sum_plane(self, plane: Plane) -> tuple[Floats, Complexes]:
        nodes, targets = self._at_nodes(plane), self.request.targets[0]
        distribution = closed_form(self.request.tracers[0], plane.points)
        sums = [
            self._response.sums(
                *nodes,
                plane.weight * respond(distribution, targets[i : i + 1], 2)[0],
                plane.phase,
                plane.starts,
            )
            for i in range(len(targets))
        ]
        return np.hstack([total for total, _ in sums]), np.hstack([alias for _, alias in sums])


def boxes(tracer: Tracer, points: Points) -> tuple[Any, Array, Array]:
    """The tracer's residual, and the least and the most that is added to it."""
    base, added = tracer.parts(points) or (None, None)
    if type(base) not in FIXED_SHAPES:
        raise Unsuitable
    if type(added) is Uniform:
        return base, added.low, added.high
    if type(added) is Delta:
        return base, added.value, added.value
    if added is not None:
        raise Unsuitable
    return base, 0.0, 0.0


def fixed_shape(base: Distribution) -> Distribution:
    residual = centred(base)
    if residual is None:
        raise Unsuitable(always=False)
    return residual


def _response(
    residual: Any, targets: Targets, rare_when_low: bool, fineness: float, depth: float
) -> tuple[Response, float]:
    """The residual's response on a grid, and the width in cells of a Gaussian that is as hard to sum."""
    width = effective_width(residual, depth)
    low = targets.span[0] - float(residual.from_normal(TAILS))
    high = targets.span[1] - float(residual.from_normal(-TAILS))
    spacing = 1.3 * width / fineness
    if not 0 < high - low < _MAX_CELLS * spacing:
        raise Unsuitable(always=False)
    grid = Grid.covering(*((low, high) if rare_when_low else (high, low)), spacing)
    response = Response.sampled(
        grid, lambda centres: respond(dataclasses.replace(residual, mean=centres), targets, 1)
    )
    return response, width / spacing


# A survey needs a small one for each redshift. Each cache holds about 100 MB.
_small_response = functools.lru_cache(maxsize=1024)(_response)
_large_response = functools.lru_cache(maxsize=96)(_response)
