"""Luminosity functions and their kin: the observables that are one integral over galaxies at a redshift."""

from collections.abc import Sequence

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.integrals.adaptive.bundle import Bundle, request_for
from ghostgrid.integrals.kinds.axes import targets_of
from ghostgrid.integrals.nodes.cases import Cases
from ghostgrid.integrals.nodes.tracers import Tracer
from ghostgrid.observables import CosmicDensity, DensityFunction, LuminosityFunction
from ghostgrid.observables.variables import MASSES
from ghostgrid.physics.chain import Chain
from ghostgrid.physics.domain import LOG_MSTAR_RANGE


class Curves:
    """Several functions at the cases' redshift: (cases, all their bins)."""

    def __init__(
        self, chain: Chain, functions: Sequence[DensityFunction], tolerance: float, floor_factor: float = 1.0
    ) -> None:
        requests, scales = [], []
        for function in functions:
            tracer = tracer_of(chain, function)
            targets, scale = targets_of(function, tracer.is_magnitude, floor_factor)
            requests.append(request_for((tracer,), (targets,), targets.floor, function.population))
            scales.append(scale)
        self._bundle, self._scale = Bundle(chain, requests, tolerance), np.concatenate(scales)

    def __call__(self, cases: Cases) -> Floats:
        return self._bundle(cases) * self._scale


def cosmic_density(chain: Chain, density: CosmicDensity, tolerance: float) -> Bundle:
    name = "log_sfr" if density.quantity == "sfr" else MASSES[density.quantity].name
    tracers = () if name == "log_mstar" else (Tracer.of(chain, name, density.z),)
    request = request_for(tracers, (), np.array([density.floor]), density.population)
    return Bundle(chain, [request], tolerance, span=(density.min_log_mstar, LOG_MSTAR_RANGE[1]))


def tracer_of(chain: Chain, function: DensityFunction) -> Tracer:
    if isinstance(function, LuminosityFunction):
        return Tracer.of(chain, function.band, function.z, function.dust)
    return Tracer.of(chain, function.variable.name, function.z)
