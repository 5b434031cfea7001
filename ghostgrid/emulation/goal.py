"""Training until a tolerance is met or the time is up."""

import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ghostgrid.arguments import as_choice, as_count, as_number
from ghostgrid.emulation.emulator import MAX_SEED, METHODS, Emulator
from ghostgrid.emulation.progress import Progress, part
from ghostgrid.emulation.report import percent
from ghostgrid.emulation.validation import MAX_VALUES as MAX_VALIDATED
from ghostgrid.emulation.validation import validate
from ghostgrid.errors import GhostgridError
from ghostgrid.storage import Location, read_header, require_vacant
from ghostgrid.tabulation.box import Box
from ghostgrid.tabulation.designs import Sobol
from ghostgrid.tabulation.subject import Subject, keyed_observables

_FIRST_POINTS = {"pca": 256, "gp": 64}
_GROWTH = {"pca": 4, "gp": 2}
_COST_POWER = {"pca": 1.0, "gp": 2.5}  # a round's time grows as its points to at most about this power
_MARGIN = 0.9  # a percentile of a sample is uncertain, so go on until it is clearly met


class GoalNotMet(GhostgridError):
    """Training fell short. `emulator` is the best that it made."""

    def __init__(self, message: str, emulator: Emulator) -> None:
        super().__init__(message)
        self.emulator = emulator

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.emulator)


class _OutOfTimeError(Exception):
    pass


def train(
    model: Subject,
    observables: Any,
    box: Mapping[str, Any] | Box,
    tolerance: float = 0.01,
    budget: float = 600.0,
    *,
    method: str = "pca",
    path: Location | None = None,
    client: Any = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Emulator:
    """An emulator whose 95th-percentile error on fresh points is at most `tolerance`.

    Each round extends a Sobol table, trains a regressor sized to it, and validates. If `budget` seconds
    are not enough, `GoalNotMet` says how far it got. The first round is always finished.

    Args:
        model: A model or a function, as for `tabulate`.
        observables: What to emulate, as for `tabulate`.
        box: The range of each parameter, as for `Sobol`.
        tolerance: The goal, as a fraction.
        budget: The time allowed, in seconds.
        method: "pca" or "gp", as for `Emulator.fit`.
        path: Where to keep the table, so that a later call starts from it. By default it is discarded.
        client: A Dask client that builds the table, as for `tabulate`.
        progress: Called with the name of a stage and the fraction of the budget that is spent.
    """
    from ghostgrid.emulation.fitting.folds import ONE_FOLD_FROM
    from ghostgrid.emulation.trainable import MAX_POINTS, MAX_VALUES, check_size
    from ghostgrid.tabulation.building.build import tabulate

    tolerance, budget = as_number("tolerance", tolerance, 1e-8, 1.0), as_number("budget (s)", budget, 0, 1e7)
    method, seed, box = as_choice("method", method, METHODS), as_count("seed", seed, 0, MAX_SEED), Box(box)
    bins = sum(observable.size for observable in keyed_observables(model, observables).values())
    most = min(MAX_POINTS[method], MAX_VALUES // bins)
    points = max(_FIRST_POINTS[method], 2 * len(box.names), _stored_points(path))
    check_size(points, len(box.names), bins, method)
    start, report = time.monotonic(), part(progress)
    rounds: list[tuple[float, Emulator]] = []

    def watch(stage: str, _: float = 0.0) -> None:
        spent = time.monotonic() - start
        if rounds and spent > budget:
            raise _OutOfTimeError
        report(f"{points:,} points: {stage}", min(1.0, spent / (budget or 1.0)))

    limit = f"the budget of {budget:g} s"
    with tempfile.TemporaryDirectory() as scratch:
        place = Path(scratch, "table.zarr") if path is None else path
        try:
            while True:
                began, design = time.monotonic(), Sobol(box, points, seed)
                table = tabulate(
                    model, observables, design, place, client, progress=lambda *_: watch("tabulating")
                )
                emulator = Emulator.fit(table, method, seed=seed, progress=watch)
                checked = min(2000, max(200, points), MAX_VALIDATED // bins)
                errors = validate(emulator, checked, model, seed=len(rounds), progress=watch)
                rounds.append((errors.attrs["p95"], emulator))
                if rounds[-1][0] <= _MARGIN * tolerance:
                    break
                if points == most:
                    limit = f"the limit of {most:,} points"
                    break
                left, took = start + budget - time.monotonic(), time.monotonic() - began
                # The last round takes what time is left. One that is hardly larger would gain nothing.
                growth = min(_GROWTH[method], (max(left, 0) / took) ** (1 / _COST_POWER[method]))
                if method == "pca" and 2 * ONE_FOLD_FROM * errors.attrs["exact_seconds"] < left:
                    growth = max(growth, ONE_FOLD_FROM / points)  # fewer would be fitted eleven times over
                if growth < 1.3:
                    break
                points = min(most, round(points * growth))
        except _OutOfTimeError:
            pass
    error, emulator = min(rounds, key=lambda entry: entry[0])
    if error > tolerance:
        history = ", ".join(f"{percent(p95)} with {each.training.points:,}" for p95, each in rounds)
        raise GoalNotMet(
            f"The tolerance of {percent(tolerance)} was not met within {limit}. The 95th-percentile error "
            f"was {history} points. Allow more time, narrow the box, or take the best of them from "
            "this error's .emulator.",
            emulator,
        )
    report("done", 1.0)
    return emulator


def _stored_points(path: Location | None) -> int:
    """The length of the table that an earlier call left at `path`. `tabulate` judges the rest."""
    if path is None:
        return 0
    try:
        require_vacant(path)
    except GhostgridError:
        return int(read_header(path).content.get("design", {}).get("n", 0))
    return 0
