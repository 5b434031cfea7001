"""Published figures that ship with the package, in their papers' conventions."""

import math
from collections.abc import Callable

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.data.conventions import bin_nodes
from ghostgrid.data.measurement import poisson_limits
from ghostgrid.data.surveys.layouts import Quoted
from ghostgrid.observables import DensityFunction, LuminosityFunction, MassFunction, NumberCounts

# Driver et al. 2012: M* - 5 log h, alpha and phi* in h^3 Mpc^-3; then the magnitudes between which
# the survey is complete and the fit puts five or more galaxies in each of its bins.
_GAMA_SCHECHTER = {
    "u": (-18.60, -1.03, 0.0203, (-20.5, -13.5)),
    "g": (-20.09, -1.10, 0.0147, (-22.0, -14.5)),
    "r": (-20.86, -1.12, 0.0124, (-22.5, -15.0)),
    "i": (-21.30, -1.17, 0.0100, (-23.0, -15.5)),
    "z": (-21.52, -1.14, 0.0102, (-23.5, -16.0)),
    "K": (-21.63, -1.03, 0.0110, (-23.5, -16.5)),
}

# Stach et al. 2018. The paper labels each count by its bin's centre; these are the lower edges.
_STACH_FLUX = np.array([4.0, 5, 6, 7, 8, 9, 10, 12])
_STACH_ABOVE = np.array([385.3, 216.7, 106.2, 53.6, 29.6, 20.0, 10.5, 2.1])
_STACH_AREA = 0.96  # deg^2


def gama_fit(band: str) -> Quoted:
    knee, alpha, density, (bright, faint) = _GAMA_SCHECHTER[band]

    def schechter(magnitude: Floats) -> Floats:
        x = 10 ** (0.4 * (knee - magnitude))
        return 0.4 * math.log(10) * density * x ** (alpha + 1) * np.exp(-x)

    return _fit(LuminosityFunction(band, bins=np.arange(bright, faint + 0.25, 0.5)), schechter)


def mauch_fit() -> Quoted:
    """Mauch & Sadler's (2007) fit to star-forming galaxies, per magnitude."""

    def saunders(log_power: Floats) -> Floats:
        x = 10 ** (log_power - 21.18)
        return 10**-2.83 * x**-0.02 * np.exp(-0.5 * (np.log10(1 + x) / 0.60) ** 2)

    return _fit(LuminosityFunction("radio", bins=np.linspace(19.8, 23.8, 11)), saunders)


def zwaan_fit() -> Quoted:
    """Zwaan et al.'s (2005) fit to the HI mass function."""

    def schechter(log_mass: Floats) -> Floats:
        x = 10 ** (log_mass - 9.80)
        return math.log(10) * 6.0e-3 * x ** (1 - 1.37) * np.exp(-x)

    return _fit(MassFunction("hi", bins=np.linspace(7.075, 10.825, 26)), schechter)


def stach(cumulative: bool) -> Quoted:
    """The errors are Poisson limits for the survey's area. Only the differences are independent."""
    if cumulative:
        counts, per_source = _STACH_ABOVE, np.full(len(_STACH_FLUX), 1 / _STACH_AREA)
        observable = NumberCounts(870, at=_STACH_FLUX, cumulative=True)
    else:
        widths = np.diff(_STACH_FLUX)
        counts, per_source = -np.diff(_STACH_ABOVE) / widths, 1 / (_STACH_AREA * widths)
        observable = NumberCounts(870, bins=_STACH_FLUX)
    low, high = poisson_limits(counts / per_source)
    return observable, counts, counts - low * per_source, high * per_source - counts


def _fit(function: DensityFunction, density: Callable[[Floats], Floats]) -> Quoted:
    points, weights = bin_nodes(function.bins, 12)
    values = density(points) @ weights
    return function, values, np.zeros_like(values), np.zeros_like(values)
