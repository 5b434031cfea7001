"""Observables that are one integral over another: fractions, bias and averages."""

import dataclasses
from collections.abc import Callable

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.errors import GhostgridError
from ghostgrid.integrals.cases import Cases
from ghostgrid.integrals.curves import Curves
from ghostgrid.integrals.joint import Joint
from ghostgrid.integrals.sky import Selected
from ghostgrid.integrals.stellar_mass import StellarMassFunction
from ghostgrid.observables import Axis, Bias, CrossMatchFraction, PassiveFraction, TullyFisher
from ghostgrid.physics.census import Weighting
from ghostgrid.physics.chain import Chain

Integral = Callable[[Cases], Floats]

# A ratio means something for far rarer galaxies than a density does.
_FEWEST = 1e-12  # Mpc^-3


@dataclasses.dataclass(frozen=True)
class Ratio:
    """`whole` lies along `axis`, and `part` may have a further axis after that."""

    part: Integral
    whole: Integral
    axis: Axis
    name: str
    highest: float = np.inf

    def __call__(self, cases: Cases) -> Floats:
        whole = self.whole(cases)
        for case, place in np.argwhere(whole < _FEWEST)[:1]:
            raise GhostgridError(
                f"The {self.name} is undefined at {self.axis.name} = {self.axis.values[place]:g} for "
                f"{cases.describe(case)}: it has under {_FEWEST:g} galaxies per Mpc^3. Leave it out."
            )
        ratio = self.part(cases).reshape(*whole.shape, -1) / whole[..., None]
        return np.minimum(ratio, self.highest).reshape(cases.count, -1)


@dataclasses.dataclass(frozen=True)
class Interleaved:
    integrals: tuple[Integral, ...]

    def __call__(self, cases: Cases) -> Floats:
        return np.stack([integral(cases) for integral in self.integrals], axis=-1).reshape(cases.count, -1)


@dataclasses.dataclass(frozen=True)
class Scatter:
    moments: Integral  # the mean and the mean square, interleaved

    def __call__(self, cases: Cases) -> Floats:
        moments = self.moments(cases)
        return np.sqrt(np.maximum(moments[:, 1::2] - moments[:, ::2] ** 2, 0.0))


def passive_fraction(chain: Chain, fraction: PassiveFraction, tolerance: float) -> Integral:
    part, whole = (
        StellarMassFunction(fraction, tolerance / 2, _FEWEST, population=name) for name in ("passive", "all")
    )
    return Ratio(part, whole, fraction.axis, fraction.long_name, 1.0)


def tully_fisher(chain: Chain, relation: TullyFisher, tolerance: float) -> Integral:
    chain.require("velocity", "the Tully-Fisher relation")
    chain.check_redshifts(relation.z.min(), relation.z.max(), ["velocity"])
    # The scatter is a small difference of large moments.
    tight = max(tolerance / (2 if relation.statistic == "mean" else 100), 1e-7)
    whole, *parts = (
        StellarMassFunction(relation, tight, _FEWEST, (Weighting(velocity_power=n),)) for n in range(3)
    )
    if relation.statistic == "mean":
        return Ratio(parts[0], whole, relation.axis, relation.long_name)
    return Scatter(Ratio(Interleaved(tuple(parts)), whole, relation.axis, relation.long_name))


def cross_match(chain: Chain, fraction: CrossMatchFraction, tolerance: float) -> Integral:
    whole = Curves(chain, [fraction.first], tolerance / 2, _FEWEST / fraction.first.floor)
    return Ratio(
        Joint(chain, fraction, tolerance / 2, _FEWEST), whole, fraction.first.axis, fraction.long_name, 1.0
    )


def bias(chain: Chain, observable: Bias, tolerance: float) -> Integral:
    chain.require("bias", "bias")
    chain.halos.sigma(np.array([12.0]), 0.0, chain.cosmology)  # a bare table refuses here
    part, whole = (
        Selected(chain, observable, tolerance / 2, True, Weighting(bias=weighted), floor_factor=0.01)
        for weighted in (True, False)
    )
    return Ratio(part, whole, observable.axes[0], observable.long_name)
