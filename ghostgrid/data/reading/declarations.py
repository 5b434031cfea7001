"""What a user's table measures, and which conventions must be declared for that."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, as_choice, as_number
from ghostgrid.data.conventions import SFR_IMF_SHIFT, STELLAR_IMF_SHIFT, Conventions, shifted
from ghostgrid.data.measurement import Measurement
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import CosmicDensity, DensityFunction, Observable, from_dict

# A place at which each kind can be built, to learn its axis before the table is read.
_KINDS = {
    "luminosity_function": (-20.0, 22.0, 41.0, 10.0),
    "mass_function": (10.0,),
    "sfr_function": (0.0,),
    "number_counts": (20.0, 1.0, 1e-16),
    "cosmic_density": (0.0,),
}
_VEGA_TO_AB = {"K": 1.81}  # the Sun is 5.08 in AB and 3.27 in Vega


class Target:
    """An observable that still lacks the points or bins of its one axis."""

    def __init__(self, kind: str, options: Mapping[str, Any]) -> None:
        self._options = {"kind": as_choice("kind of measurement", kind, _KINDS), **options}
        self._axis = "z" if kind == "cosmic_density" else "at"
        for option in {"at", "bins", self._axis} & options.keys():
            raise GhostgridError(f"{option} comes from the table's column x. Drop it.")
        errors = []
        for place in _KINDS[kind]:
            try:
                self.example = self.observable(np.array([place]))
                break
            except GhostgridError as error:
                errors.append(error)
        else:
            # A complaint about our own trial place would only mislead.
            raise next((error for error in errors if not str(error).startswith("at (")), errors[0])
        if len(self.example.axes) != 1:
            raise GhostgridError("A measurement is at one redshift. Read each with its own z and where=.")
        self.states_redshift = "z" in options or not isinstance(self.example, DensityFunction)
        band, on_sky = options.get("band"), kind == "number_counts"
        self.unstated = [
            f"{option} ({why})"
            for option, why, matters in (
                ("dust", "False if corrected for attenuation", band in ("halpha", "fuv") and not on_sky),
                ("frequency", "in GHz", band == "radio" and on_sky),
            )
            if matters and option not in options
        ]
        self.is_differential = self._axis == "at" and not getattr(self.example, "cumulative", False)
        self.units = self.example.axes[0].units

    def observable(self, place: Floats) -> Observable:
        return from_dict(self._options | {"bins" if place.ndim == 2 else self._axis: place})

    def on_axis(self, x: Floats, log_x: bool, scale: float) -> Floats:
        """`x` in the axis's own form. `log_x` says that the column is log10 of a flux."""
        if self.units == "mag" or self._axis == "z":
            if log_x or scale != 1:
                raise GhostgridError("log_x and x_scale do not apply to magnitudes or redshifts.")
            return x
        if self.units.startswith("dex"):
            return x + math.log10(scale)
        with np.errstate(over="ignore"):
            return scale * (10**x if log_x else x)

    @property
    def imf_shifts(self) -> Mapping[str, float] | None:
        """What takes it to Chabrier's IMF, in dex, if it depends on one."""
        example = self.example
        what = getattr(example, "component", None) or getattr(example, "quantity", example.kind)
        return {"stellar": STELLAR_IMF_SHIFT, "sfr": SFR_IMF_SHIFT, "sfr_function": SFR_IMF_SHIFT}.get(what)


@dataclasses.dataclass(frozen=True)
class Declaration:
    target: Target
    h: float | None
    per: str | float | None
    imf: str | None
    magnitudes: str | float | None
    counted: bool

    def missing(self) -> list[str]:
        """The conventions that are needed and not given. One that is given in vain is refused."""
        target = self.target
        needed = {
            "h": (
                isinstance(target.example, DensityFunction | CosmicDensity),
                "that the table assumes; 1 for little h",
            ),
            "per": (
                target.is_differential and not self.counted,
                f"one of {', '.join(self._intervals())}, or a width",
            ),
            "imf": (target.imf_shifts is not None, f"one of {', '.join(STELLAR_IMF_SHIFT)}"),
            "magnitudes": (target.units == "mag", "AB, Vega, or the number to add to get AB"),
        }
        for name, (applies, _) in needed.items():
            if not applies and getattr(self, name) is not None:
                raise GhostgridError(f"{name} has no bearing on this {target.example.long_name}. Drop it.")
        lacking = target.unstated + [
            f"{name} ({why})"
            for name, (applies, why) in needed.items()
            if applies and getattr(self, name) is None
        ]
        return lacking if target.states_redshift else ["z (the redshift)", *lacking]

    def interval(self, observable: Observable) -> Floats:
        """For each value, the length of the axis in which it counts galaxies."""
        (axis,) = observable.axes
        if not self.target.is_differential:
            return np.ones(observable.size)
        if not (self.counted or isinstance(self.per, str)):
            return np.full(observable.size, as_number("per", self.per, 1e-6))
        intervals = self._intervals()
        spelling = {name.lower(): name for name in intervals}.get(str(self.per).lower(), self.per)
        per = "bin" if self.counted else as_choice("value of per", spelling, intervals)
        if per == "bin":
            if axis.edges is None:
                raise GhostgridError("Values per bin, and counts, need the bins: give a width or two edges.")
            return np.diff(axis.edges)[:, 0]
        if math.isfinite(intervals[per]):
            return np.full(observable.size, intervals[per])
        if axis.edges is None:
            return math.log(10) * axis.values
        return np.diff(axis.edges)[:, 0] / np.diff(np.log10(axis.edges))[:, 0]

    def convert(self, quoted: Measurement, h: float) -> Measurement:
        shifts, dex, offset = self.target.imf_shifts, 0.0, 0.0
        if shifts is not None:
            dex = shifts[as_choice("imf", str(self.imf).lower(), shifts)]
        if isinstance(self.magnitudes, str):
            offset = self._vega_offset() if self._system() == "vega" else 0.0
        elif self.magnitudes is not None:
            offset = as_number("magnitudes", self.magnitudes, -10, 10)
        observable = quoted.observable
        if isinstance(observable, CosmicDensity):
            quoted = quoted.scaled(10**dex)
        elif dex or offset:
            quoted = dataclasses.replace(quoted, observable=shifted(observable, dex + offset))
        return Conventions(None if self.h is None else as_number("h", self.h, 0.2, 2.0)).convert(quoted, h)

    def _intervals(self) -> dict[str, float]:
        units = self.target.units
        if units == "mag":
            return {"mag": 1.0, "dex": 2.5, "bin": math.nan}
        if units.startswith("dex"):
            return {"dex": 1.0, "mag": 0.4, "ln": 1 / math.log(10), "bin": math.nan}
        return {units: 1.0, "dex": math.nan, "bin": math.nan}

    def _system(self) -> str:
        return as_choice("system of magnitudes", str(self.magnitudes).lower(), ("ab", "vega"))

    def _vega_offset(self) -> float:
        band = getattr(self.target.example, "band", "")
        if band not in _VEGA_TO_AB:
            raise GhostgridError(
                f"No Vega zero point is built in for {band}. Give magnitudes as the number AB - Vega."
            )
        return _VEGA_TO_AB[band]
