"""The short forms in which recipes and options write arrays and ranges."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, as_choice, as_count, as_flag, as_number
from ghostgrid.errors import GhostgridError
from ghostgrid.observables.base import MAX_POINTS

_ARRAY_KEYS = ("start", "stop", "step", "n", "log")
_RELATIVE_KEYS = ("plus_minus", "factor")
_LARGEST = 1e300  # so that the distance between two ends is finite


def expand(form: Mapping[str, Any]) -> Floats:
    """{start, stop, step}, {start, stop, n} or {start, stop, n, log = true}, with both ends included."""
    for key in form:
        as_choice("key of an array", key, _ARRAY_KEYS)
    if set(form) - {"log"} not in ({"start", "stop", "step"}, {"start", "stop", "n"}):
        raise GhostgridError(f"An array needs start, stop, and either step or n; this has {', '.join(form)}.")
    start, stop = (as_number(end, form[end], -_LARGEST, _LARGEST) for end in ("start", "stop"))
    log = as_flag("log", form.get("log", False))
    if log and ("step" in form or min(start, stop) <= 0):
        raise GhostgridError("log = true needs n rather than step, and a positive start and stop.")
    n = as_count("n", form["n"], 2, MAX_POINTS) if "n" in form else _count(start, stop, form["step"])
    values = (np.geomspace if log else np.linspace)(start, stop, n)
    if log:
        return values
    # So that 0.3 is the 0.3 that a user would type, and not 0.30000000000000004.
    return values.round(13 - math.ceil(math.log10(max(abs(start), abs(stop), 1e-200)))) + 0.0


def _count(start: float, stop: float, step: Any) -> int:
    step = abs(as_number("step", step))
    steps = abs(stop - start) / step if step else math.inf
    if steps >= MAX_POINTS:
        raise GhostgridError(f"step = {step:g} makes more than {MAX_POINTS:,} values. Use a larger one.")
    if abs(steps - round(steps)) > 1e-6 * min(steps, 1):
        raise GhostgridError(
            f"Steps of {step:g} from {start:g} miss {stop:g}. Change one of them, or give n."
        )
    return round(steps) + 1


def sobol_range(form: Any, value: float) -> Any:
    """A range for `Sobol`. {plus_minus} and {factor} lie about the model's `value`."""
    if not isinstance(form, Mapping):
        return form
    for key in form:
        as_choice("key of a Sobol range", key, _RELATIVE_KEYS)
    if len(form) != 1:
        raise GhostgridError("Give either plus_minus or factor, or else [low, high].")
    if "plus_minus" in form:
        width = as_number("plus_minus", form["plus_minus"], low=0.0)
        return [value - width, value + width]
    factor = as_number("factor", form["factor"], low=1.0)
    if value <= 0:
        raise GhostgridError(f"factor needs a positive value to scale, not {value:g}. Use plus_minus.")
    return [value / factor, value * factor, "log"]


def grid_values(form: Any, value: float) -> Any:
    """Values for `Grid`: an array, or n of them across a range about the model's `value`."""
    if not isinstance(form, Mapping):
        return form
    for key in form:
        as_choice("key of a grid", key, _ARRAY_KEYS + _RELATIVE_KEYS)
    if form.keys().isdisjoint(_RELATIVE_KEYS):
        return expand(form)
    if "n" not in form:
        raise GhostgridError("A grid needs n, the number of values, beside plus_minus or factor.")
    start, stop, *log = sobol_range({key: item for key, item in form.items() if key != "n"}, value)
    return expand({"start": start, "stop": stop, "n": form["n"], "log": bool(log)})


def parse_numbers(option: str, text: str) -> Any:
    """One number, or an array from "1,2,5" or "START:STOP:STEP"."""
    try:
        numbers = [float(part) for part in text.split(":" if ":" in text else ",")]
    except ValueError:
        numbers = []
    if not numbers or (":" in text and len(numbers) != 3):
        raise GhostgridError(
            f"{option} takes a number, a list such as 1,2,5 or START:STOP:STEP, not {text!r}."
        )
    if ":" in text:
        return expand(dict(zip(_ARRAY_KEYS, numbers, strict=False)))
    return numbers if len(numbers) > 1 else numbers[0]
