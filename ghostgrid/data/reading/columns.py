"""A user's table of measurements, in any format that astronomers keep one in."""

import os
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.errors import GhostgridError
from ghostgrid.textfiles import Columns, read_columns
from ghostgrid.textfiles.paths import as_path, check_size, reading

_BY_SUFFIX = {".fits": "fits", ".fit": "fits", ".cds": "ascii.cds", ".mrt": "ascii.cds"}
_BY_CONTENT = {rb"\ASIMPLE  =": "fits", rb"(?m)^\s*Byte-by-byte Description": "ascii.cds"}
_HEAD_BYTES = 2**16
_FILLERS = (-99, -999, -9999)


def read_table(path: str | os.PathLike[str]) -> Columns:
    """Text, FITS or CDS. Columns of text are left out, and do not count as positions."""
    with reading(path := as_path(path)):
        check_size(path.stat().st_size)
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    by_suffix = _BY_SUFFIX.get(Path(path.name.lower().removesuffix(".gz")).suffix)
    kind = next((kind for mark, kind in _BY_CONTENT.items() if re.search(mark, head)), by_suffix)
    return _read_with_astropy(path, kind) if kind else read_columns(path)


def is_pair(columns: Any) -> bool:
    if isinstance(columns, list | tuple) and len(columns) != 2:
        raise GhostgridError(f"Give one column or two, not {columns!r}.")
    return isinstance(columns, list | tuple)


def both(table: Columns, columns: Any) -> Floats:
    """(rows, 2), from two columns or the same one twice."""
    values = np.column_stack(
        [table.get(column) for column in (columns if is_pair(columns) else [columns] * 2)]
    )
    fillers = np.isin(np.trunc(values), _FILLERS)  # -99.9 too
    table.refuse(fillers.any(axis=1), "a value looks like a filler. Declare it as missing=")
    return values


def _read_with_astropy(path: Path, kind: str) -> Columns:
    label = kind.removeprefix("ascii.").upper()
    try:
        from astropy.table import Table
        from astropy.units import UnitsWarning
    except ImportError as error:
        raise GhostgridError(f"Reading {label} needs astropy: pip install astropy") from error
    try:
        with warnings.catch_warnings():
            # The caller declares the units, so it does not matter that astropy cannot parse a file's own.
            warnings.simplefilter("ignore", UnitsWarning)
            warnings.filterwarnings("error", "hdu= was not specified|File may have been truncated")
            if kind == "fits":
                with path.open("rb") as file:
                    table = Table.read(file, format=kind)
            else:
                table = Table.read(path.read_text(encoding="utf-8-sig").splitlines(), format=kind)
    except Exception as error:  # its readers raise many kinds
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        if reason.startswith("hdu="):
            reason = "it holds several tables. Save the one that you want in a file of its own"
        raise GhostgridError(f"{path} cannot be read as {label}: {reason}.") from error
    columns = {c.name: c for c in table.itercols() if c.ndim == 1 and c.dtype.kind in "fiub"}
    if not columns or not len(table):
        raise GhostgridError(f"{path} has no rows of numbers.")
    numbers: Floats = np.column_stack(
        [np.ma.filled(np.ma.asarray(c, float), np.nan) for c in columns.values()]
    )
    return Columns(str(path), tuple(columns), numbers, 1 + np.arange(len(table)), counted_in="row")
