"""Catalogues on disk. Each format is a module with `read` and, for most, `write`."""

import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ghostgrid.catalogues import flags
from ghostgrid.catalogues.files import fits, hdf5, parquet, stores, text
from ghostgrid.catalogues.files.common import Contents, Schema, check_unused, native, whole_or_nothing
from ghostgrid.catalogues.rows import Columns, as_names, blocks, column, count_rows, row_dimension
from ghostgrid.errors import GhostgridError
from ghostgrid.textfiles.columns import as_path
from ghostgrid.textfiles.pieces import reading

_BINARY: dict[str, Any] = {
    **dict.fromkeys((".fits", ".fit", ".fts"), fits),
    **dict.fromkeys((".h5", ".hdf5", ".hdf", ".he5"), hdf5),
    **dict.fromkeys((".parquet", ".pq"), parquet),
    ".zarr": stores,
}
_BY_CONTENT = {b"SIMPLE  =": fits, b"\x89HDF": hdf5, b"PAR1": parquet}
_WRITERS: dict[str, Any] = {".zarr": stores, ".parquet": parquet, ".fits": fits, ".csv": text, ".ecsv": text}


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
    wanted = None if columns is None else as_names("columns", columns)
    with reading(path := as_path(path)):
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
            continue  # astropy stores the gaps of a column x as a column x.mask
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


def check_destination(path: str | os.PathLike[str]) -> Path:
    path = as_path(path)
    if path.suffix.lower() not in _WRITERS:
        raise GhostgridError(f"The name {path} must end in one of {', '.join(_WRITERS)}.")
    check_unused(path)
    return path


def write_catalogue(
    catalogue: Any, path: str | os.PathLike[str], *, progress: Callable[[str, float], None] | None = None
) -> dict[str, int]:
    """Write a catalogue with its units and attributes, a few chunks at a time.

    The file appears whole or not at all, and never replaces one that exists.

    Args:
        catalogue: Anything that `populate` takes or gives.
        path: Ends in .zarr, .parquet, .fits, .csv or .ecsv, which sets the format.
        progress: Called with a description and the fraction done.

    Returns:
        The number of `rows`, and of those with each flag.
    """
    from ghostgrid.catalogues.inputs import as_catalogue

    if not (progress is None or callable(progress)):
        raise GhostgridError(
            f"progress must be a function of a description and a fraction, not {progress!r}."
        )
    path, catalogue = check_destination(path), as_catalogue(catalogue)
    form, rows = _WRITERS[path.suffix.lower()], count_rows(catalogue)
    variables = _variables(catalogue, flat=form is not stores)
    arrays = {name: variable.data for name, variable in variables.items()}
    blanks = {name: native(np.empty((0, *v.shape[1:]), v.dtype)) for name, v in variables.items()}
    for name, blank in blanks.items():
        if blank.dtype.kind in "Vc" and form is not stores:
            raise GhostgridError(f"Only zarr can hold the column {name!r}, of {blank.dtype}. Leave it out.")
    texts = {name: arrays[name] for name, blank in blanks.items() if blank.dtype == object}
    widths = _text_widths(texts, rows) if form is fits else {}
    schema = Schema(rows, blanks, {name: v.attrs for name, v in variables.items()}, catalogue.attrs, widths)
    flagged = (
        "flag" in variables and variables["flag"].attrs.get("flag_meanings") == flags.ATTRS["flag_meanings"]
    )
    counts = {"rows": 0}

    def counted() -> Iterator[Columns]:
        for block in blocks(arrays, rows):
            yield {n: v if v.dtype == blanks[n].dtype != object else native(v) for n, v in block.items()}
            counts["rows"] += len(next(iter(block.values())))
            for name, count in flags.count_flags(block["flag"]).items() if flagged else ():
                counts[name] = counts.get(name, 0) + count
            if progress:
                progress(f"{counts['rows']:,} rows", counts["rows"] / max(rows, 1))

    with whole_or_nothing(path) as partial:
        form.write(partial, schema, counted())
    return counts


def _variables(catalogue: xr.Dataset, flat: bool) -> dict[str, xr.Variable]:
    """Columns and coordinates. Where the format is `flat`, a vector `x` becomes `x_0`, `x_1` and so on."""
    dimension, found = row_dimension(catalogue), {}
    for name, variable in catalogue.variables.items():
        if variable.ndim and variable.dims[0] != dimension:
            continue  # labels along a vector's own axis
        for index in np.ndindex(variable.shape[1:] if flat else ()):
            part = "_".join(map(str, (name, *index)))
            if index and part in catalogue.variables:
                raise GhostgridError(
                    f"A component of {name!r} would replace the column {part!r}; rename one."
                )
            found[part] = variable[(slice(None), *index)] if index else variable
    return found


def _text_widths(texts: dict[str, Any], rows: int) -> dict[str, int]:
    widths = dict.fromkeys(texts, 1)
    for block in blocks(texts, rows):
        for name, values in block.items():
            widths[name] = max(widths[name], max(map(len, native(values)), default=0))
    return widths
