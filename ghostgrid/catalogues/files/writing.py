"""`write_catalogue`: a catalogue as a new file, in the format that its name gives."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ghostgrid.catalogues import flags
from ghostgrid.catalogues.files import fits, parquet, stores, text
from ghostgrid.catalogues.files.common import Schema, check_unused, native, whole_or_nothing
from ghostgrid.catalogues.inputs import as_catalogue
from ghostgrid.catalogues.rows import Columns, blocks, count_rows, row_dimension
from ghostgrid.emulation.progress import Progress, part
from ghostgrid.errors import GhostgridError
from ghostgrid.textfiles.paths import as_path

_WRITERS: dict[str, Any] = {".zarr": stores, ".parquet": parquet, ".fits": fits, ".csv": text, ".ecsv": text}


def check_destination(path: str | os.PathLike[str]) -> Path:
    path = as_path(path)
    if path.suffix.lower() not in _WRITERS:
        raise GhostgridError(f"The name {path} must end in one of {', '.join(_WRITERS)}.")
    check_unused(path)
    return path


def write_catalogue(
    catalogue: Any, path: str | os.PathLike[str], *, progress: Progress | None = None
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
    report, path, catalogue = part(progress), check_destination(path), as_catalogue(catalogue)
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
            report(f"{counts['rows']:,} rows", counts["rows"] / max(rows, 1))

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
            component = "_".join(map(str, (name, *index)))
            if index and component in catalogue.variables:
                raise GhostgridError(
                    f"A component of {name!r} would replace the column {component!r}; rename one."
                )
            found[component] = variable[(slice(None), *index)] if index else variable
    return found


def _text_widths(texts: dict[str, Any], rows: int) -> dict[str, int]:
    widths = dict.fromkeys(texts, 1)
    for block in blocks(texts, rows):
        for name, values in block.items():
            widths[name] = max(widths[name], max(map(len, native(values)), default=0))
    return widths
