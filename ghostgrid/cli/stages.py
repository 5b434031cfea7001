"""The steps that `run` shares with the commands that do one step each."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import ghostgrid as gg
from ghostgrid.cli.outputs import console
from ghostgrid.errors import GhostgridError

if TYPE_CHECKING:
    import xarray as xr

    from ghostgrid.cli.recipes.job import Recipe
    from ghostgrid.data import Comparison
    from ghostgrid.physics.parameters import Parameter

Rows = list[tuple[str, ...]]


def build_table(recipe: Recipe, path: str, workers: int | None = None) -> gg.Table:
    from ghostgrid.tabulation.building.clusters import connect

    if workers is not None and recipe.cluster:
        raise GhostgridError("--workers counts local processes, but the recipe has a [cluster]. Drop one.")
    sets = recipe.design.size
    with connect(recipe.cluster) as client, console.progress(f"Tabulating {sets:,} parameter sets") as update:
        return gg.tabulate(
            recipe.model,
            recipe.observables,
            recipe.design,
            path,
            client,
            workers=workers,
            chunk=recipe.chunk,
            progress=lambda done, total: update(f"{done:,} sets", done / total),
            storage_options=recipe.storage_options if "://" in path else None,
        )


def fit_emulator(runs: Any, **options: Any) -> gg.Emulator:
    with console.progress("Training the emulator") as update:
        return gg.Emulator.fit(runs, progress=update, **options)


def validation_of(source: Any, **options: Any) -> xr.Dataset:
    with console.progress("Validating") as update:
        return gg.validate(source, progress=update, **options)


def print_validation(report: xr.Dataset) -> None:
    from ghostgrid.emulation.report import describe

    print(*describe(report), sep="\n")


def require_tolerance(report: xr.Dataset, tolerance: float) -> None:
    from ghostgrid.emulation.report import percent

    if not report.attrs["p95"] <= tolerance:
        raise GhostgridError(
            f"The 95th-percentile error, {percent(report.attrs['p95'])}, misses the tolerance of "
            f"{100 * tolerance:g}%. Use more points or narrower ranges, or `ghostgrid train --goal`."
        )


def comparison_rows(comparisons: Sequence[Comparison], floor_dex: float = 0.0) -> Rows:
    """A heading, then a row for each comparison."""
    rows: Rows = [("data", "bins", "chi-squared", "median offset", "reference")]
    for comparison in comparisons:
        data = comparison.data
        if getattr(data.observable, "cumulative", False):
            chi_squared = "(correlated)"
        elif not (data.has_errors or floor_dex):
            chi_squared = "(no errors)"
        else:
            chi_squared = f"{data.chi_squared(comparison.prediction, floor_dex):.1f}"
        bins = f"{len(data)} of {len(data) + comparison.left_out}" if comparison.left_out else str(len(data))
        rows.append((data.name, bins, chi_squared, f"{comparison.median_offset:.3f} dex", data.citation))
    return rows


def error_rows(report: xr.Dataset) -> Rows:
    """A heading, then each output's errors over all its bins and points."""
    import numpy as np

    from ghostgrid.emulation.report import STATISTICS, percent

    rows: Rows = [("output", "median", "95th percentile", "99th percentile", "worst")]
    for key in dict.fromkeys(report["output"].values.tolist()):
        errors = np.abs(report["error"].values[:, report["output"].values == key])
        errors = errors[~np.isnan(errors)]
        ranks = STATISTICS.values()
        rows.append((key, *(percent(np.percentile(errors, rank)) if errors.size else "-" for rank in ranks)))
    return rows


def parameter_rows(parameters: Mapping[str, Parameter], names: Iterable[str]) -> Rows:
    """A heading, then a row for each of `names`."""
    rows: Rows = [("parameter", "value", "range", "meaning")]
    for name in names:
        p = parameters[name]
        value = f"{p.value:.6g}" if p.low <= p.value <= p.high else "-"
        limits = "fixed" if p.low == p.high else f"{p.low:.6g} to {p.high:.6g}"
        rows.append((name, value, limits, p.help + (f" [{p.unit}]" if p.unit else "")))
    return rows
