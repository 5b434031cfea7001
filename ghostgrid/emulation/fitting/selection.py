"""Choosing the regressor of principal components that does best on held-out points."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.emulation.fitting.folds import Fit, Folds
from ghostgrid.emulation.fitting.network import Plan, fit_network
from ghostgrid.emulation.fitting.polynomial import fit_polynomial, highest_degree
from ghostgrid.emulation.progress import Progress, part
from ghostgrid.emulation.regressors import Regressor

Learner = Callable[[Floats, Floats, Progress], Regressor]
Score = Callable[[Ints, Floats], float]
"""The error of targets predicted for some rows."""

_GOOD_ENOUGH = 1e-4  # a tenth of quadrature's default tolerance
_FEWEST_FOR_A_NETWORK = 200
_HOPELESS = 6.0  # a pilot this much worse than the best polynomial would not catch up


def fit_components(
    inputs: Floats, targets: Floats, folds: Folds, score: Score, seed: int, progress: Progress
) -> Fit:
    """Tries polynomials of rising degree, and then a network unless it could gain nothing."""

    def trial(learn: Learner, checked: int, progress: Progress) -> tuple[Fit, list[float]]:
        """Learns without each of the first `checked` folds in turn. Keeps the last regressor."""
        predictions = []
        for index, (held, rows) in enumerate(zip(folds.held[:checked], folds.checked, strict=False)):
            others = folds.others(held)
            step = part(progress, index / checked, (index + 1) / checked)
            regressor = learn(inputs[others], targets[others], step)
            predictions.append(regressor(inputs[rows]))
        errors = [score(rows, predicted) for rows, predicted in zip(folds.checked, predictions, strict=False)]
        return Fit(regressor, np.concatenate(folds.checked[:checked]), np.concatenate(predictions)), errors

    every = len(folds.held)
    trials: list[tuple[float, Learner, Fit]] = []
    highest = highest_degree(folds.points - max(map(len, folds.held)), inputs.shape[1])
    for degree in range(1, highest + 1):
        learn: Learner = partial(_polynomial, degree)
        fit, errors = trial(
            learn, every, part(progress, 0.05 * (degree - 1) / highest, 0.05 * degree / highest)
        )
        trials.append((_typical(errors), learn, fit))
        # A function that is odd or even gains only from every other degree.
        stalled = degree > 3 and trials[-1][0] > 0.95 * trials[-3][0]
        if stalled or trials[-1][0] < _GOOD_ENOUGH / 10:
            break

    to_beat = min(error for error, *_ in trials)
    if to_beat > _GOOD_ENOUGH and folds.points >= _FEWEST_FOR_A_NETWORK:
        plan = Plan.for_points(folds.points)
        pilot = partial(_network, plan.pilot, seed)
        if _typical(trial(pilot, 1, part(progress, 0.05, 0.12))[1]) < _HOPELESS * to_beat:
            learn = partial(_network, plan, seed)
            fit, errors = trial(learn, every, part(progress, 0.12, 1.0 if every == 1 else 0.92))
            trials.append((_typical(errors), learn, fit))

    _, learn, fit = min(trials, key=lambda entry: entry[0])
    if folds.method == "cross-validation":
        return Fit(learn(inputs, targets, part(progress, 0.92, 1.0)), fit.rows, fit.predicted)
    return fit


def _typical(errors: list[float]) -> float:
    """The geometric mean, so that one fold that nothing can predict does not decide."""
    return float(np.exp(np.log(np.clip(errors, 1e-16, 1e16)).mean()))


def _polynomial(degree: int, inputs: Floats, targets: Floats, progress: Progress) -> Regressor:
    progress(f"fitting polynomials of degree {degree}", 0.0)
    return fit_polynomial(inputs, targets, degree)


def _network(plan: Plan, seed: int, inputs: Floats, targets: Floats, progress: Progress) -> Regressor:
    return fit_network(inputs, targets, plan, seed, progress)
