"""New columns for a user's catalogue: made block by block, and joined to it with a record of how."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ghostgrid import __version__
from ghostgrid.catalogues import flags
from ghostgrid.catalogues.columns.conversion import Conversion, Input
from ghostgrid.catalogues.rows import Columns, blocks, extended, is_lazy
from ghostgrid.catalogues.streams import Streams, spans

STANDARD_ATTRS: dict[str, Any] = {
    "flag": flags.ATTRS,
    "redshift": {"long_name": "redshift"},
    "log_mhalo": {"units": "dex(solMass)", "long_name": "log halo mass"},
}


def in_blocks(
    make: Callable[[dict[str, Any], Streams], Columns],
    conversions: Mapping[str, Conversion],
    seed: int,
    start: int,
    stop: int,
    raw: Sequence[NDArray[Any]],
) -> Columns:
    """The columns for rows `start` to `stop`, which `make` gives a block at a time from converted inputs."""
    streams, columns = Streams(seed), Columns()
    for first, last in spans(start, stop):
        rows = slice(first - start, last - start)
        streams.move_to(first, last)
        given = {
            name: convert(values[rows] if values.ndim else values)
            for (name, convert), values in zip(conversions.items(), raw, strict=True)
        }
        with np.errstate(all="ignore"):  # `make` accounts for every value that is not finite
            block = make(given, streams)
        for name, values in block.items():
            if name not in columns:
                columns[name] = np.empty(stop - start, np.result_type(values))
            columns[name][rows] = values
    return columns


def redshift_range(z: Input, rows: int) -> tuple[float, float]:
    """The lowest and highest that are not missing; (inf, 0) if all are."""
    low, high = np.inf, 0.0
    for block in blocks({"z": z.raw}, rows if z.raw.ndim else 1):
        values = z.convert(block["z"])
        low, high = np.fmin.reduce(values, initial=low), np.fmax.reduce(values, initial=high)
    return float(low), float(high)


def finished(
    catalogue: xr.Dataset,
    new: Mapping[str, Any],
    attrs: Mapping[str, Mapping[str, Any]],
    inputs: Mapping[str, Input],
    record: Mapping[str, Any],
) -> xr.Dataset:
    """Flags are counted here if the rows are in memory, and otherwise when they are written."""
    # An input that already has the product's name and unit stays as the user gave it.
    unchanged = [
        name
        for name, found in (("redshift" if key == "z" else key, found) for key, found in inputs.items())
        if found.convert.name == name
        and found.raw.dtype.kind in "fiu"
        and not found.convert.shift
        and found.convert.unit.logarithmic == found.convert.quantity.logarithmic
    ]
    added = {name: values for name, values in new.items() if name not in unchanged}
    known = STANDARD_ATTRS | dict(attrs)
    result = extended(catalogue, added, {name: known[name] for name in new})
    counts = {} if is_lazy(new["flag"]) else flags.count_flags(new["flag"])
    replaces_redshift = "redshift" in added and "redshift" in catalogue
    stale = ("rows_", "snapshots", "redshift") if replaces_redshift else ("rows_",)
    result.attrs = {key: value for key, value in catalogue.attrs.items() if not str(key).startswith(stale)}
    result.attrs |= {"ghostgrid": __version__, **record, **{f"rows_{name}": n for name, n in counts.items()}}
    return result
