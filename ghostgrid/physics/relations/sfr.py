"""Star-formation rate given stellar mass, for each type of galaxy."""

import dataclasses
import math

import numpy as np

from ghostgrid.physics.distributions import Array, ByPopulation, Mixture, Normal
from ghostgrid.physics.parameters import parameter
from ghostgrid.physics.relations.base import Relation

_SALPETER = math.log10(1.7)  # Salpeter over Chabrier, as Bethermin et al. (2017) convert


@dataclasses.dataclass(frozen=True)
class Bull17Sequences(Relation):
    """Bull (2017, Eqs. 9-11): two parallel log-normal sequences, log SFR = alpha + beta (log M* - 10)."""

    max_redshift = 0.0

    alpha: float = parameter(-0.077393675288, (-3, 3), "log SFR at 1e10 Msun", "dex(solMass / yr)")
    beta: float = parameter(1.03738481386, (0, 2), "slope of the sequences")
    sigma: float = parameter(0.390592516721, (0.005, 2), "scatter of the main sequence", "dex")
    passive_ratio: float = parameter(0.00105527163519, (1e-6, 1), "passive over main-sequence SFR")
    passive_sigma: float = parameter(0.0285596808493, (0.005, 2.5), "scatter of the passive sequence", "dex")

    def distribution(self, log_mstar: Array) -> ByPopulation:
        main_sequence = self.alpha + self.beta * (log_mstar - 10)
        return ByPopulation(
            star_forming=Normal(main_sequence, self.sigma),
            passive=Normal(main_sequence + np.log10(self.passive_ratio), self.passive_sigma),
        )


@dataclasses.dataclass(frozen=True)
class Schreiber15Sequences(Relation):
    """The main sequence, starbursts and passive galaxies of Schreiber et al. (2015).

    With u = log M* - 9 for a Salpeter IMF and r = log(1 + z),
    log MS = slope u - 0.5 + evolution r - bend max(0, u - 0.36 - 2.5 r)^2 + offset,
    converted to Chabrier and lowered below z = 0.5 as in Bethermin et al. (2017).
    """

    max_redshift = 6.0
    redshift_kinks = (0.5, 1.0)

    offset: float = parameter(0.0, (-2, 2), "shift of the main sequence", "dex")
    slope: float = parameter(1.0, (0.3, 1.6), "low-mass slope of the main sequence")
    evolution: float = parameter(1.5, (0, 5), "power of 1 + z in the main sequence")
    bend: float = parameter(0.3, (0, 1), "flattening at high mass")
    sigma: float = parameter(0.3, (0.005, 2), "scatter of the main sequence and of starbursts", "dex")
    burst_boost: float = parameter(5.3, (1, 50), "median starburst over main-sequence SFR")
    burst_share: float = parameter(0.015, (0, 0.5), "share of starbursts at z = 0; it doubles by z = 1")
    passive_offset: float = parameter(0.0, (-3, 2), "shift of the passive sequence", "dex")
    passive_sigma: float = parameter(0.4, (0.005, 2.5), "scatter of the passive sequence", "dex")

    def distribution(self, log_mstar: Array, z: Array) -> ByPopulation:
        u, r = log_mstar + (_SALPETER - 9), np.log10(1 + z)
        at_pivot = self.offset + self.evolution * r - 0.1 / 0.28 * np.maximum(0, 0.5 - z) - (0.5 + _SALPETER)
        main_sequence = at_pivot + self.slope * u - self.bend * np.maximum(0, u - (0.36 + 2.5 * r)) ** 2
        bursts = self.burst_share * (1 + np.minimum(z, 1))
        star_forming = Mixture(
            (1 - bursts, bursts),
            (
                Normal(main_sequence + math.log10(0.87), self.sigma),
                Normal(main_sequence + np.log10(self.burst_boost), self.sigma),
            ),
        )
        quiescent = 0.5 * (u - 2) + (r - 0.6 - _SALPETER + self.passive_offset)
        return ByPopulation(star_forming, Normal(np.minimum(main_sequence, quiescent), self.passive_sigma))
