"""Halo mass functions."""

import dataclasses
import functools
import math
import os
import re
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from scipy.interpolate import CubicSpline

from ghostgrid.arguments import Floats, as_flag, as_floats, as_number, check_range
from ghostgrid.errors import GhostgridError
from ghostgrid.physics.cosmology import Cosmology
from ghostgrid.physics.domain import LOG_MHALO_RANGE
from ghostgrid.physics.power import EisensteinHu98, TabulatedPower, ln_sigma
from ghostgrid.physics.relations.base import LN10
from ghostgrid.textfiles import read_columns

_LARGEST_SWING = 0.15  # dex


class Halos(ABC):
    """The base of halo mass functions, which are frozen dataclasses with one method."""

    @abstractmethod
    def log_density(self, log_mhalo: Floats, z: float, cosmology: Cosmology) -> Floats:
        """log10 of halos per comoving Mpc^3 and dex, at one redshift."""

    def sigma(self, log_mhalo: Floats, z: float, cosmology: Cosmology) -> Floats:
        """The linear rms fluctuation on each halo's scale, which bias and cosmic variance need."""
        raise GhostgridError(
            f"{type(self).__name__} has no power spectrum, so it gives no bias. "
            "Use halos=Tinker08(), or Tinker08(TabulatedPower.from_file(path))."
        )

    @property
    def log_mhalo_range(self) -> tuple[float, float]:
        """There are no halos beyond these log masses."""
        return LOG_MHALO_RANGE

    @property
    def redshift_range(self) -> tuple[float, float]:
        """Other redshifts are refused."""
        return (0.0, math.inf)

    @property
    def follows_cosmology(self) -> bool:
        """Whether the mass function responds to every cosmological parameter."""
        return True


@dataclasses.dataclass(frozen=True)
class Tinker08(Halos):
    """Tinker et al. (2008), for 200 times the mean density.

    dn/dln M = f(sigma) (rho_m / M) |dln sigma / dln M|, with f = A [(sigma/b)^-a + 1] exp(-c / sigma^2).
    """

    power: EisensteinHu98 | TabulatedPower = dataclasses.field(default_factory=EisensteinHu98)

    def __post_init__(self) -> None:
        if not isinstance(self.power, EisensteinHu98 | TabulatedPower):
            raise GhostgridError(
                f"power must be a TabulatedPower, as from its from_file(), not {self.power!r}."
            )

    @property
    def follows_cosmology(self) -> bool:
        return isinstance(self.power, EisensteinHu98)

    def sigma(self, log_mhalo: Floats, z: float, cosmology: Cosmology) -> Floats:
        return np.exp(ln_sigma(self.power, cosmology)(_ln_radius(log_mhalo, cosmology))) * cosmology.growth(z)

    def log_density(self, log_mhalo: Floats, z: float, cosmology: Cosmology) -> Floats:
        ln_volume = LN10 * log_mhalo - math.log(cosmology.matter_density)
        sigma = self.sigma(log_mhalo, z, cosmology)
        amplitude, a, b = 0.186 * (1 + z) ** -0.14, 1.47 * (1 + z) ** -0.06, 2.57 * (1 + z) ** -0.010676
        per_dex = -ln_sigma(self.power, cosmology)(_ln_radius(log_mhalo, cosmology), 1) * LN10 / 3
        return (np.log(amplitude * ((sigma / b) ** -a + 1) * per_dex) - 1.19 / sigma**2 - ln_volume) / LN10


