"""Finding a physical quantity among a catalogue's columns, and converting it to the product's units."""

import dataclasses
import math
import numbers
import re
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ghostgrid.arguments import Floats, as_number
from ghostgrid.catalogues.files.common import native
from ghostgrid.catalogues.units import Unit, parse_unit, split_heading, unit_in
from ghostgrid.errors import GhostgridError, unknown_name
from ghostgrid.textfiles import cells
from ghostgrid.textfiles.columns import plain_name

_SAMPLE_ROWS = 4096
_SENTINEL = 90.0  # no logarithm, magnitude or redshift is this far from zero
_EXAMPLES = {
    "mass": ("Msun", "Msun/h", "1e10 Msun/h", "log Msun"),
    "rate": ("Msun/yr", "log Msun/yr", "Msun/Gyr"),
    "flux": ("mJy", "Jy", "log mJy"),
    "magnitude": ("mag", "mag-5logh"),
    "luminosity": ("log erg/s", "erg/s", "Lsun"),
    "spectral luminosity": ("log W/Hz", "W/Hz", "erg/s/Hz"),
    "number": ("fraction", "Zsun", "log Zsun"),
}


@dataclasses.dataclass(frozen=True)
class Quantity:
    """`names` are the columns tried when the user names none, with the unit that each name implies."""

    argument: str
    description: str
    kind: str
    names: dict[str, str]
    logarithmic: bool = True  # whether the product works with its logarithm
    within: str = ""  # the argument that holds `argument` as a key, if any

    @property
    def unit(self) -> Unit:
        """The product's own, which the first name implies."""
        return parse_unit(next(iter(self.names.values()))) or Unit(self.kind)

    def naming(self, text: str) -> str:
        """How a user names a column for it, in Python and on the command line."""
        if self.within:
            return f"{self.within}={{{self.argument!r}: {text!r}}} (--{self.within} '{self.argument}={text}')"
        return f"{self.argument}={text!r} (--{self.argument} '{text}')"


def _mass(argument: str, description: str, *others: str) -> Quantity:
    # Only the product's own name says that a mass is in Msun with no h.
    names = {f"log_{argument}": "log Msun"} | dict.fromkeys((argument, *others), "")
    return Quantity(argument, description, "mass", names)


MHALO = _mass("mhalo", "halo mass", "m200b", "m200m", "mvir", "halo_mass", "halo_mvir", "mass")
MSTAR = _mass("mstar", "stellar mass", "stellar_mass")
MDUST = _mass("mdust", "dust mass", "dust_mass")
MGAS = _mass("mgas", "gas mass", "gas_mass")
SFR = Quantity("sfr", "star-formation rate", "rate", {"log_sfr": "log Msun/yr", "sfr": "Msun/yr"})
METALLICITY = Quantity("metallicity", "metallicity of the gas", "number", {"metallicity": "fraction"})
REDSHIFT = Quantity("z", "redshift", "number", {"redshift": "1", "z": "1"}, logarithmic=False)


@dataclasses.dataclass(frozen=True)
class Conversion:
    """Turns raw values into the product's: NaN where one is missing, and minus infinity for log 0."""

    name: str
    quantity: Quantity
    unit: Unit
    shift: float = 0.0
    null: int | None = None  # a FITS column's mark for a missing integer

    def __call__(self, raw: NDArray[Any]) -> Floats:
        values = self.numbers(raw)
        if self.quantity.logarithmic and not self.unit.logarithmic:
            with np.errstate(divide="ignore", invalid="ignore"):
                values = np.log10(values)
        elif values.size and not (values.min() >= self._lowest_certain and values.max() < _SENTINEL):
            values = np.where(self._is_sentinel(values), np.nan, values)
        if values.size and not values.max() < math.inf:
            values = np.where(values < math.inf, values, np.nan)
        return values + self.shift if self.shift else values

    def numbers(self, raw: NDArray[Any]) -> Floats:
        if raw.dtype.kind in "OUST":
            texts = [text.strip() for text in native(raw).ravel()]
            mark = cells.decimal_mark(texts)
            parsed = [cells.number(text, mark) for text in texts]
            if None in parsed:
                reason = cells.why_not_a_number(texts[parsed.index(None)])
                raise GhostgridError(f"In the column {self.name!r}, {reason}")
            return np.array(parsed, np.float64).reshape(raw.shape)
        if raw.dtype.kind not in "fiu":
            raise GhostgridError(f"The column {self.name!r} holds {raw.dtype} values, not numbers.")
        values = np.asarray(raw, np.float64, order="C")
        return values if self.null is None else np.where(raw == self.null, np.nan, values)

    @property
    def _lowest_certain(self) -> float:
        if self.quantity == REDSHIFT:
            return 0.0
        return 1e-6 if self.quantity.kind == "mass" else -_SENTINEL / 2

    def _is_sentinel(self, values: Floats) -> NDArray[np.bool_]:
        far = np.abs(values) >= _SENTINEL
        if self.quantity == REDSHIFT:
            return far | (values < 0)
        if self.unit.logarithmic:
            far &= values != -math.inf
        if self.quantity.kind == "mass" and self.unit.factor == 1:  # at most one Sun, and round: 0, -9.99
            with np.errstate(invalid="ignore"):
                far |= (values <= 0) & (np.abs(values - values.round(2)) < 1e-6)
        return far


