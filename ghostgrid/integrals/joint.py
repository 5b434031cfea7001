"""Joint luminosity functions."""

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.integrals.axes import populations_of, targets_of
from ghostgrid.integrals.cases import Cases
from ghostgrid.integrals.curves import curve_requests, tracer_of
from ghostgrid.integrals.intervals import at_targets
from ghostgrid.integrals.mass_integral import MassIntegral
from ghostgrid.integrals.methods.base import Request, Unsuitable
from ghostgrid.integrals.selection import Selection
from ghostgrid.observables import JointLuminosityFunction
from ghostgrid.physics.chain import Chain

_WIDEST_PANEL = 1.0  # dex


class Joint:
    """(cases, first band's bins x second band's bins).

    Where one band is a luminosity that can be selected on, the result is the other band's function for
    the galaxies at each such luminosity. Otherwise it is the direct sum of the product of both pdfs.
    """

    def __init__(self, chain: Chain, observable: JointLuminosityFunction, tolerance: float):
        functions = [observable.first, observable.second]
        self._swapped = functions[0].band != "radio"
        outer, inner = functions[::-1] if self._swapped else functions
        tracers = tracer_of(chain, outer), tracer_of(chain, inner)
        populations = populations_of(observable.population) & tracers[0].populations & tracers[1].populations
        self._targets, outer_scale = targets_of(outer, tracers[0].rare_when_low)
        inner_targets, inner_scale = targets_of(inner, tracers[1].rare_when_low)
        self._scale = np.outer(outer_scale, inner_scale)
        self._floor = inner_targets.floor
        self._top = outer.variable.high
        self._tolerance = tolerance
        self._empty = not populations

        pieces, _ = curve_requests(tracers[1], inner, populations)
        self._places = np.argsort(np.concatenate([index for _, index in pieces]))
        self._selected = [
            MassIntegral([request for request, _ in pieces], tolerance, Selection(tracers[0], folded))
            for folded in ((True, False) if outer.band == "radio" else ())
        ]
        floor = (observable.floor / self._scale).ravel()
        self._direct = MassIntegral(
            [Request(tracers, (self._targets, inner_targets), floor, populations)], tolerance
        )

    def __call__(self, cases: Cases) -> Floats:
        values = self._unscaled(cases) * self._scale
        return (values.transpose(0, 2, 1) if self._swapped else values).reshape(len(cases), -1)

    def _unscaled(self, cases: Cases) -> Floats:
        if self._empty:
            return np.zeros((len(cases), *self._scale.shape))
        for integral in self._selected:

            def density(owner: Ints, value: Floats, integral: MassIntegral = integral) -> Floats:
                return integral(cases.select(owner, selected=value))[:, self._places]

            try:
                return at_targets(
                    density, len(cases), self._targets, self._top, _WIDEST_PANEL, self._tolerance, self._floor
                )
            except Unsuitable:
                continue
        return self._direct(cases).reshape(len(cases), *self._scale.shape)
