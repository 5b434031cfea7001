"""Parameters, and how a relation declares them."""

import contextlib
import dataclasses
import math
import numbers
from collections.abc import Iterator, Mapping
from typing import Any

from ghostgrid.arguments import as_floats, as_number
from ghostgrid.errors import GhostgridError


@dataclasses.dataclass(frozen=True)
class Parameter:
    """One number that a source depends on, and the range in which it answers.

    A table or an emulator describes a parameter that it held fixed by `low == high == value`.
    """

    value: float
    low: float = -math.inf
    high: float = math.inf
    unit: str = ""
    help: str = ""


def parameter(
    default: float, bounds: tuple[float, float] = (-math.inf, math.inf), help: str = "", unit: str = ""
) -> Any:
    """Declare a field of a relation as a parameter, with its allowed range, a line of help and a unit."""
    limits = as_floats("bounds", bounds, unit)
    if limits.shape != (2,) or not limits[0] <= limits[1]:
        raise GhostgridError(f"bounds must be (low, high), not {bounds!r}.")
    low, high = limits.tolist()
    default = as_number("default", default, low, high, unit)
    declared = Parameter(default, low, high, str(unit), str(help))
    return dataclasses.field(default=default, metadata={"parameter": declared})


def parameters_of(component: Any) -> dict[str, Parameter]:
    """The real-valued fields that a dataclass is built from, with their present values."""
    found = {}
    for field in dataclasses.fields(component):
        value = getattr(component, field.name)
        declared = field.metadata.get("parameter")
        is_real = (
            isinstance(value, numbers.Real) and not isinstance(value, bool) and field.type not in (int, "int")
        )
        if declared is not None:
            found[field.name] = Parameter(value, declared.low, declared.high, declared.unit, declared.help)
        elif is_real and field.init:
            found[field.name] = Parameter(float(value))
    return found


def checked_values(component: Any, slot: str) -> dict[str, float]:
    """A component's parameters as plain numbers in their own units, if they are within their ranges."""
    return {
        field: as_number(f"{slot}_{field}", known.value, known.low, known.high, known.unit)
        for field, known in parameters_of(component).items()
    }


def is_built_in(component: Any) -> bool:
    return type(component).__module__.startswith("ghostgrid.")


def with_values(component: Any, values: Mapping[str, Any]) -> Any:
    """An unchecked copy of a frozen dataclass with other values, which may be arrays."""
    if is_built_in(component):
        clone = object.__new__(type(component))
        vars(clone).update(vars(component), **values)
        return clone
    with broadcasting(component):
        return dataclasses.replace(component, **values)


@contextlib.contextmanager
def broadcasting(component: Any) -> Iterator[None]:
    """Explain what NumPy raises when a user's component takes an array for a number."""
    try:
        yield
    except (TypeError, ValueError, IndexError) as error:
        if isinstance(error, GhostgridError) or is_built_in(component):
            raise
        raise GhostgridError(
            f"{type(component).__name__} raised {error!r}. Its arguments and varied parameters may be "
            "arrays, so write it in NumPy that broadcasts: np.log10 for math.log10, and np.where for if."
        ) from error
