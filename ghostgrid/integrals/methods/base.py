"""What the methods share."""

import dataclasses
from abc import ABC, abstractmethod

from ghostgrid.arguments import Floats, Ints
from ghostgrid.integrals.galaxies import Galaxies
from ghostgrid.integrals.tracers import Tracer
from ghostgrid.quadrature.demand import Demand
from ghostgrid.quadrature.targets import Targets


class Unsuitable(Exception):
    """A method cannot serve these distributions, so the next one is tried.

    `always` says that it cannot for any parameter values.
    """

    def __init__(self, always: bool = True):
        self.always = always


@dataclasses.dataclass(frozen=True)
class Request:
    """The density of galaxies of some `populations` at the `targets` of one or two `tracers`.

    With no targets it is their total of 10^tracer; with no tracer either, of stellar mass.
    """

    tracers: tuple[Tracer, ...]
    targets: tuple[Targets, ...]
    floor: Floats = dataclasses.field(compare=False)
    populations: frozenset[str]


class Method(ABC):
    """Lives for one attempt on one block of cases: `survey` on the pilot, then `sums` on the nodes."""

    one_case_at_a_time = False

    def __init__(self, request: Request):
        self.request = request

    @abstractmethod
    def survey(self, pilot: Galaxies, demand: Demand) -> None:
        """Add this request's needs to `demand`, or raise Unsuitable."""

    @abstractmethod
    def sums(self, galaxies: Galaxies, starts: Ints) -> tuple[Floats, Floats]:
        """The results and estimates of their errors, each (cases, outputs)."""
