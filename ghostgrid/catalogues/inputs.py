"""Whatever a user passes as a catalogue, as a Dataset."""

import os
import reprlib
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ghostgrid.catalogues.columns.units import unit_in
from ghostgrid.catalogues.files.reading import read_catalogue
from ghostgrid.catalogues.rows import as_text, column, is_lazy, row_dimension
from ghostgrid.errors import GhostgridError
from ghostgrid.textfiles.pieces import LONGEST_EXACT


def as_catalogue(given: Any) -> xr.Dataset:
    """From a path, a Dataset, a pandas or Dask DataFrame, an astropy Table, records or a dict of arrays."""
    if isinstance(given, str | os.PathLike):
        return read_catalogue(given)
    if not isinstance(given, xr.Dataset):
        columns = {str(name): _variable(str(name), values) for name, values in _columns(given).items()}
        if columns and not any(variable.ndim for variable in columns.values()):
            columns = {name: column(name, v.values[None], v.attrs) for name, v in columns.items()}
        lengths = {name: len(variable) for name, variable in columns.items() if variable.ndim}
        if len(set(lengths.values())) > 1:
            raise GhostgridError(f"The columns of a catalogue must have one length; they have {lengths}.")
        given = xr.Dataset(columns)
    row_dimension(given)
    with_units = {
        name: (variable.dims, _variable(str(name), variable.data).data, variable.attrs | {"units": unit})
        for name, variable in given.data_vars.variables.items()
        if (unit := _unit_of(variable.data))
    }
    return given.assign(with_units) if with_units else given


def _unit_of(values: Any) -> str:
    """Astropy's arrays have a `unit`, and those of unyt and pint have `units`."""
    return str(getattr(values, "unit", None) or getattr(values, "units", ""))


def _columns(given: Any) -> Mapping[Any, Any]:
    if isinstance(given, Mapping):
        return given
    if isinstance(given, pd.DataFrame):
        if not given.columns.is_unique:
            raise GhostgridError("This DataFrame has two columns of one name; rename one.")
        numbered = given.index.name is None and given.index.equals(pd.RangeIndex(len(given)))
        return dict((given if numbered else given.reset_index(allow_duplicates=True)).items())
    if "dask.dataframe" in sys.modules and isinstance(given, sys.modules["dask.dataframe"].DataFrame):
        lengths = tuple(given.map_partitions(len).compute())
        return {name: _dask_column(given[name], lengths) for name in given.columns}
    names = getattr(getattr(given, "dtype", None), "names", None)
    if names is None:
        raise GhostgridError(
            "A catalogue is a path, a dict of arrays, a DataFrame, a Dataset or a table with named columns, "
            f"not {reprlib.repr(given)}. For halos, pass {{'log_mhalo': masses, 'z': redshifts}}."
        )
    return {name: given[name] for name in names}


def _dask_column(series: Any, lengths: tuple[int, ...]) -> Any:
    if not isinstance(series.dtype, np.dtype):  # pandas' own types: text, categories, numbers with gaps
        series = series.astype(float if pd.api.types.is_float_dtype(series.dtype) else object)
    return series.to_dask_array(lengths)


def _variable(name: str, values: Any) -> xr.Variable:
    labelled = unit_in(getattr(values, "attrs", {}))
    if isinstance(values, xr.DataArray):
        values = values.data
    unit = _unit_of(values) or labelled
    attrs = {"units": str(unit)} if unit else {}
    if is_lazy(values):
        return column(name, values.compute_chunk_sizes() if np.isnan(values.size) else values, attrs)
    if isinstance(values, pd.Series) and values.dtype.kind in "iu" and values.hasnans:
        values = np.ma.masked_array(np.asarray(values.fillna(0)), np.asarray(values.isna()))
    mask = getattr(values, "mask", None)
    try:
        array = np.asarray(getattr(values, "unmasked", getattr(values, "magnitude", values)))
    except ValueError as error:
        raise GhostgridError(f"The column {name!r} is not an array: its rows differ in length.") from error
    if isinstance(mask, np.ndarray | np.bool_) and mask.any():
        if array.dtype.kind in "iu" and np.abs(np.where(mask, 0, array)).max() >= LONGEST_EXACT:
            array = as_text(array, mask)
        else:
            array = np.where(mask, np.nan if array.dtype.kind in "fiub" else array.dtype.type(), array)
    return column(name, array, attrs)
