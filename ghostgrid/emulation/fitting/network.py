"""Training a tanh network on the principal components.

scikit-learn's `MLPRegressor` has no public way to take another update rule than its own, so the gradient
is computed here. A test compares it with scikit-learn's.
"""

import dataclasses
from itertools import pairwise
from typing import Self

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.emulation.fitting.components import principal_components
from ghostgrid.emulation.fitting.polynomial import fit_polynomial
from ghostgrid.emulation.fitting.soap import Soap
from ghostgrid.emulation.progress import Progress
from ghostgrid.emulation.regressors import Network

_BATCH = 256
_ROUND = 100  # steps between reports of progress
_MAX_STEPS = 300_000
# Width and depth, for fewer than so many points. With the unit that carries the bias, these widths fill
# the processor's vectors.
_SHAPES = {1000: (63, 2), 3000: (63, 3), 24_000: (63, 4), 100_000: (95, 4), np.inf: (95, 6)}


@dataclasses.dataclass(frozen=True)
class Plan:
    """The size of a network and of its training."""

    width: int
    depth: int
    steps: int
    decay: float

    @classmethod
    def for_points(cls, points: int) -> Self:
        """More points earn a larger network and more steps, but the time grows slower than they do."""
        width, depth = next(shape for limit, shape in _SHAPES.items() if points < limit)
        return cls(width, depth, min(round(8 * points**0.78), _MAX_STEPS), min(0.3, 150 / points))

    @property
    def pilot(self) -> Self:
        """A short run, which shows whether the whole is worth its time."""
        return dataclasses.replace(self, steps=min(max(self.steps // 6, 500), 5000))

    @property
    def rate(self) -> float:
        return min(0.02, 0.8 / self.depth / self.steps ** (1 / 3))


def fit_network(inputs: Floats, targets: Floats, plan: Plan, seed: int, progress: Progress) -> Network:
    missing = np.isnan(targets)
    if missing.any():
        targets = np.where(missing, fit_polynomial(inputs, targets, 2)(inputs), targets)
    basis, mean = principal_components(targets)
    scores = (targets - mean) @ basis.T
    # One scale for all components keeps the loss equal to the squared error of the targets.
    scale = float(scores[:, 0].std()) / 2 or 1.0
    scores, features = (scores / scale).astype(np.float32), inputs.astype(np.float32)

    random = np.random.default_rng(seed)
    sizes = [inputs.shape[1], *[plan.width] * plan.depth, len(basis)]
    layers = [_glorot(random, *shape) for shape in pairwise(sizes)]
    rounds = -(-plan.steps // _ROUND)
    soap = Soap(layers, plan.rate, rounds * _ROUND, plan.decay)

    def trained() -> Network:
        first, *hidden, last = layers
        return Network(last * scale, basis, mean, first, np.array(hidden))

    for done in range(rounds):
        progress(f"training a {plan.depth} x {plan.width} network", done / rounds)
        for rows in random.integers(len(inputs), size=(_ROUND, _BATCH)):
            soap.step(gradients(layers, features.take(rows, 0), scores.take(rows, 0)))
        if missing.any():
            # A missing value that equals the prediction pulls on nothing.
            targets = np.where(missing, trained()(inputs), targets)
            scores = ((targets - mean) @ basis.T / scale).astype(np.float32)
    return trained()


def gradients(layers: list[Floats], inputs: Floats, targets: Floats) -> list[Floats]:
    """Of half the squared error, averaged over the rows, by each layer. A layer's first row is its bias."""
    units = [inputs]
    for layer in layers:
        sums = units[-1] @ layer[1:]
        sums += layer[0]
        units.append(sums if layer is layers[-1] else np.tanh(sums, sums))
    pull = (units.pop() - targets) / len(inputs)
    ones, found = np.ones(len(inputs), inputs.dtype), [np.empty_like(layer) for layer in layers]
    for layer, below, gradient in zip(layers[::-1], units[::-1], found[::-1], strict=True):
        np.matmul(ones, pull, out=gradient[0])
        np.matmul(below.T, pull, out=gradient[1:])
        if below is not inputs:
            pull = pull @ layer[1:].T
            pull *= 1 - below * below
    return found


def _glorot(random: np.random.Generator, inputs: int, outputs: int) -> Floats:
    """Starting weights that keep the spread of the units alike in all layers (Glorot & Bengio 2010)."""
    limit = (6 / (inputs + outputs)) ** 0.5
    return random.uniform(-limit, limit, (1 + inputs, outputs)).astype(np.float32)
