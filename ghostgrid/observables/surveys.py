"""Surveys: a band, a limit, an area and a range of redshift."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

from ghostgrid.arguments import as_choice, as_number
from ghostgrid.errors import GhostgridError
from ghostgrid.observables.base import REDSHIFT, Variable
from ghostgrid.observables.variables import APPARENT_BANDS, FLUX
from ghostgrid.physics.domain import MAGNITUDE_BANDS, SUBMM_RANGE, WHOLE_SKY


@dataclasses.dataclass(frozen=True)
class Survey:
    """The galaxies brighter than `limit` in one band, over `area` deg^2, between the two redshifts `z`.

    >>> Survey("deep", "r", limit=26, area=10, z=(0.1, 2))

    The limit is an apparent AB magnitude in ugrizK, mJy in "radio" (at `frequency` GHz) or at a sub-mm
    wavelength in um, and erg/s/cm^2 in "halpha".
    """

    name: str
    band: str | float
    _: dataclasses.KW_ONLY
    limit: float
    area: float
    z: tuple[float, float]
    frequency: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise GhostgridError(f"A survey's name must be text, not {self.name!r}.")
        band, frequency, z = checked_band(self.band, self.frequency, self.z)
        variable = apparent_variable(band)
        limit = as_number(
            f"limit ({variable.units})", self.limit, variable.low, variable.high, variable.units
        )
        area = as_number("area (deg^2)", self.area, 1e-6, WHOLE_SKY, "deg2")
        self.__dict__.update(band=band, frequency=frequency, z=z, limit=limit, area=area)

    @classmethod
    def from_preset(cls, name: str) -> "Survey":
        """One of `SURVEYS`, such as "lsst", "euclid", "emu", "mightee" or "s2cls"."""
        return SURVEYS[as_choice("survey", name.lower() if isinstance(name, str) else name, SURVEYS)]

    def replace(self, **changes: Any) -> Self:
        for name in changes:
            as_choice("option of Survey", name, [field.name for field in dataclasses.fields(self)])
        return dataclasses.replace(self, **changes)


def apparent_variable(band: str | float) -> Variable:
    return APPARENT_BANDS[band] if isinstance(band, str) else FLUX


def highest_redshift(band: str | float) -> float:
    """Beyond this, a band's rest wavelength is shorter than the model's far ultraviolet."""
    return MAGNITUDE_BANDS[band] / MAGNITUDE_BANDS["fuv"] - 1 if band in MAGNITUDE_BANDS else REDSHIFT.high


def checked_band(band: Any, frequency: Any, z: Any) -> tuple[str | float, float | None, tuple[float, float]]:
    """An observed band, its frequency if it is the radio, and a range of redshift that it can see."""
    if isinstance(band, str):
        as_choice("band (or a sub-mm wavelength, as a number)", band, APPARENT_BANDS)
    else:
        band = as_number("wavelength (um)", band, *SUBMM_RANGE, unit="um")
    if band == "radio":
        frequency = as_number("frequency (GHz)", 1.4 if frequency is None else frequency, 0.1, 10.0, "GHz")
    elif frequency is not None:
        raise GhostgridError(f"frequency={frequency!r} applies only to the band 'radio', not to {band!r}.")
    redshifts = REDSHIFT.points("z", z)
    if redshifts.shape != (2,) or redshifts[0] >= redshifts[1]:
        raise GhostgridError(f"Give a range of redshift, z=(low, high), not z={redshifts.tolist()}.")
    low, high = redshifts.tolist()
    if high > highest_redshift(band):
        raise GhostgridError(
            f"At z = {high:g} the {band} band sees {MAGNITUDE_BANDS[band] / (1 + high):.0f} Angstrom, and "
            f"the model ends at {MAGNITUDE_BANDS['fuv']:.0f}. Give a range z=(low, high) that ends by "
            f"{int(100 * highest_redshift(band)) / 100}."
        )
    return band, frequency, (low, high)


_LSST = {"u": (26.1, 1.2), "g": (27.4, 2.0), "r": (27.5, 3.0), "i": (26.8, 3.9), "z": (26.1, 4.8)}

SURVEYS: Mapping[str, Survey] = {
    survey.name: survey
    for survey in (
        # Ten-year 5-sigma depths, as far as each band stays within the model's wavelengths.
        Survey("lsst", "i", limit=_LSST["i"][0], area=18_000, z=(0, _LSST["i"][1])),
        *(
            Survey(f"lsst_{band}", band, limit=depth, area=18_000, z=(0, top))
            for band, (depth, top) in _LSST.items()
        ),
        Survey("euclid", "halpha", limit=2e-16, area=14_500, z=(0.9, 1.8)),
        # Five times the rms of 20 and 2.7 uJy.
        Survey("emu", "radio", limit=0.1, area=20_000, z=(0, 6), frequency=0.944),
        Survey("mightee", "radio", limit=0.0135, area=20, z=(0, 6), frequency=1.3),
        # 3.5 times the rms of 1.2 mJy.
        Survey("s2cls", 850, limit=4.2, area=5, z=(0.2, 6)),
    )
}
