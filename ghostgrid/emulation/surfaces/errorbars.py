"""Intervals calibrated on held-out points.

Errors are heavy-tailed, and larger for rare objects and far from the training points. So for each bin
the log of the error is regressed on the predicted value and on a measure of doubt, and each level's
interval is a quantile of the errors in units of that trend.
"""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from ghostgrid.arguments import Floats, Ints
from ghostgrid.emulation.surfaces.warp import Warp

LEVELS = (0.68, 0.95)
SIGMAS = (1.0, 2.0)  # the same, for a normal error
FEWEST_CHECKS = 8  # a bin with fewer held-out values above its floor has no error bar

_SHRINKAGE = 10.0  # in points, so that few points give a flat trend
_LEAST_SPREAD = 0.05  # a feature that hardly varied, as on a grid's planes, gets no steep trend
_STEEPEST = 4.0  # in the doubt, which has no limit
_ROUNDING = 1e-12


def doubt(inputs: Floats, targets: Floats, deviation: Floats | None, warp: Warp) -> Floats:
    """(n, bins): the log of the predictive deviation, or without one of the distance from the centre."""
    if deviation is None:
        return np.log1p((inputs**2).sum(axis=1))[:, None] + np.zeros(len(warp.floor))
    of_values = np.sqrt(warp.summed((warp.gains(targets) * deviation) ** 2))
    unit = np.where(warp.scale > 0, warp.scale, warp.values(targets.copy()) + warp.floor)
    return np.log(of_values / unit + _ROUNDING)


@dataclasses.dataclass(frozen=True, eq=False)
class ErrorBars:
    """Half-widths in the units of the targets. Every field has the bins on its first axis."""

    span: Floats  # (bins, 2): the lowest and highest warped value that was checked
    trend: Floats  # (bins, 4): the weights of 1, the value scaled to its span, its square, and the doubt
    quantiles: Floats  # (bins, levels); infinite for a bin that could not be checked

    @classmethod
    def calibrate(cls, level: Floats, doubts: Floats, miss: Floats, usable: NDArray[np.bool_]) -> "ErrorBars":
        """From warped predictions, their doubts and how far they missed, all (n, bins)."""
        bins = level.shape[1]
        bars = cls(np.zeros((bins, 2)), np.zeros((bins, 4)), np.full((bins, len(LEVELS)), np.inf))
        for column in np.flatnonzero(usable.sum(axis=0) >= FEWEST_CHECKS):
            rows = usable[:, column]
            sizes = np.abs(miss[rows, column]) + _ROUNDING
            bars.span[column] = level[rows, column].min(), level[rows, column].max()
            x = _within_span(level[rows, column], bars.span[column])
            features = np.column_stack([np.ones_like(x), x, x**2, doubts[rows, column]])
            bars.trend[column] = _trend(features, np.log(sizes))
            scaled = sizes / np.exp(features @ bars.trend[column])
            bars.quantiles[column] = np.quantile(scaled, LEVELS, method="weibull")
        return bars

    def half_widths(self, values: Floats, doubts: Floats, warp: Warp) -> Floats:
        """(n, levels, bins), from (n, bins) values and their doubts."""
        constant, slope, bend, by_doubt = self.trend.T
        scaled = _within_span(warp.whole.targets(values), self.span)
        size = np.exp(constant + scaled * (slope + scaled * bend) + by_doubt * doubts)
        return size[:, None] * self.quantiles.T

    def select(self, bins: Ints) -> "ErrorBars":
        return ErrorBars(self.span[bins], self.trend[bins], self.quantiles[bins])


def interval_end(values: Floats, half_widths: Floats, warp: Warp, high: bool) -> Floats:
    """One end of the intervals of (n, bins) values. Under the floor only an upper limit is claimed."""
    with np.errstate(over="ignore"):
        end = warp.whole.values(warp.whole.targets(values) + (half_widths if high else -half_widths))
    unresolved = np.maximum(np.where(np.isinf(end), 0.0, end), warp.floor) if high else 0.0
    return np.where(warp.resolves(values), end, unresolved)


def _within_span(level: Floats, span: Floats) -> Floats:
    low, high = span.T
    return np.clip((2 * level - low - high) / (high - low + _ROUNDING), -1, 1)


def _trend(features: Floats, log_sizes: Floats) -> Floats:
    centre, spread = features[:, 1:].mean(axis=0), features[:, 1:].std(axis=0) + _LEAST_SPREAD
    standard = (features[:, 1:] - centre) / spread
    moments = standard.T @ standard + _SHRINKAGE * np.eye(len(centre))
    slopes = np.linalg.solve(moments, standard.T @ log_sizes) / spread
    slopes[-1] = np.clip(slopes[-1], 0.0, _STEEPEST)  # more doubt never narrows an interval
    return np.concatenate([[log_sizes.mean() - slopes @ centre], slopes])
