"""Training Gaussian processes, and cross-validating them with their length scales."""

import warnings
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from ghostgrid.arguments import Floats, Ints
from ghostgrid.emulation.fitting.folds import Fit, Folds
from ghostgrid.emulation.fitting.likelihood import fit_kernel, inverse
from ghostgrid.emulation.fitting.missing import patterns
from ghostgrid.emulation.progress import Progress
from ghostgrid.emulation.regressors.process import Process, covariance

_TARGETS_PER_GROUP = 6
_MAX_CLUSTERS = 24
_KERNEL_POINTS = 768  # length scales are fitted to at most this many
_FEWEST_SPARE = 256  # with so many points beyond those, one fit serves to check them all


def fit_process(inputs: Floats, targets: Floats, folds: Folds, seed: int, progress: Progress) -> Fit:
    """Length scales are fitted without each fold in turn, and their mean is kept.

    A fold's points are then predicted under length scales that never saw them. Leaving one point out
    under length scales fitted to all would understate the errors.
    """
    if folds.scattered:
        # Points are left out one at a time, so large folds cost no accuracy.
        spare = np.arange(_KERNEL_POINTS, folds.points)
        enough = len(spare) >= _FEWEST_SPARE
        folds = Folds(folds.points, [spare] if enough else np.array_split(np.arange(folds.points), 5))
    groups = list(_groups(targets, seed))
    mean = np.nanmean(targets, axis=0)
    metric, noise = np.zeros((len(groups), inputs.shape[1], inputs.shape[1])), np.zeros(len(groups))
    weights, amplitude, group_of = np.zeros(targets.shape), np.zeros(len(mean)), np.zeros(len(mean), int)
    predicted = [np.full((len(rows), len(mean)), np.nan) for rows in folds.checked]
    deviation = [array.copy() for array in predicted]
    for group, (present, columns) in enumerate(groups):
        points, values = inputs[present], targets[np.ix_(present, columns)] - mean[columns]
        for fold, (held, checked) in enumerate(zip(folds.held, folds.checked, strict=True)):
            progress("fitting length scales", (group + fold / len(folds.held)) / len(groups))
            unseen = np.isin(np.flatnonzero(present), held)
            kernel = fit_kernel(
                points[~unseen][:_KERNEL_POINTS], values[~unseen][:_KERNEL_POINTS], seed + fold
            )
            metric[group] += kernel.metric / len(folds.held)
            noise[group] += kernel.noise / len(folds.held)
            residual, spread = _left_out(kernel(points), values, unseen, folds.scattered)
            rows = np.flatnonzero(present[checked])[:, None]
            predicted[fold][rows, columns] = (values[unseen] - residual + mean[columns])[: len(rows)]
            deviation[fold][rows, columns] = spread[: len(rows)]
        matrix = covariance(points, points, metric[group]) + noise[group] * np.eye(len(points))
        solved = np.linalg.solve(matrix, values)
        weights[np.ix_(present, columns)] = solved
        amplitude[columns], group_of[columns] = _amplitude(solved, values), group
    masks = np.array([present for present, _ in groups])
    process = Process(inputs, metric, noise, masks, group_of, weights, amplitude, mean)
    return Fit(process, np.concatenate(folds.checked), np.concatenate(predicted), np.concatenate(deviation))


def _left_out(matrix: Floats, values: Floats, rows: NDArray[np.bool_], singly: bool) -> tuple[Floats, Floats]:
    """The residuals and predictive deviations of `rows`, left out one at a time or all together."""
    precision = inverse(matrix)[0]
    weights = precision @ values
    block = precision[np.ix_(rows, rows)]
    conditional = np.diag(1 / block.diagonal()) if singly else np.linalg.inv(block)
    return conditional @ weights[rows], np.outer(np.sqrt(conditional.diagonal()), _amplitude(weights, values))


def _amplitude(weights: Floats, values: Floats) -> Floats:
    return np.sqrt(np.abs((weights * values).mean(axis=0)))


def _groups(targets: Floats, seed: int) -> Iterator[tuple[NDArray[np.bool_], Ints]]:
    """Targets that move together and are present at the same points. They will share length scales."""
    shapes = np.nan_to_num(targets - np.nanmean(targets, axis=0)).T
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-100
    count = min(_MAX_CLUSTERS, len(shapes), max(4, len(shapes) // _TARGETS_PER_GROUP))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # identical targets make fewer clusters
        cluster = KMeans(count, n_init=4, random_state=seed).fit_predict(shapes)
    for label in np.unique(cluster):
        members = np.flatnonzero(cluster == label)
        for present, columns in patterns(targets[:, members]):
            yield present, members[columns]
