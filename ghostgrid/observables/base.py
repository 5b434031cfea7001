"""What every observable has: axes, units, and equality by value."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from ghostgrid.arguments import Floats, as_choice, as_floats, check_range
from ghostgrid.errors import GhostgridError
from ghostgrid.physics.domain import POPULATIONS

MAX_VALUES = 20_000_000  # in one observable
MAX_POINTS = 100_000  # along one axis


@dataclasses.dataclass(frozen=True, eq=False)
class Axis:
    """One dimension of a result. For bins, `values` are the centres and `edges` is (bins, 2)."""

    name: str
    values: Floats
    units: str = ""
    long_name: str = ""
    logarithmic: bool = False  # interpolate and plot against the logarithm of `values`
    edges: Floats | None = None


@dataclasses.dataclass(frozen=True)
class Variable:
    """What an axis measures and which values make sense on it."""

    name: str
    units: str
    long_name: str
    low: float
    high: float
    logarithmic: bool = False

    def points(self, argument: str, value: Any) -> Floats:
        """A read-only copy of `value`, which is a number or a 1-D array."""
        values = as_floats(argument, value, self.units).copy()
        if values.ndim > 1 or not 0 < values.size <= MAX_POINTS:
            raise GhostgridError(
                f"{argument} must be a number or a 1-D array of 1 to {MAX_POINTS:,} values; "
                f"its shape is {values.shape}."
            )
        label = f"{self.long_name}, {self.units}" if self.units else self.long_name
        check_range(f"{argument} ({label})", values, self.low, self.high)
        values.flags.writeable = False
        return values

    def edges(self, value: Any) -> Floats:
        """Bins as read-only (low, high) rows, from such rows or from the edges of adjacent bins."""
        edges = as_floats("bins", value, self.units)
        pairs = self.points("bins", edges.ravel())
        if edges.ndim == 1 and len(edges) > 1:
            pairs = np.column_stack([pairs[:-1], pairs[1:]])
        elif edges.ndim != 2 or edges.shape[1] != 2:
            raise GhostgridError(
                f"bins must be two or more edges, or rows of (low, high); its shape is {edges.shape}."
            )
        pairs = pairs.reshape(-1, 2)
        for low, high in pairs[pairs[:, 0] >= pairs[:, 1]][:1]:
            raise GhostgridError(f"bins must have increasing edges, but one runs from {low:g} to {high:g}.")
        pairs.flags.writeable = False
        return pairs

    def axis(self, values: Floats, edges: Floats | None = None) -> Axis:
        return Axis(self.name, values, self.units, self.long_name, self.logarithmic, edges)

    def optional_axis(self, values: Floats) -> tuple[Axis, ...]:
        """An array makes an axis; one number makes none."""
        return (self.axis(values),) if values.ndim else ()


REDSHIFT = Variable("redshift", "", "redshift", 0.0, 20.0)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Observable(ABC):
    """Something that a source can predict. Immutable, hashable and equal by value."""

    kind: ClassVar[str]  # its name in recipes and stores

    floor: ClassVar[float] = 1e-9
    """Tolerances are relative above this value. Below it the error is at most tolerance * floor."""

    averages_bins: ClassVar[bool] = False
    """Whether a bin holds the plain average of the values at points. Others weigh by galaxies or volume."""

    @property
    @abstractmethod
    def key(self) -> str:
        """A short name, used when the user gives none."""

    @property
    @abstractmethod
    def long_name(self) -> str: ...

    @property
    @abstractmethod
    def units(self) -> str: ...

    @property
    @abstractmethod
    def axes(self) -> tuple[Axis, ...]: ...

    @property
    @abstractmethod
    def identity(self) -> Hashable:
        """Equal for two observables that differ only in their `coordinates`."""

    @cached_property
    def coordinates(self) -> dict[str, Floats]:
        """Where it is evaluated: each axis, in order, and as 0-D arrays those given as one number."""
        return {axis.name: axis.values for axis in self.axes}

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.values) for axis in self.axes)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def parts(self) -> tuple[Self, ...]:
        """The same observable for each population, if it is their sum; otherwise nothing."""
        return ()

    def replace(self, **changes: Any) -> Self:
        """A copy with other options."""
        for name in changes:
            as_choice(f"option of {type(self).__name__}", name, list(self._options()))
        if "at" in changes or "bins" in changes:
            changes = {name: None for name in ("at", "bins") if name in self._options()} | changes
        return dataclasses.replace(self, **changes)

    def moved(self, values: Floats, axis: str | None = None) -> Self:
        """The same observable at other points along the `axis` of this name, by default its last."""
        axis = axis or self.axes[-1].name
        options = [name for name, value in self._options().items() if value is not None]
        option = axis if axis in options else "z" if axis == "redshift" and "z" in options else "at"
        return self.replace(**{option: values})

    def _options(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def _set(self, **checked: Any) -> None:
        """Store checked options; for `__post_init__` only."""
        self.__dict__.update(checked)
        if self.size > MAX_VALUES:
            raise GhostgridError(
                f"This {type(self).__name__} has {self.size:,} values, and the limit is {MAX_VALUES:,}. "
                "Use fewer points, or split it."
            )

    @cached_property
    def _signature(self) -> Hashable:
        return (type(self), *(_hashable(option) for option in self._options().values()))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Observable) and self._signature == other._signature

    def __hash__(self) -> int:
        return hash(self._signature)

    def __repr__(self) -> str:
        shown = (f"{name}={_brief(value)}" for name, value in self._options().items() if value is not None)
        return f"{type(self).__name__}({', '.join(shown)})"


def as_population(value: Any) -> str:
    return as_choice("population", value, ("all", *POPULATIONS))


def _hashable(option: Any) -> Hashable:
    if isinstance(option, dict):
        return tuple((name, _hashable(value)) for name, value in option.items())
    return (option.shape, (option + 0.0).tobytes()) if isinstance(option, np.ndarray) else option


def _brief(option: Any) -> str:
    if isinstance(option, np.ndarray):
        if option.size <= 4:
            return repr(option.tolist())
        return f"<{len(option)} from {option.min():g} to {option.max():g}>"
    return repr(option)
