"""Totals per comoving volume."""

import dataclasses
from collections.abc import Hashable
from functools import cached_property
from typing import Any

from ghostgrid.arguments import Floats, as_choice, as_number
from ghostgrid.observables.base import REDSHIFT, Axis, Observable, as_population
from ghostgrid.physics.domain import LOG_MSTAR_RANGE

_QUANTITIES = {
    "sfr": ("SFR density", "solMass yr-1 Mpc-3"),
    "stellar": ("stellar mass density", "solMass Mpc-3"),
    "hi": ("HI mass density", "solMass Mpc-3"),
    "molecular": ("molecular gas density", "solMass Mpc-3"),
    "dust": ("dust mass density", "solMass Mpc-3"),
}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class CosmicDensity(Observable):
    """The "sfr", or the "stellar", "hi", "molecular" or "dust" mass, in a comoving Mpc^3.

    It counts the galaxies above `min_log_mstar`, at one redshift or an array.
    """

    kind = "cosmic_density"

    quantity: str
    _: dataclasses.KW_ONLY
    z: Any = 0.0
    population: str = "all"
    min_log_mstar: float = LOG_MSTAR_RANGE[0]

    def __post_init__(self) -> None:
        as_choice("cosmic density", self.quantity, _QUANTITIES)
        self._set(
            z=REDSHIFT.points("z", self.z),
            population=as_population(self.population),
            min_log_mstar=as_number(
                "min_log_mstar", self.min_log_mstar, LOG_MSTAR_RANGE[0], 13.0, "dex(solMass)"
            ),
        )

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
        return (self.kind, self.quantity, self.population, self.min_log_mstar)
