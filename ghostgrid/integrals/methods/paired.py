"""Two magnitudes of one galaxy, which share its inclination and have correlated residuals."""

import functools
import math
from typing import Any

import numpy as np

from ghostgrid.arguments import Complexes, Floats, Ints
from ghostgrid.errors import GhostgridError
from ghostgrid.integrals.methods.base import Unsuitable
from ghostgrid.integrals.methods.closed_forms import demand_everywhere
from ghostgrid.integrals.methods.deposited import boxes, left_out_share, residuals_of
from ghostgrid.integrals.methods.plane import MARGIN, Plane, PlaneMethod
from ghostgrid.integrals.nodes.galaxies import Galaxies, Points
from ghostgrid.integrals.nodes.shapes import effective_width
from ghostgrid.physics.blends import deviate_of
from ghostgrid.physics.distributions import Array
from ghostgrid.quadrature.arrays import filled
from ghostgrid.quadrature.demand import Demand
from ghostgrid.quadrature.pairs import PairSums, Side
from ghostgrid.quadrature.targets import Targets

_TAILS = 7.0
_MAX_CELLS = 40_000_000


class Paired(PlaneMethod):
    """Inclination moves a galaxy along a line in the plane of its two magnitudes."""

    cases_at_once = 1

    def survey_plane(self, points: Points, components: slice, demand: Demand, inner: Floats) -> None:
        request, effort = self.request, demand.effort
        if not all(tracer.is_magnitude for tracer in request.tracers):
            raise Unsuitable
        parts = [boxes(tracer, points) for tracer in request.tracers]
        residuals = tuple(residuals_of(base, 1)[0] for base, _, _ in parts)
        correlation = self._correlation(points)
        widths = [effective_width(residual, effort.depth) for residual in residuals]
        self._widths = min(widths), min(widths) * math.sqrt(1 - correlation**2)
        step = self._widths[1] * 0.26 * (1e3 * effort.tolerance) ** 0.2
        # Sums over both magnitudes smooth away most of the narrow ridge.
        step *= 1.0 if any(targets.pointwise for targets in request.targets) else 2.0
        self._sums = _pair_sums(residuals, correlation, request.targets, step)
        extents = [(side.origin, side.origin + side.size * side.step) for side in self._sums.sides]
        least = self._least_result(parts, demand.weight[components][:, 0], effort.shares)
        self._left_out = least * left_out_share(effort)
        floor = max(request.floor.min(), least)
        need = functools.partial(demand_everywhere, demand, inner, components, points.log_sfr.shape, floor)
        for (base, low, high), width, extent, targets in zip(
            parts, widths, extents, request.targets, strict=True
        ):
            need(base.mean, low, high, width, extent, targets.cumulative)
        if all(targets.cumulative for targets in request.targets):
            return
        # The colour, in which correlated residuals are narrow.
        (face_a, edge_a), (face_b, edge_b) = (
            [np.clip(base.mean + dust, *extent) for dust in added]
            for (base, *added), extent in zip(parts, extents, strict=True)
        )
        colours = face_a - face_b, edge_a - edge_b
        extent = extents[0][0] - extents[1][1], extents[0][1] - extents[1][0]
        # Off the grid a colour is held still, and so asks for no finer nodes.
        need(0.0, np.minimum(*colours), np.maximum(*colours), self._widths[1], extent, False)

    def sums(self, galaxies: Galaxies, starts: Ints) -> tuple[Floats, Floats]:
        self._grid = self._sums.empty()
        nothing, error = super().sums(galaxies, starts)
        if np.isinf(error).any():
            return nothing, error
        total, alias = self._sums.results(self._grid)
        return total.reshape(1, -1), np.maximum(MARGIN * np.abs(alias), self._left_out).reshape(1, -1)

    def sum_plane(self, plane: Plane) -> tuple[Any, Complexes]:
        parts = [boxes(tracer, plane.points) for tracer in self.request.tracers]
        ends = np.array(
            [filled(part[0].mean + part[end], plane.weight.shape) for end in (1, 2) for part in parts]
        )
        self._sums.deposit(self._grid, ends, plane.weight, plane.phase, self._widths)
        return 0.0, np.zeros(1, complex)

    def _least_result(self, parts: list[tuple[Any, Array, Array]], weight: Floats, shares: Floats) -> float:
        """Of cumulative results, roughly and from below: as if all galaxies were edge-on and uncorrelated."""
        if not all(targets.cumulative for targets in self.request.targets):
            return 0.0
        first, second = (
            base.cdf(targets.high.min() - most)
            for (base, _, most), targets in zip(parts, self.request.targets, strict=True)
        )
        return float((shares[:, None, None] * first * second * weight).sum())

    def _correlation(self, points: Points) -> float:
        colours = points.cases.component("colours", 0)

        def covariance(first: dict[float, float], second: dict[float, float]) -> float:
            return sum(
                x * y * (float(a == b) if colours is None else colours.correlation(a, b))
                for a, x in first.items()
                for b, y in second.items()
            )

        first, second = (tracer.residuals(points) for tracer in self.request.tracers)
        return min(
            covariance(first, second) / math.sqrt(covariance(first, first) * covariance(second, second)),
            0.995,
        )


@functools.lru_cache(maxsize=2)
def _pair_sums(
    residuals: tuple[Any, ...], correlation: float, targets: tuple[Targets, ...], step: float
) -> PairSums:
    first, second = (
        Side.covering(
            wanted.span, (float(residual.from_normal(-_TAILS)), float(residual.from_normal(_TAILS))), step
        )
        for residual, wanted in zip(residuals, targets, strict=True)
    )
    if first.size * second.size > _MAX_CELLS:
        raise GhostgridError(
            f"These ranges of magnitude need {first.size:,} x {second.size:,} cells, and the limit is "
            f"{_MAX_CELLS:,}. Narrow the ranges, or loosen the model's tolerance."
        )

    def density(x: Floats, y: Floats) -> Floats:
        u, v = deviate_of(residuals[0], x), deviate_of(residuals[1], y)
        conditional = np.exp(0.5 * v**2 - 0.5 * (v - correlation * u) ** 2 / (1 - correlation**2))
        return residuals[0].pdf(x) * residuals[1].pdf(y) * conditional / math.sqrt(1 - correlation**2)

    return PairSums((first, second), targets, density)
