"""`read_catalogue`: a file in any format as a Dataset."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ghostgrid.arguments import as_list
from ghostgrid.catalogues.files import fits, hdf5, parquet, stores, text
from ghostgrid.catalogues.files.common import Contents
from ghostgrid.catalogues.rows import column
from ghostgrid.errors import GhostgridError
from ghostgrid.textfiles.paths import as_path, reading

_BINARY: dict[str, Any] = {
    **dict.fromkeys((".fits", ".fit", ".fts"), fits),
    **dict.fromkeys((".h5", ".hdf5", ".hdf", ".he5"), hdf5),
    **dict.fromkeys((".parquet", ".pq"), parquet),
    ".zarr": stores,
}
_BY_CONTENT = {b"SIMPLE  =": fits, b"\x89HDF": hdf5, b"PAR1": parquet}


def read_catalogue(
    path: str | os.PathLike[str], *, table: str | None = None, columns: Collection[str] | None = None
) -> xr.Dataset:
    """Read a catalogue as a Dataset with one variable for each column, and the units that the file states.

    The file is FITS, HDF5, Parquet (one file or a folder of parts), zarr, or text: CSV and its relatives,
    ECSV or a Rockstar list. One of over 4,194,304 rows stays on disk, as Dask arrays, unless it is gzipped.

    Args:
        path: A local file or folder.
        table: The FITS extension or HDF5 group, where there are several.
        columns: The names of the columns to read; by default all.
    """
    wanted = None if columns is None else as_list("columns", columns, str, "a name")
    with reading(path := as_path(path), "UTF-8 text, FITS, HDF5, Parquet or zarr"):
        form = _format_of(path)
        if table is not None and form not in (fits, hdf5):
            raise GhostgridError(f"only FITS and HDF5 files hold several tables; leave out table={table!r}.")
        options = {} if table is None else {"table": str(table).strip("/") or "/"}
        found = form.read(path.absolute(), wanted, **options)
        if not found.columns:
            raise GhostgridError("no column was found or asked for.")
    return xr.Dataset(dict(_decoded(found)), attrs=found.attrs)


def _format_of(path: Path) -> Any:
    by_name = _BINARY.get(Path(path.name.lower().removesuffix(".gz")).suffix)
    if by_name and path.exists():
        return by_name
    with path.open("rb") as file:
        start = file.read(9)
    return next((form for mark, form in _BY_CONTENT.items() if start.startswith(mark)), text)


def _decoded(found: Contents) -> Iterator[tuple[str, xr.Variable]]:
    """A gap becomes NaN, or among whole numbers the value of the attribute `null`."""
    for name, values in found.columns.items():
        if name.endswith(".mask") and name.removesuffix(".mask") in found.columns:
            continue
        attrs = dict(found.column_attrs.get(name, {}))
        if (mask := found.columns.get(f"{name}.mask")) is not None:
            if values.dtype.kind in "iu":
                attrs["null"] = int(np.iinfo(values.dtype).max)
            blank = attrs.get("null", {"f": np.nan, "b": False}.get(values.dtype.kind, ""))
            values = np.where(mask, blank, values)
        scale, offset = attrs.pop("scale_factor", 1), attrs.pop("add_offset", 0)
        is_packed = (scale, offset) != (1, 0)
        if "null" in attrs and (is_packed or values.dtype.kind == "f"):
            values = np.where(values == attrs.pop("null"), np.nan, values)
        yield name, column(name, values * float(scale) + offset if is_packed else values, attrs)
