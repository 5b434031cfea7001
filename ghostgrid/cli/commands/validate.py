from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import ghostgrid as gg
from ghostgrid.cli import stages
from ghostgrid.cli.options import GOALS, Overwrite
from ghostgrid.cli.outputs import console
from ghostgrid.cli.outputs.files import PLOT_SUFFIXES, check_output, save_figure, save_listings, sibling
from ghostgrid.cli.outputs.rows import error_rows

if TYPE_CHECKING:
    import xarray as xr

    from ghostgrid.cli.outputs.listing import Listing


def validate(
    store: Annotated[
        str, Argument(metavar="STORE", help="An emulator, a grid table, or a recipe for its table.")
    ],
    tolerance: Annotated[
        float | None, Option(help="Fail if the 95th-percentile error is over this, as in 0.01.")
    ] = None,
    points: Annotated[
        int | None, Option(help="The number of fresh parameter sets: by default 2,000, or fewer if large.")
    ] = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Save the errors of every bin.")] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Plot the errors, and in FILE-worst where the worst lie.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Check an emulator or a table against exact quadrature."""
    from ghostgrid.arguments import as_number
    from ghostgrid.cli.inputs.sources import require_answers, store_location

    if tolerance is not None:
        as_number("--tolerance (a fraction)", tolerance, *GOALS)
    check_output(csv, [".csv"], overwrite)
    check_output(plot, PLOT_SUFFIXES, overwrite)
    check_output(plot and sibling(plot, "worst"), PLOT_SUFFIXES, overwrite)
    source = gg.open(*store_location(store))
    require_answers(source)
    report = stages.validation_of(source, n=points)
    console.print_table(error_rows(report))
    print()
    stages.print_validation(report)
    if csv:
        save_listings(_per_bin(report, source.observables), csv)
    if plot:
        from ghostgrid.plotting import plot_errors, plot_worst_points

        save_figure(plot_errors(report, source.observables, tolerance), plot)
        save_figure(plot_worst_points(report), sibling(plot, "worst"))
    if tolerance is not None:
        stages.require_tolerance(report.attrs["p95"], tolerance)


def _per_bin(report: xr.Dataset, observables: Mapping[str, gg.Observable]) -> list[Listing]:
    from ghostgrid.cli.outputs.listing import Listing

    columns = {str(name): array.values for name, array in report.data_vars.items() if array.dims == ("bin",)}
    for name in report["parameter"].values:
        columns[f"worst_at_{name}"] = report["worst_at"].sel(parameter=name).values
    return [
        Listing(key, observable, {name: x[report["output"].values == key] for name, x in columns.items()})
        for key, observable in observables.items()
    ]
