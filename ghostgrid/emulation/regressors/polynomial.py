"""Principal components as polynomials of the parameters."""

import dataclasses
from functools import cached_property, reduce

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.emulation.regressors.base import PCARegressor


class Monomials:
    """Evaluates terms, given as (terms, d) powers in order of degree, with one product for each."""

    def __init__(self, powers: Ints) -> None:
        self.powers = powers
        self._index = {tuple(row): term for term, row in enumerate(powers.tolist())}
        degrees = powers.sum(axis=1)
        self._levels = []
        for degree in range(1, degrees[-1] + 1):
            terms = np.flatnonzero(degrees == degree)
            factors = powers[terms].argmax(axis=1)
            self._levels.append((slice(terms[0], terms[-1] + 1), self.lowered(terms, factors), factors))

    def lowered(self, terms: Ints, factors: Ints | int) -> Ints:
        """The terms that are `terms` divided by the inputs `factors`."""
        powers = self.powers[terms] - np.eye(self.powers.shape[1], dtype=int)[factors]
        return np.array([self._index[tuple(row)] for row in powers.tolist()], dtype=int)

    def __call__(self, inputs: Floats) -> Floats:
        columns = inputs.T.copy()
        values = np.empty((len(self.powers), len(inputs)))
        values[0] = 1.0
        for terms, parents, factors in self._levels:
            np.multiply(values.take(parents, 0), columns.take(factors, 0), out=values[terms])
        return values.T


@dataclasses.dataclass(frozen=True, eq=False)
class Polynomial(PCARegressor):
    kind = "polynomial"

    powers: Ints  # (terms, d)

    def __call__(self, inputs: Floats) -> Floats:
        return reduce(np.dot, self._outputs, self._monomials(inputs)) + self.mean

    def slopes(self, inputs: Floats) -> Floats:
        terms = self._monomials(inputs)
        slopes = np.stack([terms[:, used] @ weights for used, weights in self._derivatives], axis=1)
        return reduce(np.matmul, self._outputs[1:], slopes)

    @property
    def description(self) -> str:
        return f"polynomial of degree {self.powers[-1].sum()} on {len(self.basis)} principal components"

    @cached_property
    def _monomials(self) -> Monomials:
        return Monomials(self.powers)

    @cached_property
    def _outputs(self) -> list[Floats]:
        return self._output_matrices()

    @cached_property
    def _derivatives(self) -> list[tuple[Ints, Floats]]:
        """For each input, the terms of the derivative and their weights."""
        derivatives = []
        for factor, powers in enumerate(self.powers.T):
            terms = np.flatnonzero(powers)
            weights = powers[terms, None] * self._outputs[0][terms]
            derivatives.append((self._monomials.lowered(terms, factor), weights))
        return derivatives
