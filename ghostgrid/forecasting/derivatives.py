"""A source's derivatives in its parameters, and how far they can be trusted."""

import dataclasses
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.emulation.emulator import Emulator
from ghostgrid.sources.evaluator import Evaluator
from ghostgrid.sources.model import Model
from ghostgrid.sources.source import Source

_TOLERANCE = 1e-5  # of quadrature that is to be differenced
_CHANGE = 0.01  # the fraction by which one step should move the most sensitive value
_STENCIL = np.arange(-2.0, 3.0)
_UNSEEN_ERROR = {"quadrature": 1e-6, "table": 1e-3}  # smooth in the parameters, so no stencil reveals it


@dataclasses.dataclass(frozen=True)
class Derivatives:
    """`slopes` is (bins, d). Its errors are estimated in two parts.

    `doubt`, of the same shape, is one pattern of error. `scatter`, (bins, k), holds k more, each of which
    enters the slope in each parameter independently with the amplitude in `amplitudes`, (k, d).
    """

    slopes: Floats
    doubt: Floats
    scatter: Floats
    amplitudes: Floats


def derivatives(
    source: Source, observables: list[Any], point: dict[str, float], fixed: dict[str, float], errors: Floats
) -> Derivatives:
    """Analytic where the source has them, and otherwise by differences. `errors` are those of the values."""
    theta = np.array(list(point.values()))
    if isinstance(source, Emulator):
        return _analytic(source, observables, list(point), fixed, theta)
    if isinstance(source, Model):
        source = source.with_tolerance(min(source.tolerance, _TOLERANCE))
    evaluate = source.evaluator(observables, list(point), **fixed)
    fine, coarse = _differences(evaluate, theta, errors)
    unseen = _UNSEEN_ERROR["quadrature" if isinstance(source, Model) else "table"]
    return Derivatives(fine, fine - coarse, fine, unseen * np.eye(len(theta)))


def _analytic(
    emulator: Emulator, observables: list[Any], names: list[str], fixed: dict[str, float], theta: Floats
) -> Derivatives:
    """An emulator's slope is in doubt by about its error over the width of its box."""
    evaluate = emulator.evaluator(observables, names, **fixed)
    slopes = emulator.jacobian(observables, names, **fixed)(theta)
    moments = emulator.covariance({f"v{i}": observable for i, observable in enumerate(observables)}).values
    # A bin too small to have been checked is taken to be uncertain by its whole value.
    variances, modes = np.linalg.eigh(np.nan_to_num(moments, posinf=1.0))
    amplitudes = np.sqrt(variances.clip(min=0))[:, None] / np.diff(evaluate.bounds).T
    return Derivatives(slopes, np.zeros_like(slopes), modes * evaluate(theta)[:, None], amplitudes)


def _differences(evaluate: Evaluator, theta: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """From five points and from the nearest three. At a bound the stencil moves to one side."""
    low, high = evaluate.bounds.T
    size = np.where(np.isfinite(high - low), high - low, np.maximum(np.abs(theta), 1.0))
    centre, axes = evaluate(theta), np.eye(len(theta))
    step, inwards = 1e-4 * size, np.where(high - theta < theta - low, -1.0, 1.0)
    for _ in range(2):
        moved = evaluate(theta + axes * step * inwards)
        change = (np.abs(moved - centre) / (np.abs(centre) + errors)).max(axis=1)
        step = np.minimum(step * _CHANGE / np.maximum(change, 1e-12), size / 100)
    shift = np.ceil(2 - (theta - low) / step).clip(min=0) - np.ceil(2 - (high - theta) / step).clip(min=0)
    offsets = _STENCIL + shift[:, None]
    points = theta + (offsets * step[:, None])[..., None] * axes[:, None]
    changes = evaluate(points.reshape(-1, len(theta)).clip(low, high)).reshape(*offsets.shape, -1) - centre
    fine, coarse = np.empty((2, len(centre), len(theta)))
    for i, (x, y) in enumerate(zip(offsets, changes, strict=True)):
        near = np.argsort(np.abs(x))[:3]
        fine[:, i] = np.polynomial.polynomial.polyfit(x, y, 4)[1] / step[i]
        coarse[:, i] = np.polynomial.polynomial.polyfit(x[near], y[near], 2)[1] / step[i]
    return fine, coarse
