"""Text tables: CSV and its relatives, ECSV and Rockstar lists.

The first lines give the layout. Every line is then checked against it, and Arrow parses the numbers.
"""

import collections
import csv
import dataclasses
import gzip
import itertools
import math
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ghostgrid.arguments import Floats
from ghostgrid.catalogues.files import headers
from ghostgrid.catalogues.files.common import Contents, Layout, chosen, native
from ghostgrid.catalogues.files.parquet import to_arrow, to_numpy
from ghostgrid.catalogues.rows import Columns
from ghostgrid.catalogues.units import parse_unit
from ghostgrid.errors import GhostgridError
from ghostgrid.textfiles import _THOUSANDS as THOUSANDS
from ghostgrid.textfiles import _number as cell_number

MAX_BYTES = 2**34

_HEAD_LINES = 2000
_SEPARATORS = ("\t", ";", "|", ",", " ")
_FILLER = '"\x1a\r\n\N{NO-BREAK SPACE}' + "".join(_SEPARATORS)
_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?")
_RULE = re.compile(r"[-=+|:\s]*[-=]{3}[-=+|:\s]*")

Line = tuple[int, str]


@dataclasses.dataclass(frozen=True)
class _Shape:
    separator: str
    names: list[str]
    units: list[str]
    first_line: int
    sample: list[list[str]]


def read(path: Path, wanted: Collection[str] | None) -> Contents:
    from pyarrow import csv as arrow_csv

    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    if path.stat().st_size > MAX_BYTES:
        raise _too_large()
    with opener(path, "rt", encoding="utf-8-sig") as file:
        head = list(itertools.islice(enumerate(file, 1), _HEAD_LINES))
        comments = itertools.takewhile(_is_comment, (line.strip() for _, line in head if line.strip()))
        declared = headers.declared([line[1:] for line in comments])
        shape = _shape(head, declared)
        rest = itertools.chain(head, enumerate(file, len(head) + 1))
        body = _body(itertools.islice(rest, shape.first_line - 1, None), shape)
    # A column with neither a name nor a value comes from a separator at the end of each line.
    filled = [name or any(row[i] for row in shape.sample) for i, name in enumerate(shape.names)]
    names = [name or f"column_{i + 1}" for i, name in enumerate(shape.names)]
    for name, _ in collections.Counter(names).most_common(1):
        if names.count(name) > 1:
            raise GhostgridError(f"two columns are called {name!r}. Rename one.")
    kept = chosen(itertools.compress(names, filled), wanted)
    types = {
        name: _type([row[i] for row in shape.sample], declared.types.get(name))
        for i, name in enumerate(names)
    }
    if body.size:
        table = arrow_csv.read_csv(
            body,
            arrow_csv.ReadOptions(column_names=names),
            arrow_csv.ParseOptions(delimiter=shape.separator, newlines_in_values=True),
            arrow_csv.ConvertOptions(
                column_types={name: kind for name, kind in types.items() if kind is not None},
                null_values=[""],
                include_columns=kept,
            ),
        )
    else:
        table = pa.table({name: pa.array([], types[name] or pa.float64()) for name in kept})
    columns = {name: _column(table[name], name, types[name] is None) for name in kept}
    attrs = dict(declared.attrs)
    if (scale := attrs.pop("scale_column", None)) in columns:
        columns["redshift"] = np.maximum(1 / as_numbers(columns[scale], scale) - 1, 0.0)
    units = {name: {"units": unit} for name, unit in zip(names, shape.units, strict=False) if unit}
    return Contents(columns, units | declared.column_attrs, attrs)


def _too_large() -> GhostgridError:
    return GhostgridError(
        f"text is read whole, and the limit is {MAX_BYTES >> 30} GiB. Split it, or use Parquet."
    )


def _is_comment(line: str) -> bool:
    return line.startswith("#") and not line.startswith(_SPREADSHEET_ERRORS)


