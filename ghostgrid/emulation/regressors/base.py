"""What every regressor does."""

import dataclasses
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from ghostgrid.arguments import Floats, Ints


@dataclasses.dataclass(frozen=True, eq=False)
class Regressor(ABC):
    """Maps (n, d) inputs of order one to (n, targets). Every field is an array, and is stored."""

    kind: ClassVar[str]  # its name in stores

    @abstractmethod
    def __call__(self, inputs: Floats) -> Floats: ...

    @abstractmethod
    def slopes(self, inputs: Floats) -> Floats:
        """(n, d, targets): the derivative of each target by each input."""

    @abstractmethod
    def select(self, targets: Ints) -> Self:
        """The regressor of these targets alone."""

    @property
    @abstractmethod
    def description(self) -> str: ...

    def deviation(self, inputs: Floats) -> Floats | None:
        """(n, targets): the predictive standard deviation, if it has one."""
        return None

    def __getstate__(self) -> dict[str, Any]:
        """Without what was cached, which can be far larger."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}


@dataclasses.dataclass(frozen=True, eq=False)
class PCARegressor(Regressor):
    """Computes features of the inputs, from which principal components follow linearly."""

    readout: Floats  # (features, components); the first feature is the constant 1
    basis: Floats  # (components, targets)
    mean: Floats  # (targets,)

    def select(self, targets: Ints) -> Self:
        return dataclasses.replace(self, basis=self.basis[:, targets], mean=self.mean[targets])

    def _output_matrices(self) -> list[Floats]:
        """Readout and basis, multiplied together unless that makes more work than it saves."""
        (features, components), targets = self.readout.shape, len(self.mean)
        readout = self.readout.astype(np.float64)
        if features * targets <= 1.5 * components * (features + targets):
            return [readout @ self.basis]
        return [readout, np.ascontiguousarray(self.basis)]
