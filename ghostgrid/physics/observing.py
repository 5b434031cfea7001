"""What distance and redshift add to a luminosity's logarithm. `log_distance` is of D_L, in Mpc."""

import math

import numpy as np

from ghostgrid.physics.distributions import Array

_LOG_METRES_PER_MPC = math.log10(3.0856776e22)


def _log_area(log_distance: Array) -> Array:
    """Of the sphere that the light has spread over, in m^2."""
    return math.log10(4 * math.pi) + 2 * (log_distance + _LOG_METRES_PER_MPC)


def line_shift(log_distance: Array) -> Array:
    """From log erg/s to log erg/s/cm^2."""
    return -4 - _log_area(log_distance)


def radio_shift(log_distance: Array, z: Array, frequency: float, index: Array) -> Array:
    """From log W/Hz at 1.4 GHz to log mJy at `frequency` GHz, for a power-law spectrum."""
    return 29 - _log_area(log_distance) + (1 + index) * np.log10(1 + z) + index * math.log10(frequency / 1.4)


def magnitude_shift(log_distance: Array, z: Array) -> Array:
    """From absolute AB magnitude at the emitted wavelength to apparent AB magnitude."""
    return 5 * log_distance + 25 - 2.5 * np.log10(1 + z)
