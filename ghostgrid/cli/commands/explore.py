from typing import Annotated

from typer import Argument, Option

import ghostgrid as gg
from ghostgrid.cli.options import Overwrite, Plot
from ghostgrid.cli.outputs import console
from ghostgrid.cli.outputs.files import PLOT_SUFFIXES, check_output, save_figure
from ghostgrid.errors import GhostgridError


def explore(
    name: Annotated[str, Argument(metavar="SOURCE", help="An emulator, a grid table or a recipe.")],
    plot: Plot = None,
    sweep: Annotated[
        str | None, Option(metavar="OBSERVABLE", help="Plot this as each parameter crosses its range.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Show which parameters move which outputs."""
    import numpy as np

    from ghostgrid.arguments import as_choice
    from ghostgrid.cli.inputs.sources import open_source

    check_output(plot, PLOT_SUFFIXES, overwrite)
    named = open_source(name)
    if not named.observables:
        raise GhostgridError(f"The preset {name} has no ranges to explore. Give a recipe, emulator or table.")
    if sweep is not None:
        observable = named.observables[as_choice("observable", sweep, named.observables)]
        if plot is None:
            raise GhostgridError("--sweep draws a figure: name its file with --plot.")
        from ghostgrid.plotting import plot_sweep

        save_figure(
            plot_sweep(gg.sweep(named.source, {sweep: observable}, named.box), {sweep: observable}), plot
        )
        return
    positive = all(observable.floor > 0 for observable in named.observables.values())
    indices = gg.sensitivity(named.source, named.observables, named.box, log=positive)
    total = indices.sel(order="total")
    print("The largest share of any bin's variance that involves each parameter (total Sobol index):")
    rows = [
        (p, *(f"{np.fmax.reduce(total[key].sel(parameter=p).values, None):.2f}" for key in named.observables))
        for p in indices["parameter"].values
    ]
    console.print_table([("parameter", *named.observables), *rows])
    if plot:
        from ghostgrid.plotting import plot_sensitivity

        save_figure(plot_sensitivity(indices, named.observables), plot)
