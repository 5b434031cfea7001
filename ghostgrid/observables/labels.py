"""Names, coordinates and units for plain arrays of results."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ghostgrid.arguments import Floats
from ghostgrid.errors import GhostgridError
from ghostgrid.observables.base import Observable


def label(
    observable: Observable,
    values: Floats,
    name: str,
    leading: tuple[str, ...] = (),
    prefix: str = "",
) -> xr.DataArray:
    """`values`, of shape (*leading, bins), as a DataArray whose own axes carry `prefix`."""
    coords: dict[Hashable, xr.Variable] = {}
    indexes = {}
    for axis in observable.axes:
        dim, attrs = prefix + axis.name, {"units": axis.units, "long_name": axis.long_name}
        indexes[dim] = xr.indexes.PandasIndex(pd.Index(axis.values), dim)
        coords |= indexes[dim].create_variables({dim: _variable((dim,), axis.values, attrs)})
        if axis.edges is not None:
            coords[f"{dim}_low"] = _variable((dim,), axis.edges[:, 0], {"units": axis.units})
            coords[f"{dim}_high"] = _variable((dim,), axis.edges[:, 1], {"units": axis.units})
    single = {key: float(value) for key, value in observable.coordinates.items() if value.ndim == 0}
    if not prefix:
        coords |= {key: _variable((), np.array(value)) for key, value in single.items()}
    data = _variable(
        (*leading, *(prefix + axis.name for axis in observable.axes)),
        values.reshape(values.shape[: len(leading)] + observable.shape),
    )
    described = {"units": observable.units, "long_name": observable.long_name} | single
    return xr.DataArray(data, xr.Coordinates(coords, indexes), name=name, attrs=described)


def _variable(
    dims: Iterable[Hashable], values: Floats, attrs: Mapping[str, Any] | None = None
) -> xr.Variable:
    """Given a bare array, xarray imports all of Dask to ask whether it is Dask's. This spares that."""
    return xr.Variable(dims, values, attrs, fastpath=True)


def label_all(
    observables: Mapping[str, Observable], values: Floats, leading: tuple[str, ...] = ()
) -> xr.Dataset:
    """`values`, of shape (*leading, all bins), as a Dataset in which each output has axes `<key>_<axis>`."""
    arrays = {
        key: label(observable, values[..., columns], key, leading, f"{key}_")
        for (key, observable), columns in zip(
            observables.items(), column_slices(observables).values(), strict=True
        )
    }
    taken = set(leading)
    for name in (name for key, array in arrays.items() for name in (key, *map(str, array.coords))):
        if name in taken:
            raise _used_twice(name)
        taken.add(name)
    return xr.Dataset(arrays)


def column_slices(observables: Mapping[str, Observable]) -> dict[str, slice]:
    """Where each observable lies in an evaluator's flat result."""
    slices, start = {}, 0
    for key, observable in observables.items():
        slices[key] = slice(start, start + observable.size)
        start += observable.size
    return slices


class Labeller:
    """Labels the results of one request again and again, by copying a blank one."""

    def __init__(self, observables: Mapping[str, Observable], single: bool) -> None:
        self._observables = observables
        self._single = single
        self._columns = column_slices(observables)
        self._latest: tuple[Hashable, Any, dict[str, xr.Variable]] = (None, None, {})

    def __call__(self, values: Floats, samples: Mapping[str, Floats]) -> xr.DataArray | xr.Dataset:
        form, blank, outputs = self._latest
        if form != (values.shape, *samples):
            blank = self._blank(values.shape, samples)
            outputs = {key: (blank if self._single else blank[key]).variable for key in self._observables}
            self._latest = (values.shape, *samples), blank, outputs
        data = {
            key: _variable(output.dims, values[..., self._columns[key]].reshape(output.shape))
            for key, output in outputs.items()
        }
        result = blank.copy(deep=False, data=data[blank.name] if self._single else data)
        for name, column in samples.items():
            result.coords.variables[name].data = _variable(("sample",), column.copy())
        return result

    def _blank(self, shape: tuple[int, ...], samples: Mapping[str, Floats]) -> xr.DataArray | xr.Dataset:
        zeros, leading = np.broadcast_to(0.0, shape), ("sample",) * (len(shape) - 1)
        blank: xr.DataArray | xr.Dataset
        if self._single:
            ((key, observable),) = self._observables.items()
            blank = label(observable, zeros, key, leading)
        else:
            blank = label_all(self._observables, zeros, leading)
        for name in samples.keys() & {*self._observables, *blank.coords}:
            raise _used_twice(name)
        return blank.assign_coords({name: _variable(leading, zeros[:, 0]) for name in samples})


def _used_twice(name: str) -> GhostgridError:
    return GhostgridError(f"The name {name!r} would be used twice in the result; choose other keys.")
