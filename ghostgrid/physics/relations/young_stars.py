"""Light that traces the SFR (Kennicutt & Evans 2012): H-alpha, far ultraviolet and total infrared."""

import dataclasses
import math

import numpy as np

from ghostgrid.physics.distributions import Array, Normal
from ghostgrid.physics.domain import MAGNITUDE_BANDS
from ghostgrid.physics.parameters import parameter
from ghostgrid.physics.relations.base import LN10, Relation, exp10

_LOG_SOLAR_LUMINOSITY = math.log10(3.828e33)  # erg/s
_FUV_FREQUENCY = 2.99792458e18 / MAGNITUDE_BANDS["fuv"]
# nu L_nu, in log erg/s, of absolute AB magnitude 0.
_FUV_ZERO_POINT = math.log10(4 * math.pi * 3.0856776e19**2 * _FUV_FREQUENCY) - 48.6 / 2.5


@dataclasses.dataclass(frozen=True)
class Kennicutt12Halpha(Relation):
    """log L [erg/s] = log SFR + 41.27 - 0.4 A, with the attenuation of Garn & Best (2010).

    A = 0.91 + 0.77 x + 0.11 x^2 - 0.09 x^3 mag, where x = log M* - 10 is held within -1.34 to 1.96.
    """

    offset: float = parameter(0.0, (-2, 2), "shift of the luminosity", "dex")
    attenuation: float = parameter(1.0, (0, 3), "multiple of Garn & Best's attenuation")
    sigma: float = parameter(0.2, (0.005, 1), "scatter", "dex")

    def distribution(self, log_mstar: Array, log_sfr: Array, attenuated: bool) -> Normal:
        x = np.minimum(np.maximum(log_mstar, 8.66), 11.96) - 10
        magnitudes = self.attenuation * (0.91 + x * (0.77 + x * (0.11 - 0.09 * x))) if attenuated else 0.0
        return Normal(log_sfr + (41.27 + self.offset - 0.4 * magnitudes), self.sigma)


@dataclasses.dataclass(frozen=True)
class Kennicutt12Continuum(Relation):
    """The light of young stars, split between the far ultraviolet and the infrared.

    Unobscured, log nu L_nu [erg/s] = log SFR + 43.35; all obscured, log L_IR [erg/s] = log SFR + 43.41.
    The obscured share is 1 / [1 + (M* / M_half)^-slope], which is our own form.
    """

    log_mass: float = parameter(
        9.4, (6, 13), "stellar mass at which half the light is obscured", "dex(solMass)"
    )
    slope: float = parameter(0.9, (0, 3), "how fast the obscured share rises with stellar mass")
    fuv_offset: float = parameter(0.0, (-2, 2), "shift of the ultraviolet luminosity", "dex")
    ir_offset: float = parameter(0.0, (-2, 2), "shift of the infrared luminosity", "dex")
    sigma: float = parameter(0.2, (0.005, 1), "scatter of each", "dex")

    def distribution(self, band: str, log_mstar: Array, log_sfr: Array, attenuated: bool) -> Normal:
        log_odds = self.slope * (log_mstar - self.log_mass)
        log_escaping = np.log1p(exp10(log_odds)) * (-1 / LN10)
        if band == "ir":
            return Normal(
                log_sfr + (log_odds + log_escaping + (43.41 - _LOG_SOLAR_LUMINOSITY + self.ir_offset)),
                self.sigma,
            )
        log_power = 43.35 - _FUV_ZERO_POINT + self.fuv_offset + (log_escaping if attenuated else 0.0)
        return Normal(-2.5 * (log_sfr + log_power), 2.5 * self.sigma)
