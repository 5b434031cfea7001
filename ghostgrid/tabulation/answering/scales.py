"""The space in which values are interpolated: as they are, their logarithm, or a cdf's probit."""

import dataclasses
import math
from typing import Literal

import numpy as np
from scipy.special import ndtr, ndtri

from ghostgrid.arguments import Floats

SATURATED = 8.5  # a probit beyond which a cdf rounds to 1


@dataclasses.dataclass(frozen=True)
class Scale:
    """Values under `noise` say only that the truth is tiny. No result exceeds `ceiling`."""

    kind: Literal["plain", "unsigned", "log", "probit"]  # "unsigned" is plain, but never below zero
    noise: float = 0.0
    ceiling: float | None = None

    def forward(self, values: Floats) -> Floats:
        if self.kind in ("plain", "unsigned"):
            return values
        if self.kind == "probit":  # straight for a Gaussian, and smooth in both tails of others
            return np.clip(ndtri(np.clip(values, 0, 1)), -SATURATED, SATURATED)
        with np.errstate(divide="ignore"):
            return np.log(values)

    def invert(self, values: Floats) -> None:
        """Undo `forward`, in place."""
        if self.kind == "log":
            np.exp(values, values)
        elif self.kind == "unsigned":
            np.maximum(values, 0.0, out=values)
        elif self.kind == "probit":
            zero = values <= 1e-9 - SATURATED
            ndtr(values, out=values)
            values[zero] = 0.0
        if self.ceiling is not None:
            np.minimum(values, self.ceiling, out=values)

    @property
    def level(self) -> tuple[float, float]:
        """A row of the kernels' `levels`."""
        noise = -math.inf if self.kind == "plain" else self.forward(np.array([self.noise]))[0]
        return noise, self.kind == "probit"


def smoother_in_log(values: Floats, nodes: list[Floats]) -> bool:
    """Whether non-negative `values` are better predicted from their neighbours in the logarithm.

    Each inner node is left out in turn, along each axis that `nodes` describes.
    """
    errors = np.zeros(2)
    for axis, x in enumerate(nodes):
        lines = np.moveaxis(values, axis, 0)
        for i in range(1, len(x) - 1):
            others = [j for j in range(max(0, i - 2), min(len(x), i + 3)) if j != i]
            weights = [math.prod((x[i] - x[k]) / (x[j] - x[k]) for k in others if k != j) for j in others]
            usable = (lines[[i, *others]] > 0).all(axis=0)
            truth, neighbours = lines[i][usable], lines[others][:, usable]
            with np.errstate(over="ignore"):
                guesses = np.array([weights @ neighbours, np.exp(weights @ np.log(neighbours))])
                errors += np.minimum(np.abs(guesses / truth - 1), 1).sum(axis=1)
    return bool(errors[1] < errors[0])
