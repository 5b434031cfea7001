from typing import Annotated

from typer import Argument, Option

from ghostgrid.cli.options import Overwrite, Plot, Settings, SourceName
from ghostgrid.cli.outputs import console
from ghostgrid.cli.outputs.files import PLOT_SUFFIXES, check_output, save_figure
from ghostgrid.cli.outputs.rows import comparison_rows


def compare(
    name: SourceName,
    datasets: Annotated[list[str], Argument(metavar="DATA", help="Names that `ghostgrid data` lists.")],
    floor: Annotated[float, Option(metavar="DEX", help="Add this error to every bin, in quadrature.")] = 0.0,
    settings: Settings = None,
    plot: Plot = None,
    overwrite: Overwrite = False,
) -> None:
    """Compare a source with measurements: chi-squared and residuals."""
    from ghostgrid import data
    from ghostgrid.arguments import as_choice, as_number
    from ghostgrid.cli.inputs.sources import hubble_constant, open_source, parse_settings

    check_output(plot, PLOT_SUFFIXES, overwrite)
    as_number("--floor", floor, 0.0, 3.0)
    for dataset in datasets:
        as_choice("data set", dataset, data.DATASETS)
    named = open_source(name)
    params = parse_settings(settings, named.source)
    h = hubble_constant({**named.source.params, **params})
    comparisons = [data.compare(named.source, data.load_data(dataset, h), **params) for dataset in datasets]
    console.print_table(comparison_rows(comparisons, floor))
    if plot:
        from ghostgrid.plotting import plot_comparisons

        save_figure(plot_comparisons(comparisons, named.label), plot)
