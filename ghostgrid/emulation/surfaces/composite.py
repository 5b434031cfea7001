"""Surfaces made of two others, which share out the box or the bins. They have a `Surface`'s methods."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.emulation.surfaces.surface import BLOCK, Surface, in_blocks
from ghostgrid.emulation.surfaces.warp import Warp


@dataclasses.dataclass(frozen=True, eq=False)
class Refined:
    """`local` within the first radius of its frame, `wide` beyond the second, and a smooth blend between."""

    wide: "AnySurface"
    local: Surface
    radii: Floats  # (2,)

    def __call__(self, theta: Floats) -> Floats:
        if len(theta) > BLOCK:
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

    def half_widths(self, theta: Floats) -> Floats:
        return self._blended(theta, self.wide.half_widths, self.local.half_widths)

    def selected(self, bins: Ints) -> "Refined":
        return Refined(self.wide.selected(bins), self.local.selected(bins), self.radii)

    def restricted(self, names: Sequence[str], vary: Sequence[str], fixed: Mapping[str, float]) -> "Refined":
        request = (names, vary, fixed)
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


@dataclasses.dataclass(frozen=True, eq=False)
class Joined:
    """Each bin comes from one of two surfaces. A selection keeps only those that it needs."""

    first: "AnySurface"
    second: "AnySurface"
    order: Ints  # (bins,): the place of each among those of `first` and then of `second`

    def __call__(self, theta: Floats) -> Floats:
        if len(theta) > BLOCK:
            return in_blocks(self, theta)
        return self._merged(self.first(theta), self.second(theta))

    def slopes(self, theta: Floats) -> Floats:
        return self._merged(self.first.slopes(theta), self.second.slopes(theta))

    def half_widths(self, theta: Floats) -> Floats:
        return self._merged(self.first.half_widths(theta), self.second.half_widths(theta))

    def selected(self, bins: Ints) -> "AnySurface":
        places, split = self.order[bins], len(self.first.warp.floor)
        in_second = places >= split
        if not in_second.any():
            return self.first.selected(places)
        second = self.second.selected(places[in_second] - split)
        if in_second.all():
            return second
        return Joined(
            self.first.selected(places[~in_second]), second, in_second.argsort(stable=True).argsort()
        )

    def restricted(self, names: Sequence[str], vary: Sequence[str], fixed: Mapping[str, float]) -> "Joined":
        request = (names, vary, fixed)
        return Joined(self.first.restricted(*request), self.second.restricted(*request), self.order)

    @cached_property
    def warp(self) -> Warp:
        first, second = self.first.warp, self.second.warp
        floor, scale = self._merged(first.floor, second.floor), self._merged(first.scale, second.scale)
        return Warp(floor, scale, np.arange(len(floor)))

    @property
    def description(self) -> str:
        return f"{self.first.description}; {self.second.description}"

    @cached_property
    def _is_in_order(self) -> bool:
        return bool((np.diff(self.order) > 0).all())

    def _merged(self, first: Floats, second: Floats) -> Floats:
        both = np.concatenate([first, second], axis=-1)
        return both if self._is_in_order else both.take(self.order, -1)


AnySurface = Surface | Refined | Joined
