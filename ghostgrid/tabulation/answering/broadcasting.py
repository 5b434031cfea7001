"""Functions of NumPy arrays, applied to Dask arrays lazily and to DataArrays with their labels."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, as_floats
from ghostgrid.errors import GhostgridError

Axes = Mapping[str, Floats]
"""The trailing axes that a function adds to the shape of its arguments."""


def apply(function: Callable[..., Any], arrays: Sequence[Any], added: Axes) -> Any:
    return keeping_labels(lambda *plain: keeping_lazy(function, plain, added), arrays, added)


def keeping_labels(function: Callable[..., Any], arrays: Sequence[Any], added: Axes) -> Any:
    xr = sys.modules.get("xarray")  # if it is not loaded, no argument can be one of its arrays
    if xr is None or not any(isinstance(array, xr.DataArray) for array in arrays):
        return function(*arrays)
    try:
        result = xr.apply_ufunc(
            function, *arrays, output_core_dims=[list(added)], dask="allowed", keep_attrs=False
        )
    except GhostgridError:
        raise
    except ValueError as error:
        raise GhostgridError(f"The DataArrays do not line up with the other arguments: {error}") from error
    return result.assign_coords(added)


def keeping_lazy(function: Callable[..., Any], arrays: Sequence[Any], added: Axes) -> Any:
    if not any(map(is_lazy, arrays)):
        return function(*arrays)
    import dask
    import dask.array as da

    rank = len(common_shape(numbered(arrays)))
    # As a task of its own, the function is unpickled once on each worker, and keeps its cache.
    arguments: list[Any] = [dask.delayed(function, traverse=False), None]
    for array in arrays:
        if np.ndim(array) or is_lazy(array):
            lazy = array if is_lazy(array) else da.from_array(as_floats("An argument", array))
            arguments += [lazy, tuple(range(rank - lazy.ndim, rank))]
        else:
            arguments += [array, None]
    new_axes = {rank + i: len(x) for i, x in enumerate(added.values())}
    meta = np.empty((0,) * (rank + len(added)))
    return da.blockwise(_call, tuple(range(meta.ndim)), *arguments, new_axes=new_axes, meta=meta, dtype=float)


def is_lazy(array: Any) -> bool:
    return "dask.array" in sys.modules and isinstance(array, sys.modules["dask.array"].Array)


def numbered(arrays: Sequence[Any]) -> dict[str, Any]:
    return {f"argument {i + 1}": array for i, array in enumerate(arrays)}


def common_shape(arrays: Mapping[str, Any]) -> tuple[int, ...]:
    shapes = {name: (x if hasattr(x, "shape") else as_floats(name, x)).shape for name, x in arrays.items()}
    if any(math.isnan(length) for shape in shapes.values() for length in shape):
        raise GhostgridError("A Dask array has chunks of unknown size: call its compute_chunk_sizes() first.")
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        raise GhostgridError(f"The arguments must broadcast to one shape, but have {shapes}.") from None


def _call(function: Callable[..., Any], *arrays: Any) -> Any:
    return np.asarray(function(*arrays))
