"""One output's values at its trained points, carried to other points or averaged over bins."""

import dataclasses
import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.emulation.surfaces.warp import SOFTNESS, Warp

Matrices = Mapping[int, Floats]
"""An (old, new) matrix for each axis that changes, by the number of the axis."""


@dataclasses.dataclass(frozen=True, eq=False)
class Resampling:
    """Interpolates what the regressor learnt, which is mostly the logarithm, and then averages.

    Every method takes arrays whose last axis holds the nodes, flattened from `shape`.
    """

    shape: tuple[int, ...]
    weights: Matrices  # from nodes to points
    linear: Matrices  # the same, by linear interpolation
    averages: Matrices  # from points to bins
    floor: float  # of the output, as in a `Warp`
    scale: float

    def __call__(self, values: Floats) -> Floats:
        return self._averaged(self._at_points(values))

    def slopes(self, values: Floats, slopes: Floats) -> Floats:
        """The derivatives of the result, from (n, nodes) values and their (n, d, nodes) derivatives."""
        at_points = self._at_points(values)
        by_nodes, by_points = self._gains(values)[:, None], self._gains(at_points)[:, None]
        unclipped = (at_points != 0)[:, None] | (self.floor == 0)
        return self._averaged(_mapped(slopes / by_nodes, self.shape, self.weights) * by_points * unclipped)

    def half_widths(self, values: Floats, at_nodes: Floats) -> Floats:
        """The half-widths of the result's intervals, from the (n, levels, nodes) ones of the values."""
        unknown = np.isinf(at_nodes)
        at_points = _mapped(np.where(unknown, 0.0, at_nodes), self.shape, self.linear)
        gains = self._gains(self._at_points(values))[:, None]
        return np.where(
            self.touches(unknown), np.inf, self._averaged(at_points * gains) / self._averaged(gains)
        )

    def touches(self, marked: np.ndarray) -> np.ndarray:
        """Which values of the result lie next to a marked node."""
        return self._averaged(_mapped(marked.astype(float), self.shape, self.linear)) > 1e-9

    @cached_property
    def warp(self) -> Warp:
        """That of the result."""
        return Warp.of([(self.floor, self.scale)], [math.prod(self.result_shape)], [1])

    @cached_property
    def point_shape(self) -> tuple[int, ...]:
        return _changed(self.shape, self.weights)

    @property
    def result_shape(self) -> tuple[int, ...]:
        return _changed(self.point_shape, self.averages)

    def _at_points(self, values: Floats) -> Floats:
        if self.scale:
            return _mapped(values, self.shape, self.weights).clip(0.0 if self.floor else -np.inf)
        soft = SOFTNESS * self.floor
        found = _mapped(np.log(values + soft), self.shape, self.weights)
        np.exp(found, found)
        found -= soft
        return np.maximum(found, 0.0, out=found)

    def _gains(self, values: Floats) -> Floats:
        """The derivative of values by what is interpolated, up to a constant factor."""
        return np.ones_like(values) if self.scale else values + SOFTNESS * self.floor

    def _averaged(self, at_points: Floats) -> Floats:
        return _mapped(at_points, self.point_shape, self.averages) if self.averages else at_points


@dataclasses.dataclass(frozen=True)
class Unchanged:
    """Stands in for a `Resampling` where the trained points are the ones wanted."""

    point_shape: tuple[int, ...]

    def __call__(self, values: Floats) -> Floats:
        return values

    def slopes(self, values: Floats, slopes: Floats) -> Floats:
        return slopes

    def half_widths(self, values: Floats, at_nodes: Floats) -> Floats:
        return at_nodes

    def touches(self, marked: np.ndarray) -> np.ndarray:
        return marked


def _changed(shape: tuple[int, ...], matrices: Matrices) -> tuple[int, ...]:
    return tuple(matrices[axis].shape[1] if axis in matrices else size for axis, size in enumerate(shape))


def _mapped(values: Floats, shape: tuple[int, ...], matrices: Matrices) -> Floats:
    """`values`, whose last axis is flattened from `shape`, times each matrix along its axis."""
    leading, sizes = values.shape[:-1], list(shape)
    for axis, matrix in matrices.items():
        after = math.prod(sizes[axis + 1 :])
        if after == 1:
            values = values.reshape(-1, len(matrix)).dot(matrix)
        else:
            values = matrix.T @ values.reshape(-1, len(matrix), after)
        sizes[axis] = matrix.shape[1]
    return values.reshape(*leading, -1)
