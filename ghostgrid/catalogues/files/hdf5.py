"""HDF5 files: one dataset of records, or a group with a dataset for each column."""

import collections
import functools
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from ghostgrid.catalogues.columns.units import unit_in
from ghostgrid.catalogues.files.common import (
    Contents,
    chosen,
    ecsv_attrs,
    in_chunks,
    native,
    one_table,
    optional,
)
from ghostgrid.catalogues.rows import Columns, even_chunks
from ghostgrid.textfiles import ecsv

_ASTROPY_HEADER = "__table_column_meta__"
_PACKING = {"_FillValue": "null", "scale_factor": "scale_factor", "add_offset": "add_offset"}  # as in netCDF
_DECLARED = {"hubbleparam": "h", "h": "h", "redshift": "redshift"}  # as in Gadget's header


def read(path: Path, wanted: Collection[str] | None, table: str | None = None) -> Contents:
    h5py = optional("h5py", "HDF5 files")
    with h5py.File(path, "r") as file:
        places = ["/"]
        file.visit(places.append)
        tables = {place: found for place in places if (found := _columns(file[place], h5py))}
        place = one_table(tables, table)
        rows, names = tables[place]
        node, names = file[place], chosen(names, wanted)
        units = {} if isinstance(node, h5py.Dataset) else {name: _attrs(node[name].attrs) for name in names}
        if (header := file.get(f"{place}.{_ASTROPY_HEADER}")) is not None:
            units = ecsv_attrs(ecsv.Header.from_yaml("\n".join(native(header[:]))))
        attrs = {
            _DECLARED[key.lower()]: round(float(np.ravel(value)[0]), 12)  # a last snapshot may be at -2e-16
            for holder in (file, file.get("Header", file), node)
            for key, value in holder.attrs.items()
            if key.lower() in _DECLARED and _is_one_number(value)
        }
    return Contents(
        in_chunks(path, functools.partial(_read_rows, path, place, names), even_chunks(rows)), units, attrs
    )


def _columns(node: Any, h5py: Any) -> tuple[int, list[str]] | None:
    """The length and columns of a table. In a group, they are the datasets of the commonest length."""
    if isinstance(node, h5py.Dataset):
        return (len(node), list(node.dtype.names)) if node.dtype.names and node.ndim == 1 else None
    if not isinstance(node, h5py.Group):
        return None
    lengths = {
        name: len(item)
        for name, item in node.items()
        if isinstance(item, h5py.Dataset)
        and item.shape
        and not item.dtype.names
        and _ASTROPY_HEADER not in name
    }
    if not lengths:
        return None
    tally = collections.Counter(lengths.values())
    rows = max(tally, key=lambda length: (tally[length], length))
    return rows, [name for name, length in lengths.items() if length == rows]


def _attrs(attrs: Any) -> dict[str, Any]:
    found = {
        ours: np.ravel(attrs[key])[0].item()
        for key, ours in _PACKING.items()
        if _is_one_number(attrs.get(key))
    }
    if (unit := unit_in(attrs)) is not None and np.size(unit) == 1:
        found["units"] = native(np.ravel(unit).astype(object))[0]
    return found


def _is_one_number(value: Any) -> bool:
    return np.size(value) == 1 and np.asarray(value).dtype.kind in "fiu"


def _read_rows(path: Path, place: str, names: list[str], start: int, stop: int) -> Columns:
    h5py = optional("h5py", "HDF5 files")
    with h5py.File(path, "r") as file:
        node = file[place]
        if isinstance(node, h5py.Dataset):
            records = node[start:stop]
            return {name: native(records[name]) for name in names}
        return {name: native(node[name][start:stop]) for name in names}
