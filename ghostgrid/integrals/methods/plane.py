"""What the methods that need nodes in SFR share."""

import dataclasses
from abc import abstractmethod

import numpy as np

from ghostgrid.arguments import Complexes, Floats, Ints
from ghostgrid.integrals.methods.base import Method
from ghostgrid.integrals.nodes.galaxies import Galaxies, Points
from ghostgrid.physics.domain import LOG_MSTAR_RANGE
from ghostgrid.quadrature.demand import Demand
from ghostgrid.quadrature.rows import count_rows, group_rows, place_rows

_ROWS_WORTH_A_FINER_PILOT = 3000
_MAX_ROWS = 2**24  # of one case
MARGIN = 1.5  # where a plane's nodes are too few, its alias is only about as large as its error


@dataclasses.dataclass(slots=True)
class Plane:
    """Nodes in stellar mass and SFR for a few pieces of cases; see `place_rows`."""

    points: Points
    weight: Floats
    phase: Ints
    starts: Ints
    cases: Ints  # of each piece


class PlaneMethod(Method):
    cases_at_once = 32

    @abstractmethod
    def survey_plane(self, points: Points, components: slice, demand: Demand, inner: Floats) -> None:
        """Call `demand.add_boxes` for the pilot's `points`, or raise Unsuitable."""

    @abstractmethod
    def sum_plane(self, plane: Plane) -> tuple[Floats, Complexes]:
        """The sums and their aliases, each (pieces, outputs)."""

    def survey(self, pilot: Galaxies, demand: Demand) -> None:
        components, inner = pilot.components(self.request.populations), demand.new_inner()
        self.survey_plane(
            pilot.points(components, demand.effort.deviates[:, None, None]), components, demand, inner
        )
        self._spacing = demand.inner_spacing(inner)
        self._most_rows = _MAX_ROWS if demand.effort.level else _ROWS_WORTH_A_FINER_PILOT

    def sums(self, galaxies: Galaxies, starts: Ints) -> tuple[Floats, Floats]:
        counts, cell, rows = count_rows(
            galaxies.log_mstar, galaxies.weight, starts, *LOG_MSTAR_RANGE, self._spacing
        )
        total = np.zeros((len(rows), len(self.request.floor)))
        alias = np.zeros(total.shape, complex)
        nodes = galaxies.weight, *galaxies.moments(), starts, self._spacing, counts, cell
        for pieces in group_rows(counts, rows, starts, self._most_rows):
            values, weight, labels, row_starts = place_rows(*nodes, pieces)
            points = galaxies.rows(labels[0], labels[1], values)
            sums, aliases = self.sum_plane(Plane(points, weight, labels[2], row_starts, pieces[:, 0]))
            index = pieces[:, 0] if len(rows) > 1 else slice(None)
            total[index] += sums
            alias[index] += aliases
        error = np.abs(alias) * MARGIN
        error[rows > self._most_rows] = np.inf
        return total, error
