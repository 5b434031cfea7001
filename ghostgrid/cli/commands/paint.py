from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ghostgrid.cli import catalogue_options as shared


def paint(
    galaxies: Annotated[Path, Argument(metavar="FILE", help="CSV, ECSV, FITS, HDF5, Parquet or zarr.")],
    output: shared.Destination,
    wavelengths: shared.Wavelengths = None,
    relation: Annotated[
        str,
        Option(metavar="NAME", help="cochrane23, cochrane23-eq1, hayward11, lovell21, or a refit's .json."),
    ] = "cochrane23",
    scatter: Annotated[
        bool, Option("--scatter", help="Draw from the relation, in place of its median.")
    ] = False,
    seed: shared.Seed = 0,
    sfr: shared.Sfr = None,
    mstar: shared.Mstar = None,
    mdust: shared.Mdust = None,
    z: shared.Redshift = None,
    mgas: shared.Mgas = None,
    metallicity: shared.Metallicity = None,
    dust_to_metals: Annotated[float, Option(help="The share of the gas's metals that is dust.")] = 0.4,
    mass_unit: shared.MassUnit = None,
    h: shared.LittleH = None,
    table: shared.TableName = None,
    keep: shared.Keep = None,
) -> None:
    """Add sub-mm fluxes to a catalogue of galaxies."""
    from ghostgrid.catalogues import painting
    from ghostgrid.catalogues.files.writing import check_destination

    check_destination(output)
    painted = painting.paint(
        shared.read(galaxies, table, keep),
        shared.numbers("--wavelengths", wavelengths),
        relation=relation,
        scatter=scatter,
        seed=seed,
        sfr=sfr,
        mstar=mstar,
        mdust=mdust,
        z=shared.number_or_name(z),
        mgas=mgas,
        metallicity=metallicity,
        dust_to_metals=dust_to_metals,
        mass_unit=mass_unit,
        h=h,
    )
    shared.write(painted, output)
