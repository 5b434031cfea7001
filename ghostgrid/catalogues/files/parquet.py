"""Parquet files, and Arrow's columns as NumPy's."""

import functools
import itertools
import operator
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ghostgrid.catalogues.columns.units import unit_in
from ghostgrid.catalogues.files.common import (
    ATTRS_KEY,
    Contents,
    Schema,
    chosen,
    ecsv_attrs,
    from_json,
    in_chunks,
    native,
    to_json,
)
from ghostgrid.catalogues.rows import Columns, chunks_within
from ghostgrid.errors import GhostgridError
from ghostgrid.textfiles import ecsv


def read(path: Path, wanted: Collection[str] | None) -> Contents:
    """One file, or the folder of numbered parts that Dask and Spark write."""
    import pyarrow.parquet as pq

    parts = sorted(path.glob("*.parquet"), key=_in_numeric_order) if path.is_dir() else [path]
    if not parts:
        raise GhostgridError("the folder has no .parquet file of its own.")
    schema, groups, chunks, gappy = pq.read_schema(parts[0]), [], [], set()
    whole = {field.name for field in schema if _is_whole(field.type)}
    for part in parts:
        with pq.ParquetFile(part) as file:
            if not file.schema_arrow.equals(schema):
                raise GhostgridError(f"{part.name} does not have the columns and types of {parts[0].name}.")
            for number in range(file.num_row_groups):
                group = file.metadata.row_group(number)
                groups.append((part, number))
                chunks.append(group.num_rows)
                stored = (c for c in map(group.column, range(group.num_columns)) if c.path_in_schema in whole)
                gappy |= {c.path_in_schema for c in stored if _has_gaps(file, number, c)}
    metadata = schema.metadata or {}
    column_attrs = _astropy_units(metadata.get(b"table_meta_yaml", b""))
    for field in schema:
        own = field.metadata or {}
        if ATTRS_KEY.encode() in own:
            column_attrs[field.name] = from_json(own[ATTRS_KEY.encode()])
        elif unit := unit_in({key.decode(): value for key, value in own.items()}):
            column_attrs[field.name] = {"units": unit.decode()}
    blank = schema.empty_table().select(chosen(schema.names, wanted))
    columns = in_chunks(
        path, functools.partial(_read_rows, blank, gappy, groups, chunks), tuple(chunks) or (0,)
    )
    return Contents(columns, column_attrs, from_json(metadata.get(ATTRS_KEY.encode())))


def _is_whole(kind: Any) -> bool:
    """Whether NumPy's form of this type cannot hold a gap."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return pa.types.is_integer(kind) or pa.types.is_boolean(kind)


def _has_gaps(file: Any, group: int, stored: Any) -> bool:
    if stored.statistics and stored.statistics.has_null_count:
        return stored.statistics.null_count > 0
    return file.read_row_group(group, [stored.path_in_schema]).column(0).null_count > 0


def _in_numeric_order(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name)


def _astropy_units(header: bytes) -> dict[str, dict[str, str]]:
    return ecsv_attrs(ecsv.Header.from_yaml(header.decode())) if header else {}


def _read_rows(
    blank: Any, gappy: set[str], groups: list[tuple[Path, int]], chunks: list[int], start: int, stop: int
) -> Columns:
    import pyarrow.parquet as pq

    found: dict[str, list[Any]] = {name: [] for name in blank.column_names}
    for part, within in itertools.groupby(chunks_within(groups, chunks, start, stop), operator.itemgetter(0)):
        numbers = [number for _, number in within]
        with pq.ParquetFile(part, page_checksum_verification=True) as file:
            for name, arrays in found.items():  # one at a time, so that only one is in memory twice
                values = file.read_row_groups(numbers, [name], use_threads=False)[name]
                arrays.append(_to_numpy(values, name in gappy))
    columns = {}
    for name in blank.column_names:
        arrays = found.pop(name) or [_to_numpy(blank[name], name in gappy)]
        columns[name] = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
    return columns


def _to_numpy(values: Any, has_gaps: bool) -> NDArray[Any]:
    """Whole numbers with gaps become text, since a float would round a long identifier."""
    kind = values.type
    if pa.types.is_fixed_size_list(kind):
        return _to_numpy(values.combine_chunks().flatten(), False).reshape(-1, kind.list_size)
    if pa.types.is_dictionary(kind):
        return _to_numpy(values.cast(kind.value_type), has_gaps)
    if pa.types.is_null(kind):
        return np.full(len(values), np.nan)
    if has_gaps:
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
