"""Observables that are one integral over another: fractions, bias and averages."""

import dataclasses
from collections.abc import Callable

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.errors import GhostgridError
from ghostgrid.integrals.kinds.curves import Curves
from ghostgrid.integrals.kinds.joint import Joint
from ghostgrid.integrals.kinds.sky import Selected
from ghostgrid.integrals.kinds.stellar_mass import StellarMassFunction
from ghostgrid.integrals.nodes.cases import Cases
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
        whole = _populated(self.whole(cases), cases, self.axis, self.name)
        ratio = self.part(cases).reshape(*whole.shape, -1) / whole[..., None]
        return np.minimum(ratio, self.highest).reshape(cases.count, -1)


def _populated(density: Floats, cases: Cases, axis: Axis, name: str) -> Floats:
    for case, place in np.argwhere(density < _FEWEST)[:1]:
        raise GhostgridError(
            f"The {name} is undefined at {axis.name} = {axis.values[place]:g} for "
            f"{cases.describe(case)}: it has under {_FEWEST:g} galaxies per Mpc^3. Leave it out."
        )
    return density


class VelocityTrend:
    """The mean or the scatter of log Vmax, from its moments over the halos."""

    def __init__(self, chain: Chain, relation: TullyFisher, tolerance: float) -> None:
        chain.require("velocity", "the Tully-Fisher relation")
        chain.check_redshifts(relation.z.min(), relation.z.max(), ["velocity"])
        self._relation = relation
        powers = range(2 if relation.statistic == "mean" else 3)
        weightings = tuple(Weighting(velocity_power=power) for power in powers)
        self._moments = StellarMassFunction(relation, tolerance / 2, _FEWEST, weightings)

    def __call__(self, cases: Cases) -> Floats:
        moments, relation = self._moments.apart(cases), self._relation
        whole = _populated(moments[..., 0], cases, relation.axis, relation.long_name)
        mean = moments[..., 1] / whole
        return (
            mean
            if relation.statistic == "mean"
            else np.sqrt(np.maximum(moments[..., 2] / whole - mean**2, 0.0))
        )


def passive_fraction(chain: Chain, fraction: PassiveFraction, tolerance: float) -> Integral:
    part, whole = (
        StellarMassFunction(fraction, tolerance / 2, _FEWEST, population=name) for name in ("passive", "all")
    )
    return Ratio(part, whole, fraction.axis, fraction.long_name, 1.0)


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
