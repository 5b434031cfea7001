"""A column's raw values in the product's units, and signs that its unit is not the one stated."""

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ghostgrid.arguments import Floats
from ghostgrid.catalogues.columns.quantities import METALLICITY, MHALO, REDSHIFT, Quantity
from ghostgrid.catalogues.columns.units import Unit
from ghostgrid.catalogues.files.common import native
from ghostgrid.errors import GhostgridError
from ghostgrid.textfiles import cells

SENTINEL = 90.0  # no logarithm, magnitude or redshift is this far from zero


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
        elif values.size and not (values.min() >= self._lowest_certain and values.max() < SENTINEL):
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
        return 1e-6 if self.quantity.kind == "mass" else -SENTINEL / 2

    def _is_sentinel(self, values: Floats) -> NDArray[np.bool_]:
        far = np.abs(values) >= SENTINEL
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


def doubt_about(conversion: Conversion, sample: Floats) -> str:
    """Why these values cannot be in the unit that they are said to be in, if they cannot."""
    quantity, unit = conversion.quantity, conversion.unit
    # Fillers such as 99 and 9999 say nothing of the unit.
    nines = np.isin(sample.round(), (99, 100, 999, 1000, 9999, 10000, 99999)) & (sample != sample.round(-1))
    sample = sample[(sample > -SENTINEL) & ~nines]
    if not sample.size:
        return ""
    typical, largest = float(np.median(sample)), float(sample.max())
    if quantity == REDSHIFT:
        return f"has values such as {typical:g}, which is no redshift" if typical > 30 else ""
    if unit.kind == "magnitude":
        apparent = quantity.argument.startswith("apparent")
        wanted = "apparent" if apparent else "absolute"
        fits = (typical > 10) == apparent
        return "" if fits else f"has values such as {typical:g}, which is no {wanted} magnitude"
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