@dataclasses.dataclass(frozen=True, eq=False)
class TabulatedHalos(Halos):
    """A user's mass function on a grid, interpolated by cubic splines.

    `log_phi` is (redshifts, masses): log10 of halos per comoving Mpc^3 and dex, with no factors of h.
    The masses must cover 1e7 to 1e16 Msun, unless `truncate` says that there are no halos beyond them.
    """

    z: Any
    log_mhalo: Any
    log_phi: Any
    truncate: bool = False

    def __post_init__(self) -> None:
        z = np.atleast_1d(as_floats("z", self.z))
        log_mhalo = as_floats("log_mhalo", self.log_mhalo, "dex(solMass)")
        log_phi = np.atleast_2d(as_floats("log_phi", self.log_phi))
        if (
            z.ndim != 1
            or log_mhalo.ndim != 1
            or log_phi.shape != (len(z), len(log_mhalo))
            or log_mhalo.size < 4
        ):
            raise GhostgridError(
                f"log_phi has shape {log_phi.shape}; it must be (redshifts, masses) = "
                f"({z.size}, {log_mhalo.size}), with at least four masses."
            )
        check_range("z", z, 0, 100)
        check_range("log_mhalo (log10 Msun)", log_mhalo, 0, 20)
        if log_phi.min() >= 0:
            raise GhostgridError(
                "log_phi is never negative, so it is not a logarithm. Give log10 of the density."
            )
        check_range("log_phi (log10 Mpc^-3 dex^-1)", log_phi, -1e6, 12)
        for name, values in (("z", z), ("log_mhalo", log_mhalo)):
            if len(np.unique(values)) < len(values):
                raise GhostgridError(f"{name} has repeated values; give each once.")
        rows, columns = np.argsort(z), np.argsort(log_mhalo)
        self.__dict__.update(z=z[rows], log_mhalo=log_mhalo[columns], log_phi=log_phi[rows][:, columns])
        self._check_smooth()
        truncate, (low, high) = as_flag("truncate", self.truncate), self.log_mhalo_range
        if low >= high or ((low, high) != LOG_MHALO_RANGE and not truncate):
            raise GhostgridError(
                f"The halo table covers log Mh = {log_mhalo.min():g} to {log_mhalo.max():g}, but the "
                "chain needs 7 to 16. Extend it, or pass truncate=True to have no halos outside it."
            )

    def _check_smooth(self) -> None:
        """A spline swings far from a jump, such as one to a placeholder for an empty bin."""
        for axis, knots in enumerate((self.z, self.log_mhalo)):
            if len(knots) > 2:
                values = np.moveaxis(self.log_phi, axis, 0)
                between = CubicSpline(knots, values)(0.5 * (knots[1:] + knots[:-1]))
                swing = np.where(between > -15, between - np.maximum(values[1:], values[:-1]), 0.0)
                if swing.max() > _LARGEST_SWING:
                    row, column = np.unravel_index(swing.argmax(), swing.shape)[:: -1 if axis else 1]
                    raise GhostgridError(
                        f"log_phi jumps near z = {self.z[row]:g}, log_mhalo = {self.log_mhalo[column]:g}, "
                        "so it cannot be interpolated. Replace placeholders for empty bins by a smooth "
                        "decline, or leave those masses out and pass truncate=True."
                    )

    @classmethod
    def from_file(
        cls, path: str | os.PathLike[str], *, z: float | None = None, truncate: bool = False
    ) -> Self:
        """Read the columns z, log_mhalo and log_phi, in any order. Give `z` if it has no column."""
        table = read_columns(path)
        found = {re.sub(r"[\W_]", "", name.lower()): i for i, name in enumerate(table.names)}
        along_z = found.get("redshift", found.get("z"))
        if z is not None and along_z is not None:
            raise GhostgridError(f"{path} has its own z column; leave out z={z}.")
        if (z is None and along_z is None) or not {"logmhalo", "logphi"} <= found.keys():
            raise GhostgridError(
                f"{path} needs a header with the columns z, log_mhalo and log_phi, but has "
                f"{', '.join(table.names) or 'none'}. For a file at one redshift, pass z=."
            )
        for name in ("z", "log_mhalo", "log_phi"):
            table.find(name)  # refuses two columns of one name
        if any(re.search(r"(?<![a-z])(little)?h(?![a-z])", unit) for unit in table.units):
            raise GhostgridError(f"{path} has units with h. Give masses in Msun and densities in Mpc^-3.")
        epochs = np.full(len(table.lines), as_number("z", z)) if along_z is None else table.get(along_z)
        rows = np.column_stack([epochs, table.get(found["logmhalo"]), table.get(found["logphi"])])
        table.refuse(~np.isfinite(rows).all(axis=1), "a value is missing or not finite")
        rows = np.unique(rows, axis=0)
        redshifts, masses = np.unique(rows[:, 0]), np.unique(rows[:, 1])
        if not len(rows) == len(np.unique(rows[:, :2], axis=0)) == len(redshifts) * len(masses):
            raise GhostgridError(
                f"{path} needs one row for each of its {len(redshifts)} redshifts and {len(masses)} masses, "
                f"but has {len(rows)} different rows. Give the same masses, once, at every redshift."
            )
        try:
            return cls(redshifts, masses, rows[:, 2].reshape(len(redshifts), -1), truncate)
        except GhostgridError as error:
            raise GhostgridError(f"{path}: {error}") from None

    @property
    def log_mhalo_range(self) -> tuple[float, float]:
        low, high = LOG_MHALO_RANGE
        return max(low, round(float(self.log_mhalo[0]), 9)), min(high, round(float(self.log_mhalo[-1]), 9))

    @property
    def redshift_range(self) -> tuple[float, float]:
        return float(self.z[0]), float(self.z[-1])

    @property
    def follows_cosmology(self) -> bool:
        return False

    @functools.cached_property
    def _across_redshift(self) -> CubicSpline:
        return CubicSpline(self.z, self.log_phi)

    def log_density(self, log_mhalo: Floats, z: float, cosmology: Cosmology) -> Floats:
        check_range("z", np.asarray(z), *self.redshift_range)
        above = int(np.searchsorted(self.z, z))
        widest = 1.0 if len(self.z) > 3 else 0.25  # with fewer redshifts the spline is not cubic
        if np.abs(self.z - z).min() > 1e-9 and self.z[above] - self.z[above - 1] > widest + 1e-9:
            raise GhostgridError(
                f"The halo table has nothing between z = {self.z[above - 1]:g} and {self.z[above]:g}, too "
                f"wide a gap to interpolate to z = {z:g}. Give four or more redshifts, at most 1 apart."
            )
        row = self._across_redshift(z) if len(self.z) > 1 else self.log_phi[0]
        return CubicSpline(self.log_mhalo, row)(log_mhalo)

    def __repr__(self) -> str:
        return f"TabulatedHalos(<{len(self.z)} redshifts, {len(self.log_mhalo)} masses>)"


def _ln_radius(log_mhalo: Floats, cosmology: Cosmology) -> Floats:
    """Of the sphere, in Mpc/h, that holds this mass at the mean density."""
    return (LN10 * log_mhalo - math.log(4 * math.pi / 3 * cosmology.matter_density)) / 3 + math.log(
        cosmology.h
    )
