"""Columns of numbers from a text file, however it was saved."""

import csv
import dataclasses
import math
import os
import re
from pathlib import Path

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.errors import GhostgridError

MAX_BYTES = 2**29

_MOST_TITLE_ROWS = 1000
_SEPARATORS = ("\t", ";", "|", ",", " ")
_MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-", "--"}
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])[dD](?=[-+]?\d)")
_COMMENT = re.compile(r"#(?!N/A|DIV/0!|VALUE!|NUM!|REF!|NAME\?).*")  # a spreadsheet's errors are not comments
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_UNIT = re.compile(r"^[\[(]|Mpc|M_?s(un|ol)|Jy|deg|W/Hz|erg/|^(mag|dex|1|-+|)$")
_TRUTH = {"True": "1", "TRUE": "1", "true": "1", "False": "0", "FALSE": "0", "false": "0"}
_MINUS_SIGN = "\N{MINUS SIGN}"


@dataclasses.dataclass(frozen=True, eq=False)
class TextTable:
    names: tuple[str, ...]  # empty when the file has no header
    values: Floats  # (rows, columns); NaN for an empty cell
    lines: tuple[int, ...]  # each row's line in the file
    preamble: str  # all the text above the numbers


def read_columns(path: str | os.PathLike[str]) -> TextTable:
    """Read numbers separated by commas, semicolons, bars, tabs or spaces.

    Titles, `#` comments, blank rows and columns of text are skipped. The header is the last line
    above the numbers that has a name for each column.
    """
    lines = _read_lines(path)
    content = [(number, text) for number, line in enumerate(lines, 1) if (text := _content(line))]
    separator = _separator([text for _, text in content[-50:]])
    rows = [
        (number, [_TRUTH.get(cell, cell) for cell in _cells(text, separator)]) for number, text in content
    ]
    start = _first_data_row([cells for _, cells in rows])
    if start is None:
        raise GhostgridError(f"{path} has no rows of numbers.")
    above, rows = lines[: rows[start][0] - 1], rows[start:]
    if separator != ",":
        _check_decimal_commas(path, rows)
    width = len(rows[0][1])
    for number, cells in rows:
        if len(cells) != width:
            raise GhostgridError(
                f"{path}, line {number} has {len(cells)} columns, but the first row has {width}."
            )
    numeric = [i for i in range(width) if any(cell_number(cells[i]) is not None for _, cells in rows)]
    values = np.full((len(rows), width), np.nan)
    values[:, numeric] = [_numbers(path, number, [cells[i] for i in numeric]) for number, cells in rows]
    headers = [
        cells for line in above if len(cells := _cells(line.lstrip("# "), separator)) == width and any(cells)
    ]
    if len(headers) > 1 and all(map(_UNIT.search, headers[-1])):
        headers.pop()
    names = headers[-1] if headers else [""] * width
    keep = [i for i in numeric if names[i] or not np.isnan(values[:, i]).all()]
    return TextTable(
        names=tuple(names[i] for i in keep) if any(names) else (),
        values=values[:, keep],
        lines=tuple(number for number, _ in rows),
        preamble="\n".join(above),
    )


def _read_lines(path: str | os.PathLike[str]) -> list[str]:
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise GhostgridError(f"{path} is larger than {MAX_BYTES >> 20} MiB, the limit for a text table.")
        return Path(path).read_text(encoding="utf-8-sig").splitlines()
    except OSError as error:
        raise GhostgridError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise GhostgridError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except TypeError as error:
        raise GhostgridError(f"{path!r} is not a path to a file.") from error


def _content(line: str) -> str:
    text = _COMMENT.sub("", line)
    return text if text.strip('"\x1a\N{NO-BREAK SPACE}' + "".join(_SEPARATORS)) else ""


def _cells(text: str, separator: str) -> list[str]:
    if separator == " ":
        return [cell.strip('"') for cell in text.split()]
    return [cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True))]


def _separator(sample: list[str]) -> str:
    """The separator that splits the most lines into several numbers. A tie goes to the least ambiguous."""

    def score(separator: str) -> float:
        split = [_cells(text, separator) for text in sample]
        counts = [(len(cells), sum(cell_number(cell) is not None for cell in cells)) for cells in split]
        return sum(numbers / total for total, numbers in counts if numbers > 1)

    return max(_SEPARATORS, key=score)


def cell_number(cell: str) -> float | None:
    try:
        return float(cell)
    except ValueError:
        if cell.lower() in _MISSING:
            return math.nan
    try:
        return float(_FORTRAN_EXPONENT.sub("e", cell.replace(_MINUS_SIGN, "-").replace(",", ".")))
    except ValueError:
        return None


def _first_data_row(rows: list[list[str]]) -> int | None:
    """The first row that is mostly numbers, so that a damaged one is reported rather than skipped.

    A title may hold numbers too, but then a header of words follows it.
    """
    first = None
    for index, cells in enumerate(rows[:_MOST_TITLE_ROWS]):
        numeric = [cell_number(cell) is not None for cell in cells if cell]
        if all(cell in ("", "-") for cell in cells):  # a row of units, of which there are none
            continue
        if all(numeric):
            return index if first is None else first
        if not any(numeric) and (first is None or index - first < 4):
            first = None
        elif first is None and 2 * sum(numeric) >= len(numeric):
            first = index
    return first


def _check_decimal_commas(path: object, rows: list[tuple[int, list[str]]]) -> None:
    cells = [(number, cell) for number, row in rows for cell in row]
    commas = [(number, cell) for number, cell in cells if "," in cell]
    if commas and (all(THOUSANDS.fullmatch(c) for _, c in commas) or any("." in c for _, c in cells)):
        number, cell = commas[0]
        raise GhostgridError(
            f"{path}, line {number}: the comma in {cell!r} could mark decimals or thousands. "
            "Write numbers with a decimal point and no grouping."
        )


def _numbers(path: object, line: int, cells: list[str]) -> list[float]:
    numbers = []
    for cell in cells:
        number = cell_number(cell)
        if number is None:
            raise GhostgridError(
                f"{path}, line {line}: {cell!r} is not a number. Correct it, or start the line with #."
            )
        numbers.append(number)
    return numbers
