"""An emulator's numbers: values, derivatives and intervals as functions of plain arrays."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.emulation.regressors import Regressor
from ghostgrid.emulation.surfaces.errorbars import ErrorBars, doubt
from ghostgrid.emulation.surfaces.frame import Frame
from ghostgrid.emulation.surfaces.warp import Warp

_BLOCK = 512  # sets at a time, so that work stays in the processor's cache and memory stays flat


@dataclasses.dataclass(frozen=True, eq=False)
class Surface:
    """One regressor between a frame and a warp. Every method takes (n, d) parameters."""

    frame: Frame
    regressor: Regressor
    warp: Warp
    bars: ErrorBars

    def __call__(self, theta: Floats) -> Floats:
        if len(theta) > _BLOCK:
            return in_blocks(self, theta)
        return self.warp.values(self.regressor(self.frame(theta)))

    def slopes(self, theta: Floats) -> Floats:
        """(n, d, bins)."""
        inputs = self.frame(theta)
        gains = self.warp.gains(self.regressor(inputs))
        return self.frame.chain(theta, self.warp.summed(self.regressor.slopes(inputs) * gains[:, None]))

    def intervals(self, theta: Floats) -> Floats:
        """(n, levels, 2, bins)."""
        inputs = self.frame(theta)
        targets = self.regressor(inputs)
        doubts = doubt(inputs, targets, self.regressor.deviation(inputs), self.warp)
        return self.bars.around(self.warp.values(targets), doubts, self.warp)

    def restricted(
        self, bins: Ints, names: Sequence[str], vary: Sequence[str], fixed: Mapping[str, float]
    ) -> "Surface":
        """Only these bins, as a function of only `vary`."""
        warp, targets = self.warp.select(bins)
        frame = self.frame.restricted(names, vary, fixed)
        return Surface(frame, self.regressor.select(targets), warp, self.bars.select(bins))

    @property
    def description(self) -> str:
        return self.regressor.description


@dataclasses.dataclass(frozen=True, eq=False)
class Refined:
    """`local` within the first radius of its frame, `wide` beyond the second, and a smooth blend between."""

    wide: "Surface | Refined"
    local: Surface
    radii: Floats  # (2,)

    def __call__(self, theta: Floats) -> Floats:
        if len(theta) > _BLOCK:
            return in_blocks(self, theta)
        return self._blended(theta, self.wide, self.local)

    def slopes(self, theta: Floats) -> Floats:
        slopes = self._blended(theta, self.wide.slopes, self.local.slopes)
        inputs = self.local.frame(theta)
        depth = self._depth(inputs)
        shell = (depth > 0) & (depth < 1)
        if shell.any():
            theta, inputs, depth = theta[shell], inputs[shell], depth[shell, None]
            by_input = 12 * depth * (depth - 1) * inputs / np.ptp(self.radii**2)
            step = self.local(theta) - self.wide(theta)
            slopes[shell] += self.local.frame.chain(theta, by_input[:, :, None]) * step[:, None]
        return slopes

    def intervals(self, theta: Floats) -> Floats:
        return self._blended(theta, self.wide.intervals, self.local.intervals)

    def restricted(
        self, bins: Ints, names: Sequence[str], vary: Sequence[str], fixed: Mapping[str, float]
    ) -> "Refined":
        request = (bins, names, vary, fixed)
        return Refined(self.wide.restricted(*request), self.local.restricted(*request), self.radii)

    @property
    def warp(self) -> Warp:
        return self.wide.warp

    @property
    def description(self) -> str:
        return f"{self.wide.description}; near samples, {self.local.description}"

    def _depth(self, inputs: Floats) -> Floats:
        """0 or less outside the outer radius, 1 or more inside the inner."""
        inner, outer = self.radii.tolist()
        return (outer**2 - (inputs * inputs).sum(axis=1)) / (outer**2 - inner**2)

    def _blended(
        self, theta: Floats, wide: Callable[[Floats], Floats], local: Callable[[Floats], Floats]
    ) -> Floats:
        depth = self._depth(self.local.frame(theta))
        if depth.min() >= 1:
            return local(theta)
        result = wide(theta)
        if (core := depth >= 1).any():
            result[core] = local(theta[core])
        if (shell := (depth > 0) & ~core).any():
            weight = (depth**2 * (3 - 2 * depth))[shell].reshape(-1, *[1] * (result.ndim - 1))
            result[shell] = (1 - weight) * result[shell] + weight * local(theta[shell])
        return result


def in_blocks(function: Callable[[Floats], Floats], theta: Floats, block: int = _BLOCK) -> Floats:
    first = function(theta[:block])
    result = np.empty((len(theta), *first.shape[1:]))
    result[:block] = first
    for start in range(block, len(theta), block):
        result[start : start + block] = function(theta[start : start + block])
    return result
