"""The rows of a text table, a piece at a time. Arrow parses them."""

import dataclasses
import gzip
import io
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from ghostgrid.arguments import Ints
from ghostgrid.errors import GhostgridError
from ghostgrid.textfiles import cells
from ghostgrid.textfiles.layout import find_layout

PIECE_ROWS = 2**16
LONGEST_EXACT = 2**53  # a float rounds whole numbers beyond this

_MOST_CHARACTERS = 2**24  # in a piece
_MISSING = sorted({spelling for word in cells.MISSING for spelling in (word, word.lower())})
_DECLARED_TYPES = re.compile(r"u?int(8|16|32|64)|float(32|64)|bool")
_WHOLE = re.compile(r"[-+]?\d+|nan", re.IGNORECASE)
_IDENTIFIER = re.compile(r"0\d+|0x\w+")
_SUMMARY = re.compile(r'"?((grand |sub)?totals?|sum|mean|average)\b', re.IGNORECASE)


@dataclasses.dataclass(frozen=True)
class Piece:
    """Whole lines of a file, the first of which has the number `line`."""

    position: int
    characters: int
    line: int


class TextFile:
    def __init__(self, path: Path) -> None:
        self.path, self.is_gzipped = path, path.suffix.lower() == ".gz"
        self._first_version = self._version()
        with self._open() as file:
            self.layout = find_layout(file)
        self._types = [self._type(column) for column in range(self.layout.width)]

    def pieces(self) -> Iterator[tuple[Piece, str]]:
        """Each piece with its text. There is at least one."""
        row_length = max((sum(map(len, row)) + len(row) for row in self.layout.sample), default=1)
        size, line, last = min(PIECE_ROWS * row_length, _MOST_CHARACTERS), self.layout.first_line, ""
        with self._open() as file:
            for _ in range(line - 1):
                file.readline()
            while True:
                position, text = file.tell(), _whole_lines(file, size)
                yield Piece(position, len(text), line), text
                line += text.count("\n")
                last = next(filter(cells.is_content, reversed(text[-9999:].splitlines())), last)
                if len(text) < size:
                    break
        if _SUMMARY.match(last) and not self.layout.declared:
            raise GhostgridError(f"its last row, {last[:40]!r}, looks like a summary. Start it with '# '.")

    def text(self, piece: Piece) -> str:
        with self._open() as file:
            file.seek(piece.position)
            text = file.read(piece.characters)
        if self._version() != self._first_version:
            raise GhostgridError("it has changed since it was opened. Read it again.")
        return text

    def parse(
        self, piece: Piece, text: str, columns: Collection[int], as_text: Collection[int] = ()
    ) -> tuple[dict[int, NDArray[Any]], Ints]:
        """These columns, as numbers where they can be and otherwise as text, and the line of each row."""
        types = {column: pa.string() if column in as_text else self._types[column] for column in columns}
        table = self._parse_as_it_is(text, types)
        if table is not None:
            lines = piece.line + np.arange(len(table))
        else:
            rows = list(self.layout.rows(cells.numbered(io.StringIO(text), piece.line)))
            lines, data = np.array([n for n, _ in rows], np.int64), "\n".join([row for _, row in rows]) + "\n"
            if not rows:
                return {c: _array(pa.array([], kind or pa.float64())) for c, kind in types.items()}, lines
            try:
                table = self._arrow(data.encode(), types)
            except pa.ArrowInvalid:  # a cell is not of its declared type
                types = {column: kind if kind == pa.string() else None for column, kind in types.items()}
                table = self._arrow(data.encode(), types)
        found = {column: _array(table[str(column)]) for column in columns}
        for column in columns:
            if types[column] is None and table[str(column)].type == pa.string():
                found[column] = self._numbers_or_text(found[column], lines)
        if changed := [column for column in columns if self._is_changed(column, table, found[column])]:
            return self.parse(piece, text, columns, [*as_text, *changed])
        return found, lines

    def _is_changed(self, column: int, table: Any, values: NDArray[Any]) -> bool:
        """Whether only text can keep a column: dates, or long identifiers that a gap made floats."""
        if values.dtype.kind != "f":
            return pa.types.is_temporal(table[str(column)].type)
        if not LONGEST_EXACT <= np.fmax.reduce(np.abs(values), initial=0) <= 2.0**64:
            return False
        if self._types[column] is not None:
            return pa.types.is_integer(self._types[column])
        sample = (row[column] for row in self.layout.sample)
        return all(map(_WHOLE.fullmatch, filter(cells.is_number, sample)))

    def _version(self) -> tuple[int, float]:
        status = self.path.stat()
        return status.st_size, status.st_mtime

    def _open(self) -> IO[str]:
        opener: Any = gzip.open if self.is_gzipped else open
        return opener(self.path, "rt", encoding="utf-8-sig")

    def _type(self, column: int) -> Any:
        """None, unless it is declared or Arrow's guess would change a value such as 007 or 2**63."""
        if declared := self.layout.declared:
            name = declared.columns[self.layout.names[column]].get("datatype", "")
            name = {"float16": "float32", "float128": "float64"}.get(str(name), str(name))
            return pa.type_for_alias(name) if _DECLARED_TYPES.fullmatch(name) else pa.string()
        sample = [row[column] for row in self.layout.sample]
        if any(map(_IDENTIFIER.fullmatch, sample)):
            return pa.string()
        largest = max(map(int, sample), default=0) if all(map(str.isdecimal, sample)) else 0
        return None if largest < 2**63 else pa.uint64() if largest < 2**64 else pa.string()

    def _parse_as_it_is(self, text: str, types: dict[int, Any]) -> Any:
        """Arrow's table if every line is a plain row, which saves a loop over them. Otherwise None.

        A column that comes out as numbers with no gap shows that no line is a blank, a rule or a header.
        """
        layout = self.layout
        filled = (c for c in layout.numeric if all(cells.is_number(row[c]) for row in layout.sample))
        witness = next((c for c in filled if types.get(c) != pa.string()), None)
        if witness is None or "#" in text or ('"' in text and (layout.separator == " " or ' "' in text)):
            return None
        data = _single_spaced(text.encode()) if layout.separator == " " else text.encode()
        try:
            table = self._arrow(data, {witness: None} | types)
        except pa.ArrowInvalid:
            return None
        numbers, lines = table[str(witness)], text.count("\n") + (not text.endswith("\n"))
        is_numeric = pa.types.is_integer(numbers.type) or pa.types.is_floating(numbers.type)
        return table if is_numeric and not numbers.null_count and len(table) == lines else None

    def _arrow(self, data: Any, types: dict[int, Any]) -> Any:
        names = [str(column) for column in range(self.layout.width)]
        return pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(delimiter=self.layout.separator),
            pyarrow.csv.ConvertOptions(
                column_types={names[column]: kind for column, kind in types.items() if kind is not None},
                include_columns=[names[column] for column in types],
                null_values=_MISSING,
                decimal_point=self.layout.decimal_mark,
            ),
        )

    def _numbers_or_text(self, texts: NDArray[Any], lines: Ints) -> NDArray[Any]:
        """Arrow knows neither Fortran's exponents nor the typographic minus."""
        numbers, mark = [], self.layout.decimal_mark
        for row, text in enumerate(texts):
            if (number := cells.number(text, mark)) is None:
                if mark == "," and not any(map(cells.is_word, texts)):  # 1.234 must not pass for a decimal
                    raise GhostgridError(f"line {lines[row]}: {cells.why_not_a_number(text)}")
                return texts
            numbers.append(number)
        return np.array(numbers)


