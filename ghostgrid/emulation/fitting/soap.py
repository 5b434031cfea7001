"""The update rule for scikit-learn's network: Adam in the eigenbasis of each layer's gradients.

This is SOAP (Vyas et al. 2024). On smooth, noise-free targets the loss is so badly conditioned that
plain Adam crawls. A layer's curvature is close to a Kronecker product of two small matrices, and
rotating into their eigenvectors removes most of the trouble for about twice the cost of a step.
"""

import numpy as np

from ghostgrid.arguments import Floats

_MOMENTUM = 0.97
_MEMORY = 0.97
_WARM_UP = 100  # steps
_GATHER_EVERY = 4  # steps between updates of the two matrices
_ROTATE_EVERY = 40  # steps between updates of their eigenvectors


class Soap:
    """Stands in for an `MLPRegressor`'s optimiser. The rate falls to zero over `steps` steps."""

    def __init__(self, weights: list[Floats], rate: float, steps: int, decay: float) -> None:
        self.taken = 0
        self._layers = [_Layer(len(matrix) + 1, matrix.shape[1]) for matrix in weights]
        self._rate, self._steps, self._decay = rate, steps, decay

    def update_params(self, params: list[Floats], grads: list[Floats]) -> None:
        """Both lists hold every layer's weights and then every layer's biases."""
        step, count = self.taken + 1, len(self._layers)
        rate = self._rate * min(step / _WARM_UP, 1 - self.taken / self._steps)
        unbiased = rate * (1 - _MEMORY**step) ** 0.5 / (1 - _MOMENTUM**step)
        for index, layer in enumerate(self._layers):
            change = layer.direction(grads[index], grads[count + index], self.taken)
            change *= unbiased
            params[index] *= 1 - rate * self._decay
            params[index] -= change[1:]
            params[count + index] -= change[0]
        self.taken = step

    def iteration_ends(self, time_step: int) -> None:
        """scikit-learn calls this after each pass."""


class _Layer:
    def __init__(self, rows: int, columns: int) -> None:
        self._gradient, self._mean, self._square = np.zeros((3, rows, columns), np.float32)
        self._row_moment = np.zeros((rows, rows), np.float32)
        self._column_moment = np.zeros((columns, columns), np.float32)
        self._left, self._right = np.eye(rows, dtype=np.float32), np.eye(columns, dtype=np.float32)

    def direction(self, of_weights: Floats, of_biases: Floats, step: int) -> Floats:
        gradient = self._gradient
        gradient[0], gradient[1:] = of_biases, of_weights
        if step % _GATHER_EVERY == 0:
            share = _GATHER_EVERY * (1 - _MEMORY)
            self._row_moment += share * (gradient @ gradient.T - self._row_moment)
            self._column_moment += share * (gradient.T @ gradient - self._column_moment)
        if step % _ROTATE_EVERY == 0:
            mean = self._left @ self._mean @ self._right.T
            self._left = np.linalg.eigh(self._row_moment).eigenvectors
            self._right = np.linalg.eigh(self._column_moment).eigenvectors
            self._mean = self._left.T @ mean @ self._right
        rotated = self._left.T @ gradient @ self._right
        self._mean += (1 - _MOMENTUM) * (rotated - self._mean)
        self._square += (1 - _MEMORY) * (rotated * rotated - self._square)
        return self._left @ (self._mean / (np.sqrt(self._square) + 1e-14)) @ self._right.T
