"""From the conventions in which a paper quotes its numbers to the product's."""

import dataclasses
import math

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.data.measurement import Measurement
from ghostgrid.observables import CosmicDensity, DensityFunction, Observable

DEFAULT_H = 0.67

# What takes a logarithm to Chabrier's IMF. Madau & Dickinson (2014, section 3.1) give the factors from
# Salpeter's: 0.61 for masses, and for SFRs 0.63, or 0.67 to Kroupa's.
STELLAR_IMF_SHIFT = {"chabrier": 0.0, "kroupa": -0.04, "salpeter": math.log10(0.61)}
SFR_IMF_SHIFT = {"chabrier": 0.0, "kroupa": math.log10(0.63 / 0.67), "salpeter": math.log10(0.63)}


@dataclasses.dataclass(frozen=True)
class Conventions:
    """How a paper quotes a measurement.

    `h` is the Hubble constant that it assumes, or None for counts on the sky. `per` is the interval
    that its densities count galaxies in, in units of the axis: 0.5 for "per 0.5 mag", and 0.4 for
    "per mag" on an axis in dex. `imf` is that of the stellar masses along its axis.
    """

    h: float | None = None
    per: float = 1.0
    imf: str = "chabrier"

    def convert(self, quoted: Measurement, h: float) -> Measurement:
        """`quoted` per unit of its axis, for Chabrier's IMF and the Hubble constant `h`.

        Distances go as 1/h, so masses and luminosities go as h^-2 and number densities as h^3.
        """
        observable, scale = quoted.observable, 1 / self.per
        ratio = 1.0 if self.h is None else h / self.h
        if isinstance(observable, CosmicDensity):
            scale *= ratio
        elif isinstance(observable, DensityFunction):
            scale *= ratio**3
            dex = -2 * math.log10(ratio) + STELLAR_IMF_SHIFT[self.imf]
            observable = shifted(observable, -2.5 * dex if observable.variable.units == "mag" else dex)
        return dataclasses.replace(
            quoted.scaled(scale), observable=observable, h=None if self.h is None else h
        )


def shifted(observable: Observable, step: float) -> Observable:
    """With its points or bins moved along their axis."""
    (axis,) = observable.axes
    if axis.edges is None:
        return observable.replace(at=axis.values + step)
    return observable.replace(bins=axis.edges + step)


def from_dex(log_values: Floats, dex_low: Floats, dex_high: Floats) -> tuple[Floats, Floats, Floats]:
    """Linear values and errors from logarithms and their errors."""
    values = 10**log_values
    return values, values * (1 - 10**-dex_low), values * (10**dex_high - 1)


def bins_around(centres: Floats, half_width: Floats | float) -> Floats:
    return np.column_stack([centres - half_width, centres + half_width])


def bin_nodes(edges: Floats, order: int = 6) -> tuple[Floats, Floats]:
    """Gauss points of shape (bins, order), and the weights that average over each bin."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return edges.mean(axis=1, keepdims=True) + np.diff(edges) * nodes / 2, weights / 2