def _is_content(line: str) -> bool:
    text = line.strip(_FILLER)
    return bool(text) and not _is_comment(line.lstrip()) and not (text[0] in "-=+:" and _RULE.fullmatch(text))


def _cells(line: str, separator: str) -> list[str]:
    if separator == " " and '"' not in line:
        return line.split()
    line = line.strip().replace("\t", " ") if separator == " " else line.rstrip("\r\n")
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _separator(lines: list[str]) -> tuple[str, int]:
    """The first separator that cuts most lines into the same number of cells, and that number."""
    for separator in _SEPARATORS:
        ((width, count),) = collections.Counter(
            len(_cells(line, separator)) for line in lines[::-1]
        ).most_common(1)
        if width > 1 and 2 * count > len(lines) - (separator == " "):
            return separator, width
    return "\t", 1


def _shape(head: list[Line], declared: headers.Declared) -> _Shape:
    content = [(number, line) for number, line in head if _is_content(line)]
    if not content:
        raise GhostgridError("it has no rows.")
    if declared.separator:
        separator, width = declared.separator, len(declared.names)
    else:
        separator, width = _separator(
            [line for _, line in content[-100:] if re.search(r"\d", line)] or [content[-1][1]]
        )
    rows = [(number, _cells(line, separator)) for number, line in content[:300]]
    if declared.names:
        # ECSV repeats the names, and consistent-trees gives the number of trees.
        rows = rows[bool(declared.types) or len(rows[0][1]) == 1 :]
        start = rows[0][0] if rows else len(head) + 1
        return _Shape(separator, list(declared.names), [], start, [c for _, c in rows if len(c) == width])
    full = [cells for _, cells in rows if len(cells) == width]
    numeric = [i for i in range(width) if any(_is_number(cells[i]) for cells in full[-50:])]
    first = next((number for number, cells in rows if _is_row(cells, width, numeric)), len(head) + 1)
    above = [line.strip("\r\n") for number, line in head if number < first and line.strip("#" + _FILLER)]
    # Names on a line of their own come before names in a comment; of either kind, the last line wins.
    above.sort(key=lambda line: not _is_comment(line.lstrip()))
    options = [_cells(line.lstrip("# "), separator) for line in above if not _RULE.fullmatch(line)]
    options = [cells for cells in options if len(cells) == width]
    if not options:
        raise GhostgridError(f"no line above the numbers names its {width} columns. Add a header.")
    units = [cell.strip("[]") for cell in options[-1]]
    if len(options) > 1 and any((unit := parse_unit(cell)) and unit.kind != "number" for cell in units):
        options.pop()
    else:
        units = []
    sample = [cells for number, cells in rows if number >= first and len(cells) == width]
    return _Shape(separator, options[-1], units, first, sample)


def _is_number(cell: str) -> bool:
    number = cell_number(cell)
    return number is not None and not math.isnan(number)


def _is_row(cells: list[str], width: int, numeric: list[int]) -> bool:
    """A damaged first row must count, so that it is reported and not skipped as a title."""
    filled = [cells[i] for i in numeric if cells[i]] if len(cells) == width else cells
    numbers = sum(cell_number(cell) is not None or cell in _SPREADSHEET_ERRORS for cell in filled)
    if len(cells) != width:
        return 2 * numbers > len(cells) > 1
    if any(map(_is_number, filled)):
        return 2 * numbers >= len(filled)
    return numbers == len(filled) > 0  # every value is missing


