"""From parameters to a regressor's inputs."""

import dataclasses
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ghostgrid.arguments import Floats, Ints
from ghostgrid.tabulation.box import Box


@dataclasses.dataclass(frozen=True, eq=False)
class Frame:
    """Takes the logarithm of some parameters, then applies an affine map."""

    logarithmic: NDArray[np.bool_]  # (parameters,)
    matrix: Floats  # (parameters, inputs)
    offset: Floats  # (inputs,)

    @classmethod
    def of_box(cls, box: Box) -> "Frame":
        """Puts the box between -1 and 1."""
        limits = np.array([box.low, box.high])
        low, high = np.log(limits, where=box.log, out=limits)
        return cls(box.log, np.diag(2 / (high - low)), (low + high) / (low - high))

    def __call__(self, theta: Floats) -> Floats:
        if len(self._logged):
            logs = np.log(theta.take(self._logged, 1))
            theta = theta.copy()
            theta[:, self._logged] = logs
        inputs = theta.dot(self.matrix)
        inputs += self.offset
        return inputs

    def undo(self, inputs: Floats) -> Floats:
        theta = np.linalg.solve(self.matrix.T, (inputs - self.offset).T).T.astype(np.float64, order="C")
        theta[:, self._logged] = np.exp(theta[:, self._logged])
        return theta

    def chain(self, theta: Floats, slopes: Floats) -> Floats:
        """Turns (n, inputs, k) derivatives by the inputs into (n, parameters, k) by the parameters."""
        return (self.matrix @ slopes) / np.where(self.logarithmic, theta, 1.0)[:, :, None]

    def restricted(self, names: Sequence[str], vary: Sequence[str], fixed: Mapping[str, float]) -> "Frame":
        """The frame of `vary`, with the rest of its parameters, `names`, folded into the offset.

        `vary` may name others, which then have no effect: a caller can pass what the table held fixed.
        """
        held = np.array([name not in vary for name in names])
        values = np.array([[fixed[name] for name in names if name not in vary]], dtype=float)
        offset = Frame(self.logarithmic[held], self.matrix[held], self.offset)(values)[0]
        picks = np.array([[name == other for other in names] for name in vary], bool).reshape(-1, len(names))
        return Frame(picks @ self.logarithmic, picks @ self.matrix, offset)

    @cached_property
    def _logged(self) -> Ints:
        return np.flatnonzero(self.logarithmic)