def _whole_lines(file: IO[str], size: int) -> str:
    """At least `size` characters, up to the end of a line and, if that is near, of a quoted cell."""
    text = file.read(size) + file.readline()
    quotes, more = text.count('"') if '"' in text else 0, list[str]()
    while quotes % 2 and len(more) < 100:
        more.append(file.readline())
        quotes += more[-1].count('"')
    return text + "".join(more)


def _single_spaced(data: bytes) -> NDArray[np.uint8]:
    """With one space between the cells of each line, and none at its ends."""
    codes = np.frombuffer(b"\n" + data.replace(b"\t", b" ") + b"\n", np.uint8)
    space, newline = codes == ord(" "), codes == ord("\n")
    spare = space[1:] & (space | newline)[:-1]
    codes = codes[1:][~spare] if spare.any() else codes[1:]
    trailing = (codes[:-1] == ord(" ")) & (codes[1:] == ord("\n"))
    return codes[:-1][~trailing] if trailing.any() else codes[:-1]


def _array(values: Any) -> NDArray[Any]:
    """Gaps become NaN. Truth values cannot hold one, so they become text."""
    if pa.types.is_null(values.type):
        return np.full(len(values), np.nan)
    array = values.to_numpy(zero_copy_only=False)
    if array.dtype == object:
        return np.array(["" if text is None else str(text).strip() for text in array], object)
    return array
