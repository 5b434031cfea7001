"""One link of the chain, as a pdf or a cdf."""

import dataclasses
from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, as_choice, as_flag, as_number
from ghostgrid.errors import GhostgridError
from ghostgrid.observables.base import REDSHIFT, Axis, Observable, Variable, as_population
from ghostgrid.observables.variables import (
    BANDS,
    LOG_FLUX,
    LOG_MHALO,
    LOG_MSTAR,
    LOG_SFR,
    MASSES,
    interval_unit,
)
from ghostgrid.physics.domain import SUBMM_RANGE
from ghostgrid.physics.tracers import ATTENUATED_BANDS

_NAMED = {variable.name: variable for variable in (*MASSES.values(), LOG_SFR)} | BANDS
_PARENTS = {"log_mstar": (LOG_MHALO,), "log_sfr": (LOG_MSTAR,)}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class ConditionalPDF(Observable):
    """The pdf of a galaxy property given its parents, or with `cumulative` its cdf, P(X <= at).

    >>> ConditionalPDF("log_mstar", at=log_m, log_mhalo=[11, 12, 13])
    >>> ConditionalPDF("log_sfr", at=log_sfr, log_mstar=10.5, z=1)
    >>> ConditionalPDF("r", at=magnitudes, log_mstar=10.5, log_sfr=0)

    Like "r" are the other bands, "log_mhi", "log_mdust", and a sub-mm wavelength in um (`at` is then
    log mJy); these describe the galaxies that have the property. Each of `z` and the parents that is an array
    adds an axis, and the property's own axis comes last.
    """

    kind = "conditional_pdf"
    floor = 1e-6

    quantity: str | float
    _: dataclasses.KW_ONLY
    at: Any = None
    log_mhalo: Any = None
    log_mstar: Any = None
    log_sfr: Any = None
    z: Any = 0.0
    cumulative: bool = False
    population: str = "all"
    dust: bool = True

    def __post_init__(self) -> None:
        if isinstance(self.quantity, str):
            as_choice("quantity", self.quantity, _NAMED)
        else:
            self.__dict__["quantity"] = as_number("wavelength (um)", self.quantity, *SUBMM_RANGE, unit="um")
        needed = [parent.name for parent in self.parents]
        given = [name for name in ("log_mhalo", "log_mstar", "log_sfr") if getattr(self, name) is not None]
        if given != needed:
            raise GhostgridError(
                f"The pdf of {self.quantity!r} is conditional on {' and '.join(needed)}, "
                f"but was given {' and '.join(given) or 'nothing'}."
            )
        if self.quantity == "log_mstar" and as_population(self.population) != "all":
            raise GhostgridError("A galaxy's type is drawn after its stellar mass: leave population='all'.")
        self._set(
            **{
                parent.name: parent.points(parent.name, getattr(self, parent.name)) for parent in self.parents
            },
            at=np.atleast_1d(self.variable.points("at", self.at)),
            z=REDSHIFT.points("z", self.z),
            cumulative=as_flag("cumulative", self.cumulative),
            population=as_population(self.population),
            dust=as_flag("dust", self.dust) or self.quantity not in ATTENUATED_BANDS,
        )

    @property
    def variable(self) -> Variable:
        return _NAMED[self.quantity] if isinstance(self.quantity, str) else LOG_FLUX

    @property
    def parents(self) -> tuple[Variable, ...]:
        return _PARENTS.get(str(self.quantity), (LOG_MSTAR, LOG_SFR))

    @cached_property
    def coordinates(self) -> dict[str, Floats]:
        given = {parent.name: getattr(self, parent.name) for parent in self.parents}
        return {"redshift": self.z, **given, self.variable.name: self.at}

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        variables = (REDSHIFT, *self.parents, self.variable)
        return tuple(axis for v in variables for axis in v.optional_axis(self.coordinates[v.name]))

    @property
    def _name(self) -> str:
        return self.quantity if isinstance(self.quantity, str) else f"s{self.quantity:g}".replace(".", "_")

    @property
    def key(self) -> str:
        key = f"{self._name}_{'cdf' if self.cumulative else 'pdf'}"
        return key if self.population == "all" else f"{key}_{self.population}"

    @property
    def long_name(self) -> str:
        parents = " and ".join(parent.long_name for parent in self.parents)
        return f"{'cdf' if self.cumulative else 'pdf'} of {self.variable.long_name} given {parents}"

    @property
    def units(self) -> str:
        return "" if self.cumulative else f"{interval_unit(self.variable)}-1"

    @property
    def identity(self) -> Hashable:
        return (self.kind, self.quantity, self.cumulative, self.population, self.dust)
