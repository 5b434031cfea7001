"""Catalogues in text: CSV and its relatives, ECSV and Rockstar lists."""

import dataclasses
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.csv
from numpy.typing import NDArray

from ghostgrid.catalogues import rows
from ghostgrid.catalogues.files import rockstar
from ghostgrid.catalogues.files.common import (
    ATTRS_KEY,
    Contents,
    Schema,
    chosen,
    ecsv_attrs,
    from_json,
    in_chunks,
    to_json,
)
from ghostgrid.catalogues.files.parquet import to_arrow
from ghostgrid.errors import GhostgridError
from ghostgrid.textfiles import ecsv
from ghostgrid.textfiles.layout import Layout
from ghostgrid.textfiles.paths import check_size
from ghostgrid.textfiles.pieces import LONGEST_EXACT, Piece, TextFile

MAX_GZIPPED_BYTES = 2**34  # once unpacked; such a file cannot be read in parts


def read(path: Path, wanted: Collection[str] | None) -> Contents:
    file = TextFile(path)
    layout = file.layout
    positions = _positions(layout)
    is_rockstar = rockstar.is_list(positions, layout.preamble)
    if is_rockstar:
        positions = {rockstar.plain(name): position for name, position in positions.items()}
    names = chosen(positions, wanted)
    epoch = [name for name in positions if is_rockstar and name.lower() == "scale"]
    found = _columns(file, {name: positions[name] for name in names + epoch})
    if is_rockstar:
        return rockstar.contents(found, names, layout.preamble)
    if layout.declared:
        return Contents(found, ecsv_attrs(layout.declared), from_json(layout.declared.meta.get(ATTRS_KEY)))
    units = {name: {"units": unit} for name, unit in zip(layout.names, layout.units, strict=False) if unit}
    return Contents(found, units, {})


def _positions(layout: Layout) -> dict[str, int]:
    if not layout.names:
        raise GhostgridError(f"no line above the numbers names its {layout.width} columns. Add a header.")
    # A column with neither a name nor a value comes from a separator at the end of each line.
    used = [i for i, name in enumerate(layout.names) if name or any(row[i] for row in layout.sample)]
    names = chosen((layout.names[i] or f"column_{i + 1}" for i in used), None)
    return dict(zip(names, used, strict=True))


def _columns(file: TextFile, positions: dict[str, int]) -> dict[str, Any]:
    """One pass checks every line and finds each column's type. A long file is not kept, but read again."""
    pieces, lengths, held = list[Piece](), list[int](), list[dict[int, NDArray[Any]]]()
    types: dict[int, set[np.dtype[Any]]] = {position: set() for position in positions.values()}
    long_integers, size = set(), 0
    for piece, text in file.pieces():
        if file.is_gzipped:
            check_size(size := size + len(text), MAX_GZIPPED_BYTES)
        found, lines = file.parse(piece, text, types)
        if not len(lines) and pieces:
            continue
        pieces.append(piece)
        lengths.append(len(lines))
        held = [*held, found] if file.is_gzipped or sum(lengths) <= rows.EAGER_ROWS else []
        for position, values in found.items():
            types[position].add(values.dtype)
            if values.dtype.kind in "iu" and np.abs(values).max(initial=0) >= LONGEST_EXACT:
                long_integers.add(position)
    common = {position: _common(found, position in long_integers) for position, found in types.items()}
    reader = _Reader(file, positions, common, pieces, lengths)
    return reader.joined(pieces, held) if held else in_chunks(file.path, reader, tuple(lengths))


def _common(types: set[np.dtype[Any]], has_long_integers: bool) -> np.dtype[Any]:
    """The type that holds every piece of a column without changing a value."""
    if len(types) > 1 and (has_long_integers or np.dtype(bool) in types):
        return np.dtype(object)
    return np.result_type(*types)


@dataclasses.dataclass(frozen=True)
class _Reader:
    file: TextFile
    positions: dict[str, int]
    types: dict[int, np.dtype[Any]]
    pieces: list[Piece]
    lengths: list[int]

    def __call__(self, start: int, stop: int) -> rows.Columns:
        pieces = rows.chunks_within(self.pieces, self.lengths, start, stop)
        return self.joined(pieces, [self._parse(piece) for piece in pieces])

    def joined(self, pieces: list[Piece], parsed: list[dict[int, NDArray[Any]]]) -> rows.Columns:
        """Empties `parsed`, so that only one column is in memory twice."""
        for i, piece in enumerate(pieces):
            if any(parsed[i][position].dtype.kind != "O" for position in self._texts):
                parsed[i] = self._parse(piece)
        return {
            name: np.concatenate(
                [np.empty(0, self.types[position]), *(part.pop(position) for part in parsed)]
            )
            for name, position in self.positions.items()
        }

    def _parse(self, piece: Piece) -> dict[int, NDArray[Any]]:
        return self.file.parse(piece, self.file.text(piece), self.types, self._texts)[0]

    @property
    def _texts(self) -> list[int]:
        return [position for position, kind in self.types.items() if kind.kind == "O"]


def write(path: Path, schema: Schema, blocks: Iterable[rows.Columns]) -> None:
    """CSV under ECSV's comment lines, which hold the units and types."""
    columns = {}
    for name, blank in schema.blanks.items():
        entry = {
            "datatype": blank.dtype.name if blank.dtype.kind in "fiub" else "string",
            "unit": schema.unit(name),
            "description": str(schema.column_attrs[name].get("long_name", "")),
        }
        columns[name] = {key: value for key, value in entry.items() if value}
    header = ecsv.Header(columns, {ATTRS_KEY: to_json(schema.attrs)}, ",")
    names = ",".join(name if name.isidentifier() else '"' + name.replace('"', '""') + '"' for name in columns)
    with path.open("wb") as file:
        file.write(f"{header}{names}\n".encode())
        for block in blocks:
            plain = {name: _plain(v, schema.column_attrs[name].get("null")) for name, v in block.items()}
            pyarrow.csv.write_csv(to_arrow(plain), file, pyarrow.csv.WriteOptions(include_header=False))


def _plain(values: NDArray[Any], null: int | None) -> NDArray[Any]:
    """ECSV's readers know 0 and 1, but not Arrow's true and false; and a gap only as an empty cell."""
    if null is not None and (values == null).any():
        return rows.as_text(values, values == null)
    return values.view(np.uint8) if values.dtype == bool else values
