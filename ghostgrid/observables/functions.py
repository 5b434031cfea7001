"""Comoving number densities at a redshift: luminosity, mass and SFR functions, and joint ones."""

import dataclasses
from collections.abc import Hashable
from functools import cached_property
from typing import Any, Self

import numpy as np

from ghostgrid.arguments import Floats, as_choice, as_flag
from ghostgrid.errors import GhostgridError
from ghostgrid.observables.base import REDSHIFT, Axis, Observable, Variable
from ghostgrid.observables.curve import Curve
from ghostgrid.observables.variables import BANDS, LOG_SFR, MASSES, interval_unit
from ghostgrid.physics.domain import OPTICAL_BANDS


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
    """Galaxies per Mpc^3 and magnitude in u, g, r, i or z, or per dex of 1.4 GHz power in "radio".

    >>> LuminosityFunction("r", at=[-22, -21, -20], z=0.5, population="passive")

    `dust=False` gives optical magnitudes before attenuation.
    """

    kind = "luminosity_function"

    band: str
    dust: bool = dataclasses.field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        as_choice("band", self.band, BANDS)
        super().__post_init__()
        self._set(dust=as_flag("dust", self.dust) or self.band not in OPTICAL_BANDS)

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
        return super().parts() if self.band in OPTICAL_BANDS else ()


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class MassFunction(DensityFunction):
    """Galaxies per Mpc^3 and dex of "stellar" or "dust" mass, in log Msun."""

    kind = "mass_function"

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
        return self._described(f"{self.component} mass function")

    @property
    def identity(self) -> Hashable:
        return (self._curve_identity(), self.component)

    def parts(self) -> tuple[Self, ...]:
        return super().parts() if self.component == "stellar" else ()


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class SFRFunction(DensityFunction):
    """Galaxies per Mpc^3 and dex of star-formation rate, in log Msun/yr."""

    kind = "sfr_function"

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


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class JointLuminosityFunction(Observable):
    """Galaxies that emit in both bands, per Mpc^3 and unit of each. The axes come in the order given.

    Each function keeps its own points, bins or cumulative limits. Both must be at the same redshifts.
    """

    kind = "joint_luminosity_function"

    first: LuminosityFunction
    second: LuminosityFunction

    def __post_init__(self) -> None:
        for function in (self.first, self.second):
            if not isinstance(function, LuminosityFunction):
                raise GhostgridError(f"A joint function joins two LuminosityFunctions, not {function!r}.")
        if self.first.band == self.second.band:
            raise GhostgridError(f"A joint function needs two different bands; both are {self.first.band!r}.")
        if not np.array_equal(self.first.z, self.second.z):
            raise GhostgridError(
                f"A joint function needs one redshift for both bands, not {self.first.z} and {self.second.z}."
            )
        if len({self.first.population, self.second.population} - {"all"}) > 1:
            raise GhostgridError(
                "No galaxy is both star-forming and passive: give both bands one population."
            )
        self._set()

    @property
    def z(self) -> Floats:
        return self.first.z

    @property
    def population(self) -> str:
        return self.second.population if self.first.population == "all" else self.first.population

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        functions = (self.first, self.second)
        axes = [function.axis for function in functions]
        if axes[0].name == axes[1].name:
            axes = [dataclasses.replace(f.axis, name=f"{f.axis.name}_{f.band}") for f in functions]
        return (*REDSHIFT.optional_axis(self.z), *axes)

    @cached_property
    def coordinates(self) -> dict[str, Floats]:
        return {"redshift": self.z} | {axis.name: axis.values for axis in self.axes}

    @property
    def key(self) -> str:
        return f"{self.first.key}_{self.second.key}"

    @property
    def long_name(self) -> str:
        return f"joint {self.first.band} and {self.second.band} luminosity function"

    @property
    def units(self) -> str:
        return self.first.units + self.second.units.removeprefix("Mpc-3")

    @property
    def identity(self) -> Hashable:
        return (self.kind, self.first.identity, self.second.identity)
