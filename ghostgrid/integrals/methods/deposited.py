"""A residual of one shape for all galaxies is applied once, after they are deposited on a grid."""

import dataclasses
import functools
import math

import numpy as np

from ghostgrid.arguments import Complexes, Floats, Ints
from ghostgrid.integrals.galaxies import Galaxies, Points
from ghostgrid.integrals.halo_sum import filled
from ghostgrid.integrals.methods.base import Unsuitable
from ghostgrid.integrals.methods.plane import Plane, PlaneMethod
from ghostgrid.physics.distributions import Array, Delta, Normal, Residual, ShiftedLogNormal, Uniform
from ghostgrid.quadrature.demand import Demand
from ghostgrid.quadrature.deposit import Grid, Response
from ghostgrid.quadrature.targets import Targets

_SHAPES = {Normal: ("sigma",), ShiftedLogNormal: ("mu", "sigma")}
_TAILS = 7.6  # deviates of the residual that the grid covers
_LEFT_OUT = 150  # cells' worth
_MAX_CELLS = 40_000


class Deposited(PlaneMethod):
    """For a Normal or ShiftedLogNormal tracer of fixed shape, plus any Uniform or Delta attenuation."""

    def survey_plane(self, points: Points, components: slice, demand: Demand, inner: Floats) -> None:
        (tracer,), (targets,) = self.request.tracers, self.request.targets
        deviates = demand.effort.deviates
        base, low, high = self._boxes(points)
        shape = tuple(_constant(getattr(base, name)) for name in _SHAPES[type(base)])
        # Where the residual's short tail sets a result, as in a joint function, the grid must be finer.
        fineness = demand.effort.tolerance ** (-1 / 3) * demand.effort.inner_boost
        fineness *= 2.5 if "selected" in points.cases.settings else 1.0
        self._response, width = _response(
            type(base), shape, targets, tracer.rare_when_low, fineness, demand.effort.depth
        )
        weight = demand.weight[components]
        first, last = (
            filled(edge, points.log_sfr.shape).reshape(-1, *weight.shape)
            for edge in self._response.grid.edges(base.mean, low, high)
        )
        reach, rough = self._response.reach(first, last, weight, deviates, targets.floor)
        # What is left out is small beside the rough results, which may prove too high.
        self._left_out = rough * (_LEFT_OUT * math.exp(-demand.effort.cut))
        demand.add_boxes(components.start, first, last, reach, width, inner)

    def sums(self, galaxies: Galaxies, starts: Ints) -> tuple[Floats, Floats]:
        total, error = super().sums(galaxies, starts)
        return total, np.maximum(error, self._left_out)

    def sum_plane(self, plane: Plane) -> tuple[Floats, Complexes]:
        base, low, high = self._boxes(plane.points)
        weight = plane.weight
        low, high = (
            filled(edge, weight.shape) if np.ndim(edge) == 2 else filled(edge, weight.shape[1:])[None]
            for edge in (low, high)
        )
        return self._response.sums(
            filled(base.mean, weight.shape), low, high, weight, plane.phase, plane.starts
        )

    def _boxes(self, points: Points) -> tuple[Residual, Array, Array]:
        base, added = self.request.tracers[0].parts(points) or (None, None)
        if not isinstance(base, Residual) or type(base) not in _SHAPES:
            raise Unsuitable
        if type(added) is Uniform:
            return base, added.low, added.high
        if type(added) is Delta:
            return base, added.value, added.value
        if added is not None:
            raise Unsuitable
        return base, 0.0, 0.0


class DepositedSingly(Deposited):
    """The same, where the shape differs from one case to the next."""

    one_case_at_a_time = True


def _constant(value: Array) -> float:
    if isinstance(value, np.ndarray):
        if np.ptp(value) != 0:
            raise Unsuitable(always=False)
        value = value.flat[0]
    return float(value)


@functools.lru_cache(maxsize=128)
def _response(
    family: type,
    shape: tuple[float, ...],
    targets: Targets,
    rare_when_low: bool,
    fineness: float,
    depth: float,
) -> tuple[Response, float]:
    """The residual's response on a grid, and the width in cells of a Gaussian that is as hard to sum."""
    residual = family(0.0, *shape)
    if not shape[-1] > 0:
        raise Unsuitable(always=False)
    width = _effective_width(residual, depth)
    low = targets.span[0] - residual.from_normal(_TAILS)
    high = targets.span[1] - residual.from_normal(-_TAILS)
    spacing = 1.3 * width / fineness
    if not 0 < high - low < _MAX_CELLS * spacing:
        raise Unsuitable(always=False)
    grid = Grid.covering(*((low, high) if rare_when_low else (high, low)), spacing)

    def respond(centres: Floats) -> Floats:
        moved = dataclasses.replace(residual, mean=centres)
        if targets.pointwise:
            return moved.pdf(targets.low[:, None])
        return moved.between(targets.low[:, None], targets.high[:, None])

    return Response.sampled(grid, respond), width / spacing


def _effective_width(residual: Residual, depth: float) -> float:
    """The width of the Gaussian whose Fourier transform falls to exp(-depth) where the residual's does."""
    x = np.linspace(residual.from_normal(-_TAILS), residual.from_normal(_TAILS), 512)
    spectrum = np.abs(np.fft.rfft(residual.pdf(x), 4096))
    frequency = 2 * math.pi * np.fft.rfftfreq(4096, x[1] - x[0])
    return float(math.sqrt(2 * depth) / frequency[np.argmax(spectrum < math.exp(-depth) * spectrum[0])])
