"""Linear matter power spectra at z = 0, and the rms fluctuation that follows from them."""

import dataclasses
import functools
import os
import re
from typing import Any, Self

import numpy as np
from scipy.interpolate import CubicSpline

from ghostgrid.arguments import Floats, as_floats, check_range
from ghostgrid.errors import GhostgridError
from ghostgrid.physics.cosmology import Cosmology
from ghostgrid.textfiles import read_columns

_PER_MPC = re.compile(r"(?<!h)/Mpc|(?<!h)Mpc\^?-1(?!h)", re.IGNORECASE)
_CMB_TEMPERATURE = 2.7255
_STEP = 0.02
_WAVENUMBERS = np.exp(np.arange(-10.0, 10.0, _STEP))  # h / Mpc
_LN_RADII = np.log(8.0) + 5 * _STEP * np.arange(-68, 26)  # Mpc / h; 1e7 to 1e16 Msun in any cosmology


@dataclasses.dataclass(frozen=True)
class EisensteinHu98:
    """The transfer function of Eisenstein & Hu (1998), from Colossus, normalised to sigma8."""

    def spectrum(self, k: Floats, cosmology: Cosmology) -> Floats:
        """P in (Mpc/h)^3 at `k` in h/Mpc."""
        shape = _eisenstein_hu(_WAVENUMBERS, cosmology)
        amplitude = cosmology.sigma8**2 / _variances(shape)[np.argmin(np.abs(_LN_RADII - np.log(8.0)))]
        return amplitude * (shape if k is _WAVENUMBERS else _eisenstein_hu(k, cosmology))


@dataclasses.dataclass(frozen=True, eq=False)
class TabulatedPower:
    """A user's linear spectrum at z = 0: `k` in h/Mpc and `power` in (Mpc/h)^3.

    It keeps its own amplitude. It must cover 0.005 to 1 h/Mpc; beyond its ends it continues with
    the shape of Eisenstein & Hu in the model's cosmology.
    """

    k: Any
    power: Any

    def __post_init__(self) -> None:
        k, power = as_floats("k", self.k), as_floats("power", self.power)
        if k.ndim != 1 or k.shape != power.shape or len(k) < 20:
            raise GhostgridError(
                f"k and power must be 1-D, with one length of 20 or more, not {k.shape} and {power.shape}."
            )
        check_range("k (h/Mpc)", k, 1e-12, 1e12)
        check_range("power ((Mpc/h)^3)", power, 1e-60, 1e12)
        k, power = np.unique(np.column_stack([k, power]), axis=0).T
        for repeated in k[1:][np.diff(k) == 0][:1]:
            raise GhostgridError(f"k = {repeated:g} appears twice, with different powers. Give one redshift.")
        if k[0] > 0.005 or k[-1] < 1:
            raise GhostgridError(
                f"P(k) covers k = {k[0]:.3g} to {k[-1]:.3g} h/Mpc, too little for halos of 1e7 to 1e16 Msun. "
                "Compute it from 0.005 h/Mpc or less to at least 1 h/Mpc, and ideally to 1,000."
            )
        slope = np.diff(np.interp(np.log([0.5, 1.0]), np.log(k), np.log(power)))[0] / np.log(2)
        if not -2.7 < slope < -1.8:
            raise GhostgridError(
                f"P(k) falls as k^{slope:.2f} between 0.5 and 1 h/Mpc, where a linear spectrum "
                "falls as k^-2.2. Give the linear matter power, not a non-linear or dimensionless one."
            )
        self.__dict__.update(k=k, power=power)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        """Read two columns, k and P, as CAMB and CLASS write them."""
        table = read_columns(path)
        if table.values.shape[1] != 2:
            raise GhostgridError(
                f"{path} has {table.values.shape[1]} columns; a power spectrum has two, k and P."
            )
        table.refuse(~np.isfinite(table.values).all(axis=1), "a value is missing or not finite")
        is_swapped = [name[:1].lower() for name in table.names] == ["p", "k"]
        redshift = re.search(
            r"\b(?:z|redshift)\s*[=:]\s*(\d+\.?\d*(?:e[-+]?\d+)?)", table.preamble, re.IGNORECASE
        )
        if redshift and float(redshift[1]) != 0:
            raise GhostgridError(f"{path} holds P(k) at z = {redshift[1]}; give the spectrum at z = 0.")
        if _PER_MPC.search(re.sub(r"[\s*.${}\\]|rm", "", table.preamble)):
            raise GhostgridError(f"{path} gives k in 1/Mpc; give k in h/Mpc and P in (Mpc/h)^3.")
        try:
            return cls(*table.values.T[:: -1 if is_swapped else 1])
        except GhostgridError as error:
            raise GhostgridError(f"{path}: {error}") from None

    def spectrum(self, k: Floats, cosmology: Cosmology) -> Floats:
        """P in (Mpc/h)^3 at `k` in h/Mpc."""
        ratio = CubicSpline(np.log(self.k), np.log(self.power / _eisenstein_hu(self.k, cosmology)))
        return np.exp(ratio(np.log(np.clip(k, self.k[0], self.k[-1])))) * _eisenstein_hu(k, cosmology)


@functools.lru_cache(maxsize=1024)
def ln_sigma(power: EisensteinHu98 | TabulatedPower, cosmology: Cosmology) -> CubicSpline:
    """ln of the rms fluctuation at z = 0, against ln of the top-hat radius in Mpc/h."""
    return CubicSpline(_LN_RADII, 0.5 * np.log(_variances(power.spectrum(_WAVENUMBERS, cosmology))))


def _eisenstein_hu(k: Floats, cosmology: Cosmology) -> Floats:
    # This function of Colossus has no state, unlike its cosmology objects, and is a hundred times quicker.
    from colossus.cosmology.power_spectrum import modelEisenstein98

    transfer = modelEisenstein98(k, cosmology.h, cosmology.omega_m, cosmology.omega_b, _CMB_TEMPERATURE)
    return k**cosmology.n_s * transfer**2


def _variances(power: Floats) -> Floats:
    return _top_hats() @ power


@functools.cache
def _top_hats() -> Floats:
    x = np.exp(_LN_RADII)[:, None] * _WAVENUMBERS
    window = np.where(x < 1e-2, 1 - x**2 / 10, 3 * (np.sin(x) - x * np.cos(x)) / x**3)
    return window**2 * _WAVENUMBERS**3 * _STEP / (2 * np.pi**2)
