"""Checks that turn what users pass into plain numbers and names, or say what is wrong with it."""

import math
import reprlib
from collections.abc import Collection
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ghostgrid.errors import GhostgridError, unknown_name

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]
Ints = NDArray[np.int64]
T = TypeVar("T")


def as_floats(name: str, value: Any, unit: str = "") -> Floats:
    """`value` as a float array. A unit that it carries is converted to `unit` or refused, never stripped."""
    if type(value) not in (float, np.ndarray):
        if isinstance(value, np.ndarray) and np.any(getattr(value, "mask", False)):
            raise GhostgridError(f"{name} has masked entries; drop or fill them.")
        value = _converted(name, value, unit)
    try:
        array = np.asarray(value)
        if array.dtype.kind in "fiu":
            return array.astype(np.float64, copy=False)
    except (ValueError, TypeError):
        pass
    raise GhostgridError(f"{name} must be a number or an array of numbers, not {reprlib.repr(value)}.")


def _converted(name: str, value: Any, unit: str) -> Any:
    """Astropy's objects have a `unit`; those of xarray, unyt and pint have `units`."""
    labelled = hasattr(value, "dims") and hasattr(value, "data")
    if labelled and (hasattr(value.data, "unit") or hasattr(value.data, "units")):
        return _converted(name, value.data, unit)
    own = getattr(value, "unit", None)
    if own is None:
        own = str(getattr(value, "units", ""))
        # An xarray's are only a label, which matters where a particular unit is expected.
        if own in ("", "dimensionless") or (labelled and unit in ("", own)):
            return value
    wanted = f"plain numbers in {unit}" if unit else "plain numbers"
    refusal = GhostgridError(f"{name} has the unit {own}; pass {wanted}.")
    try:
        from astropy import units
    except ImportError:
        raise refusal from None
    try:
        numbers = value.magnitude if hasattr(type(value), "magnitude") else np.asarray(value)
        quantity = units.Quantity(numbers, units.Unit(own), subok=True)
        return quantity.value if unit == "mag" and quantity.unit == units.ABmag else quantity.to_value(unit)
    except (units.UnitsError, ValueError, TypeError) as error:
        raise refusal from error


def check_range(name: str, values: Floats, low: float = -math.inf, high: float = math.inf) -> None:
    """Refuse values that are not finite or lie outside `low` to `high`."""
    good = np.isfinite(values) & (values >= low) & (values <= high)
    if not good.all():
        bad = values[~good].flat[0]
        allowed = "a finite number" if math.isinf(low) and math.isinf(high) else f"from {low:g} to {high:g}"
        raise GhostgridError(f"{name} = {bad:.12g} is not allowed: it must be {allowed}.")


def as_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf, unit: str = "") -> float:
    """`value` as one finite float from `low` to `high`."""
    array = as_floats(name, value, unit)
    if array.ndim:
        raise GhostgridError(f"{name} must be one number, not an array of shape {array.shape}.")
    if hasattr(value, "unit"):  # a conversion must not round a limit out of range
        array = np.array(float(f"{array:.14g}"))
    check_range(name, array, low, high)
    return float(array)


def as_count(name: str, value: Any, low: int, high: int) -> int:
    """`value` as a whole number from `low` to `high`."""
    whole = isinstance(value, int | np.integer) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole or not low <= value <= high:
        raise GhostgridError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}.")
    return int(value)


def as_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise GhostgridError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def as_list(name: str, given: Any, kind: type[T], wanted: str, fewest: int = 1) -> list[T]:
    """One `kind` of thing, or several, as a list. `wanted` describes one."""
    items = [given] if isinstance(given, kind) or not np.iterable(given) else list(given)
    if len(items) < fewest or not all(isinstance(item, kind) for item in items):
        raise GhostgridError(f"{name} must be {wanted}, or a list of them, not {reprlib.repr(given)}.")
    return items


def as_choice(kind: str, value: Any, valid: Collection[str]) -> str:
    if not isinstance(value, str) or value not in valid:
        raise unknown_name(kind, value, valid)
    return value
