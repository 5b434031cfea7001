from typing import Annotated

from typer import Argument, Option

from ghostgrid.cli.outputs import console


def data(
    names: Annotated[list[str] | None, Argument(metavar="DATA", help="Without any, list them all.")] = None,
    h: Annotated[float, Option("--h", help="The Hubble constant to convert to, over 100 km/s/Mpc.")] = 0.67,
) -> None:
    """List the published measurements, or download and print some."""
    from ghostgrid.cli.outputs.listing import Listing, print_text
    from ghostgrid.data import DATASETS, is_available, load_data

    if not names:
        rows = [
            (name, "ready" if is_available(name) else "to download", survey.citation)
            for name, survey in DATASETS.items()
        ]
        console.print_table([("data", "state", "reference"), *rows])
        return
    listings = []
    for measured in (load_data(name, h) for name in names):
        columns = {
            "value": measured.values,
            "error_low": measured.error_low,
            "error_high": measured.error_high,
        }
        listings.append(Listing(f"{measured.name} ({measured.citation})", measured.observable, columns))
    print_text(listings)
