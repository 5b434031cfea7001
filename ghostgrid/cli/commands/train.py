from __future__ import annotations

from typing import Annotated, Any

from typer import Argument, Option

import ghostgrid as gg
from ghostgrid.cli import stages
from ghostgrid.cli.options import GOALS
from ghostgrid.cli.outputs import console
from ghostgrid.errors import GhostgridError


def train(
    origin: Annotated[
        str, Argument(metavar="INPUT", help="A table, a recipe, or a CSV file of your own runs.")
    ],
    output: Annotated[
        str, Option("--output", "-o", metavar="STORE", help="A new path or URL.")
    ] = "emulator.zarr",
    method: Annotated[
        str | None, Option(help="pca, or gp for a few hundred points.  [default: the recipe's, or pca]")
    ] = None,
    goal: Annotated[
        float | None, Option(help="Add points until the 95th-percentile error is under this, as in 0.005.")
    ] = None,
    budget: Annotated[float | None, Option(help="Seconds to spend on --goal.  [default: 600]")] = None,
    parameters: Annotated[
        str | None, Option(metavar="A,B,...", help="The columns of a CSV file that are parameters.")
    ] = None,
    outputs: Annotated[
        str | None, Option(metavar="X,Y,...", help="The outputs of a CSV file to use.  [default: all]")
    ] = None,
    seed: Annotated[int | None, Option(help="[default: the recipe's, or 0]")] = None,
) -> None:
    """Train an emulator on a table or your own runs, or to a goal."""
    from ghostgrid.arguments import as_choice, as_number
    from ghostgrid.cli.inputs.sources import is_recipe, is_store
    from ghostgrid.emulation.emulator import METHODS
    from ghostgrid.storage import require_vacant

    require_vacant(output)
    options: dict[str, Any] = {}
    if method is not None:
        options["method"] = as_choice("method", method, METHODS)
    if seed is not None:
        options["seed"] = seed
    if goal is not None:
        options["tolerance"] = as_number("--goal (a fraction)", goal, *GOALS)
    if budget is not None:
        if goal is None:
            raise GhostgridError("--budget limits training to a goal: give --goal too.")
        options["budget"] = budget
    try:
        if not (is_recipe(origin) or is_store(origin)):
            emulator = _from_runs(origin, parameters, outputs, options)
        elif parameters or outputs:
            raise GhostgridError("--parameters and --outputs are for a CSV file, not a table or a recipe.")
        else:
            emulator = (_from_recipe if is_recipe(origin) else _from_table)(origin, options)
    except gg.GoalNotMet as missed:
        _save(missed.emulator, output)
        reason = str(missed).partition(" Allow more time")[0]
        raise GhostgridError(f"{reason} The best is saved. Raise --budget, or narrow the ranges.") from None
    _save(emulator, output)


def _from_runs(
    path: str, parameters: str | None, outputs: str | None, options: dict[str, Any]
) -> gg.Emulator:
    if not parameters:
        raise GhostgridError(
            f"{path} is not a table or a recipe. If it is a file of runs, name its parameters' columns "
            "with --parameters A,B."
        )
    if "tolerance" in options:
        raise GhostgridError(
            "--goal computes new points, so it needs a recipe or a table, not a file of runs."
        )
    runs = gg.Runs.from_csv(path, _names(parameters), _names(outputs) if outputs else None)
    return stages.fit_emulator(runs, **options)


def _from_table(path: str, options: dict[str, Any]) -> gg.Emulator:
    table = gg.Table(path)
    if "tolerance" in options:
        return _to_goal(table.provenance.model(), table.observables, table.box, **options)
    return stages.fit_emulator(table, **options)


def _from_recipe(path: str, options: dict[str, Any]) -> gg.Emulator:
    from ghostgrid.cli.recipes.job import read_recipe

    recipe = read_recipe(path)
    options = {"method": recipe.method, "seed": recipe.seed} | options
    if "tolerance" not in options:
        return stages.fit_emulator(stages.build_table(recipe, recipe.table), **options)
    with stages.cluster_of(recipe) as client:
        # A cluster's workers cannot reach this machine's temporary folder.
        place = {"client": client, "path": recipe.table} if client else {}
        return _to_goal(recipe.model, recipe.observables, recipe.design.box, **options, **place)


def _to_goal(*problem: Any, **options: Any) -> gg.Emulator:
    with console.progress("Training to the goal") as update:
        return gg.train(*problem, progress=update, **options)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _save(emulator: gg.Emulator, output: str) -> None:
    emulator.save(output)
    stages.print_validation(emulator.errors())
    print(f"Emulator: {output}")
