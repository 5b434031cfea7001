"""What the methods share."""

import dataclasses
from abc import ABC, abstractmethod

from ghostgrid.arguments import Floats, Ints
from ghostgrid.integrals.nodes.cases import Cases
from ghostgrid.integrals.nodes.galaxies import Galaxies
from ghostgrid.integrals.nodes.tracers import Tracer
from ghostgrid.quadrature.demand import Demand
from ghostgrid.quadrature.targets import Targets


class Unsuitable(Exception):
    """A method cannot serve these distributions, so the next one is tried.

    `always` says that it cannot for any parameter values.
    """

    def __init__(self, always: bool = True) -> None:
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

    def check_independent(self, cases: Cases) -> None:
        """Raise Unsuitable if two tracers have more in common than stellar mass, SFR and type."""
        if len(self.tracers) > 1:
            first, second = self.tracers
            if first.latent and first.latent == second.latent and first.latent not in cases.settings:
                raise Unsuitable
            if first.is_magnitude and second.is_magnitude and cases.chain.colours is not None:
                raise Unsuitable


class Method(ABC):
    """Lives for one attempt on one block of cases: `survey` on the pilot, then `sums` on the nodes."""

    cases_at_once = 192  # so that their arrays stay in cache

    def __init__(self, request: Request) -> None:
        self.request = request

    @abstractmethod
    def survey(self, pilot: Galaxies, demand: Demand) -> None:
        """Add this request's needs to `demand`, or raise Unsuitable."""

    @abstractmethod
    def sums(self, galaxies: Galaxies, starts: Ints) -> tuple[Floats, Floats]:
        """The results and estimates of their errors, each (cases, outputs)."""
