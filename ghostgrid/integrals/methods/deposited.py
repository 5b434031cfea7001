"""A residual of one shape for all galaxies is applied once, after they are deposited on a grid."""

import dataclasses
import math
import threading
from typing import Any

import cachetools
import numpy as np

from ghostgrid.arguments import Complexes, Floats, Ints
from ghostgrid.integrals.methods.base import Unsuitable
from ghostgrid.integrals.methods.closed_forms import closed_form, demand_tracer, respond
from ghostgrid.integrals.methods.plane import Plane, PlaneMethod
from ghostgrid.integrals.nodes.galaxies import Galaxies, Points
from ghostgrid.integrals.nodes.shapes import FIXED_SHAPES, TAILS, effective_width, fixed_shapes
from ghostgrid.integrals.nodes.tracers import Tracer
from ghostgrid.physics.distributions import Array, Delta, Distribution, Uniform
from ghostgrid.quadrature.arrays import filled
from ghostgrid.quadrature.demand import Boxes, Demand
from ghostgrid.quadrature.deposit import Grid, Response
from ghostgrid.quadrature.lattice import Effort
from ghostgrid.quadrature.targets import Targets

_LEFT_OUT = 150  # cells' worth
_CELL = 1.3  # in widths of the residual, at a fineness of 1
_MAX_CELLS = 40_000
_KEPT_BYTES = 200e6


class Deposited(PlaneMethod):
    """For a tracer whose residual has a fixed shape, plus any Uniform or Delta attenuation.

    Cases share one response, or each has its own.
    """

    def survey_plane(self, points: Points, components: slice, demand: Demand, inner: Floats) -> None:
        pilot, rough = self._on_grids(points, demand.effort, demand.weight[components], self.request.floor)
        self._left_out: Array = rough * left_out_share(demand.effort)
        demand.add_boxes(components, pilot, inner)

    def sums(self, galaxies: Galaxies, starts: Ints) -> tuple[Floats, Floats]:
        total, error = super().sums(galaxies, starts)
        return total, np.maximum(error, self._left_out)

    def sum_plane(self, plane: Plane) -> tuple[Floats, Complexes]:
        return self._deposit(plane, self._at_nodes(plane), plane.weight)

    def _on_grids(
        self, points: Points, effort: Effort, weight: Floats, floor: Floats
    ) -> tuple[Boxes, Floats]:
        """Choose the responses. Returns the pilot's boxes on their grids, and rough results."""
        tracer, targets, count = self.request.tracers[-1], self.request.targets[-1], points.cases.count
        base, low, high = boxes(tracer, points)
        # Where the residual's short tail sets a result, as in a joint function, the grid must be finer.
        joint = "selected" in points.cases.settings or (len(self.request.tracers) > 1 and targets.pointwise)
        fineness = effort.tolerance ** (-1 / 3) * effort.inner_boost * (2.5 if joint else 1.0)
        self._responses = responses = [
            _response(residual, targets, tracer.is_magnitude, fineness, effort.depth)
            for residual in residuals_of(base, count)
        ]

        def by_case(values: Array) -> Floats:
            return filled(values, points.log_sfr.shape).reshape(*points.log_sfr.shape[:2], count, -1)

        ends = np.array([response.grid.size + 1 for response in responses])
        if len(responses) == 1:
            first, last = map(by_case, responses[0].grid.edges(base.mean, low, high))
            reach, rough = responses[0].reach(first, last, weight, effort.shares, floor)
            return Boxes(first, last, reach, ends.repeat(count), fineness / _CELL), rough
        centre, low, high = map(by_case, (base.mean, low, high))
        first, last = np.empty((2, *centre.shape))
        reach, rough = np.empty((count, ends.max())), np.empty((count, len(targets)))
        for i, response in enumerate(responses):
            case = np.s_[..., i : i + 1, :]
            first[case], last[case] = edges = response.grid.edges(centre[case], low[case], high[case])
            reach[i, : ends[i]], rough[i] = response.reach(*edges, weight[case].copy(), effort.shares, floor)
        return Boxes(first, last, reach, ends, fineness / _CELL), rough

    def _at_nodes(self, plane: Plane) -> tuple[Floats, Floats, Floats]:
        base, low, high = boxes(self.request.tracers[-1], plane.points)
        shape = plane.weight.shape
        low, high = (
            filled(edge, shape) if np.ndim(edge) == 2 else filled(edge, shape[1:])[None]
            for edge in (low, high)
        )
        return filled(base.mean, shape), low, high

    def _deposit(
        self, plane: Plane, nodes: tuple[Floats, Floats, Floats], weight: Floats
    ) -> tuple[Floats, Complexes]:
        if len(self._responses) == 1:
            return self._responses[0].sums(*nodes, weight, plane.phase, plane.starts)
        totals, aliases = zip(
            *(
                self._responses[case].sums(*nodes, weight, plane.phase, plane.starts[piece : piece + 2])
                for piece, case in enumerate(plane.cases)
            ),
            strict=True,
        )
        return np.vstack(totals), np.vstack(aliases)


class Thinned(Deposited):
    """For two independent tracers: the second is deposited, weighted by each target of the first."""

    def survey_plane(self, points: Points, components: slice, demand: Demand, inner: Floats) -> None:
        request = self.request
        request.check_independent(points.cases)
        # Nothing is known of the results, so whatever reaches a target above the floor matters.
        floor = request.floor.reshape(len(request.targets[0]), -1).min(axis=0)
        pilot, _ = self._on_grids(points, demand.effort, 0.0 * demand.weight[components], floor)
        demand.add_boxes(components, pilot, inner)
        demand_tracer(request, 0, points, components, demand, inner)
        self._left_out = 0.0

    def sum_plane(self, plane: Plane) -> tuple[Floats, Complexes]:
        nodes, targets = self._at_nodes(plane), self.request.targets[0]
        distribution = closed_form(self.request.tracers[0], plane.points)
        sums = [
            self._deposit(plane, nodes, plane.weight * respond(distribution, targets[i : i + 1], 2)[0])
            for i in range(len(targets))
        ]
        return np.hstack([total for total, _ in sums]), np.hstack([alias for _, alias in sums])


def left_out_share(effort: Effort) -> float:
    """Of the rough results, that may lie where there are no nodes. It matters if they prove far too high."""
    return _LEFT_OUT * math.exp(-effort.cut)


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


def residuals_of(base: Distribution, cases: int) -> list[Distribution]:
    residuals = fixed_shapes(base, cases)
    if residuals is None:
        raise Unsuitable(always=False)
    return residuals


# Counts need one for each redshift.
@cachetools.cached(
    cachetools.LRUCache(_KEPT_BYTES, lambda response: response.matrix.nbytes + 2000), lock=threading.Lock()
)
def _response(
    residual: Any, targets: Targets, rare_when_low: bool, fineness: float, depth: float
) -> Response:
    low = targets.span[0] - float(residual.from_normal(TAILS))
    high = targets.span[1] - float(residual.from_normal(-TAILS))
    spacing = _CELL * effective_width(residual, depth) / fineness
    if not 0 < high - low < _MAX_CELLS * spacing:
        raise Unsuitable(always=False)
    grid = Grid.covering(*((low, high) if rare_when_low else (high, low)), spacing)
    return Response.sampled(
        grid, lambda centres: respond(dataclasses.replace(residual, mean=centres), targets, 1)
    )