@dataclasses.dataclass(frozen=True)
class Input:
    """A column or a single number, and its conversion."""

    raw: Any
    convert: Conversion


class Finder:
    """Finds quantities in one catalogue. `mass_unit` serves for masses whose unit nothing else gives."""

    def __init__(self, catalogue: xr.Dataset, mass_unit: str | None = None, h: float | None = None) -> None:
        self._columns = {str(name): variable for name, variable in catalogue.variables.items()}
        self._spellings = {
            name: (plain_name(name), plain_name(split_heading(name)[0])) for name in self._columns
        }
        self._attrs = catalogue.attrs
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
            z = np.asarray(as_number("z", given, 0, _SENTINEL - 1))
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
        if quantity == REDSHIFT and given is None and name == "Z" and not (sample > 0.06).any():
            raise GhostgridError(
                "The column 'Z' may be a metallicity. If it is the redshift, say z='Z' (--z Z)."
            )
        if doubt := _doubt(conversion, sample[np.isfinite(sample)]):
            raise GhostgridError(f"The column {name!r} {doubt}. {_how_to_state(quantity, name)}")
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
                    + _how_to_state(quantity, name)
                )
        if not text:
            unknown = "whether it carries h or is a logarithm" if quantity.kind == "mass" else "its unit"
            raise GhostgridError(
                f"Nothing says of the column {name!r} {unknown}. {_how_to_state(quantity, name)}"
            )
        unit = parse_unit(str(text))
        if unit is None or unit.kind != quantity.kind:
            raise GhostgridError(
                f"{text!r}, for the column {name!r}, is not a known unit of {quantity.description}. "
                + _how_to_state(quantity, name)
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


def _as_h(h: Any) -> float:
    return as_number("h (H0 over 100 km/s/Mpc)", h, 0.2, 1.5)


def _sample(variable: xr.Variable) -> NDArray[Any]:
    """Rows from all over a column in memory, or the first of a lazy one."""
    if not variable.ndim:
        return variable.values
    if variable.chunks is not None:
        return np.asarray(variable.data[:_SAMPLE_ROWS])
    return variable.values[:: 1 + len(variable) // _SAMPLE_ROWS]


def _doubt(conversion: Conversion, sample: Floats) -> str:
    """Why these values cannot be in the unit that they are said to be in, if they cannot."""
    quantity, unit = conversion.quantity, conversion.unit
    nines = np.isin(sample.round(), (99, 100, 999, 1000, 9999, 10000, 99999)) & (sample != sample.round(-1))
    sample = sample[(sample > -_SENTINEL) & ~nines]
    if not sample.size:
        return ""
    typical, largest = float(np.median(sample)), float(sample.max())
    if quantity == REDSHIFT:
        return f"has values such as {typical:g}, which is no redshift" if typical > 30 else ""
    if unit.kind == "magnitude":
        apparent = quantity.argument.startswith("apparent")
        wanted = "apparent" if apparent else "absolute"
        return f"has values such as {typical:g}, which is no {wanted} magnitude" * (
            (typical > 10) != apparent
        )
    if unit.logarithmic:
        ceiling = 60 if "luminosity" in unit.kind else 20
        if typical > ceiling or len(np.unique(sample[sample > ceiling])) > 3:
            return f"has values such as {largest:g}, so it is not a logarithm"
    elif unit.kind != "flux" and len(np.unique(sample[sample < 0])) > max(3, sample.size / 20):
        return "has many different negative values, so it looks like a logarithm"
    if largest <= 0 and not unit.logarithmic:
        return ""
    log_largest = conversion.shift + (largest if unit.logarithmic else math.log10(largest))
    if unit.kind == "mass" and not unit.logarithmic and log_largest < (5 if quantity == MHALO else 3):
        return f"reaches only {10**log_largest:.3g} Msun, so it looks like a logarithm or a larger unit"
    if quantity == METALLICITY and log_largest > math.log10(0.3):
        return f"reaches {largest:g}, so it is not the metals' share of the gas mass"
    return ""


def _how_to_state(quantity: Quantity, name: str) -> str:
    if quantity == REDSHIFT:
        return "Name another column with z= (--z), or give a number."
    first, *others = _EXAMPLES[quantity.kind]
    every = " mass_unit= (--mass-unit) does so for all masses that declare none." * (
        quantity.kind == "mass" and not quantity.within
    )
    return (
        f"State its unit, as in {quantity.naming(f'{name}:{first}')}; others are {', '.join(others)}.{every}"
    )
