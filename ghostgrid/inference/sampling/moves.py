"""Metropolis steps for many independent chains at once, in the prior's normal coordinates."""

import dataclasses
import math
from collections.abc import Callable
from typing import Self

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.inference.sampling.mixture import Mixture

LogLikelihood = Callable[[Floats], Floats]

_EVOLVE, _JUMP = 0.1, 0.45  # shares of the steps; the rest are nudges
_LEAP = 0.1  # share of differential steps that take the whole difference, which can cross between modes
_NUDGE_ACCEPTANCE = 0.3


@dataclasses.dataclass(frozen=True, eq=False)
class Moves:
    """Proposals made from an `archive` of earlier points. Nothing adapts while they run, and the kind of
    each step is drawn at random, so that any number of steps together is reversible.

    Differential evolution (ter Braak & Vrugt 2008) adds a scaled difference of two archived points. A jump
    is an independent draw from the mixture, and a nudge a step within one of its components.
    """

    archive: Floats
    mixture: Mixture
    size: Floats  # of a nudge, up to 1; an array of no dimensions

    @classmethod
    def around(cls, archive: Floats, size: float, random: np.random.Generator) -> Self:
        return cls(archive, Mixture.fit(archive, int(random.integers(2**31))), np.array(size))

    def run(
        self,
        log_likelihood: LogLikelihood,
        points: Floats,
        values: Floats,
        steps: int,
        random: np.random.Generator,
        temperature: float = 1.0,
    ) -> tuple[Floats, Floats, float]:
        """The points and their log-likelihoods after `steps`, and a better size for later nudges."""
        points, values, count = points.copy(), values.copy(), len(points)
        density, shares, distances = self.mixture.locate(points)
        log_prior = -0.5 * np.einsum("nd,nd->n", points, points)
        rates = []
        for kind in random.random(steps):
            if kind < _EVOLVE:
                new = points + self._differences(count, random)
            elif kind < _EVOLVE + _JUMP:
                new = self.mixture.draw(count, random)
            else:
                size = np.minimum(self.size * np.exp(random.uniform(-0.7, 0.7, count)), 1.0)
                new = self.mixture.nudge(points, shares, distances, size, random)
            located = self.mixture.locate(new)
            new_values, new_prior = log_likelihood(new), -0.5 * np.einsum("nd,nd->n", new, new)
            odds = new_prior - log_prior + (0.0 if kind < _EVOLVE else density - located[0])
            # Written so that a chain at minus infinity takes any finite proposal.
            taken = new_values > values - temperature * (odds + random.standard_exponential(count))
            state = (points, values, log_prior, density, shares, distances)
            for old, fresh in zip(state, (new, new_values, new_prior, *located), strict=True):
                old[taken] = fresh[taken]
            if kind >= _EVOLVE + _JUMP:
                rates.append(np.count_nonzero(taken) / count)
        change = math.exp(2 * (sum(rates) / len(rates) - _NUDGE_ACCEPTANCE)) if rates else 1.0
        return points, values, min(float(self.size) * change, 1.0)

    def _differences(self, count: int, random: np.random.Generator) -> Floats:
        first, second = self.archive[random.integers(len(self.archive), size=(2, count))]
        usual = 2.38 / math.sqrt(2 * self.archive.shape[1]) * np.exp(-2 * random.random(count))
        return np.where(random.random(count) < _LEAP, 1.0, usual)[:, None] * (first - second)
