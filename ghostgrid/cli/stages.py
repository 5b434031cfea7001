"""The steps that `run` shares with the commands that do one step each."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import ghostgrid as gg
from ghostgrid.cli.outputs import console
from ghostgrid.cli.process import patiently
from ghostgrid.errors import GhostgridError

if TYPE_CHECKING:
    import xarray as xr

    from ghostgrid.cli.recipes.job import Recipe


@contextlib.contextmanager
def cluster_of(recipe: Recipe) -> Iterator[Any]:
    """A client for the recipe's [cluster], or None. Even after Ctrl-C, its jobs are cancelled on leaving."""
    from ghostgrid.tabulation.building.clusters import connect

    with patiently() if recipe.cluster else contextlib.nullcontext(), connect(recipe.cluster) as client:
        yield client


def build_table(recipe: Recipe, path: str, workers: int | None = None) -> gg.Table:
    if workers is not None and recipe.cluster:
        raise GhostgridError("--workers counts local processes, but the recipe has a [cluster]. Drop one.")
    task = f"Tabulating {recipe.design.size:,} parameter sets"
    with cluster_of(recipe) as client, console.progress(task) as update:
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


def require_tolerance(p95: float, tolerance: float) -> None:
    from ghostgrid.emulation.report import percent

    if not p95 <= tolerance:
        raise GhostgridError(
            f"The 95th-percentile error, {percent(p95)}, misses the tolerance of {100 * tolerance:g}%. "
            "Use more points or narrower ranges, or `ghostgrid train --goal`."
        )
