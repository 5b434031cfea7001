"""Finding a quantity among a catalogue's columns, with its unit."""

import dataclasses
import math
import numbers
import re
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ghostgrid.arguments import Floats, as_number
from ghostgrid.catalogues.columns.conversion import SENTINEL, Conversion, Input, doubt_about
from ghostgrid.catalogues.columns.quantities import REDSHIFT, Quantity, how_to_state
from ghostgrid.catalogues.columns.units import Unit, parse_unit, split_heading, unit_in
from ghostgrid.errors import GhostgridError, unknown_name
from ghostgrid.textfiles.columns import plain_name

_SAMPLE_ROWS = 4096
_NO_UNIT = re.compile(r"[\W\d]*|none|n/?a|z|redshift|(dimension|unit)less", re.IGNORECASE)


class Finder:
    """Finds quantities in one catalogue. `mass_unit` serves for masses whose unit nothing else gives."""

    def __init__(self, catalogue: xr.Dataset, mass_unit: str | None = None, h: float | None = None) -> None:
        self._columns = {str(name): variable for name, variable in catalogue.variables.items()}
        self._spellings = {
            name: (plain_name(name), plain_name(split_heading(name)[0])) for name in self._columns
        }
        self._attrs = catalogue.attrs
        if not isinstance(mass_unit, str | None):
            raise GhostgridError(
                f"mass_unit must be text such as 'Msun' or '1e10 Msun/h', not {mass_unit!r}."
            )
        self._mass_unit = mass_unit
        self._taken: dict[str, Quantity] = {}
        self._h = catalogue.attrs.get("h") if h is None else _as_h(h)

    def has(self, quantity: Quantity) -> bool:
        declared = quantity == REDSHIFT and "redshift" in self._attrs
        return declared or bool(self._candidates(quantity))

    def find(self, quantity: Quantity, given: Any = None) -> Input:
        """`given` is None, "COLUMN" or "COLUMN:UNIT"; or for the redshift, a number."""
        if quantity == REDSHIFT and given is None and not self._matches("redshift"):
            given = self._redshift_without_its_name()
        if quantity == REDSHIFT and isinstance(given, numbers.Real):
            z = np.asarray(as_number("z", given, 0, SENTINEL - 1))
            return Input(z, Conversion("z", quantity, Unit("number")))
        name, stated = (self._default(quantity), "") if given is None else self._named(quantity, given)
        self._taken[name] = quantity
        variable = self._columns[name]
        if variable.ndim > 1:
            raise GhostgridError(
                f"The column {name!r} has shape {variable.shape}, but the {quantity.description} is one "
                "number for each row."
            )
        unit = self._unit(quantity, name, stated)
        conversion = Conversion(
            name,
            quantity,
            unit,
            self._shift(name, unit) - math.log10(quantity.unit.factor),
            variable.attrs.get("null"),
        )
        sample = conversion.numbers(np.atleast_1d(_sample(variable)))
        if quantity == REDSHIFT and given is None:
            _check_is_redshift(name, str(unit_in(variable.attrs)), sample)
        if doubt := doubt_about(conversion, sample[np.isfinite(sample)]):
            raise GhostgridError(f"The column {name!r} {doubt}. {how_to_state(quantity, name)}")
        return Input(variable.data, conversion)

    def _matches(self, wanted: str) -> list[str]:
        if wanted in self._columns:
            return [wanted]
        wanted = plain_name(wanted)
        return [name for name, spellings in self._spellings.items() if wanted in spellings]

    def _candidates(self, quantity: Quantity) -> list[str]:
        """The columns with one of its names, but for those that hold something else: Z may be metallicity."""
        found = [name for wanted in quantity.names for name in self._matches(wanted)]
        return [name for name in found if self._taken.get(name, quantity) == quantity]

    def _redshift_without_its_name(self) -> float | None:
        if "redshift" in self._attrs:
            return self._attrs["redshift"]
        lengths = ("pc" in f"{name} {unit_in(self._columns[name].attrs)}" for name in self._matches("z"))
        if all(map(self._matches, "xyz")) or any(lengths):
            raise GhostgridError(
                "This catalogue's z may be a position. Give the redshift as a "
                "number, as in z=0.5 (--z 0.5), or name its column, as in z='z' (--z z)."
            )
        return None

    def _default(self, quantity: Quantity) -> str:
        found = self._candidates(quantity)
        first = next(iter(quantity.names))
        declared = self._attrs.get(f"{quantity.argument}_column")
        if len(own := self._matches(first)) == 1:
            return own[0]
        if declared in self._columns:
            return declared
        if len(found) == 1:
            return found[0]
        problem = (
            f"could be {' or '.join(found)}" if found else f"was not found as {' or '.join(quantity.names)}"
        )
        number = ", or give a number" if quantity == REDSHIFT else ""
        raise GhostgridError(
            f"The {quantity.description} {problem}. Name its column, as in {quantity.naming('NAME')}"
            f"{number}. The columns are: {', '.join(self._columns)}."
        )

    def _named(self, quantity: Quantity, given: Any) -> tuple[str, str]:
        if not isinstance(given, str):
            raise GhostgridError(
                f"{quantity.argument} must name a column, as 'NAME' or 'NAME:UNIT', not a "
                f"{type(given).__name__}. Put arrays in the catalogue."
            )
        name, _, unit = (
            (given, "", "") if given in self._columns or ":" not in given else given.rpartition(":")
        )
        found = self._matches(name.strip())
        if len(found) != 1:
            raise unknown_name(f"column for the {quantity.description}:", name, self._columns)
        return found[0], unit

    def _unit(self, quantity: Quantity, name: str, stated: str) -> Unit:
        if quantity == REDSHIFT:
            return Unit("number")
        declared = unit_in(self._columns[name].attrs) or split_heading(name)[1]
        spelled = re.sub(r"[\s-]+", "_", split_heading(name)[0].strip().lower())
        implied = next((unit for own, unit in quantity.names.items() if own.lower() == spelled), "")
        fallback = {"mass": self._mass_unit, "magnitude": "mag"}.get(quantity.kind)
        text = stated or declared or implied or fallback
        if quantity.kind == "mass" and implied and fallback and not (stated or declared):
            common = parse_unit(fallback)
            if common and common.logarithmic:
                text = fallback
            elif common != Unit("mass"):
                raise GhostgridError(
                    f"The name {name!r} means log Msun with no h, but mass_unit is {fallback!r}. "
                    + how_to_state(quantity, name)
                )
        if not text:
            unknown = "whether it carries h or is a logarithm" if quantity.kind == "mass" else "its unit"
            raise GhostgridError(
                f"Nothing says of the column {name!r} {unknown}. {how_to_state(quantity, name)}"
            )
        unit = parse_unit(str(text))
        if unit is None or unit.kind != quantity.kind:
            raise GhostgridError(
                f"{text!r}, for the column {name!r}, is not a known unit of {quantity.description}. "
                + how_to_state(quantity, name)
            )
        if implied.startswith(("log", "dex")) and not stated:  # log_mhalo [Msun/h]
            return dataclasses.replace(unit, logarithmic=True)
        return unit

    def _shift(self, name: str, unit: Unit) -> float:
        if not unit.h_power:
            return math.log10(unit.factor)
        if self._h is None:
            raise GhostgridError(
                f"The column {name!r} carries h, and the catalogue does not declare its value. "
                "Give the simulation's, as in h=0.68 (--h 0.68)."
            )
        return math.log10(unit.factor * _as_h(self._h) ** (5 if unit.kind == "magnitude" else unit.h_power))


def _check_is_redshift(name: str, unit: str, sample: Floats) -> None:
    remedy = f"If it is the redshift, say z={name!r} (--z {name})."
    if not _NO_UNIT.fullmatch(unit):
        raise GhostgridError(f"The column {name!r} has the unit {unit}, and a redshift has none. {remedy}")
    if name == "Z" and not (sample > 0.06).any():
        raise GhostgridError(f"The column 'Z' may be a metallicity. {remedy}")


def _as_h(h: Any) -> float:
    return as_number("h (H0 over 100 km/s/Mpc)", h, 0.2, 1.5)


def _sample(variable: xr.Variable) -> NDArray[Any]:
    """Rows from all over a column in memory, or the first of a lazy one."""
    if not variable.ndim:
        return variable.values
    if variable.chunks is not None:
        return np.asarray(variable.data[:_SAMPLE_ROWS])
    return variable.values[:: 1 + len(variable) // _SAMPLE_ROWS]
