"""An emulator's numbers: values, derivatives and error bars as functions of plain arrays."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.emulation.regressors import Regressor
from ghostgrid.emulation.surfaces.errorbars import ErrorBars, doubt
from ghostgrid.emulation.surfaces.frame import Frame
from ghostgrid.emulation.surfaces.warp import Warp

BLOCK = 512  # sets at a time, so that work stays in the processor's cache and memory stays flat


@dataclasses.dataclass(frozen=True, eq=False)
class Surface:
    """One regressor between a frame and a warp. Every method takes (n, d) parameters."""

    frame: Frame
    regressor: Regressor
    warp: Warp
    bars: ErrorBars

    def __call__(self, theta: Floats) -> Floats:
        if len(theta) > BLOCK:
            return in_blocks(self, theta)
        return self.warp.values(self.regressor(self.frame(theta)))

    def slopes(self, theta: Floats) -> Floats:
        """(n, d, bins)."""
        inputs = self.frame(theta)
        gains = self.warp.gains(self.regressor(inputs))
        return self.frame.chain(theta, self.warp.summed(self.regressor.slopes(inputs) * gains[:, None]))

    def half_widths(self, theta: Floats) -> Floats:
        """(n, levels, bins): those of the intervals, in the units of the targets."""
        inputs = self.frame(theta)
        targets = self.regressor(inputs)
        doubts = doubt(inputs, targets, self.regressor.deviation(inputs), self.warp)
        return self.bars.half_widths(self.warp.values(targets), doubts, self.warp)

    def selected(self, bins: Ints) -> "Surface":
        """Only these bins."""
        warp, targets = self.warp.select(bins)
        return Surface(self.frame, self.regressor.select(targets), warp, self.bars.select(bins))

    def restricted(self, names: Sequence[str], vary: Sequence[str], fixed: Mapping[str, float]) -> "Surface":
        """As a function of only `vary`, among its parameters `names`."""
        return dataclasses.replace(self, frame=self.frame.restricted(names, vary, fixed))

    @property
    def description(self) -> str:
        return self.regressor.description


def in_blocks(function: Callable[[Floats], Floats], theta: Floats, block: int = BLOCK) -> Floats:
    first = function(theta[:block])
    result = np.empty((len(theta), *first.shape[1:]))
    result[:block] = first
    for start in range(block, len(theta), block):
        result[start : start + block] = function(theta[start : start + block])
    return result
