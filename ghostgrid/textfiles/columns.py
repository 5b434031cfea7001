"""A table of numbers that fits in memory, and its columns by name or position."""

import dataclasses
import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ghostgrid.arguments import Floats, Ints, as_count
from ghostgrid.errors import GhostgridError, unknown_name
from ghostgrid.textfiles import cells
from ghostgrid.textfiles.paths import as_path, check_size, reading

Column = str | int
"""A name in the header, in any letter case, or a position counted from 0."""

_TRUTH = {"true": "1", "false": "0"}
_UNIT_IN_NAME = re.compile(r"\s*[\[(].*")
_DRESSED_NUMBER = re.compile(
    r"[^\w\s]{0,2} ?\d[\d.,]*(\s\d{3}[\d.,]*)*([eE][-+]?\d+)? ?[^\w\s]?"
)  # <3, (3), 3%


@dataclasses.dataclass(frozen=True, eq=False)
class Columns:
    """The columns of numbers in a file. One with a damaged cell is refused only when it is asked for."""

    path: str
    names: tuple[str, ...]  # empty without a header
    numbers: Floats  # (rows, columns), with NaN for an empty cell
    lines: Ints  # of each row
    preamble: str = ""  # all the text above the numbers
    units: tuple[str, ...] = ()  # where the file states them
    faults: Mapping[int, str] = dataclasses.field(default_factory=dict)  # by column
    counted_in: str = "line"  # or "row", where a file has no lines

    @property
    def values(self) -> Floats:
        """All the columns, as (rows, columns)."""
        for column in self.faults:
            self.get(column)
        return self.numbers

    def find(self, name: str) -> int | None:
        """The position of a name, whatever its letter case, punctuation and bracketed unit."""
        for simplify in (str, plain_name, lambda name: plain_name(_UNIT_IN_NAME.sub("", name))):
            found = [i for i, own in enumerate(self.names) if simplify(own) == simplify(name)]
            if len(found) > 1:
                raise GhostgridError(f"{self.path} has several columns like {name!r}. Rename one.")
            if found:
                return found[0]
        return None

    def get(self, column: Column) -> Floats:
        if not isinstance(column, str):
            position = as_count(f"A column of {self.path}", column, 0, self.numbers.shape[1] - 1)
        elif not self.names:
            raise GhostgridError(
                f"{self.path} has no header with a name for each column, so there is no {column!r}. "
                "Add one, or give the column's position, counting from 0."
            )
        elif (found := self.find(column)) is None:
            raise unknown_name(f"column of numbers in {self.path}", column, self.names)
        else:
            position = found
        if position in self.faults:
            raise GhostgridError(f"{self.path}, {self.faults[position]}")
        return self.numbers[:, position]

    def rows(self, keep: Any) -> "Columns":
        return dataclasses.replace(self, numbers=self.numbers[keep], lines=self.lines[keep])

    def refuse(self, rows: Any, problem: str) -> None:
        """Raise for the first of `rows`, a mask or indices, if there is one."""
        for line in self.lines[rows][:1]:
            raise GhostgridError(f"{self.path}, {self.counted_in} {line}: {problem}.")


def plain_name(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()


def read_columns(path: str | os.PathLike[str]) -> Columns:
    """Numbers separated by commas, semicolons, bars, tabs or spaces, or ECSV; also gzipped.

    Titles, `#` comments, blank rows and columns of text are skipped.
    """
    from ghostgrid.textfiles.pieces import TextFile  # loads Arrow

    with reading(path := as_path(path)):
        check_size(path.stat().st_size)
        file, parts, size = TextFile(path), [], 0
        layout = file.layout
        for piece, text in file.pieces():
            check_size(size := size + len(text))
            parts.append(file.parse(piece, text, range(layout.width)))
        lines = np.concatenate([lines for _, lines in parts])
        kept, faults = dict[int, Floats](), {}
        for column, name in enumerate(layout.names or [""] * layout.width):
            numbers, words = _numbers([found.pop(column) for found, _ in parts], layout.decimal_mark)
            present = np.count_nonzero(~np.isnan(numbers))
            is_text = present + len(list(filter(_DRESSED_NUMBER.fullmatch, words.values()))) < len(words)
            if (is_text and column not in layout.numeric) or not (name or present or words):
                continue  # the second is what a separator at the end of each line leaves
            for row in list(words)[:1]:
                faults[len(kept)] = f"line {lines[row]}: {cells.why_not_a_number(words[row])}"
            kept[column] = numbers
        if not len(lines) or not kept:
            raise GhostgridError("it has no rows of numbers.")
    names = tuple(layout.names[column] for column in kept) if layout.names else ()
    units = tuple(layout.units[column] for column in kept) if layout.units else ()
    return Columns(str(path), names, np.array(list(kept.values())).T, lines, layout.preamble, units, faults)


def _numbers(parts: list[NDArray[Any]], mark: str) -> tuple[Floats, dict[int, str]]:
    """A column's numbers, and by row its cells that are not numbers."""
    column = np.concatenate(parts)
    if column.dtype != object:
        return column.astype(np.float64), {}
    numbers = [
        cells.number(_TRUTH.get(text.lower(), text), mark) if isinstance(text, str) else text
        for text in column
    ]
    return np.array(numbers, np.float64), {row: column[row] for row, n in enumerate(numbers) if n is None}
