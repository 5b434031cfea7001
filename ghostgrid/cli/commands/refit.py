import enum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import ghostgrid as gg
from ghostgrid.cli import catalogue_options as shared
from ghostgrid.cli.outputs import console
from ghostgrid.errors import GhostgridError


class Slot(enum.StrEnum):
    submm = "submm"
    optical = "optical"


def refit(
    slot: Annotated[Slot, Argument(help="The relation to fit.")],
    galaxies: Annotated[Path, Argument(metavar="FILE")],
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Save it as .json.")] = None,
    wavelength: Annotated[float, Option("--wavelength", "-w", metavar="UM", help="Of the fluxes.")] = 870,
    flux: Annotated[str | None, Option(metavar="COLUMN[:UNIT]", help="The fluxes, as in 'S870:mJy'.")] = None,
    equation: Annotated[int, Option(help="1 for SFR and dust mass; 2 adds stellar mass and redshift.")] = 2,
    magnitudes: Annotated[
        str | None, Option(metavar="BAND=COLUMN,...", help="Absolute AB magnitudes before dust.")
    ] = None,
    sfr: shared.Sfr = None,
    mstar: shared.Mstar = None,
    mdust: shared.Mdust = None,
    z: shared.Redshift = None,
    mass_unit: shared.MassUnit = None,
    h: shared.LittleH = None,
    table: shared.TableName = None,
    keep: shared.Keep = None,
) -> None:
    """Fit the sub-mm or the optical relation to your own galaxies."""
    if output is not None and (output.suffix.lower() != ".json" or output.exists()):
        raise GhostgridError(f"{output} must end in .json, and must not exist yet.")
    others = {"magnitudes": magnitudes} if slot is Slot.submm else {"flux": flux, "mdust": mdust, "z": z}
    shared.refuse(others, f"to the {slot.value} relation")
    columns: dict[str, Any] = {"sfr": sfr, "mstar": mstar, "mass_unit": mass_unit, "h": h}
    catalogue = gg.read_catalogue(galaxies, table=table, columns=shared.names(keep))
    if slot is Slot.submm:
        columns |= {"flux": flux, "mdust": mdust, "z": shared.number_or_name(z)}
        result = gg.fit_submm(catalogue, wavelength, equation=equation, **columns)
    else:
        result = gg.fit_optical(catalogue, shared.pairs(magnitudes) or None, **columns)
    if output is not None:
        result.save(output)
    print(f"{result.rows:,} galaxies; {result.left_out:,} left out for a missing or zero value\n")
    rows = [(name, f"{value:.5g}", f"{result.errors[name]:.2g}") for name, value in result.values.items()]
    console.print_table([("parameter", "value", "error"), *rows])
    print()
    statistics = next(iter(result.residuals.values()))
    residuals = [
        (name, *(f"{value:.3f}" for value in found.values())) for name, found in result.residuals.items()
    ]
    console.print_table([("residuals", *statistics), *residuals])
    if output is not None:
        print(f'\nIn a recipe, under [model]: {slot.value} = "{output}"')
