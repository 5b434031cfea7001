"""A surface whose outputs are resampled: what an evaluator calls for points between the trained ones."""

import math
from collections.abc import Sequence

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.emulation.answering.plans import Answer
from ghostgrid.emulation.report import Checks, second_moments
from ghostgrid.emulation.surfaces.composite import AnySurface
from ghostgrid.emulation.surfaces.errorbars import SIGMAS
from ghostgrid.emulation.surfaces.surface import BLOCK, in_blocks
from ghostgrid.emulation.surfaces.warp import Warp

_BLOCK_VALUES = 2**16  # interpolated at once, so that they stay in the processor's cache


class Resampled:
    """Has the methods of a `Surface`. `surface` gives the bins of each answer in turn."""

    def __init__(self, surface: AnySurface, answers: Sequence[Answer]) -> None:
        ends = np.cumsum([len(answer.bins) for answer in answers]).tolist()
        starts = [0, *ends[:-1]]
        self._surface = surface
        self._parts = [(a.resampling, slice(*span)) for a, *span in zip(answers, starts, ends, strict=True)]
        self._error = np.concatenate([answer.error for answer in answers])
        points = max(math.prod(answer.resampling.point_shape) for answer in answers)
        self._block = min(max(_BLOCK_VALUES // points, 1), BLOCK)
        measures = zip(surface.warp.floor[starts], surface.warp.scale[starts], strict=True)
        self.warp = Warp.of(measures, [len(answer.error) for answer in answers], [1] * len(answers))

    def __call__(self, theta: Floats) -> Floats:
        if len(theta) > self._block:
            return in_blocks(self, theta, self._block)
        return self._resampled(self._surface(theta))

    def slopes(self, theta: Floats) -> Floats:
        values, slopes = self._surface(theta), self._surface.slopes(theta)
        return _joined([each.slopes(values[:, bins], slopes[..., bins]) for each, bins in self._parts])

    def half_widths(self, theta: Floats) -> Floats:
        values, halves = self._surface(theta), self._surface.half_widths(theta)
        own = _joined([each.half_widths(values[:, bins], halves[..., bins]) for each, bins in self._parts])
        return np.sqrt(own**2 + np.outer(SIGMAS, self._error) ** 2)

    def covariance(self, checks: Checks) -> Floats:
        """From the held-out errors of the answers' bins, carried through the same interpolation."""
        values, missing = self._surface(checks.points), np.isnan(checks.error)
        exact = self._surface.warp.exact(values, np.where(missing, 0.0, checks.error), checks.counted)
        error, counted = self.warp.errors(self._resampled(values), self._resampled(exact))
        counted &= ~_joined([each.touches(missing[:, bins]) for each, bins in self._parts])
        return second_moments(error, counted) + np.diag(self._error**2)

    def _resampled(self, values: Floats) -> Floats:
        return _joined([each(values[:, bins]) for each, bins in self._parts])


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)
