"""A catalogue as an xarray Dataset, in memory or in Dask chunks, and work on its rows."""

import dataclasses
import itertools
import operator
import os
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ghostgrid.errors import GhostgridError

Columns = dict[str, NDArray[Any]]
Maker = Callable[..., Columns]  # (start, stop, *those rows of the inputs) -> columns

ROW = "row"
CHUNK_ROWS = 2**18
EAGER_ROWS = 2**22  # longer files and draws stay lazy

_CHUNKS_AT_ONCE = 4  # bounds the memory of a pass, whatever the number of cores


def row_dimension(catalogue: xr.Dataset) -> str:
    leading = {variable.dims[0] for variable in catalogue.data_vars.values() if variable.ndim}
    if len(leading) != 1:
        raise GhostgridError(
            "A catalogue needs columns that all run along one dimension, but this one has "
            f"{', '.join(sorted(map(str, leading))) or 'none'}. Keep only those of one dimension."
        )
    return str(leading.pop())


def count_rows(catalogue: xr.Dataset) -> int:
    return catalogue.sizes[row_dimension(catalogue)]


def column(name: str, values: Any, attrs: Mapping[str, Any] | None = None) -> xr.Variable:
    """Axes after the first, as of a position vector, are the column's own."""
    dims = (ROW, *(f"{name}_axis{axis}" for axis in range(1, values.ndim)))
    # Off its fast path, xarray imports Dask and lets pandas guess the type of an array of objects.
    plain = isinstance(values, np.ndarray) and values.dtype.kind not in "mM"
    return xr.Variable(dims[: values.ndim], values, attrs, fastpath=plain)


def as_text(values: NDArray[Any], gaps: Any) -> NDArray[Any]:
    """Whole numbers with gaps, none of them rounded as a float might."""
    return np.where(gaps, "", values.astype(str)).astype(object)


def is_lazy(values: Any) -> bool:
    return hasattr(values, "dask")


def even_chunks(rows: int) -> tuple[int, ...]:
    return tuple(min(CHUNK_ROWS, rows - start) for start in range(0, rows, CHUNK_ROWS)) or (0,)


def chunks_within(parts: Sequence[Any], lengths: Sequence[int], start: int, stop: int) -> list[Any]:
    """Those of the `parts`, which have these numbers of rows, that make up the rows `start` to `stop`."""
    spans = itertools.pairwise(itertools.accumulate(lengths, initial=0))
    return [part for part, (first, last) in zip(parts, spans, strict=True) if start <= first < last <= stop]


def chunked(catalogue: xr.Dataset) -> xr.Dataset:
    """Lazy if it is longer than a chunk, so that what is made from it is never in memory all at once."""
    import dask.array as da

    if count_rows(catalogue) <= CHUNK_ROWS:
        return catalogue
    lazy = {
        name: variable.copy(data=da.from_array(variable.data, (CHUNK_ROWS, *variable.shape[1:]), name=False))
        for name, variable in catalogue.data_vars.variables.items()
        if variable.ndim and not is_lazy(variable.data)
    }
    return catalogue.assign(lazy)


def generate(make: Maker, chunks: tuple[int, ...]) -> dict[str, Any]:
    """Columns that `make` reads or draws from nothing but the numbers of the rows."""
    return make(0, sum(chunks)) if sum(chunks) <= EAGER_ROWS else _deferred(make, [], chunks)


def transform(make: Maker, inputs: Sequence[Any], rows: int) -> dict[str, Any]:
    """Columns that `make` computes from `inputs`, which are columns or single numbers. Lazy if any is."""
    lazy = [values for values in inputs if is_lazy(values) and values.ndim]
    if not lazy:
        return make(0, rows, *map(np.asarray, inputs))
    chunks = lazy[0].chunks[0]
    # A user's chunk of two columns may be far too long for forty.
    return _deferred(make, inputs, chunks if max(chunks) <= CHUNK_ROWS else even_chunks(rows))


@dataclasses.dataclass(frozen=True)
class _Task:
    make: Maker

    def __call__(self, span: NDArray[np.int64], *inputs: NDArray[Any]) -> Columns:
        return self.make(int(span[0]), int(span[1]), *map(np.asarray, inputs))


