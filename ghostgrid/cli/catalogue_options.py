"""What the commands on catalogues share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ghostgrid.cli import process
from ghostgrid.cli.outputs import console
from ghostgrid.errors import GhostgridError

if TYPE_CHECKING:
    import xarray as xr


def _column(what: str) -> Any:
    return Option(metavar="COLUMN[:UNIT]", help=f"The {what}.")


Destination = Annotated[
    Path, Option("--output", "-o", metavar="FILE", help="Ends in .zarr, .parquet, .fits or .csv.")
]
Sfr = Annotated[str | None, _column("star-formation rate, as in 'SFR:Msun/yr'")]
Mstar = Annotated[str | None, _column("stellar mass, as in 'logM:log Msun'")]
Mdust = Annotated[str | None, _column("dust mass")]
Mgas = Annotated[str | None, _column("gas mass, where there is no dust mass")]
Metallicity = Annotated[str | None, _column("metallicity of the gas, as in 'Z:fraction' or 'Z:Zsun'")]
Mhalo = Annotated[str | None, _column("halo mass, as in 'Mvir:Msun/h'")]
Redshift = Annotated[str | None, Option("--z", "-z", metavar="COLUMN|NUMBER", help="The redshift.")]
MassUnit = Annotated[
    str | None,
    Option(metavar="UNIT", help="Of masses that declare none: Msun, '1e10 Msun/h', 'log Msun' ..."),
]
LittleH = Annotated[
    float | None, Option("--h", help="The catalogue's h, if it carries one and declares none.")
]
TableName = Annotated[str | None, Option(metavar="NAME", help="The FITS extension or HDF5 group to read.")]
Keep = Annotated[str | None, Option(metavar="NAMES", help="Read only these columns.  [default: all]")]
Wavelengths = Annotated[
    str | None, Option("--wavelengths", "-w", metavar="UM", help="As 450,850.  [default: the relation's own]")
]
ModelName = Annotated[str, Option("--model", "-m", metavar="NAME", help="A preset or a recipe.")]
Seed = Annotated[int, Option(help="Of the random numbers.")]


def refuse(options: dict[str, Any], where: str) -> None:
    """Options that would be ignored."""
    for name in (name for name, value in options.items() if value is not None):
        raise GhostgridError(f"--{name.replace('_', '-')} does not apply {where}; leave it out.")


def names(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",")]


def pairs(text: str | None) -> dict[str, str]:
    """From "r=Mr,g=Mg"."""
    return {
        key.strip(): value.strip() for key, _, value in (pair.partition("=") for pair in names(text) or ())
    }


def numbers(option: str, text: str | None) -> Any:
    from ghostgrid.cli.inputs.ranges import parse_numbers

    return None if text is None else parse_numbers(option, text)


def number_or_name(text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text


def read(path: Path, table: str | None, keep: str | None = None) -> xr.Dataset:
    """In chunks, so that what is made from it streams to disk."""
    from ghostgrid.catalogues.files.reading import read_catalogue
    from ghostgrid.catalogues.rows import chunked

    return chunked(read_catalogue(path, table=table, columns=names(keep)))


def write(catalogue: xr.Dataset, path: Path) -> None:
    """Prints how many rows have each flag."""
    from ghostgrid.catalogues.files.writing import write_catalogue
    from ghostgrid.catalogues.flags import MEANINGS

    # After Ctrl-C, removing a long zarr store may take a while.
    with process.patiently(), console.progress("Writing") as update:
        counts = write_catalogue(catalogue, path, progress=update)
    print(f"{path}: {counts['rows']:,} rows, {len(catalogue.data_vars)} columns")
    for bit, (name, meaning) in MEANINGS.items():
        if counts.get(name):
            print(f"  {counts[name]:,} {meaning} (flag {bit})")
