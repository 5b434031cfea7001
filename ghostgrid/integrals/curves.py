"""Luminosity functions, counts and their kin: the observables that are one integral over galaxies."""

from collections.abc import Sequence

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.integrals.axes import populations_of, targets_of
from ghostgrid.integrals.cases import Cases
from ghostgrid.integrals.mass_integral import MassIntegral
from ghostgrid.integrals.methods.base import Request
from ghostgrid.integrals.tracers import Tracer
from ghostgrid.observables import CosmicDensity, LuminosityFunction, MassFunction, NumberCounts, Observable
from ghostgrid.observables.curve import Curve
from ghostgrid.physics.chain import Chain
from ghostgrid.quadrature.panels import integrate_panels, split_evenly

_TARGETS_AT_ONCE = 256
_SKY_VOLUME = 1e8  # Mpc^3 per deg^2, more than any range of redshift has
_WIDEST_PANEL = 0.65  # in ln(1 + z)


class Curves:
    """Several observables at the cases' redshift, on shared nodes: (cases, all their bins)."""

    def __init__(
        self, chain: Chain, observables: Sequence[Observable], tolerance: float, volume: float = 1.0
    ):
        requests: list[Request] = []
        columns, scales, self.size = [], [], 0
        for observable in observables:
            pieces, scale = _requests(chain, observable, volume)
            for request, index in pieces:
                if request.populations:
                    requests.append(request)
                    columns.append(self.size + index)
                    scales.append(scale[index])
            self.size += len(scale)
        self._integral = MassIntegral(requests, tolerance) if requests else None
        if requests:
            self._columns, self._scale = np.concatenate(columns), np.concatenate(scales)

    def __call__(self, cases: Cases) -> Floats:
        results = np.zeros((len(cases), self.size))
        if self._integral:
            results[:, self._columns] = self._integral(cases) * self._scale
        return results


class Counts:
    """Counts over one range of redshift: the curves of each slice, times its volume."""

    def __init__(self, chain: Chain, observables: Sequence[NumberCounts], tolerance: float):
        self._curves = Curves(chain, observables, tolerance, _SKY_VOLUME)
        self._tolerance = tolerance
        low, high = observables[0].z
        edges = np.log1p([low, *sorted(z for z in chain.redshift_kinks if low < z < high), high])
        _, self._start, self._width = split_evenly(edges[:-1], edges[1:], _WIDEST_PANEL)

    def __call__(self, cases: Cases) -> Floats:
        def integrand(owner: Ints, ln_expansion: Floats) -> Floats:
            z = np.expm1(ln_expansion)
            volume = cases.component("cosmology", owner).volume_element(z) * (1 + z)
            return self._curves(cases.select(owner, z=z)) * volume[:, None]

        owner = np.arange(len(cases)).repeat(len(self._start))
        start, width = np.tile(self._start, len(cases)), np.tile(self._width, len(cases))
        return integrate_panels(integrand, owner, start, width, self._tolerance, NumberCounts.floor)


def tracer_of(chain: Chain, observable: Observable) -> Tracer:
    if isinstance(observable, LuminosityFunction):
        return Tracer.of(chain, observable.band, observable.dust)
    if isinstance(observable, NumberCounts):
        return Tracer.of(chain, observable.wavelength)
    return Tracer.of(chain, "log_mdust" if isinstance(observable, MassFunction) else "log_sfr")


def curve_requests(
    tracer: Tracer, curve: Curve, populations: frozenset[str], volume: float = 1.0
) -> tuple[list[tuple[Request, Ints]], Floats]:
    """A curve in pieces of neighbouring targets, each with its places in the curve; and the curve's scale."""
    targets, scale = targets_of(curve, tracer.rare_when_low, volume)
    order = np.argsort(targets.positions, kind="stable")
    pieces = [order[start : start + _TARGETS_AT_ONCE] for start in range(0, len(order), _TARGETS_AT_ONCE)]
    populations &= tracer.populations
    return [
        (Request((tracer,), (targets[index],), targets.floor[index], populations), index) for index in pieces
    ], scale


def _requests(
    chain: Chain, observable: Observable, volume: float
) -> tuple[list[tuple[Request, Ints]], Floats]:
    if isinstance(observable, Curve):
        return curve_requests(
            tracer_of(chain, observable), observable, populations_of(observable.population), volume
        )
    if not isinstance(observable, CosmicDensity):
        raise TypeError(observable)
    tracers = (Tracer.of(chain, "log_sfr"),) if observable.quantity == "sfr" else ()
    request = Request(tracers, (), np.array([observable.floor]), populations_of(observable.population))
    return [(request, np.arange(1))], np.ones(1)
