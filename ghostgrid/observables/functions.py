"""Comoving number densities at a redshift: luminosity, mass and SFR functions."""

import dataclasses
from collections.abc import Hashable
from functools import cached_property
from typing import Any, Self

from ghostgrid.arguments import Floats, as_choice, as_flag
from ghostgrid.observables.base import REDSHIFT, Axis, Variable
from ghostgrid.observables.curve import Curve
from ghostgrid.observables.variables import BANDS, LOG_SFR, MASSES, interval_unit
from ghostgrid.physics.tracers import ATTENUATED_BANDS


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DensityFunction(Curve):
    """A curve in Mpc^-3 at redshift `z`. An array of redshifts adds a leading `redshift` axis."""

    z: Any = 0.0

    def __post_init__(self) -> None:
        self._set(**self._checked_curve(), z=REDSHIFT.points("z", self.z))

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        return (*REDSHIFT.optional_axis(self.z), self.axis)

    @cached_property
    def coordinates(self) -> dict[str, Floats]:
        return {"redshift": self.z, self.axis.name: self.axis.values}

    @property
    def units(self) -> str:
        return "Mpc-3" if self.cumulative else f"Mpc-3 {interval_unit(self.variable)}-1"


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class LuminosityFunction(DensityFunction):
    """Galaxies per Mpc^3 and AB magnitude in "fuv", u, g, r, i, z or K, or per dex of luminosity.

    Luminosities are log W/Hz at 1.4 GHz in "radio", log erg/s in "halpha" and log Lsun in "ir".

    >>> LuminosityFunction("r", at=[-22, -21, -20], z=0.5, population="passive")

    `dust=False` gives the ultraviolet, ugriz and H-alpha before attenuation.
    """

    kind = "luminosity_function"
    averages_bins = True

    band: str
    dust: bool = dataclasses.field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        as_choice("band", self.band, BANDS)
        super().__post_init__()
        self._set(dust=as_flag("dust", self.dust) or self.band not in ATTENUATED_BANDS)

    @property
    def variable(self) -> Variable:
        return BANDS[self.band]

    @property
    def key(self) -> str:
        return self._keyed(self.band if self.dust else f"{self.band}_before_dust")

    @property
    def long_name(self) -> str:
        return self._described(f"{self.band} luminosity function{'' if self.dust else ' before dust'}")

    @property
    def identity(self) -> Hashable:
        return (self._curve_identity(), self.band, self.dust)

    def parts(self) -> tuple[Self, ...]:
        return super().parts() if self.band != "radio" else ()


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class MassFunction(DensityFunction):
    """Galaxies per Mpc^3 and dex of "stellar", "hi", "molecular" or "dust" mass, in log Msun."""

    kind = "mass_function"
    averages_bins = True

    component: str = "stellar"

    def __post_init__(self) -> None:
        as_choice("kind of mass", self.component, MASSES)
        super().__post_init__()

    @property
    def variable(self) -> Variable:
        return MASSES[self.component]

    @property
    def key(self) -> str:
        return self._keyed(f"{self.component}_mass")

    @property
    def long_name(self) -> str:
        return self._described(f"{self.component.replace('hi', 'HI')} mass function")

    @property
    def identity(self) -> Hashable:
        return (self._curve_identity(), self.component)

    def parts(self) -> tuple[Self, ...]:
        return super().parts() if self.component in ("stellar", "hi") else ()


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class SFRFunction(DensityFunction):
    """Galaxies per Mpc^3 and dex of star-formation rate, in log Msun/yr."""

    kind = "sfr_function"
    averages_bins = True

    @property
    def variable(self) -> Variable:
        return LOG_SFR

    @property
    def key(self) -> str:
        return self._keyed("sfr")

    @property
    def long_name(self) -> str:
        return self._described("SFR function")

    @property
    def identity(self) -> Hashable:
        return self._curve_identity()
