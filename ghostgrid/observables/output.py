"""An output of a model that is not ours."""

import dataclasses
from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.errors import GhostgridError
from ghostgrid.observables.base import Axis, Observable, Variable


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Output(Observable):
    """Labels what a user's own function or runs give, so that it can be tabulated and emulated.

    >>> Output("smf", at={"log_mstar": [9, 10, 11]}, unit="Mpc-3 dex-1")

    `at` maps each axis to its coordinates; without it the output is one number.
    """

    kind = "output"
    floor = 0.0

    name: str
    _: dataclasses.KW_ONLY
    at: Any = None
    unit: str = ""

    def __post_init__(self) -> None:
        at = {} if self.at is None else self.at
        if not isinstance(at, Mapping):
            raise GhostgridError("at must map each axis name to its coordinates, as in at={'x': [1, 2, 3]}.")
        for name in (self.name, *at):
            if not isinstance(name, str) or not name.isidentifier():
                raise GhostgridError(f"{name!r} cannot name an output or axis: use letters, digits and _.")
        if not isinstance(self.unit, str):
            raise GhostgridError(f"unit must be text, not {self.unit!r}.")
        self._set(at={name: np.atleast_1d(_variable(name).points("at", at[name])) for name in at})

    def moved(self, values: Floats, axis: str | None = None) -> Self:
        return self.replace(at=self.at | {axis or self.axes[-1].name: values})

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        return tuple(_variable(name).axis(values) for name, values in self.at.items())

    @property
    def key(self) -> str:
        return self.name

    @property
    def long_name(self) -> str:
        return self.name

    @property
    def units(self) -> str:
        return self.unit

    @property
    def identity(self) -> Hashable:
        return (self.kind, self.name, tuple(self.at))


def _variable(name: str) -> Variable:
    return Variable(name, "", name, -np.inf, np.inf)
