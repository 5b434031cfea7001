"""Sub-mm sources per square degree."""

import dataclasses
from collections.abc import Hashable
from functools import cached_property
from typing import Any, Self

from ghostgrid.arguments import as_number
from ghostgrid.errors import GhostgridError
from ghostgrid.observables.base import REDSHIFT, Axis, Variable
from ghostgrid.observables.curve import Curve
from ghostgrid.observables.variables import FLUX
from ghostgrid.physics.domain import SUBMM_RANGE


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class NumberCounts(Curve):
    """Sources per deg^2 and mJy, or above each flux if `cumulative`, between the two redshifts `z`.

    >>> NumberCounts(870, at=[1, 2, 5, 10], cumulative=True)

    `wavelength` is observed, from 345 to 870 um. Fluxes are in mJy.
    """

    kind = "number_counts"
    floor = 1e-3

    wavelength: float
    z: Any = dataclasses.field(default=(0.2, 6.0), kw_only=True)

    def __post_init__(self) -> None:
        z = REDSHIFT.points("z", self.z)
        if z.shape != (2,) or z[0] >= z[1]:
            raise GhostgridError(f"Counts need a range of redshift, z=(low, high), not z={z.tolist()}.")
        self._set(
            **self._checked_curve(),
            wavelength=as_number("wavelength (um)", self.wavelength, *SUBMM_RANGE, unit="um"),
            z=tuple(z.tolist()),
        )

    @property
    def variable(self) -> Variable:
        return FLUX

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        return (self.axis,)

    @property
    def key(self) -> str:
        return self._keyed(f"s{self.wavelength:g}".replace(".", "_"))

    @property
    def long_name(self) -> str:
        return self._described(f"{self.wavelength:g} um counts")

    @property
    def units(self) -> str:
        return "deg-2" if self.cumulative else "deg-2 mJy-1"

    @property
    def identity(self) -> Hashable:
        return (self._curve_identity(), self.wavelength, self.z)

    def parts(self) -> tuple[Self, ...]:
        return ()
