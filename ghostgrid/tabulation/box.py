"""Ranges of parameters, and the map between them and the unit cube."""

import dataclasses
import math
import reprlib
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ghostgrid.arguments import Floats, as_count, as_floats, as_number
from ghostgrid.errors import GhostgridError
from ghostgrid.sources.evaluator import MAX_RESULT_BYTES

MAX_SEED = 2**63 - 1


@dataclasses.dataclass(frozen=True)
class Uniform:
    """A parameter's range, sampled evenly from `low` to `high`. The pair `(low, high)` means the same."""

    low: float
    high: float
    log: ClassVar[bool] = False

    def __post_init__(self) -> None:
        self.__dict__.update(low=as_number("low", self.low), high=as_number("high", self.high))
        if not self.low < self.high:
            raise GhostgridError(f"A range needs low < high, not {self.low:g} and {self.high:g}.")
        if math.isinf(self.high - self.low):
            raise GhostgridError(f"The range {self.low:g} to {self.high:g} is too wide to sample. Narrow it.")
        if self.log and self.low <= 0:
            raise GhostgridError(f"A logarithmic range needs positive limits, not low = {self.low:g}.")


class LogUniform(Uniform):
    """A range sampled evenly in the logarithm. `low` and `high` are the values themselves, and positive."""

    log = True


class Box:
    """A range for each parameter: `(low, high)`, `(low, high, "log")`, a `Uniform` or a `LogUniform`."""

    def __init__(self, ranges: "Mapping[str, Any] | Box") -> None:
        given = ranges.ranges if isinstance(ranges, Box) else by_parameter(ranges, "its range")
        self.ranges: dict[str, Uniform] = {name: _as_range(name, value) for name, value in given.items()}
        self.names = tuple(self.ranges)
        self.low = np.array([r.low for r in self.ranges.values()])
        self.high = np.array([r.high for r in self.ranges.values()])
        self.log = np.array([r.log for r in self.ranges.values()])
        self._origin = self._warped(self.low)
        self._width = self._warped(self.high) - self._origin

    def to_unit(self, points: ArrayLike) -> Floats:
        """(..., d) parameters as coordinates from 0 to 1."""
        return (self._warped(self._rows("points", points)) - self._origin) / self._width

    def from_unit(self, unit: ArrayLike) -> Floats:
        """(..., d) coordinates from 0 to 1 as parameters."""
        points = self._rows("unit", unit) * self._width + self._origin
        if self.log.any():
            points[..., self.log] = np.exp(points[..., self.log])
        return np.clip(points, self.low, self.high, out=points)  # rounding must not step outside

    def random(self, n: int, seed: int | np.random.Generator | None = None) -> Floats:
        """(n, d) independent points. The same `seed` gives the same ones."""
        shape = (as_count("n", n, 0, MAX_RESULT_BYTES // (8 * len(self.names))), len(self.names))
        if seed is not None and not isinstance(seed, np.random.Generator):
            seed = as_count("seed", seed, 0, MAX_SEED)
        return self.from_unit(np.random.default_rng(seed).random(shape))

    def to_dict(self) -> dict[str, list[Any]]:
        return {name: [r.low, r.high, "log"] if r.log else [r.low, r.high] for name, r in self.ranges.items()}

    def _rows(self, name: str, given: ArrayLike) -> Floats:
        rows = as_floats(name, given)
        if rows.shape[-1:] != self.low.shape:
            raise GhostgridError(
                f"{name} has the shape {rows.shape}; it needs a column for each of {', '.join(self.names)}."
            )
        return rows

    def _warped(self, points: ArrayLike) -> Floats:
        warped = np.array(points, dtype=float)
        warped[..., self.log] = np.log(warped[..., self.log])
        return warped

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Box) and list(self.ranges.items()) == list(other.ranges.items())

    def __hash__(self) -> int:
        return hash(tuple(self.ranges.items()))

    def __repr__(self) -> str:
        return f"Box({self.to_dict()})"


def by_parameter(given: Any, what: str) -> Mapping[str, Any]:
    if not isinstance(given, Mapping) or not given:
        raise GhostgridError(f"Give a dict from each parameter's name to {what}, not {reprlib.repr(given)}.")
    for name in given:
        if not isinstance(name, str) or not name.isidentifier():
            raise GhostgridError(f"{name!r} cannot name a parameter: use letters, digits and _.")
    return given


def _as_range(name: str, value: Any) -> Uniform:
    if isinstance(value, Uniform):
        return value
    items = value.tolist() if isinstance(value, np.ndarray) else value
    try:
        match items:
            case [low, high]:
                return Uniform(low, high)
            case [low, high, "log"]:
                return LogUniform(low, high)
    except GhostgridError as error:
        raise GhostgridError(f"In the range of {name}: {error}") from None
    raise GhostgridError(f"The range of {name} must be (low, high) or (low, high, 'log'), not {value!r}.")
