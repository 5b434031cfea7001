"""Every property that hangs from stellar mass and SFR, and the slot that gives it."""

import dataclasses
from collections.abc import Mapping

from ghostgrid.physics.domain import MAGNITUDE_BANDS, OPTICAL_BANDS


@dataclasses.dataclass(frozen=True)
class TracerKind:
    slot: str
    description: str
    unit: str
    wavelength: float | None = None  # Angstrom, for an absolute AB magnitude


TRACERS: Mapping[str, TracerKind] = {
    **{
        band: TracerKind(
            "optical" if band in OPTICAL_BANDS else {"fuv": "uvir", "K": "kband"}[band],
            f"absolute AB magnitude in {band}",
            "mag",
            wavelength,
        )
        for band, wavelength in MAGNITUDE_BANDS.items()
    },
    "radio": TracerKind("radio", "log luminosity at 1.4 GHz", "dex(W / Hz)"),
    "halpha": TracerKind("halpha", "log H-alpha luminosity", "dex(erg / s)"),
    "ir": TracerKind("uvir", "log total infrared luminosity", "dex(solLum)"),
    "log_mhi": TracerKind("hi", "log HI mass", "dex(solMass)"),
    "log_mmol": TracerKind("molecular", "log molecular gas mass", "dex(solMass)"),
    "log_mdust": TracerKind("dustmass", "log dust mass", "dex(solMass)"),
}

ATTENUATED_BANDS = (*OPTICAL_BANDS, "fuv", "halpha")
"""The `dust` slot adds to ugriz. The relations of the others attenuate when given `attenuated=True`."""
