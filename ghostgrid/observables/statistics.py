"""How galaxies' properties go together: the checks of Lu et al. (2012) and Bull (2017, section 4.5)."""

import dataclasses
from abc import abstractmethod
from collections.abc import Hashable
from functools import cached_property
from typing import Any, Self

import numpy as np

from ghostgrid.arguments import Floats, as_choice, as_flag
from ghostgrid.errors import GhostgridError
from ghostgrid.observables.base import REDSHIFT, Axis, Observable, Variable, as_population
from ghostgrid.observables.functions import DensityFunction
from ghostgrid.observables.variables import BANDS, LOG_MHALO, LOG_MSTAR, LOG_SFR
from ghostgrid.physics.domain import MAGNITUDE_BANDS


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ConditionalMassFunction(DensityFunction):
    """Galaxies per dex of stellar mass in an average host halo of `log_mhalo=(low, high)`.

    `members` is "all", "central" or "satellite". Satellites need a model with subhalos.
    """

    kind = "conditional_mass_function"
    averages_bins = True
    floor = 1e-6

    log_mhalo: Any
    members: str = "all"

    def __post_init__(self) -> None:
        as_choice("members", self.members, ("all", "central", "satellite"))
        hosts = LOG_MHALO.points("log_mhalo", self.log_mhalo)
        if hosts.shape != (2,) or hosts[0] >= hosts[1]:
            raise GhostgridError(f"Give the hosts' masses as log_mhalo=(low, high), not {hosts.tolist()}.")
        self.__dict__["log_mhalo"] = tuple(hosts.tolist())
        super().__post_init__()

    @property
    def variable(self) -> Variable:
        return LOG_MSTAR

    @property
    def key(self) -> str:
        return self._keyed("csmf" if self.members == "all" else f"csmf_{self.members}")

    @property
    def long_name(self) -> str:
        members = "" if self.members == "all" else f" of {self.members}s"
        return self._described(f"conditional stellar mass function{members}")

    @property
    def units(self) -> str:
        return "" if self.cumulative else "dex-1"

    @property
    def identity(self) -> Hashable:
        return (self._curve_identity(), self.log_mhalo, self.members)


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MassTrend(DensityFunction):
    """An average over the galaxies `at` log stellar masses, in `bins`, or above them if `cumulative`."""

    floor = 1e-6

    @property
    def variable(self) -> Variable:
        return LOG_MSTAR

    def parts(self) -> tuple[Self, ...]:
        return ()


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PassiveFraction(MassTrend):
    """The share of galaxies of each stellar mass that are passive."""

    kind = "passive_fraction"

    def __post_init__(self) -> None:
        if as_population(self.population) != "all":
            raise GhostgridError("The passive fraction is a share of all galaxies: leave population='all'.")
        super().__post_init__()

    @property
    def key(self) -> str:
        return self.kind

    @property
    def long_name(self) -> str:
        return self._described("passive fraction")

    @property
    def units(self) -> str:
        return ""

    @property
    def identity(self) -> Hashable:
        return self._curve_identity()


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TullyFisher(MassTrend):
    """The "mean" or the "scatter" of log Vmax, in km/s, of the halos of galaxies of each stellar mass."""

    kind = "tully_fisher"

    statistic: str = "mean"

    def __post_init__(self) -> None:
        as_choice("statistic", self.statistic, ("mean", "scatter"))
        super().__post_init__()

    @property
    def key(self) -> str:
        return self._keyed(self.kind if self.statistic == "mean" else f"{self.kind}_scatter")

    @property
    def long_name(self) -> str:
        return self._described(f"{self.statistic} of log Vmax")

    @property
    def units(self) -> str:
        return "dex(km / s)" if self.statistic == "mean" else "dex"

    @property
    def identity(self) -> Hashable:
        return (self._curve_identity(), self.statistic)


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Diagram(Observable):
    """Galaxies per Mpc^3 and unit of two variables, on a grid of points."""

    z: Any = 0.0
    population: str = "all"

    @property
    @abstractmethod
    def variables(self) -> tuple[Variable, Variable]:
        """Each is named as the field that holds its points."""

    def __post_init__(self) -> None:
        points = {v.name: np.atleast_1d(v.points(v.name, getattr(self, v.name))) for v in self.variables}
        self._set(**points, z=REDSHIFT.points("z", self.z), population=as_population(self.population))

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        return (*REDSHIFT.optional_axis(self.z), *(v.axis(getattr(self, v.name)) for v in self.variables))

    @cached_property
    def coordinates(self) -> dict[str, Floats]:
        return {"redshift": self.z} | {axis.name: axis.values for axis in self.axes}

    @property
    def key(self) -> str:
        return self.kind if self.population == "all" else f"{self.kind}_{self.population}"


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MassSFRPlane(Diagram):
    """Galaxies per Mpc^3, dex of stellar mass and dex of SFR."""

    kind = "mass_sfr_plane"

    log_mstar: Any
    log_sfr: Any

    @property
    def variables(self) -> tuple[Variable, Variable]:
        return LOG_MSTAR, LOG_SFR

    @property
    def long_name(self) -> str:
        return "stellar mass-SFR plane"

    @property
    def units(self) -> str:
        return "Mpc-3 dex-2"

    @property
    def identity(self) -> Hashable:
        return (self.kind, self.population)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class ColourMagnitude(Diagram):
    """Galaxies per Mpc^3 and mag^2, by absolute `magnitude` in `band` and `colour`, `other` - `band`.

    >>> ColourMagnitude("g", "r", magnitude=mags, colour=g_minus_r)
    """

    kind = "colour_magnitude"

    other: str
    band: str
    _: dataclasses.KW_ONLY
    magnitude: Any
    colour: Any
    dust: bool = True

    def __post_init__(self) -> None:
        if as_choice("band", self.band, MAGNITUDE_BANDS) == as_choice("band", self.other, MAGNITUDE_BANDS):
            raise GhostgridError(f"A colour needs two different bands; both are {self.band!r}.")
        self.__dict__["dust"] = as_flag("dust", self.dust)
        super().__post_init__()

    @property
    def variables(self) -> tuple[Variable, Variable]:
        return BANDS[self.band], Variable("colour", "mag", f"{self.other} - {self.band}", -15.0, 15.0)

    @property
    def long_name(self) -> str:
        return "colour-magnitude distribution"

    @property
    def units(self) -> str:
        return "Mpc-3 mag-2"

    @property
    def identity(self) -> Hashable:
        return (self.kind, self.other, self.band, self.population, self.dust)