def _body(lines: Iterator[Line], shape: _Shape) -> Any:
    """The rows alone, as bytes in which one separator parts the cells."""
    separator, width, out = shape.separator, len(shape.names), pa.BufferOutputStream()
    first_name, batch = shape.names[0] or "\0", []
    for number, line in lines:
        if line[0] not in "0123456789" and not _is_content(line):
            continue
        if '"' in line:
            while line.count('"') % 2 and line.count("\n") < 100 and (more := next(lines, None)):
                line += more[1]  # a quoted cell may hold line breaks
            cells = _cells(line, separator)
            found, line = (
                len(cells),
                separator.join('"' + cell.replace('"', '""') + '"' for cell in cells) + "\n",
            )
        elif separator == " ":
            cells = line.partition(" #")[0].split()
            found, line = len(cells), " ".join(cells) + "\n"
        else:
            found = line.count(separator) + 1
        if found != width:
            raise GhostgridError(
                f"line {number} has {found} columns, but the header has {width}. Correct it, or start it with #."
            )
        if first_name in line[: len(first_name) + 2] and _cells(line, separator) == shape.names:
            continue  # files that were joined repeat their header
        batch.append(line)
        if len(batch) == 2**14:
            out.write("".join(batch).encode())
            batch.clear()
            if out.tell() > MAX_BYTES:
                raise _too_large()
    out.write("".join(batch).encode())
    return out.getvalue()


def _type(sample: list[str], declared: str | None) -> Any:
    """The type of a column, where Arrow's own guess would change it: dates, 007, and very long integers."""
    if declared is not None:
        return (
            pa.string() if declared in ("string", "float128", "complex128") else pa.type_for_alias(declared)
        )
    if any(re.fullmatch(r"0\d+|0x\w+|\d+-\d+-\d.*|\d+:\d.*", cell) for cell in sample):
        return pa.string()
    if all(cell.isdecimal() for cell in sample) and any(int(cell) >= 2**63 for cell in sample):
        return pa.uint64() if all(int(cell) < 2**64 for cell in sample) else pa.string()
    return None


def _column(values: Any, name: str, may_be_numbers: bool) -> NDArray[Any]:
    if pa.types.is_integer(values.type) and values.null_count:
        rounded = values.to_numpy()
        if np.nanmax(np.abs(rounded), initial=0) < 2**53:
            return native(rounded)
        may_be_numbers = False
    array = to_numpy(values, values.null_count > 0)
    if array.dtype != object or not may_be_numbers:
        return array
    array = np.array([text.strip() for text in array], object)
    try:
        return as_numbers(array, name)
    except GhostgridError:
        return array  # if the column is needed, the user is told why it is not numbers


def as_numbers(cells: NDArray[Any], name: str) -> Floats:
    """Numbers from text, which may have decimal commas, Fortran's exponents, or words for a missing value."""
    if cells.dtype.kind in "fiu":
        return cells.astype(np.float64)
    texts, numbers = [text.strip() for text in native(cells).ravel()], []
    for text in texts:
        number = math.nan if text in _SPREADSHEET_ERRORS else cell_number(text)
        if number is None or "_" in text:
            raise GhostgridError(f"The column {name!r} holds {text!r}, which is not a number. Correct it.")
        numbers.append(number)
    commas = [text for text in texts if "," in text]
    if commas and (all(map(THOUSANDS.fullmatch, commas)) or any("." in text for text in texts)):
        raise GhostgridError(
            f"In the column {name!r}, the comma in {commas[0]!r} could mark decimals or thousands. "
            "Write numbers with a decimal point and no grouping."
        )
    return np.array(numbers, np.float64).reshape(cells.shape)


def write(path: Path, layout: Layout, blocks: Iterable[Columns]) -> None:
    """CSV under ECSV's comment lines, which hold the units and types."""
    from pyarrow import csv as arrow_csv

    names = ",".join(
        name if name.isidentifier() else '"' + name.replace('"', '""') + '"' for name in layout.blanks
    )
    with path.open("wb") as file:
        file.write(f"{headers.ecsv_header(layout)}{names}\n".encode())
        for block in blocks:
            # ECSV's readers know 0 and 1, but not Arrow's true and false.
            plain = {name: v.view(np.uint8) if v.dtype == bool else v for name, v in block.items()}
            arrow_csv.write_csv(to_arrow(plain), file, arrow_csv.WriteOptions(include_header=False))
