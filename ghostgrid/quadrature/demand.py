"""How many nodes an integral needs, and where, judged from a coarse pilot.

A Gaussian feature of width s that holds a share w of a result has the alias w exp(-(k s)^2 / 2) at the
frequency k. So features that matter little get few nodes, and those that do not matter get none.
Pilot arrays are (components, integrals, nodes), and a *jump* is a change across one cell in widths.
"""

import math
from typing import NamedTuple

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.quadrature import frequencies
from ghostgrid.quadrature.lattice import FREQUENCY, Effort
from ghostgrid.quadrature.rows import fit_spacing

_SHARPNESS = 5.0  # per unit: features of the weights that the pilot is too coarse to show
_DOUBTFUL_STEP = 0.1  # the coarse pilot underrates inner needs that are finer than this


class Boxes(NamedTuple):
    """A pilot's boxes, which a kernel of `width` smooths. All are in cells of each integral's grid."""

    first: Floats  # (deviates, *pilot)
    last: Floats
    reach: Floats  # (integrals, cells + 1): the running sum of unit weight's share of the results
    ends: Ints  # how much of each integral's `reach` is in use
    width: float


class Demand:
    """Collects the needs of several results that share their outer nodes."""

    def __init__(
        self, weight: Floats, width: float, effort: Effort, extra_jump: Floats | None = None
    ) -> None:
        self.weight = weight * width
        self.effort = effort
        self._width = width
        self._bend = frequencies.bends(np.log(weight + 1e-30), (_SHARPNESS * width) ** 2)
        self.checksum = self._bend.sum(axis=(0, 2))  # NaN for an integral whose pilot is faulty
        if extra_jump is not None:
            self._bend += extra_jump**2
        self._outer = np.zeros(self._bend.shape[1:])  # squared frequencies, per cell

    def add(self, components: slice, share: Floats, jump: Floats) -> None:
        """For a single integral, given each node's `share` of the results and each cell's `jump`."""
        effort = self.effort
        frequencies.of_gaussians(share, jump, self._bend[components], effort.depth, effort.cut, self._outer)

    def add_boxes(self, components: slice, boxes: Boxes, inner: Floats) -> None:
        """For a double integral of boxes. The inner integral's needs are added to `inner`."""
        effort = self.effort
        pilot = effort.deviates, self.weight[components], self._bend[components]
        limits = effort.depth, effort.cut, 20.0**effort.level
        frequencies.of_boxes(*boxes, *pilot, *limits, self._outer, inner[components], self.checksum)

    def outer_density(self) -> Floats:
        """Nodes per unit, (integrals, cells)."""
        return np.sqrt(self._outer) * (self.effort.outer_boost / (FREQUENCY * self._width))

    def new_inner(self) -> Floats:
        """An inner integral that needs nothing yet. Results share outer nodes, but not inner ones."""
        components, cases, cells = self._bend.shape
        return np.zeros((components, cases, len(self.effort.deviates) + 1, cells))

    def inner_spacing(self, inner: Floats) -> Floats:
        """The spacing for `count_rows`."""
        effort = self.effort
        steps = (2 * math.pi / effort.inner_boost) / np.sqrt(inner[:, :, :-2] + 1e-6)
        return fit_spacing(steps, inner, effort.deviates, 0.0 if effort.level else _DOUBTFUL_STEP)
