"""What number counts share with luminosity and mass functions: values along one axis."""

import dataclasses
from abc import abstractmethod
from collections.abc import Hashable
from typing import Any, Self

import numpy as np

from ghostgrid.arguments import as_flag
from ghostgrid.errors import GhostgridError
from ghostgrid.observables.base import Axis, Observable, Variable, as_population
from ghostgrid.physics.domain import POPULATIONS


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Curve(Observable):
    """Galaxies per unit of one variable: `at` points, averaged over `bins`, or `cumulative`.

    A cumulative curve counts the galaxies brighter or more massive than each point.
    """

    at: Any = None
    bins: Any = None
    cumulative: bool = False
    population: str = "all"

    @property
    @abstractmethod
    def variable(self) -> Variable: ...

    @property
    def axis(self) -> Axis:
        if self.bins is None:
            return self.variable.axis(self.at)
        return self.variable.axis(self.bins.mean(axis=1), self.bins)

    def parts(self) -> tuple[Self, ...]:
        if self.population != "all":
            return ()
        return tuple(self.replace(population=name) for name in POPULATIONS)

    def _checked_curve(self) -> dict[str, Any]:
        if (self.at is None) == (self.bins is None):
            raise GhostgridError(
                f"{type(self).__name__} needs either at= (points) or bins= (edges), in {self.variable.units}."
            )
        if as_flag("cumulative", self.cumulative) and self.at is None:
            raise GhostgridError("A cumulative curve is not averaged over bins: give its limits as at=.")
        return {
            "at": None if self.at is None else np.atleast_1d(self.variable.points("at", self.at)),
            "bins": None if self.bins is None else self.variable.edges(self.bins),
            "cumulative": bool(self.cumulative),
            "population": as_population(self.population),
        }

    def _curve_identity(self) -> Hashable:
        # Averages over bins cannot be interpolated to other bins, so the edges belong to the identity.
        edges = None if self.bins is None else self.bins.round(9).tobytes()
        return (self.kind, self.population, self.cumulative, edges)

    def _described(self, name: str) -> str:
        name = f"cumulative {name}" if self.cumulative else name
        return name if self.population == "all" else f"{name}, {self.population.replace('_', '-')}"

    def _keyed(self, name: str) -> str:
        return name if self.population == "all" else f"{name}_{self.population}"
