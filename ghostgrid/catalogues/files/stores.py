"""Catalogues in zarr, with an array for each column, as xarray lays them out."""

from collections.abc import Collection, Iterable
from pathlib import Path

import xarray as xr

from ghostgrid.catalogues.files.common import Contents, Schema, chosen, from_json, native, to_json
from ghostgrid.catalogues.rows import CHUNK_ROWS, EAGER_ROWS, Columns, column, count_rows, row_dimension
from ghostgrid.errors import GhostgridError

_EVERY_CHUNK = "every_chunk_written"


def read(path: Path, wanted: Collection[str] | None) -> Contents:
    import dask.array as da
    import zarr

    group = zarr.open_group(path, mode="r")
    try:
        stored = xr.open_zarr(path, consolidated=False, decode_timedelta=False)
    except KeyError:  # plain arrays, without xarray's names for their axes
        arrays = {name: column(name, da.from_zarr(a), dict(a.attrs)) for name, a in sorted(group.arrays())}
        stored = xr.Dataset(arrays, attrs=dict(group.attrs))
    dimension = row_dimension(stored)
    names = [str(name) for name, v in stored.variables.items() if v.dims[:1] in ((), (dimension,))]
    order = stored.attrs.pop(_EVERY_CHUNK, [])
    names = chosen(dict.fromkeys([*order, *names]), wanted)
    for name in set(names) & set(order):  # zarr would give fill values for a lost chunk
        array = group.get(name)
        if not isinstance(array, zarr.Array) or array.nchunks_initialized != array.nchunks:
            raise GhostgridError(f"part of the column {name!r} is missing. Copy or write it again.")
    columns = {name: stored[name].data for name in names}
    if count_rows(stored) <= EAGER_ROWS:
        try:
            columns = {name: native(stored[name].values) for name in names}
        except RuntimeError as error:
            raise GhostgridError(f"it is damaged ({error}).") from error
    return Contents(columns, {name: stored[name].attrs for name in names}, stored.attrs)


def write(path: Path, schema: Schema, blocks: Iterable[Columns]) -> None:
    import zarr
    from zarr.codecs import BloscCodec, Crc32cCodec

    attrs = from_json(to_json(schema.attrs)) | {_EVERY_CHUNK: list(schema.blanks)}
    group, arrays = zarr.create_group(path, attributes=attrs), {}
    for name, blank in schema.blanks.items():
        if "/" in name or "\\" in name or name in ("", ".", "..", "zarr.json"):
            raise GhostgridError(
                f"zarr cannot hold a column called {name!r}. Rename it, or write Parquet or FITS."
            )
        arrays[name] = group.create_array(
            name,
            shape=(schema.rows, *blank.shape[1:]),
            chunks=(min(CHUNK_ROWS, max(schema.rows, 1)), *blank.shape[1:]),
            dtype=str if blank.dtype == object else blank.dtype,
            compressors=[BloscCodec(cname="lz4", clevel=1, shuffle="shuffle"), Crc32cCodec()],
            dimension_names=[str(dimension) for dimension in column(name, blank).dims],
            attributes=from_json(to_json(schema.column_attrs[name])),
            config={"write_empty_chunks": True},
        )
    start = 0
    for block in blocks:
        stop = start + len(next(iter(block.values())))
        for name, values in block.items():
            arrays[name][start:stop] = values
        start = stop
