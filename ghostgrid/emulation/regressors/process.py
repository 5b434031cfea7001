"""Gaussian processes, one for each group of similar targets.

With r^2 = (x - x')^T M (x - x'), the covariance of a target is its amplitude squared times

    (1 + r^2)^(-1/2)  +  1 + x . x'  +  noise.

The first term is the rational quadratic kernel and the second a linear trend. The metric M is a
length scale for each parameter plus a few fitted directions that combine parameters.
"""

import dataclasses
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ghostgrid.arguments import Floats, Ints
from ghostgrid.emulation.regressors.base import Regressor

_BLOCK_ELEMENTS = 100_000  # of kernel values at once, to stay in the processor's cache
_KEPT_BYTES = 2**29  # of inverse Cholesky factors


def smooth_kernel(left: Floats, right: Floats, metric: Floats) -> Floats:
    kernel = (-2 * left @ metric) @ right.T
    kernel += _squares(left, metric)[:, None] + 1
    kernel += _squares(right, metric)
    return np.divide(1.0, np.sqrt(kernel, kernel), kernel)


def covariance(left: Floats, right: Floats, metric: Floats) -> Floats:
    """Without noise, for an amplitude of one."""
    return smooth_kernel(left, right, metric) + (1 + left @ right.T)


def _squares(points: Floats, metric: Floats) -> Floats:
    return ((points @ metric) * points).sum(axis=-1)


@dataclasses.dataclass(frozen=True, eq=False)
class Process(Regressor):
    kind = "process"

    points: Floats  # (n, d)
    metric: Floats  # (groups, d, d)
    noise: Floats  # (groups,)
    present: NDArray[np.bool_]  # (groups, n): the points at which a group has values
    group: Ints  # (targets,)
    weights: Floats  # (n, targets)
    amplitude: Floats  # (targets,)
    mean: Floats  # (targets,)

    def __call__(self, inputs: Floats) -> Floats:
        slope, intercept = self._trend
        result = inputs.dot(slope)
        result += intercept
        if len(inputs) == 1:
            result += np.vecdot(self._kernels(inputs)[0].take(self.group, 0), self._by_target)
            return result
        weights, order = self._by_group
        step = max(1, _BLOCK_ELEMENTS // self.present.size)
        for start in range(0, len(inputs), step):
            sums = (self._kernels(inputs[start : start + step]).swapaxes(0, 1) @ weights).swapaxes(0, 1)
            result[start : start + step] += sums.reshape(len(sums), -1).take(order, 1)
        return result

    def slopes(self, inputs: Floats) -> Floats:
        result = np.tile(self._trend[0], (len(inputs), 1, 1))
        for group, metric in enumerate(self.metric):
            targets = self.group == group
            cubes = smooth_kernel(inputs, self.points, metric) ** 3
            offsets = self.points.T - inputs[:, :, None]
            result[..., targets] += metric @ ((offsets * cubes[:, None]) @ self.weights[:, targets])
        return result

    def deviation(self, inputs: Floats) -> Floats:
        variances = np.empty((len(inputs), len(self.metric)))
        for group, metric in enumerate(self.metric):
            cross = covariance(inputs, self.points[self.present[group]], metric)
            explained = ((cross @ self._whitener(group)) ** 2).sum(axis=1)
            variances[:, group] = np.maximum(2 + (inputs**2).sum(axis=1) - explained, 0) + self.noise[group]
        return np.sqrt(variances)[:, self.group] * self.amplitude

    def select(self, targets: Ints) -> Self:
        used, group = np.unique(self.group[targets], return_inverse=True)
        of_groups = (self.metric[used], self.noise[used], self.present[used])
        of_targets = (self.weights[:, targets], self.amplitude[targets], self.mean[targets])
        selected = type(self)(self.points, *of_groups, group, *of_targets)
        selected.__dict__["_whiteners"] = self._whiteners
        return selected

    @property
    def description(self) -> str:
        return f"Gaussian processes with {len(self.metric)} sets of length scales"

    def _kernels(self, inputs: Floats) -> Floats:
        """`smooth_kernel` of every group at once, as (rows, groups, n)."""
        metrics, right, constant = self._expansion
        left = inputs.dot(metrics).reshape(len(inputs), len(self.metric), -1)
        np.vecdot(left[..., :-1], inputs[:, None], out=left[..., -1])
        kernel = left.reshape(-1, len(right)).dot(right).reshape(len(inputs), *constant.shape)
        kernel += constant
        return np.divide(1.0, np.sqrt(kernel, kernel), kernel)

    @cached_property
    def _expansion(self) -> tuple[Floats, Floats, Floats]:
        """1 + r^2 = (M x, x^T M x) . (-2 x', 1) + (1 + x'^T M x'), in which groups share the large matrix."""
        metrics = np.hstack([np.pad(metric, ((0, 0), (0, 1))) for metric in self.metric])
        right = np.ascontiguousarray(np.vstack([-2 * self.points.T, np.ones(len(self.points))]))
        return metrics, right, 1 + _squares(self.points, self.metric)

    @cached_property
    def _by_target(self) -> Floats:
        return self.weights.T.copy()

    @cached_property
    def _trend(self) -> tuple[Floats, Floats]:
        return self.points.T @ self.weights, self.mean + self.weights.sum(axis=0)

    @cached_property
    def _by_group(self) -> tuple[Floats, Ints]:
        """The weights padded to (groups, n, largest group), and where each target lies among them."""
        sizes = np.bincount(self.group)
        weights = np.zeros((*self.present.shape, sizes.max()))
        order = np.empty(len(self.group), dtype=int)
        for group, size in enumerate(sizes):
            weights[group, :, :size] = self.weights[:, self.group == group]
            order[self.group == group] = group * sizes.max() + np.arange(size)
        return weights, order

    def _whitener(self, group: int) -> Floats:
        """W such that W W^T is the inverse covariance of a group's points."""
        key = self.metric[group].tobytes() + self.noise[group].tobytes() + self.present[group].tobytes()
        whitener = self._whiteners.get(key)
        if whitener is None:
            points = self.points[self.present[group]]
            matrix = covariance(points, points, self.metric[group]) + self.noise[group] * np.eye(len(points))
            whitener = np.linalg.inv(np.linalg.cholesky(matrix)).T
            if (len(self._whiteners) + 1) * whitener.nbytes <= _KEPT_BYTES:
                self._whiteners[key] = whitener
        return whitener

    @cached_property
    def _whiteners(self) -> dict[bytes, Floats]:
        """Shared with every selection from this process."""
        return {}
