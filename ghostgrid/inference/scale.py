"""The scale on which predictions are nearly linear in the parameters, for the search and the emulator."""

import dataclasses
from typing import Self

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.inference.posterior import Posterior

_SOFTNESS = 0.03  # of a bin's error: smaller values need no relative accuracy


@dataclasses.dataclass(frozen=True, eq=False)
class Scale:
    """The logarithm of each value over the measured one, in units of that bin's error."""

    soft: Floats
    level: Floats
    error: Floats

    @classmethod
    def of(cls, posterior: Posterior) -> Self:
        values = np.concatenate([term.data.values for term in posterior.likelihoods])
        error = np.concatenate([term.fractional_error for term in posterior.likelihoods]).clip(max=1.0)
        soft = _SOFTNESS * error * values
        return cls(soft, values + soft, error)

    def targets(self, values: Floats) -> Floats:
        return np.log((np.maximum(values, 0) + self.soft) / self.level) / self.error

    def values(self, targets: Floats) -> Floats:
        return np.maximum(np.exp(np.minimum(targets * self.error, 100)) * self.level - self.soft, 0)
