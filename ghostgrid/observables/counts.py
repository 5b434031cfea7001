"""Sources per square degree."""

import dataclasses
from collections.abc import Hashable
from functools import cached_property
from typing import Any, Self

from ghostgrid.observables.base import Axis, Variable
from ghostgrid.observables.curve import Curve
from ghostgrid.observables.surveys import apparent_variable, checked_band, highest_redshift


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class NumberCounts(Curve):
    """Sources per deg^2 and unit of flux or magnitude, or brighter than each if `cumulative`.

    >>> NumberCounts(870, at=[1, 2, 5, 10], cumulative=True)
    >>> NumberCounts("r", at=[18, 20, 22], z=(0, 3))

    `band` is an observed wavelength from 345 to 870 um or "radio" at `frequency` GHz, with fluxes in mJy;
    "halpha", in erg/s/cm^2; or one of ugrizK, in apparent AB magnitudes. `z` is the range of redshift:
    by default 0.2 to 6 in the sub-mm, and in other bands 0 to 6, or as far as the model covers the band.
    """

    kind = "number_counts"
    averages_bins = True

    band: str | float
    z: Any = dataclasses.field(default=None, kw_only=True)
    frequency: float | None = dataclasses.field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        default = (
            (0.0, min(int(10 * highest_redshift(self.band)) / 10, 6.0))
            if isinstance(self.band, str)
            else (0.2, 6.0)
        )
        band, frequency, z = checked_band(self.band, self.frequency, default if self.z is None else self.z)
        self.__dict__.update(band=band, frequency=frequency, z=z)
        self._set(**self._checked_curve())

    @property
    def floor(self) -> float:  # type: ignore[override]
        # Line fluxes are near 1e-15, so counts per unit of them are huge.
        return 1e11 if self.band == "halpha" and not self.cumulative else 1e-3

    @property
    def variable(self) -> Variable:
        return apparent_variable(self.band)

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        return (self.axis,)

    @property
    def key(self) -> str:
        return self._keyed(
            f"{self.band}_counts" if isinstance(self.band, str) else f"s{self.band:g}".replace(".", "_")
        )

    @property
    def long_name(self) -> str:
        if self.frequency:
            return self._described(f"{self.frequency:g} GHz counts")
        return self._described(
            f"{self.band} counts" if isinstance(self.band, str) else f"{self.band:g} um counts"
        )

    @property
    def units(self) -> str:
        per = "s cm2 erg-1" if self.band == "halpha" else f"{self.variable.units}-1"
        return "deg-2" if self.cumulative else f"deg-2 {per}"

    @property
    def identity(self) -> Hashable:
        return (self._curve_identity(), self.band, self.frequency, self.z)

    def parts(self) -> tuple[Self, ...]:
        return ()
