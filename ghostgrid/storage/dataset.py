"""A store as an xarray dataset whose chunks are checked as they are read."""

from functools import partial

import dask.array
import xarray as xr
from dask.base import tokenize

from ghostgrid.storage.arrays import Array
from ghostgrid.storage.records import ROOT
from ghostgrid.storage.store import Store


def as_dataset(store: Store) -> xr.Dataset:
    variables = {name: _variable(store, array) for name, array in store.arrays.items() if "/" not in name}
    coordinates = {name for v in variables.values() for name in v.attrs.pop("coordinates", "").split()}
    return xr.Dataset(variables).set_coords(coordinates & variables.keys())


def _variable(store: Store, array: Array) -> xr.Variable:
    if array.dims == (array.name,):
        return xr.Variable(array.dims, store.read(array.name), dict(array.attrs))
    name = f"{array.name}-{tokenize(store.folder.name, store.seal.files[ROOT])}"
    read = partial(store.chunk, array.name)
    graph = {(name, *index): (partial(read, index),) for index in array.indices()}
    chunks = dask.array.core.normalize_chunks(array.chunks, array.shape)
    return xr.Variable(array.dims, dask.array.Array(graph, name, chunks, array.dtype), dict(array.attrs))
