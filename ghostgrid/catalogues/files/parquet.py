"""Parquet files, and Arrow's columns as NumPy's."""

import functools
import itertools
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ghostgrid.catalogues.files.common import (
    ATTRS_KEY,
    Contents,
    Schema,
    chosen,
    ecsv_attrs,
    from_json,
    native,
    to_json,
)
from ghostgrid.catalogues.rows import Columns, generate
from ghostgrid.textfiles import ecsv


def read(path: Path, wanted: Collection[str] | None) -> Contents:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        schema = file.schema_arrow
        groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
    names = chosen(schema.names, wanted)
    gappy = {
        part.path_in_schema
        for group in groups
        for part in map(group.column, range(group.num_columns))
        if part.statistics is not None and part.statistics.null_count
    }
    chunks = tuple(group.num_rows for group in groups) or (0,)
    metadata = schema.metadata or {}
    column_attrs = _astropy_units(metadata.get(b"table_meta_yaml", b"")) | {
        field.name: from_json(field.metadata[ATTRS_KEY.encode()])
        if ATTRS_KEY.encode() in field.metadata
        else {"units": field.metadata[b"unit"].decode()}
        for field in schema
        if field.metadata and field.metadata.keys() & {ATTRS_KEY.encode(), b"unit"}
    }
    columns = generate(functools.partial(_read_rows, path, names, gappy, chunks), chunks)
    return Contents(columns, column_attrs, from_json(metadata.get(ATTRS_KEY.encode())))


def _astropy_units(header: bytes) -> dict[str, dict[str, str]]:
    return ecsv_attrs(ecsv.Header.from_yaml(header.decode())) if header else {}


def _read_rows(
    path: Path, names: list[str], gappy: set[str], chunks: tuple[int, ...], start: int, stop: int
) -> Columns:
    import pyarrow.parquet as pq

    edges = itertools.pairwise(itertools.accumulate(chunks, initial=0))
    groups = [i for i, (first, last) in enumerate(edges) if start <= first < last <= stop]
    with pq.ParquetFile(path, page_checksum_verification=True) as file:
        table = file.read_row_groups(groups, names) if groups else file.schema_arrow.empty_table()
    return {name: to_numpy(table[name], name in gappy) for name in names}


def to_numpy(values: Any, has_gaps: bool) -> NDArray[Any]:
    """Whole numbers with gaps become text, since a float would round a long identifier."""
    kind = values.type
    if pa.types.is_fixed_size_list(kind):
        return to_numpy(values.combine_chunks().flatten(), False).reshape(-1, kind.list_size)
    if pa.types.is_dictionary(kind):
        return to_numpy(values.cast(kind.value_type), has_gaps)
    if pa.types.is_null(kind):
        return np.full(len(values), np.nan)
    if has_gaps and (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
        values = values.cast(pa.string())
    return native(values.to_numpy(zero_copy_only=False))


def to_arrow(block: Columns) -> Any:
    return pa.table(
        {name: pa.array(v, pa.string() if v.dtype == object else None) for name, v in block.items()}
    )


def write(path: Path, schema: Schema, blocks: Iterable[Columns]) -> None:
    import pyarrow.parquet as pq

    fields = [
        field.with_metadata(
            {"unit": schema.unit(field.name), ATTRS_KEY: to_json(schema.column_attrs[field.name])}
        )
        for field in to_arrow(schema.blanks).schema
    ]
    arrow = pa.schema(fields, {ATTRS_KEY: to_json(schema.attrs)})
    texts = [name for name, blank in schema.blanks.items() if blank.dtype == object]
    with pq.ParquetWriter(path, arrow, use_dictionary=texts, write_page_checksum=True) as file:
        for block in blocks:
            file.write_table(to_arrow(block).cast(arrow))
