"""The named or numbered columns of a user's table, in any format that astronomers keep one in."""

import dataclasses
import os
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, as_count
from ghostgrid.errors import GhostgridError, unknown_name
from ghostgrid.textfiles import MAX_BYTES, read_columns

Column = str | int
"""A name in the header, in any letter case, or a position counted from 0."""

_ASTROPY_FORMATS = {
    ".ecsv": "ascii.ecsv",
    ".fits": "fits",
    ".fit": "fits",
    ".cds": "ascii.cds",
    ".mrt": "ascii.cds",
}
_SIGNATURES = {b"# %ECSV": "ascii.ecsv", b"SIMPLE  =": "fits", b"Byte-by-byte Description": "ascii.cds"}
_HEAD_BYTES = 2**16
_UNIT_IN_NAME = re.compile(r"\s*[\[(].*")


@dataclasses.dataclass(frozen=True, eq=False)
class Columns:
    path: str
    names: tuple[str, ...]  # empty without a header
    values: Floats  # (rows, columns), with NaN for an empty cell
    places: tuple[str, ...]  # of each row, for messages

    def get(self, column: Column) -> Floats:
        if not isinstance(column, str):
            return self.values[:, as_count(f"A column of {self.path}", column, 0, self.values.shape[1] - 1)]
        if not self.names:
            raise GhostgridError(
                f"{self.path} has no header with a name for each column, so there is no {column!r}. "
                "Give the column's position, counting from 0."
            )
        for simplify in (str, _plain, lambda name: _plain(_UNIT_IN_NAME.sub("", name))):
            found = [i for i, name in enumerate(self.names) if simplify(name) == simplify(column)]
            if len(found) > 1:
                raise GhostgridError(f"{self.path} has several columns like {column!r}. Give its position.")
            if found:
                return self.values[:, found[0]]
        raise unknown_name(f"column of numbers in {self.path}", column, self.names)

    def rows(self, keep: Any) -> "Columns":
        return Columns(self.path, self.names, self.values[keep], tuple(np.array(self.places)[keep]))


def read_table(path: str | os.PathLike[str]) -> Columns:
    """Text, CSV, ECSV, FITS or CDS. Columns of text are left out, and do not count as positions."""
    if not isinstance(path, str | os.PathLike):
        raise GhostgridError(f"{path!r} is not a path to a file.")
    file = Path(path).expanduser()
    try:
        if file.stat().st_size > MAX_BYTES:
            raise GhostgridError(f"{file} is larger than {MAX_BYTES >> 20} MiB, the limit for a measurement.")
        with file.open("rb") as opened:
            head = opened.read(_HEAD_BYTES)
    except OSError as error:
        raise GhostgridError(f"Cannot read {file}: {error.strerror}.") from error
    by_name = _ASTROPY_FORMATS.get(Path(file.name.lower().removesuffix(".gz")).suffix)
    if kind := next((kind for mark, kind in _SIGNATURES.items() if mark in head), by_name):
        return _read_with_astropy(file, kind)
    table = read_columns(file)
    return Columns(str(file), table.names, table.values, tuple(f"line {line}" for line in table.lines))


def _read_with_astropy(file: Path, kind: str) -> Columns:
    label = kind.removeprefix("ascii.").upper()
    try:
        from astropy.table import Table
        from astropy.units import UnitsWarning
    except ImportError as error:
        raise GhostgridError(f"Reading {label} needs astropy: pip install astropy") from error
    try:
        # The caller declares the units, so it does not matter that astropy cannot parse a file's own.
        with warnings.catch_warnings(action="ignore", category=UnitsWarning):
            text = file if kind == "fits" else file.read_text(encoding="utf-8-sig").splitlines()
            table = Table.read(text, format=kind)
    except Exception as error:  # its readers raise many kinds
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise GhostgridError(f"{file} cannot be read as {label}: {reason}.") from error
    columns = {c.name: c for c in table.itercols() if c.ndim == 1 and c.dtype.kind in "fiub"}
    if not columns or not len(table):
        raise GhostgridError(f"{file} has no rows of numbers.")
    values: Floats = np.column_stack(
        [np.ma.filled(np.ma.asarray(c, float), np.nan) for c in columns.values()]
    )
    return Columns(str(file), tuple(columns), values, tuple(f"row {i + 1}" for i in range(len(table))))


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()
