from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import ghostgrid as gg
from ghostgrid.cli import stages
from ghostgrid.cli.options import DEFAULT_RECIPE, Workers
from ghostgrid.cli.outputs import console
from ghostgrid.cli.outputs.files import ReportFolder
from ghostgrid.cli.outputs.rows import comparison_rows
from ghostgrid.errors import GhostgridError

if TYPE_CHECKING:
    from ghostgrid.cli.recipes.job import Recipe

_FEWEST_FRESH_POINTS, _FRESH_POINTS = 200, 2000


def run(
    recipe_file: Annotated[
        Path | None, Argument(metavar="RECIPE", help="By default, the one that `ghostgrid init` writes.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FOLDER", help="[default: ghostgrid-<name of the recipe>]"),
    ] = None,
    workers: Workers = None,
) -> None:
    """Do the whole job: table, emulator, validation and report.

    Running it again resumes, and reuses whatever is up to date.
    """
    from ghostgrid.cli.outputs import report
    from ghostgrid.cli.recipes.job import read_recipe
    from ghostgrid.emulation.trainable import check_size

    recipe_file = recipe_file or DEFAULT_RECIPE
    recipe = read_recipe(recipe_file)
    check_size(recipe.design.size, len(recipe.design.names), recipe.bins, recipe.method)
    folder = ReportFolder(output or Path(f"ghostgrid-{recipe_file.stem}"))
    folder.check(report.FILES)
    emulator_path = folder.path / "emulator.zarr"
    trained = gg.Emulator.load(emulator_path) if emulator_path.exists() else None
    evidence = report.Evidence.gather(recipe)
    place = recipe.table if recipe.names_its_table else str(folder.path / "table.zarr")

    table = stages.build_table(recipe, place, workers)
    if trained is None:
        emulator = stages.fit_emulator(table, method=recipe.method, seed=recipe.seed)
        emulator.save(emulator_path)
    else:
        emulator = _reused(trained, emulator_path, recipe, table)
    wanted = report.Report(recipe_file.stem, recipe, evidence, emulator)
    summary = wanted.written_in(folder)
    if summary is None:
        errors = stages.validation_of(emulator, n=_fresh_points(recipe), model=recipe.model)
        with console.progress("Writing the report") as update:
            summary = wanted.write(folder, errors, update)
    else:
        console.note(f"Reusing {folder.path / report.PAGE}")

    print()
    if evidence.comparisons:
        console.print_table(comparison_rows(evidence.comparisons))
    if recipe.data:
        print(*evidence.notes(), "", sep="\n")
    print(*summary.findings, "", sep="\n")
    paths = {"Table:": place, "Emulator:": emulator_path, "Report:": folder.path / report.PAGE}
    console.print_table(paths.items())
    stages.require_tolerance(summary.p95, recipe.tolerance)


def _fresh_points(recipe: Recipe) -> int:
    """A small table is the sign of a costly model, whose validation should not dwarf the rest."""
    from ghostgrid.emulation.validation import MAX_VALUES

    return min(_FRESH_POINTS, max(_FEWEST_FRESH_POINTS, recipe.design.size), MAX_VALUES // recipe.bins)


def _reused(emulator: gg.Emulator, path: Path, recipe: Recipe, table: gg.Table) -> gg.Emulator:
    made = (emulator.training.method, emulator.training.seed, emulator.training.points)
    same_table = emulator.provenance.to_dict() == table.provenance.to_dict() and emulator.box == table.box
    if not same_table or made != (recipe.method, recipe.seed, table.design.size):
        raise GhostgridError(
            f"{path} was trained on another table, or by another method or seed. It has been left as it is: "
            "move it away to train a new one, or choose another --output."
        )
    console.note(f"Reusing {path}")
    return emulator
