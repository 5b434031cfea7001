"""The columns that a chain can give a halo, and the slots behind each."""

import dataclasses
from collections.abc import Iterable

from ghostgrid.catalogues.flux import flux_attrs, flux_name
from ghostgrid.physics.chain import Chain
from ghostgrid.physics.slots import parents
from ghostgrid.physics.tracers import ATTENUATED_BANDS, TRACERS


@dataclasses.dataclass(frozen=True)
class Property:
    """`tracer` is a key of `TRACERS`, or a sub-mm wavelength; None for a property of another kind."""

    attrs: dict[str, str]
    slots: tuple[str, ...] = ()
    tracer: str | float | None = None
    dust: bool = True


def tracer_column(tracer: str | float, dust: bool = True) -> str:
    """As mag_r, mag_r_before_dust, log_l_radio, log_mdust and flux_870."""
    if not isinstance(tracer, str):
        return flux_name(tracer)
    prefix = "" if tracer.startswith("log_") else "mag_" if TRACERS[tracer].wavelength else "log_l_"
    return prefix + tracer + ("" if dust else "_before_dust")


def properties(chain: Chain, wavelengths: Iterable[float]) -> dict[str, Property]:
    found = {
        "log_mstar": Property({"units": "dex(solMass)", "long_name": "log stellar mass"}),
        "passive": Property({"long_name": "passive, not star-forming"}),
        "log_sfr": Property({"units": "dex(solMass / yr)", "long_name": "log star-formation rate"}),
    }
    filled = chain.components
    if "velocity" in filled:
        attrs = {"units": "dex(km / s)", "long_name": "log peak circular velocity"}
        found["log_vmax"] = Property(attrs, ("velocity",))
    for tracer, kind in TRACERS.items():
        if kind.slot not in filled:
            continue
        attrs = {"units": kind.unit, "long_name": kind.description}
        behind_dust = kind.slot == "optical" and "dust" in filled
        found[tracer_column(tracer)] = Property(attrs, (kind.slot, "dust")[: 1 + behind_dust], tracer)
        if tracer in ATTENUATED_BANDS and (
            kind.slot == "optical" or "attenuated" in parents(type(filled[kind.slot]))
        ):
            attrs = attrs | {"long_name": f"{kind.description}, before dust"}
            found[tracer_column(tracer, dust=False)] = Property(attrs, (kind.slot,), tracer, dust=False)
    if "submm" in filled:
        slots = ("submm", "dustmass")[: 1 + ("log_mdust" in parents(type(chain.submm)))]
        found |= {flux_name(w): Property(flux_attrs(w), slots, w) for w in wavelengths}
        if "lensing" in filled:
            found["magnification"] = Property({"long_name": "lensing magnification of the sub-mm fluxes"})
    return found
