"""Parameters, and how a relation declares them."""

import dataclasses
import math
from typing import Any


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
