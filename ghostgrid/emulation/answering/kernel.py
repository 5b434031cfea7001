"""A surface whose outputs are resampled: what an evaluator calls for points between the trained ones."""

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
        self._surface = surface
        ends = np.cumsum([len(answer.bins) for answer in answers]).tolist()
        self._parts = [(slice(end - len(a.bins), end), a) for end, a in zip(ends, answers, strict=True)]
        points = max(np.prod(a.resampling.point_shape) for a in answers if a.resampling)
        self._block = int(np.clip(_BLOCK_VALUES // points, 1, BLOCK))
        firsts, sizes = [columns.start for columns, _ in self._parts], [answer.size for answer in answers]
        measures = zip(surface.warp.floor[firsts], surface.warp.scale[firsts], strict=True)
        self.warp = Warp.of(measures, sizes, [1] * len(sizes))

    def __call__(self, theta: Floats) -> Floats:
        if len(theta) > self._block:
            return in_blocks(self, theta, self._block)
        return self._resampled(self._surface(theta))

    def slopes(self, theta: Floats) -> Floats:
        values, slopes = self._surface(theta), self._surface.slopes(theta)
        return _joined(
            [
                a.resampling.slopes(values[:, part], slopes[..., part]) if a.resampling else slopes[..., part]
                for part, a in self._parts
            ]
        )

    def half_widths(self, theta: Floats) -> Floats:
        values, halves = self._surface(theta), self._surface.half_widths(theta)
        return _joined(
            [
                np.hypot(
                    a.resampling.half_widths(values[:, part], halves[..., part]), np.outer(SIGMAS, a.error)
                )
                if a.resampling
                else halves[..., part]
                for part, a in self._parts
            ]
        )

    def covariance(self, checks: Checks) -> Floats:
        """From the held-out errors of the answers' bins, carried through the same interpolation."""
        values = self._surface(checks.points)
        missing = np.isnan(checks.error)
        exact = self._surface.warp.exact(values, np.where(missing, 0.0, checks.error), checks.counted)
        error, counted = self.warp.errors(self._resampled(values), self._resampled(exact))
        counted &= ~_joined(
            [
                a.resampling.touches(missing[:, part]) if a.resampling else missing[:, part]
                for part, a in self._parts
            ]
        )
        added = np.concatenate([np.broadcast_to(answer.error, answer.size) for _, answer in self._parts])
        return second_moments(error, counted) + np.diag(added**2)

    def _resampled(self, values: Floats) -> Floats:
        return _joined(
            [a.resampling(values[:, part]) if a.resampling else values[:, part] for part, a in self._parts]
        )


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)
