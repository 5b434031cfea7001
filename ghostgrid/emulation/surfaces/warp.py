"""From values to a regressor's targets, and back.

Most bins are emulated as log(value + floor / 10). The soft floor keeps an empty tail from taking all of
the regressor's effort. A bin that has a scale is only divided by that. One that can be negative has a
scale and no floor, and its errors are measured against the scale.
"""

import dataclasses
from collections.abc import Collection, Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ghostgrid.arguments import Floats, Ints
from ghostgrid.observables import NumberCounts, Observable

SOFTNESS = 0.1
SMALLEST_FLOOR = 1e-200

_DYNAMIC_RANGE = 1e7  # of an output that has no floor of its own


def floor_and_scale(observable: Observable, values: Floats) -> tuple[float, float]:
    """One or the other: a scale if there are negative values, and otherwise a floor."""
    values = values[~np.isnan(values)]
    if values.min() < -observable.floor:
        return 0.0, float(values.std()) or float(-values.min())
    if observable.floor:
        # Well above quadrature's own floor, and below what surveys reach: 1e-7 Mpc^-3, 0.01 deg^-2.
        return float(f"{observable.floor * (10 if isinstance(observable, NumberCounts) else 100):g}"), 0.0
    # Zeros among counted objects mean that the smallest other value is about one object.
    resolution = values[values > 0].min() if values.min() == 0 < values.max() else 0.0
    return float(max(values.max() / _DYNAMIC_RANGE, resolution, SMALLEST_FLOOR)), 0.0


@dataclasses.dataclass(frozen=True, eq=False)
class Warp:
    """Each bin is the sum of one or more targets, such as its populations."""

    floor: Floats  # (bins,); 0 for a bin that can be negative
    scale: Floats  # (bins,); 0 for a logarithmic bin
    owner: Ints  # (targets,), increasing: the bin of each

    @classmethod
    def of(cls, measures: Iterable[tuple[float, float]], sizes: list[int], parts: list[int]) -> "Warp":
        """From each output's floor and scale, number of bins, and number of targets for a bin."""
        floor, scale = np.repeat(list(measures), sizes, axis=0).T.copy()
        return cls(floor, scale, np.repeat(np.arange(len(floor)), np.repeat(parts, sizes)))

    @classmethod
    def of_values(cls, observables: Collection[Observable], values: Floats) -> "Warp":
        """With the floors and scales that suit (n, bins) values of these observables."""
        sizes = [observable.size for observable in observables]
        columns = np.split(values, np.cumsum(sizes)[:-1], axis=1)
        return cls.of(map(floor_and_scale, observables, columns), sizes, [1] * len(sizes))

    def targets(self, parts: Floats) -> Floats:
        soft, linear, scale = self._by_target
        targets = parts + soft
        targets[:, linear] = 1.0
        np.log(targets, targets)
        targets[:, linear] = parts[:, linear] / scale
        return targets

    def values(self, targets: Floats) -> Floats:
        """`targets` is overwritten."""
        soft, linear, scale = self._by_target
        if len(linear):
            plain = np.maximum(targets[:, linear] * scale, self._lowest[self.owner[linear]])
            targets[:, linear] = 0.0
        np.exp(targets, targets)
        np.maximum(targets, soft, out=targets)
        targets -= soft
        if len(linear):
            targets[:, linear] = plain
        return self.summed(targets)

    def gains(self, targets: Floats) -> Floats:
        """The derivative of each target's value by the target."""
        soft, linear, scale = self._by_target
        gains = np.exp(np.where(soft > 0, targets, 0.0))
        gains[gains <= soft] = 0.0
        gains[:, linear] = scale * (targets[:, linear] > self._lowest[self.owner[linear]])
        return gains

    def summed(self, parts: Floats) -> Floats:
        """The sum over each bin's targets, along the last axis."""
        if len(self.owner) == len(self.floor):
            return parts
        return np.add.reduceat(parts, self._starts, axis=-1)

    def errors(self, predicted: Floats, exact: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """Signed errors, and which of them count. Under the floor they are relative to the floor."""
        unit = np.where(self.floor > 0, np.maximum(exact, self.floor), self.scale)
        return (predicted - exact) / unit, self.resolves(exact)

    def exact(self, predicted: Floats, error: Floats, counted: NDArray[np.bool_]) -> Floats:
        """The values from which `errors` gave these results."""
        error, relative = error.astype(float), counted & (self.floor > 0)
        found = predicted - error * np.where(self.floor > 0, self.floor, self.scale)
        np.divide(predicted, 1 + error, out=found, where=relative & (error > -1))
        return np.maximum(found, self._lowest)

    def resolves(self, values: Floats) -> NDArray[np.bool_]:
        return values >= self._lowest + self.floor

    def select(self, bins: Ints) -> tuple["Warp", Ints]:
        """The warp of these bins alone, and their targets."""
        counts = np.bincount(self.owner)[bins]
        owner = np.repeat(np.arange(len(bins)), counts)
        targets = np.arange(len(owner)) + (self._starts[bins] - (counts.cumsum() - counts))[owner]
        return Warp(self.floor[bins], self.scale[bins], owner), targets

    @cached_property
    def whole(self) -> "Warp":
        """The warp that treats each bin as one target."""
        return Warp(self.floor, self.scale, np.arange(len(self.floor)))

    @cached_property
    def _lowest(self) -> Floats:
        return np.where(self.floor > 0, 0.0, -np.inf)

    @cached_property
    def _starts(self) -> Ints:
        return np.searchsorted(self.owner, np.arange(len(self.floor)))

    @cached_property
    def _by_target(self) -> tuple[Floats, Ints, Floats]:
        """The soft floors, which targets are linear, and the scales of those."""
        scale = self.scale[self.owner]
        soft = np.where(scale > 0, 0.0, SOFTNESS * self.floor[self.owner])
        return soft[None], np.flatnonzero(scale), scale[scale > 0]
