"""An emulator of just the fitted bins, trained where the posterior lies and weighted by the data's errors."""

import dataclasses
from typing import Self

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.emulation.progress import Progress
from ghostgrid.emulation.regressors import Regressor
from ghostgrid.emulation.surfaces.frame import Frame
from ghostgrid.inference.posterior import Posterior
from ghostgrid.inference.scale import Scale

_THINNEST = 1e-12  # variance of the points in any direction, relative to that along the axes


@dataclasses.dataclass(frozen=True, eq=False)
class Surrogate:
    """A plane, plus a polynomial or a network for the rest. Exact values always correct it."""

    scale: Scale
    frame: Frame
    plane: Floats  # (d, bins)
    regressor: Regressor

    def __call__(self, theta: Floats) -> Floats:
        inputs = self.frame(theta)
        return self.scale.values(self.regressor(inputs) + inputs @ self.plane)

    @classmethod
    def fit(cls, posterior: Posterior, theta: Floats, values: Floats, seed: int, progress: Progress) -> Self:
        """From (n, d) parameters and their exact values."""
        from ghostgrid.emulation.fitting.folds import Folds
        from ghostgrid.emulation.fitting.selection import fit_components

        scale, theta = Scale.of(posterior), theta[:, posterior.varied]
        frame = _round_frame(theta, posterior.prior.log[posterior.varied])
        inputs, targets = frame(theta), scale.targets(values)
        plane = np.linalg.lstsq(inputs, targets - targets.mean(axis=0))[0]
        rest = targets - inputs @ plane

        def score(rows: np.ndarray, predicted: Floats) -> float:
            # The selection is content with 1e-4, which this makes 0.1 sigma over all bins together.
            return float(np.linalg.norm(predicted - rest[rows], axis=1).mean()) / 1000

        fit = fit_components(inputs, rest, Folds.at_random(len(inputs)), score, seed, progress)
        return cls(scale, frame, plane, fit.regressor)


def _round_frame(theta: Floats, log: np.ndarray) -> Frame:
    """The frame in which the points are uncorrelated, with the spread that the regressors expect."""
    warped = Frame(log, np.eye(len(log)), np.zeros(len(log)))(theta)
    spread = warped.std(axis=0)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.corrcoef(warped.T)))
    matrix = axes / np.sqrt(variances.clip(0) + _THINNEST) @ axes.T / (2 * spread[:, None])
    return Frame(log, matrix, -warped.mean(axis=0) @ matrix)