def _deferred(make: Maker, inputs: Sequence[Any], chunks: tuple[int, ...]) -> dict[str, Any]:
    import dask.array as da

    edges = np.cumsum([0, *chunks])
    spans = da.from_array(np.column_stack([edges[:-1], edges[1:]]).ravel(), 2, name=False)
    operands: list[Any] = [spans, "i"]
    for values in inputs:
        operands += [_rechunked(values, chunks), "i"] if values.ndim else [np.asarray(values), None]
    blanks = [np.empty(0, values.dtype) if values.ndim else np.asarray(values) for values in inputs]
    made = da.blockwise(
        _Task(make),
        "i",
        *operands,
        name=f"catalogue-{uuid.uuid4().hex}",
        align_arrays=False,
        adjust_chunks={"i": chunks},
        meta=np.empty(0, object),
    )
    columns = {}
    for name, blank in make(0, 0, *blanks).items():
        axes = dict(zip("jklmnop", blank.shape[1:], strict=False))
        columns[name] = da.blockwise(
            operator.itemgetter(name),
            ("i", *axes),
            *(made, "i"),
            name=f"column-{uuid.uuid4().hex}",
            new_axes=axes,
            meta=np.empty((0,) * blank.ndim, blank.dtype),
        )
    return columns


def _rechunked(values: Any, chunks: tuple[int, ...]) -> Any:
    import dask.array as da

    shape = (chunks, *((length,) for length in values.shape[1:]))
    return values.rechunk(shape) if is_lazy(values) else da.from_array(values, shape, name=False)


def blocks(arrays: Mapping[str, Any], rows: int) -> Iterator[Columns]:
    """The rows in order, in memory a few chunks at a time. Single numbers are repeated."""
    lazy = {name: values for name, values in arrays.items() if is_lazy(values) and values.ndim}
    chunks = even_chunks(rows)
    lazy = {name: _rechunked(values, chunks) for name, values in lazy.items()}
    eager = {name: np.asarray(values) for name, values in arrays.items() if name not in lazy}
    eager = {name: values if values.ndim else np.broadcast_to(values, rows) for name, values in eager.items()}
    spans = itertools.pairwise(itertools.accumulate(chunks, initial=0))
    for (start, stop), computed in zip(spans, _computed(lazy, len(chunks)), strict=True):
        yield {name: computed[name] if name in lazy else eager[name][start:stop] for name in arrays}


def _computed(lazy: Mapping[str, Any], count: int) -> Iterator[Columns]:
    if not lazy:
        yield from itertools.repeat({}, count)
        return
    import dask
    from dask.delayed import Delayed
    from dask.highlevelgraph import HighLevelGraph

    graph = HighLevelGraph.merge(*(values.dask for values in lazy.values()))
    step = min(_CHUNKS_AT_ONCE, os.cpu_count() or 1)
    for first in range(0, count, step):
        keys = [
            [(values.name, index, *(0,) * (values.ndim - 1)) for values in lazy.values()]
            for index in range(first, min(first + step, count))
        ]
        # One task gathers the window, so that columns made together are made once.
        name = f"window-{uuid.uuid4().hex}"
        window = dict(graph.cull(set(itertools.chain(*keys)))) | {name: (list, keys)}
        for values in dask.compute(Delayed(name, window), optimize_graph=False)[0]:
            yield dict(zip(lazy, values, strict=True))


def extended(
    catalogue: xr.Dataset, new: Mapping[str, Any], attrs: Mapping[str, Mapping[str, Any]]
) -> xr.Dataset:
    """With `new` columns. One of the user's that has the same name, in any case, becomes `input_<name>`.

    `attrs` are those of the new columns, and may add to those of others.
    """
    dimension, leader = row_dimension(catalogue), next(iter(new.values()))
    taken = {name.lower() for name in new}
    present = {str(name).lower() for name in catalogue.variables}
    columns, coordinates = dict[Any, xr.Variable](), dict[Any, xr.Variable]()
    for name, variable in catalogue.variables.items():
        place = coordinates if name in catalogue.coords else columns
        if is_lazy(leader) and is_lazy(variable.data) and variable.dims[:1] == (dimension,):
            variable = variable.copy(deep=False, data=_rechunked(variable.data, leader.chunks[0]))
        if str(name).lower() in taken:
            while str(name).lower() in present:
                name = f"input_{name}"
        elif name in attrs:
            variable = variable.copy(deep=False)
            variable.attrs.update(attrs[str(name)])
        place[name] = variable
    for name, values in new.items():
        columns[name] = xr.Variable((dimension,), values, attrs[name], fastpath=True)
    return xr.Dataset(columns, coordinates)
