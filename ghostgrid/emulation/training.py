"""From a table or runs to a surface with calibrated error bars."""

from collections.abc import Mapping

import numpy as np
from threadpoolctl import threadpool_limits

from ghostgrid.arguments import Floats, Ints, as_choice, as_number
from ghostgrid.emulation.fitting.folds import Fit, Folds
from ghostgrid.emulation.fitting.polynomial import fit_polynomial, highest_degree
from ghostgrid.emulation.fitting.process import fit_process
from ghostgrid.emulation.fitting.selection import fit_components
from ghostgrid.emulation.progress import Progress
from ghostgrid.emulation.report import Checks
from ghostgrid.emulation.runs import Runs
from ghostgrid.emulation.surfaces.errorbars import ErrorBars, doubt
from ghostgrid.emulation.surfaces.frame import Frame
from ghostgrid.emulation.surfaces.surface import Surface
from ghostgrid.emulation.surfaces.warp import SMALLEST_FLOOR, Warp, floor_and_scale
from ghostgrid.errors import GhostgridError

_SCORED = (50, 75, 90, 95, 99)  # regressors are compared by the mean of these percentiles of the error
_TRIAL_POINTS = 1000
_KEPT_VALUES = 2**22  # of held-out errors


def warp_of(runs: Runs, floors: float | Mapping[str, float] | None) -> Warp:
    observables = runs.provenance.observables
    measures = {key: floor_and_scale(observables[key], runs.values[key].sum(axis=2)) for key in observables}
    if not isinstance(floors, Mapping):
        floors = {} if floors is None else dict.fromkeys(observables, floors)
    for key, floor in floors.items():
        if not measures[as_choice("output", key, observables)][0]:
            raise GhostgridError(f"{key} has negative values, so it cannot have a floor.")
        lowest = max(observables[key].floor, SMALLEST_FLOOR)
        measures[key] = as_number(f"The floor of {key}", floor, lowest, 1e200), 0.0
    for key, (floor, _) in measures.items():
        if floor and not observables[key].floor:
            measures[key] = floor, _plain_scale(runs, runs.values[key][..., 0], floor)
    shapes = [runs.values[key].shape for key in observables]
    return Warp.of(measures.values(), [shape[1] for shape in shapes], [shape[2] for shape in shapes])


def _plain_scale(runs: Runs, values: Floats, floor: float) -> float:
    """The scale of a user's positive output if it is clearly smoother than its logarithm, and otherwise 0."""
    rows = np.random.default_rng(0).permutation(len(values))[:_TRIAL_POINTS]
    inputs, values, bins = Frame.of_box(runs.box)(runs.points[rows]), values[rows], values.shape[1]
    if np.isnan(values).all(axis=0).any() or not (scale := float(np.nanstd(values))):
        return 0.0
    degree, errors = min(3, highest_degree(len(rows) // 2, inputs.shape[1])), []
    for warp in (Warp.of([(floor, trial)], [bins], [1]) for trial in (0.0, scale)):
        fitted = fit_polynomial(inputs, warp.targets(values), degree)(inputs)
        errors.append(np.nanmean(np.abs(warp.errors(warp.values(fitted), values)[0]).clip(max=1)))
    return scale if errors[1] < errors[0] / 2 else 0.0


def fit_surface(
    points: Floats,
    parts: Floats,
    frame: Frame,
    warp: Warp,
    method: str,
    grid: bool,
    seed: int,
    progress: Progress,
) -> tuple[Surface, Checks, str]:
    """The surface, its errors at points that it had not seen, and how those were chosen."""
    order = np.random.default_rng(seed).permutation(len(points))
    points, inputs, targets = points[order], frame(points[order]), warp.targets(parts[order])
    folds = Folds.of_grid(inputs) if grid else Folds.at_random(len(points))

    def exact(rows: Ints) -> Floats:
        return warp.summed(parts[order[rows]])

    def score(rows: Ints, predicted: Floats) -> float:
        with np.errstate(over="ignore", invalid="ignore"):  # a polynomial of too high a degree runs wild
            error, counted = warp.errors(warp.values(predicted.copy()), exact(rows))
            typical = np.percentile(np.abs(error[counted]), _SCORED).mean() if counted.any() else 0.0
        return float(typical) if np.isfinite(typical) else np.inf

    # One thread is as fast on matrices this small, and gives the same result on any number of cores.
    with threadpool_limits(1):
        if method == "gp":
            fit = fit_process(inputs, targets, folds, seed, progress)
        else:
            fit = fit_components(inputs, targets, folds, score, seed, progress)

    surface, checks = calibrated(fit, frame, warp, points[fit.rows], exact(fit.rows))
    progress("done", 1.0)
    kept = checks.first(max(200, _KEPT_VALUES // len(warp.floor)))
    return surface, kept, "cross-validation" if method == "gp" else folds.method


def calibrated(fit: Fit, frame: Frame, warp: Warp, points: Floats, exact: Floats) -> tuple[Surface, Checks]:
    """The fit with error bars that suit its predictions at the unseen `points`; and its errors there."""
    values = warp.values(fit.predicted.copy())
    doubts = doubt(frame(points), fit.predicted, fit.deviation, warp)
    level = warp.whole.targets(values)
    miss = level - warp.whole.targets(exact)
    bars = ErrorBars.calibrate(level, doubts, miss, warp.resolves(values) & ~np.isnan(exact))
    checks = Checks.of(points, values, exact, warp, bars.half_widths(values, doubts, warp))
    return Surface(frame, fit.regressor, warp, bars), checks
