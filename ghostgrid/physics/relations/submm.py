"""Observed sub-mm flux density, in log mJy."""

import dataclasses
import functools
import math
from typing import Any, ClassVar

import numpy as np

from ghostgrid.arguments import as_floats, check_range
from ghostgrid.errors import GhostgridError
from ghostgrid.physics.distributions import Array, Normal
from ghostgrid.physics.parameters import parameter
from ghostgrid.physics.relations.base import Relation

# Cochrane et al. (2023), Table 2 and section 4.
_WAVELENGTHS = (345.0, 462.0, 652.0, 870.0)
_COEFFICIENTS = (
    (0.86, 0.31, -0.29, -0.77),  # log alpha
    (0.49, 0.43, 0.36, 0.32),  # beta: SFR
    (0.19, 0.18, 0.15, 0.13),  # gamma: stellar mass
    (0.46, 0.53, 0.60, 0.65),  # delta: dust mass
    (-0.86, -0.18, 0.36, 0.65),  # eta: 1 + z
    (0.11, 0.087, 0.071, 0.061),  # scatter, dex
)
_REDSHIFTS = (1.0, 4.0)
_FLUXES = (0.0, 3.0)  # mJy


@functools.lru_cache(maxsize=64)
def cochrane_coefficients(wavelength: float) -> tuple[float, ...]:
    """log alpha, beta, gamma, delta, eta and the scatter of Eq. 2."""
    _check_wavelength(wavelength, _WAVELENGTHS)
    return tuple(float(np.interp(np.log(wavelength), np.log(_WAVELENGTHS), row)) for row in _COEFFICIENTS)


def _check_wavelength(wavelength: float, known: tuple[float, ...]) -> None:
    low, high = known[0], known[-1]
    if not low <= round(wavelength, 9) <= high:
        allowed = f"only at {low:g}" if low == high else f"from {low:g} to {high:g}"
        raise GhostgridError(
            f"wavelength = {wavelength:g} um is not allowed: this sub-mm relation holds {allowed} um. "
            "Stay within that, or fit a relation to your own fluxes."
        )


def _equation_2(
    coefficients: tuple[Array, ...], log_mstar: Array, log_sfr: Array, log_mdust: Array, z: Array
) -> Array:
    log_alpha, beta, gamma, delta, eta = coefficients
    constant = (log_alpha - 2 * beta - 10 * gamma - 8 * delta) + eta * np.log10(1 + z)
    return beta * log_sfr + delta * log_mdust + (gamma * log_mstar + constant)


@dataclasses.dataclass(frozen=True)
class Cochrane23Flux(Relation):
    """Cochrane et al. (2023, Eq. 2), calibrated on 1 < z < 4 and up to about 3 mJy.

    S = alpha (SFR / 100)^beta (M* / 1e10)^gamma (Mdust / 1e8)^delta (1 + z)^eta

    The coefficients are interpolated in log wavelength between 345, 462, 652 and 870 um.
    """

    wavelengths: ClassVar[tuple[float, ...]] = _WAVELENGTHS
    calibrated_redshifts: ClassVar[tuple[float, float]] = _REDSHIFTS
    calibrated_fluxes: ClassVar[tuple[float, float]] = _FLUXES

    offset: float = parameter(0.0, (-2, 2), "shift of the flux at every wavelength", "dex")

    def distribution(
        self, wavelength: float, log_mstar: Array, log_sfr: Array, log_mdust: Array, z: Array
    ) -> Normal:
        log_alpha, *powers, sigma = cochrane_coefficients(wavelength)
        return Normal(
            _equation_2((log_alpha + self.offset, *powers), log_mstar, log_sfr, log_mdust, z), sigma
        )


@dataclasses.dataclass(frozen=True, kw_only=True)
class _FittedFlux(Relation):
    """Holds from the first to the last of `wavelengths`. Catalogues flag rows beyond the other two ranges."""

    wavelengths: Any = (870.0,)
    calibrated_redshifts: Any = _REDSHIFTS
    calibrated_fluxes: Any = _FLUXES

    def __post_init__(self) -> None:
        for name, unit in (("wavelengths", "um"), ("calibrated_redshifts", ""), ("calibrated_fluxes", "mJy")):
            values = np.sort(as_floats(name, getattr(self, name), unit), axis=None)
            check_range(name, values, 0)
            if not len(values) or (name != "wavelengths" and len(values) != 2):
                raise GhostgridError(f"{name} must be a range, (low, high), not {values.tolist()}.")
            self.__dict__[name] = tuple(values.tolist())


@dataclasses.dataclass(frozen=True)
class SFRAndDustFlux(_FittedFlux):
    """Eq. 1 of Cochrane et al. (2023), after Hayward et al. (2011); by default with the former's values.

    S = alpha (SFR / 100)^beta (Mdust / 1e8)^gamma
    """

    log_alpha: float = parameter(math.log10(0.55), (-6, 6), "flux at the pivots", "dex(mJy)")
    beta: float = parameter(0.50, (-3, 3), "power of SFR")
    gamma: float = parameter(0.51, (-3, 3), "power of dust mass")
    sigma: float = parameter(0.09, (0.005, 2), "scatter", "dex")

    def distribution(self, wavelength: float, log_sfr: Array, log_mdust: Array) -> Normal:
        _check_wavelength(wavelength, self.wavelengths)
        constant = self.log_alpha - 2 * self.beta - 8 * self.gamma
        return Normal(self.beta * log_sfr + (self.gamma * log_mdust + constant), self.sigma)


@dataclasses.dataclass(frozen=True)
class PowerLawFlux(_FittedFlux):
    """Eq. 2 of Cochrane et al. (2023) at one wavelength, with its coefficients as parameters."""

    log_alpha: float = parameter(_COEFFICIENTS[0][-1], (-6, 6), "flux at the pivots and z = 0", "dex(mJy)")
    beta: float = parameter(_COEFFICIENTS[1][-1], (-3, 3), "power of SFR")
    gamma: float = parameter(_COEFFICIENTS[2][-1], (-3, 3), "power of stellar mass")
    delta: float = parameter(_COEFFICIENTS[3][-1], (-3, 3), "power of dust mass")
    eta: float = parameter(_COEFFICIENTS[4][-1], (-10, 10), "power of 1 + z")
    sigma: float = parameter(_COEFFICIENTS[5][-1], (0.005, 2), "scatter", "dex")

    def distribution(
        self, wavelength: float, log_mstar: Array, log_sfr: Array, log_mdust: Array, z: Array
    ) -> Normal:
        _check_wavelength(wavelength, self.wavelengths)
        coefficients = (self.log_alpha, self.beta, self.gamma, self.delta, self.eta)
        return Normal(_equation_2(coefficients, log_mstar, log_sfr, log_mdust, z), self.sigma)


# Cochrane et al. (2023, section 3.1) quote the last two without a scatter or a range, so they take Eq. 1's.
PUBLISHED: dict[str, Relation] = {
    "cochrane23": Cochrane23Flux(),
    "cochrane23-eq1": SFRAndDustFlux(wavelengths=(850, 870)),
    "hayward11": SFRAndDustFlux(math.log10(0.65), 0.42, 0.58, wavelengths=(850, 870)),
    "lovell21": SFRAndDustFlux(math.log10(0.58), 0.51, 0.49, wavelengths=(850, 870)),
}
