import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import ghostgrid as gg
from ghostgrid.cli import catalogue_options as shared
from ghostgrid.cli.options import Overwrite, Plot
from ghostgrid.cli.outputs.files import PLOT_SUFFIXES, check_output, save_figure, save_listings
from ghostgrid.errors import GhostgridError


def count(
    galaxies: Annotated[Path, Argument(metavar="FILE")],
    key: Annotated[str, Argument(metavar="OBSERVABLE", help="As for `predict`: r, stellar_mass, s870 ...")],
    bins: Annotated[str | None, Option(metavar="EDGES", help="As 1,2,5 or START:STOP:STEP.")] = None,
    cumulative: Annotated[bool, Option("--cumulative", help="Count the galaxies beyond each edge.")] = False,
    z: Annotated[str | None, Option("--z", "-z", metavar="REDSHIFTS", help="For counts, LOW,HIGH.")] = None,
    population: Annotated[str | None, Option(help="all, star_forming or passive.")] = None,
    model: Annotated[
        str | None,
        Option(
            "--model",
            "-m",
            metavar="NAME",
            help="A preset or a recipe.  [default: a mock's own, or fiducial]",
        ),
    ] = None,
    volume: Annotated[float | None, Option(metavar="MPC3", help="Of a box.")] = None,
    area: Annotated[float | None, Option(metavar="DEG2", help="Of a light cone.")] = None,
    covers: Annotated[str | None, Option(metavar="LOW,HIGH", help="The cone's range of redshift.")] = None,
    dz: Annotated[float | None, Option(help="The depth of the cone's slice for a density.")] = None,
    columns: Annotated[str | None, Option(metavar="OURS=YOURS,...", help="As 'flux_870=S870:Jy'.")] = None,
    h: shared.LittleH = None,
    table: shared.TableName = None,
    keep: shared.Keep = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Save CSV.")] = None,
    plot: Plot = None,
    overwrite: Overwrite = False,
) -> None:
    """Count a catalogue's galaxies in bins, beside a model's prediction."""
    from ghostgrid.cli.inputs.observables import requested
    from ghostgrid.cli.inputs.sources import Named, open_model
    from ghostgrid.cli.outputs.listing import Listing, print_text

    check_output(csv, [".csv"], overwrite)
    check_output(plot, PLOT_SUFFIXES, overwrite)
    catalogue = gg.read_catalogue(galaxies, table=table, columns=shared.names(keep))
    is_mock = {"ghostgrid", "model"} <= catalogue.attrs.keys()
    if model is None and is_mock:
        source, model = gg.Model.from_description(json.loads(catalogue.attrs["model"])), "the mock's model"
    else:
        source = open_model(model := model or "fiducial")
    observable: Any = requested(Named(source, model, {}), [key], {})[key]
    if not hasattr(observable, "cumulative"):
        raise GhostgridError(
            f"{key} is not a luminosity, mass or SFR function, nor counts. Name one of those."
        )
    edges = observable.at if bins is None else shared.numbers("--bins", bins)
    options = {"at" if cumulative else "bins": edges, "z": shared.numbers("--z", z), "population": population}
    snapshots = catalogue.attrs.get("snapshots", [catalogue.attrs.get("redshift")])
    if z is None and len(snapshots) == 1 and not isinstance(observable, gg.NumberCounts):
        options["z"] = snapshots[0]
    observable = observable.replace(
        cumulative=cumulative, **{k: v for k, v in options.items() if v is not None}
    )
    yours = shared.pairs(columns)
    found = gg.histogram(
        catalogue,
        observable,
        volume=volume,
        area=area,
        covers=shared.numbers("--covers", covers),
        dz=dz,
        cosmology=None if is_mock else source.chain.cosmology,
        z=shared.number_or_name(yours.pop("redshift", None)),
        columns=yours,
        h=h,
    )
    values = {"value": found.values, "error_low": found.error_low, "error_high": found.error_high}
    listing = Listing(
        key, observable, values | {"count": found.counts, "model": source.predict(observable).values}
    )
    if plot:
        from ghostgrid.plotting import plot_comparisons

        save_figure(
            plot_comparisons([gg.compare(source, found.measurement(galaxies.name))], Path(model).stem), plot
        )
    if csv:
        save_listings([listing], csv)
    elif not plot:
        print_text([listing])
