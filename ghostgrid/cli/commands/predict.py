from __future__ import annotations

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import ghostgrid as gg
from ghostgrid.cli.options import Overwrite, Plot, Settings, SourceName
from ghostgrid.cli.outputs.files import PLOT_SUFFIXES, check_output, save_figure, save_listings
from ghostgrid.errors import GhostgridError

if TYPE_CHECKING:
    from ghostgrid.cli.outputs.listing import Listing

_MAX_ROWS = 2_000_000


def predict(
    name: SourceName,
    keys: Annotated[
        list[str] | None,
        Argument(
            metavar="OBSERVABLE",
            help="Those that the source lists (by default all); for a model also short names such as "
            "r, radio, stellar_mass, sfr_density, s870 or lsst_dndz. `predict fiducial` lists them.",
        ),
    ] = None,
    at: Annotated[str | None, Option(metavar="POINTS", help="As 1,2,5 or START:STOP:STEP.")] = None,
    bins: Annotated[str | None, Option(metavar="EDGES", help="Average over these bins instead.")] = None,
    z: Annotated[str | None, Option("--z", "-z", metavar="REDSHIFTS", help="For counts, LOW,HIGH.")] = None,
    population: Annotated[str | None, Option(help="all, star_forming or passive.")] = None,
    cumulative: Annotated[bool, Option("--cumulative", help="Count the galaxies beyond each point.")] = False,
    settings: Settings = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Save CSV, or print it if FILE is -.")] = None,
    plot: Plot = None,
    overwrite: Overwrite = False,
) -> None:
    """Print a source's predictions, or save them as CSV or a plot."""
    from ghostgrid.cli.inputs.observables import requested
    from ghostgrid.cli.inputs.ranges import parse_numbers
    from ghostgrid.cli.inputs.sources import open_source, parse_settings
    from ghostgrid.cli.outputs import listing

    csv_file = None if csv == Path("-") else csv
    check_output(csv_file, [".csv"], overwrite)
    check_output(plot, PLOT_SUFFIXES, overwrite)
    numbers = {"at": at, "bins": bins, "z": z}
    options = {key: parse_numbers(f"--{key}", text) for key, text in numbers.items() if text is not None}
    options |= {
        key: value for key, value in (("population", population), ("cumulative", cumulative)) if value
    }
    named = open_source(name)
    wanted, params = requested(named, keys or [], options), parse_settings(settings, named.source)
    if plot:
        from ghostgrid.plotting import plot_predictions

        save_figure(plot_predictions(named.source, wanted, **params), plot)
    if csv_file:
        save_listings(_listings(named.source, wanted, params), csv_file)
    elif csv:
        listing.write_csv(_listings(named.source, wanted, params), sys.stdout)
    elif not plot:
        listing.print_text(_listings(named.source, wanted, params))


def _listings(
    source: gg.Source, wanted: Mapping[str, gg.Observable], params: dict[str, Any]
) -> list[Listing]:
    """An emulator's values come with their 68% interval."""
    import numpy as np

    from ghostgrid.cli.outputs.listing import Listing

    sets = max((np.size(value) for value in params.values()), default=1)
    if (rows := sets * sum(observable.size for observable in wanted.values())) > _MAX_ROWS:
        raise GhostgridError(
            f"That makes {rows:,} rows, and the limit is {_MAX_ROWS:,}. Use `ghostgrid tabulate`."
        )
    samples = {name: np.asarray(value, float) for name, value in params.items() if np.ndim(value)}
    if any(len(values) != sets for values in samples.values()):
        lengths = ", ".join(f"{len(values)} of {name}" for name, values in samples.items())
        raise GhostgridError(f"Parameters with several values advance together, but --set gives {lengths}.")
    fixed = {name: value for name, value in params.items() if name not in samples}
    theta = np.column_stack([np.empty((sets, 0)), *samples.values()])
    sources = {"value": source}
    if hasattr(source, "interval_sources"):
        sources["low68"], sources["high68"] = source.interval_sources(0.68)
    # Evaluators, unlike predict, need no xarray, which takes longer to import than all the rest.
    results = {name: one.evaluator(wanted, samples, **fixed)(theta) for name, one in sources.items()}
    ends = np.cumsum([observable.size for observable in wanted.values()])
    return [
        Listing(key, item, {name: x[:, end - item.size : end] for name, x in results.items()}, samples)
        for (key, item), end in zip(wanted.items(), ends, strict=True)
    ]
