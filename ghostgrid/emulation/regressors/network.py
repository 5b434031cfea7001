"""Principal components from a tanh network."""

import dataclasses
from functools import cached_property, reduce

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.emulation.regressors.base import PCARegressor

# Batches run in single precision, which is twice as fast and rounds to a few parts in a million.
# Fewer sets than this run in double precision, so that optimisers can take finite differences.
SINGLE_PRECISION_FROM = 64

_SATURATED = 30.0  # tanh of this is exactly 1


@dataclasses.dataclass(frozen=True, eq=False)
class Network(PCARegressor):
    """In each matrix the first row is the bias."""

    kind = "network"

    first: Floats  # (1 + d, width)
    hidden: Floats  # (depth - 1, 1 + width, width)

    def __call__(self, inputs: Floats) -> Floats:
        if len(inputs) < SINGLE_PRECISION_FROM:
            bias, first, hidden, outputs = self._double
        else:
            bias, first, hidden, outputs = self._single
            inputs = inputs.astype(np.float32)
        units = inputs.dot(first)
        units += bias
        np.tanh(units, units)
        for weights in hidden:
            units = units.dot(weights)
            np.tanh(units, units)
        for weights in outputs:
            units = units.dot(weights)
        return units + self.mean

    def slopes(self, inputs: Floats) -> Floats:
        bias, first, hidden, outputs = self._double
        units = np.tanh(inputs @ first + bias)
        slopes = first * (1 - units**2)[:, None]
        for weights in hidden:
            units = np.tanh(units @ weights)
            slopes = slopes.reshape(-1, len(weights)).dot(weights).reshape(slopes.shape)
            slopes *= (1 - units**2)[:, None]
        return reduce(np.dot, outputs, slopes.reshape(-1, slopes.shape[-1])).reshape(*inputs.shape, -1)

    @property
    def description(self) -> str:
        shape = f"{len(self.hidden) + 1} x {self.first.shape[1]}"
        return f"{shape} tanh network on {len(self.basis)} principal components"

    @cached_property
    def _double(self) -> tuple[Floats, Floats, list[Floats], list[Floats]]:
        return self._layers(np.float64)

    @cached_property
    def _single(self) -> tuple[Floats, Floats, list[Floats], list[Floats]]:
        return self._layers(np.float32)

    def _layers(self, dtype: type) -> tuple[Floats, Floats, list[Floats], list[Floats]]:
        """Each layer gains a unit that is always 1, which carries the next layer's bias at no cost."""
        layers: list[Floats] = [
            np.column_stack([_SATURATED * np.eye(len(weights), 1), weights]).astype(dtype, order="C")
            for weights in (self.first, *self.hidden)
        ]
        first, *hidden = layers
        return first[:1], first[1:], hidden, [matrix.astype(dtype) for matrix in self._output_matrices()]
