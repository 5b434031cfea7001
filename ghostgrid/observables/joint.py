"""Two tracers of the same galaxies (Bull 2017, Eqs. 33-39)."""

import dataclasses
from collections.abc import Hashable
from functools import cached_property
from typing import Self

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.errors import GhostgridError
from ghostgrid.observables.base import REDSHIFT, Axis, Observable
from ghostgrid.observables.functions import LuminosityFunction, MassFunction, SFRFunction

TracerFunction = LuminosityFunction | MassFunction | SFRFunction


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class TracerPair(Observable):
    """Two functions at the same redshifts. Each keeps its own points, bins or cumulative limits."""

    first: TracerFunction
    second: TracerFunction

    def __post_init__(self) -> None:
        for function in (self.first, self.second):
            if not isinstance(function, TracerFunction) or function.variable.name == "log_mstar":
                raise GhostgridError(
                    f"{type(self).__name__} joins two luminosity, SFR, gas or dust mass functions, not "
                    f"{function!r}. For stellar mass there are MassSFRPlane and ConditionalPDF."
                )
        if self.first.variable == self.second.variable:
            raise GhostgridError(f"Give two different tracers; both are the {self.first.variable.long_name}.")
        if not np.array_equal(self.first.z, self.second.z):
            raise GhostgridError(
                f"Give both tracers the same redshift, not {self.first.z} and {self.second.z}."
            )
        if len({self.first.population, self.second.population} - {"all"}) > 1:
            raise GhostgridError(
                "No galaxy is both star-forming and passive: give both tracers one population."
            )
        self._set()

    def moved(self, values: Floats, axis: str | None = None) -> Self:
        if axis == "redshift":
            return self.replace(first=self.first.replace(z=values), second=self.second.replace(z=values))
        side = "first" if axis == self.axes[-2].name else "second"
        return self.replace(**{side: getattr(self, side).moved(values)})

    @property
    def z(self) -> Floats:
        return self.first.z

    @property
    def population(self) -> str:
        return self.second.population if self.first.population == "all" else self.first.population

    @property
    def _names(self) -> list[str]:
        functions = (self.first, self.second)
        return [f.band if isinstance(f, LuminosityFunction) else f.variable.long_name for f in functions]

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        axes = [self.first.axis, self.second.axis]
        if axes[0].name == axes[1].name:
            axes = [
                dataclasses.replace(a, name=f"{a.name}_{name}")
                for a, name in zip(axes, self._names, strict=True)
            ]
        return (*REDSHIFT.optional_axis(self.z), *axes)

    @cached_property
    def coordinates(self) -> dict[str, Floats]:
        return {"redshift": self.z} | {axis.name: axis.values for axis in self.axes}

    @property
    def identity(self) -> Hashable:
        return (self.kind, self.first.identity, self.second.identity)


class JointLuminosityFunction(TracerPair):
    """Galaxies that have both tracers, per Mpc^3 and unit of each. The axes come in the order given.

    With two cumulative functions it is the density above both limits.
    """

    kind = "joint_luminosity_function"

    @property
    def key(self) -> str:
        return f"{self.first.key}_{self.second.key}"

    @property
    def long_name(self) -> str:
        return f"joint {' and '.join(self._names)} function"

    @property
    def units(self) -> str:
        return self.first.units + self.second.units.removeprefix("Mpc-3")


class CrossMatchFraction(TracerPair):
    """The share of `first`'s galaxies that are also above the cumulative limits of `second`.

    It is a share of them all, whether or not they have the second tracer.
    """

    kind = "cross_match_fraction"
    floor = 1e-4

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.second.cumulative:
            raise GhostgridError("The second function gives the limits of a match: make it cumulative=True.")

    @property
    def key(self) -> str:
        return f"{self.first.key}_in_{self.second.key}"

    @property
    def long_name(self) -> str:
        return "share of {} galaxies seen in {}".format(*self._names)

    @property
    def units(self) -> str:
        return ""
