from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ghostgrid.cli import stages
from ghostgrid.cli.options import Workers
from ghostgrid.cli.outputs import console

if TYPE_CHECKING:
    from ghostgrid.cli.recipes.job import Recipe


def tabulate(
    recipe_file: Annotated[Path, Argument(metavar="RECIPE")],
    output: Annotated[
        str | None, Option("--output", "-o", metavar="STORE", help="A path or URL, in place of the recipe's.")
    ] = None,
    workers: Workers = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the size and a measured time; write nothing.")
    ] = False,
) -> None:
    """Build, resume, repair or extend a recipe's table."""
    from ghostgrid.cli.recipes.job import read_recipe

    recipe = read_recipe(recipe_file)
    path = output or recipe.table
    if dry_run:
        _print_estimate(recipe, path, workers)
    else:
        print(f"Table: {stages.build_table(recipe, path, workers).path}")


def _print_estimate(recipe: Recipe, path: str, workers: int | None) -> None:
    from ghostgrid.tabulation.building.clusters import queue_options
    from ghostgrid.tabulation.building.estimate import estimate
    from ghostgrid.tabulation.building.runners import check_placement

    cores = check_placement(None, workers)
    if recipe.cluster and "address" not in recipe.cluster:
        _, jobs, options = queue_options(recipe.cluster)
        cores = jobs * options.get("cores", 1)
    cost = estimate(recipe.model, recipe.observables, recipe.design, recipe.chunk)
    times = [f"{console.duration(cost.seconds(n))} on {n:,} core{'s' * (n > 1)}" for n in sorted({1, cores})]
    console.print_table(
        [
            ("table", path),
            ("parameter sets", f"{cost.sets:,}, of {cost.values:,} values each"),
            ("size", f"{console.file_size(cost.bytes)} before compression"),
            ("chunks", f"{cost.chunks:,}, of up to {cost.chunk_sets:,} sets"),
            ("time", f"{', '.join(times)}, from a sample timed on this machine"),
        ]
    )
