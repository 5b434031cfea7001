"""Checking an emulator or a table against exact values at fresh points."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from ghostgrid.arguments import Floats, as_count
from ghostgrid.emulation.emulator import MAX_SEED, Emulator
from ghostgrid.emulation.progress import Progress, part
from ghostgrid.emulation.report import Checks, report_of
from ghostgrid.emulation.runs import OWN_RUNS
from ghostgrid.emulation.surfaces.surface import in_blocks
from ghostgrid.emulation.surfaces.warp import Warp
from ghostgrid.errors import GhostgridError
from ghostgrid.tabulation.provenance import Provenance
from ghostgrid.tabulation.subject import Batched, Subject, evaluate, evaluator_of
from ghostgrid.tabulation.table import Table

if TYPE_CHECKING:
    import xarray as xr

MAX_VALUES = 2**26  # points times bins

_POINTS = 2000
_BATCH = 128
_TIGHTEST = 1e-5


def validate(
    source: Emulator | Table,
    n: int | None = None,
    model: Subject | None = None,
    *,
    seed: int = 0,
    progress: Progress | None = None,
) -> xr.Dataset:
    """Errors of an emulator, or of a grid table's interpolation, at `n` random points in its box.

    `n` is 2,000 by default, or fewer for a large source. A table's errors between its nodes in redshift and
    along its other axes are reported apart, as `axis_median`, `axis_p95`, `axis_p99` and `axis_worst`.

    A model of built-in relations is rebuilt from the source's record of it. Pass any other, or the
    function that was tabulated, as `model`. For an emulator of a user's runs there may be none, and
    the result is then its cross-validation.

    Returns:
        A Dataset. Its attributes `median`, `p95`, `p99` and `worst` are fractional errors over all values
            above the floor, and its variables of the same names are those of each bin.
    """
    if not isinstance(source, Emulator | Table):
        raise GhostgridError(
            f"validate takes an Emulator or a Table, not a {type(source).__name__}. Open a path with open()."
        )
    predict, observables = source.evaluator(vary=source.box.names), source.observables
    most = max(1, MAX_VALUES // predict.size)
    n = min(_POINTS, -(-most // 4)) if n is None else as_count("n", n, 1, most)
    seed, progress = as_count("seed", seed, 0, MAX_SEED), part(progress)
    if isinstance(source, Emulator) and source.provenance.source == OWN_RUNS and model is None:
        return source.errors()
    # A stream of its own, in case the user's runs were drawn from the same seed.
    points = source.box.random(n, np.random.default_rng([seed, *b"validate"]))
    usual, tight = exact_functions(source.provenance, model)
    with threadpool_limits(1):
        exact, exact_seconds = exact_values(tight, points, source.box.names, part(progress, 0.0, 0.95))
        predicted = predict(points)
        batch = points[:_BATCH]
        source_seconds = _seconds_per_set(predict, batch)
        if usual is not tight:
            exact_seconds = _seconds_per_set(usual, batch)
    if isinstance(source, Emulator):
        warp, half_widths = source.surface.warp, in_blocks(source.surface.half_widths, points)
    else:
        warp, half_widths = Warp.of_values(observables.values(), exact), None
    report = report_of(
        Checks.of(points, predicted, exact, warp, half_widths),
        observables,
        source.box.names,
        warp.floor,
        method="fresh points",
        speedup=exact_seconds / source_seconds,
        source_seconds=source_seconds,
        exact_seconds=exact_seconds,
    )
    if isinstance(source, Table):
        from ghostgrid.emulation.table_axes import axis_report

        progress("checking between nodes", 0.95)
        with threadpool_limits(1):
            between = axis_report(source, model, _tighter(source.provenance.tolerance), points, exact)
        report = report.assign(between).assign_attrs(between.attrs)
    progress("done", 1.0)
    return report


def exact_functions(provenance: Provenance, model: Subject | None) -> tuple[Batched, Batched]:
    """The model as it was tabulated; and ten times tighter, so that the table's own error is counted."""
    if provenance.source == OWN_RUNS:
        if model is None:
            raise GhostgridError("This emulator was trained on your own runs: pass their function as model=.")
        function = evaluator_of(model, provenance.observables, provenance.names)
        return function, function
    usual = provenance.exact(model)
    tolerance = _tighter(provenance.tolerance)
    return usual, usual if tolerance == provenance.tolerance else provenance.exact(model, tolerance)


def _tighter(tolerance: float | None) -> float | None:
    return tolerance and min(tolerance, max(tolerance / 10, _TIGHTEST))


def exact_values(
    function: Batched, points: Floats, names: tuple[str, ...], progress: Progress
) -> tuple[Floats, float]:
    """The values, and the seconds that a set took."""
    batches, start = [], time.perf_counter()
    for first in range(0, len(points), _BATCH):
        progress("computing exact values", first / len(points))
        batches.append(evaluate(function, points[first : first + _BATCH], names))
    return np.concatenate(batches), (time.perf_counter() - start) / len(points)


def _seconds_per_set(function: Batched, batch: Floats) -> float:
    """The best of a few calls, which is little disturbed by other work on the machine."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < 50 and sum(times) < 0.1):
        start = time.perf_counter()
        function(batch)
        times.append(time.perf_counter() - start)
    return min(times) / len(batch)
