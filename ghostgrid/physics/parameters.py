"""Parameters, and how a relation declares them."""

import dataclasses
import functools
import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

Component = TypeVar("Component")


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
    return dataclasses.field(default=default, metadata={"parameter": Parameter(default, *bounds, unit, help)})


def parameters_of(component: Any) -> dict[str, Parameter]:
    """The numeric fields of a dataclass, with their present values."""
    found = {}
    for field in dataclasses.fields(component):
        value = getattr(component, field.name)
        declared = field.metadata.get("parameter")
        if declared is not None:
            found[field.name] = Parameter(value, declared.low, declared.high, declared.unit, declared.help)
        elif isinstance(value, numbers.Real) and not isinstance(value, bool):
            found[field.name] = Parameter(float(value))
    return found


def with_values(component: Component, values: Mapping[str, Any]) -> Component:
    """An unchecked copy of a frozen dataclass with other values, which may be arrays."""
    copy = object.__new__(type(component))
    copy.__dict__.update({name: getattr(component, name) for name in _field_names(type(component))}, **values)
    return copy


_field_names: Callable[[Any], tuple[str, ...]] = functools.lru_cache(maxsize=256)(
    lambda cls: tuple(field.name for field in dataclasses.fields(cls))
)
