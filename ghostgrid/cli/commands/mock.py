from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import ghostgrid as gg
from ghostgrid.cli import catalogue_options as shared
from ghostgrid.cli.options import Settings
from ghostgrid.errors import GhostgridError


def mock(
    output: shared.Destination,
    halos: Annotated[
        Path | None,
        Argument(metavar="HALOS", help="CSV, ECSV, FITS, HDF5, Parquet, zarr or a Rockstar list."),
    ] = None,
    model: shared.ModelName = "fiducial",
    settings: Settings = None,
    seed: shared.Seed = 0,
    columns: Annotated[str | None, Option(metavar="NAMES", help="Draw only these.  [default: all]")] = None,
    wavelengths: shared.Wavelengths = None,
    z: Annotated[
        str | None,
        Option(
            "--z", "-z", metavar="Z", help="A column or a number; for a box also a list, for a cone LOW,HIGH."
        ),
    ] = None,
    mhalo: shared.Mhalo = None,
    mass_unit: shared.MassUnit = None,
    h: shared.LittleH = None,
    table: shared.TableName = None,
    keep: shared.Keep = None,
    volume: Annotated[float | None, Option(metavar="MPC3", help="Draw the halos of a box.")] = None,
    area: Annotated[float | None, Option(metavar="DEG2", help="Draw the halos of a light cone.")] = None,
    min_log_mhalo: Annotated[float | None, Option(help="The lightest halo to draw, in log Msun.")] = None,
) -> None:
    """Give a galaxy to each halo of a file, a box or a light cone."""
    from ghostgrid.catalogues.files.writing import check_destination
    from ghostgrid.catalogues.rows import chunked
    from ghostgrid.cli.inputs.sources import open_model, parse_settings

    check_destination(output)
    source = open_model(model)
    source = source.with_params(**parse_settings(settings, source))
    reading: dict[str, Any] = {"mhalo": mhalo, "mass_unit": mass_unit, "h": h}
    if halos is not None:
        shared.refuse({"volume": volume, "area": area, "min_log_mhalo": min_log_mhalo}, "to a file of halos")
        catalogue, reading["z"] = shared.read(halos, table, keep), shared.number_or_name(z)
    elif min_log_mhalo is None:
        raise GhostgridError(
            "Name a file of halos, or draw them: give --min-log-mhalo, and --volume or --area."
        )
    else:
        shared.refuse(reading | {"table": table, "keep": keep}, "without a file of halos")
        redshifts = shared.numbers("--z", z)
        catalogue = chunked(
            gg.draw_halos(
                source, min_log_mhalo=min_log_mhalo, volume=volume, area=area, z=redshifts, seed=seed
            )
        )
    wanted = {"columns": shared.names(columns), "wavelengths": shared.numbers("--wavelengths", wavelengths)}
    shared.write(gg.populate(source, catalogue, seed=seed, **wanted, **reading), output)
