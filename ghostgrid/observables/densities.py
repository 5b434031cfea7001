"""Totals per comoving volume."""

import dataclasses
from collections.abc import Hashable
from functools import cached_property
from typing import Any

from ghostgrid.arguments import Floats, as_choice
from ghostgrid.observables.base import REDSHIFT, Axis, Observable, as_population

_QUANTITIES = {
    "sfr": ("SFR density", "solMass yr-1 Mpc-3"),
    "stellar": ("stellar mass density", "solMass Mpc-3"),
}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class CosmicDensity(Observable):
    """The "sfr" or "stellar" mass of all galaxies in a comoving Mpc^3, at one redshift or an array."""

    kind = "cosmic_density"

    quantity: str
    _: dataclasses.KW_ONLY
    z: Any = 0.0
    population: str = "all"

    def __post_init__(self) -> None:
        as_choice("cosmic density", self.quantity, _QUANTITIES)
        self._set(z=REDSHIFT.points("z", self.z), population=as_population(self.population))

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        return REDSHIFT.optional_axis(self.z)

    @cached_property
    def coordinates(self) -> dict[str, Floats]:
        return {"redshift": self.z}

    @property
    def key(self) -> str:
        return f"{self.quantity}_density" + ("" if self.population == "all" else f"_{self.population}")

    @property
    def long_name(self) -> str:
        return _QUANTITIES[self.quantity][0]

    @property
    def units(self) -> str:
        return _QUANTITIES[self.quantity][1]

    @property
    def identity(self) -> Hashable:
        return (self.kind, self.quantity, self.population)
