"""The lines of a text table: its first ones give the layout, and every one is then checked against that."""

import collections
import csv
import dataclasses
import math
import re
from collections.abc import Iterable, Iterator

from ghostgrid.catalogues.files.headers import Declared
from ghostgrid.catalogues.units import parse_unit
from ghostgrid.errors import GhostgridError
from ghostgrid.textfiles import cell_number

SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?")

_SEPARATORS = ("\t", ";", "|", ",", " ")
_FILLER = '"`\x1a\r\n\N{NO-BREAK SPACE}' + "".join(_SEPARATORS)
_RULE = re.compile(r"[-=+|:\s]*[-=]{3}[-=+|:\s]*")
_OPEN_QUOTE = re.compile(r'(^|[\t;|, ])"([^"]|"")*$')
_SUMMARY = re.compile(r'"?((grand |sub)?totals?|sum|mean|average)\b', re.IGNORECASE)
_LINES_IN_A_CELL = 100

Line = tuple[int, str]


@dataclasses.dataclass(frozen=True)
class Shape:
    separator: str
    names: list[str]
    units: list[str]
    first_line: float  # infinite if there are no rows
    sample: list[list[str]]


def numbered(file: Iterable[str]) -> Iterator[Line]:
    """A line that ends inside a quoted cell is joined to the next."""
    lines = enumerate(file, 1)
    for number, line in lines:
        while '"' in line and line.count('"') % 2 and _OPEN_QUOTE.search(line) and not is_comment(line):
            more = next(lines, None)
            if more is None or more[0] > number + _LINES_IN_A_CELL:
                raise GhostgridError(f"line {number} opens a quotation that is not closed.")
            line += more[1]
        yield number, line


def is_comment(line: str) -> bool:
    line = line.lstrip()
    return line.startswith("#") and not line.startswith(SPREADSHEET_ERRORS)


def _is_content(line: str) -> bool:
    text = line.strip(_FILLER)
    return bool(text) and not is_comment(line) and not (text[0] in "-=+:" and _RULE.fullmatch(text))


def _cells(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split() if separator == " " else [cell.strip() for cell in line.split(separator)]
    line = line.strip().replace("\t", " ") if separator == " " else line
    reader = csv.reader(line.splitlines(keepends=True), delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(reader, [])]


def _separator(lines: list[str]) -> tuple[str, int]:
    """The first separator that cuts most lines into the same number of cells, and that number."""
    for separator in _SEPARATORS:
        widths = collections.Counter(len(_cells(line, separator)) for line in reversed(lines))
        ((width, count),) = widths.most_common(1)
        if width > 1 and 2 * count > len(lines) - (separator == " "):
            return separator, width
    return "\t", 1


def shape_of(head: list[Line], declared: Declared) -> Shape:
    content = [(number, line) for number, line in head if _is_content(line)]
    if not content:
        raise GhostgridError("it has no rows.")
    if declared.separator:
        separator, width = declared.separator, len(declared.names)
    else:
        with_digits = [line for _, line in content[-100:] if re.search(r"\d", line)]
        separator, width = _separator(with_digits or [content[-1][1]])
    rows = [(number, _cells(line, separator)) for number, line in content[:300]]
    if declared.names:
        # ECSV repeats the names, and consistent-trees gives the number of trees.
        rows = rows[bool(declared.types) or len(rows[0][1]) == 1 :]
        first, names, units = rows[0][0] if rows else math.inf, list(declared.names), list[str]()
    else:
        full = [cells for _, cells in rows if len(cells) == width][-50:]
        numeric = [i for i in range(width) if any(_is_number(cells[i]) for cells in full)]
        first = next((number for number, cells in rows if _is_row(cells, width, numeric)), math.inf)
        first = _with_blank_rows(rows, first, width, numeric)
        names, units = _header([line for number, line in head if number < first], separator, width)
    sample = [cells for number, cells in rows if number >= first and len(cells) == width]
    return Shape(separator, names, units, first, sample)


def _with_blank_rows(
    rows: list[tuple[int, list[str]]], first: float, width: int, numeric: list[int]
) -> float:
    """Rows under the header that have text and no numbers are objects too."""
    above = [(number, cells) for number, cells in rows if number < first and len(cells) == width]
    named = [i for i, (_, cells) in enumerate(above) if any(cells[column] for column in numeric)]
    below = above[named[-1] + 1 :] if named else []
    return next((number for number, cells in below if any(cell.strip("-") for cell in cells)), first)


def _header(above: list[str], separator: str, width: int) -> tuple[list[str], list[str]]:
    """The last line with a name for each column, and its row of units. Comments are the second choice."""
    lines = [line for line in above if line.strip("#" + _FILLER) and not _RULE.fullmatch(line)]
    options = [_cells(line.lstrip("# "), separator) for line in sorted(lines, key=is_comment, reverse=True)]
    fitting = [cells for cells in options if len(cells) == width]
    if not fitting:
        found = f" (the last has {len(options[-1])} names)" if options else ""
        raise GhostgridError(f"no line above the numbers names its {width} columns{found}. Add a header.")
    units = [cell.strip("[]-") for cell in fitting[-1]]
    are_units = not any(units) or any((unit := parse_unit(text)) and unit.kind != "number" for text in units)
    return (fitting[-2], units) if are_units and len(fitting) > 1 else (fitting[-1], [])


def _is_number(cell: str) -> bool:
    number = cell_number(cell)
    return number is not None and not math.isnan(number)


def _is_row(cells: list[str], width: int, numeric: list[int]) -> bool:
    """A damaged first row must count, so that it is reported and not skipped as a title."""
    filled = [cells[i] for i in numeric if cells[i]] if len(cells) == width else cells
    numbers = sum(cell_number(cell) is not None or cell in SPREADSHEET_ERRORS for cell in filled)
    if len(cells) != width:
        return 2 * numbers > len(cells) > 1
    if any(map(_is_number, filled)):
        return 2 * numbers >= len(filled)
    return numbers == len(filled) > 0 and any(cell.strip("-") for cell in cells)  # every value is missing


def rows(lines: Iterable[Line], shape: Shape) -> Iterator[str]:
    """The rows alone, each with exactly one separator between its cells."""
    separator, width, first_name = shape.separator, len(shape.names), shape.names[0] or "\0"
    last = (0, "")
    for number, line in lines:
        if number < shape.first_line or not (line[0].isdigit() or _is_content(line)):
            continue
        if '"' in line:
            cells = ['"' + cell.replace('"', '""') + '"' for cell in _cells(line, separator)]
            found, line = len(cells), separator.join(cells) + "\n"
        elif separator == " ":
            cells = line.partition(" #")[0].split()
            found, line = len(cells), " ".join(cells) + "\n"
        else:
            found = line.count(separator) + 1
        if found != width:
            raise GhostgridError(
                f"line {number} has {found} columns, but the header has {width}. "
                "Correct it, or start it with #."
            )
        if first_name in line[: len(first_name) + 2] and _cells(line, separator) == shape.names:
            continue  # files that were joined repeat their header
        last = number, line
        yield line
    if _SUMMARY.match(last[1]):
        raise GhostgridError(f"line {last[0]} looks like a summary, not an object. Start it with #.")
