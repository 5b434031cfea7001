"""Optical magnitudes before dust, given stellar mass and SFR."""

import dataclasses

import numpy as np

from ghostgrid.physics.distributions import Array, ShiftedLogNormal
from ghostgrid.physics.parameters import parameter
from ghostgrid.physics.relations.base import LN10, Relation

_CROSS = ((-10, 0), "amplitude of the young stars' term", "mag")
_C0 = ((-32, -20), "zero point; a larger one is brighter", "mag")
_MU = ((-2, 1), "log-normal residual: mean of the natural logarithm")
_SIGMA = ((0.05, 0.6), "log-normal residual: scatter of the natural logarithm")


@dataclasses.dataclass(frozen=True)
class Bull17Magnitudes(Relation):
    """Bull (2017, Eqs. 13 and 14), at the full precision of the author's code. With x = M* / 1e9 Msun,

    mean = -c0 + amplitude (c + x^beta) + cross x^cross_beta SFR^cross_gamma,

    and the residual is a shifted log-normal. Each band has its own cross, c0, mu and sigma.
    """

    amplitude: float = parameter(3876.55879, (0, 1e4), "amplitude of the old stars' term", "mag")
    beta: float = parameter(-0.000242854097, (-0.01, 0), "power of stellar mass in that term")
    c: float = parameter(-1.0108709, (-1.1, -0.9), "constant in that term")
    cross_beta: float = parameter(-0.262636097, (-1, 0.5), "power of stellar mass in the young stars' term")
    cross_gamma: float = parameter(0.290177366, (0, 1), "power of SFR in that term")

    u_cross: float = parameter(-3.61194266, *_CROSS)
    u_c0: float = parameter(-27.3176081, *_C0)
    u_mu: float = parameter(-0.0658748117, *_MU)
    u_sigma: float = parameter(0.2812263465, *_SIGMA)

    g_cross: float = parameter(-2.70027825, *_CROSS)
    g_c0: float = parameter(-25.9445857, *_C0)
    g_mu: float = parameter(-0.0537777658, *_MU)
    g_sigma: float = parameter(0.2523291883, *_SIGMA)

    r_cross: float = parameter(-2.01635745, *_CROSS)
    r_c0: float = parameter(-25.2836569, *_C0)
    r_mu: float = parameter(-0.0185471289, *_MU)
    r_sigma: float = parameter(0.2468073941, *_SIGMA)

    i_cross: float = parameter(-1.72575487, *_CROSS)
    i_c0: float = parameter(-24.981922, *_C0)
    i_mu: float = parameter(-0.0085386561, *_MU)
    i_sigma: float = parameter(0.2527368157, *_SIGMA)

    z_cross: float = parameter(-1.56393268, *_CROSS)
    z_c0: float = parameter(-24.8096689, *_C0)
    z_mu: float = parameter(-0.0087323005, *_MU)
    z_sigma: float = parameter(0.2724513352, *_SIGMA)

    def distribution(self, band: str, log_mstar: Array, log_sfr: Array) -> ShiftedLogNormal:
        cross, c0, mu, sigma = (getattr(self, f"{band}_{name}") for name in ("cross", "c0", "mu", "sigma"))
        ln_x = LN10 * (log_mstar - 9)
        old = self.amplitude * np.exp(self.beta * ln_x) + (self.amplitude * self.c - c0)
        young = cross * np.exp(LN10 * self.cross_gamma * log_sfr + self.cross_beta * ln_x)
        return ShiftedLogNormal(young + old, mu, sigma)
