"""Attenuation of optical light by dust, in magnitudes."""

import dataclasses

import numpy as np

from ghostgrid.physics.distributions import Array, Uniform
from ghostgrid.physics.parameters import parameter
from ghostgrid.physics.relations.base import LN10, Relation


@dataclasses.dataclass(frozen=True)
class Bull17Attenuation(Relation):
    """Bull (2017, Eqs. 15-17), with the pivot and kappa of the author's code.

    A = 1.086 tau0 exp[-kappa (wavelength - lambda0)] (M* / 1e11 Msun)^beta (1 + disk sin i),

    with sin i uniform, and the same in every band of one galaxy.
    """

    tau0: float = parameter(1.040598, (0, 20), "face-on optical depth at 1e11 Msun and lambda0")
    beta: float = parameter(5.47833959707, (0, 8), "power of stellar mass")
    disk: float = parameter(1.42948342446, (0, 30), "extra depth edge-on, relative to face-on")
    kappa: float = parameter(0.003534, (0, 0.01), "decline with wavelength", "1 / Angstrom")
    lambda0: float = parameter(4977.189036, (3000, 10000), "reference wavelength", "Angstrom")

    def distribution(self, wavelength: float, log_mstar: Array) -> Uniform:
        exponent = LN10 * self.beta * (log_mstar - 11) - self.kappa * (wavelength - self.lambda0)
        face_on = 1.086 * self.tau0 * np.exp(exponent)
        return Uniform(face_on, face_on * (1 + self.disk))
