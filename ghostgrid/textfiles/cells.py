"""Lines into cells, and cells into numbers."""

import csv
import math
import re
from collections.abc import Iterable, Iterator

from ghostgrid.errors import GhostgridError

SEPARATORS = ("\t", ";", "|", ",", " ")  # the least ambiguous first; a space stands for any run of blanks
MISSING = ("", "NA", "N/A", "#N/A", "NULL", "None", "-", "--")

Line = tuple[int, str]  # its number, and its text

_FILLER = '"`\x1a\n\N{NO-BREAK SPACE}' + "".join(SEPARATORS)
_HASH = r"#(?!N/A|DIV/0!|VALUE!|NUM!|REF!|NAME\?)"  # a spreadsheet's errors are not comments
_COMMENT = re.compile(rf"\s*{_HASH}")
_REMARK_AFTER_BLANK = re.compile(rf"\s{_HASH}.*")
# Where text may hold blanks, it may also be "Galaxy #3". So a remark follows a number, or has a space.
_REMARK_AFTER_CELL = re.compile(rf"((?:^|[\t;|,]) *[-+.\d][-+.\deE]*) *{_HASH}.*|[\t;|,] *# .*")
_RULE = re.compile(r"[-=+|:\s]*[-=]{3}[-=+|:\s]*")
_OPEN_QUOTE = re.compile(r'(^|[\t;|, ])"([^"]|"")*$')
_MOST_LINES_IN_A_CELL = 100

_MISSING = {word.lower() for word in MISSING}
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])[dD](?=[-+]?\d)")
_WITH_POINT = re.compile(r"[-+\N{MINUS SIGN}]?\d*\.\d+([eEdD][-+]?\d+)?")
_WITH_COMMA = re.compile(r"[-+\N{MINUS SIGN}]?\d*,\d+([eEdD][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+\N{MINUS SIGN}]?[1-9]\d{0,2}[,.]\d{3}")


def numbered(lines: Iterable[str], first: int = 1) -> Iterator[Line]:
    """A line that ends inside a quoted cell is joined to the next."""
    remaining = enumerate(lines, first)
    for number, line in remaining:
        while '"' in line and line.count('"') % 2 and _OPEN_QUOTE.search(line) and not is_comment(line):
            more = next(remaining, None)
            if more is None or more[0] > number + _MOST_LINES_IN_A_CELL:
                raise GhostgridError(f"line {number} opens a quotation that is not closed.")
            line += more[1]
        yield number, line


def is_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


def is_content(line: str) -> bool:
    """Not a comment, a blank, a row of bare separators or a ruled line."""
    text = line.strip(_FILLER)
    return bool(text) and not is_comment(line) and not (text[0] in "-=+:" and _RULE.fullmatch(text))


def without_remark(line: str, separator: str) -> str:
    """Without a comment at its end."""
    if "#" not in line or '"' in line:
        return line
    return _REMARK_AFTER_BLANK.sub("", line) if separator == " " else _REMARK_AFTER_CELL.sub(r"\1", line)


def split(line: str, separator: str) -> list[str]:
    line = without_remark(line, separator)
    if '"' not in line:
        return line.split() if separator == " " else [cell.strip() for cell in line.split(separator)]
    line = line.strip().replace("\t", " ") if separator == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def decimal_mark(cells: Iterable[str]) -> str:
    """A comma if more numbers have one than have a point, and not all of those could mark thousands."""
    cells = list(cells)
    commas = list(filter(_WITH_COMMA.fullmatch, cells))
    certain = not all(map(_THOUSANDS.fullmatch, commas))
    return "," if certain and len(commas) > len(list(filter(_WITH_POINT.fullmatch, cells))) else "."


def number(cell: str, mark: str = ".") -> float | None:
    """NaN for a missing value, and None for text or where a point or comma could mark thousands."""
    if cell.lower() in _MISSING:
        return math.nan
    if "_" in cell or ("," in cell if mark == "." else _THOUSANDS.fullmatch(cell) and "." in cell):
        return None
    try:
        return float(_FORTRAN_EXPONENT.sub("e", cell.replace("\N{MINUS SIGN}", "-").replace(",", ".")))
    except ValueError:
        return None


def is_number(cell: str) -> bool:
    """With either decimal mark. A missing value is not one."""
    return cell.lower() not in _MISSING and not is_word(cell)


def is_word(cell: str) -> bool:
    """Neither a number nor a missing value."""
    return number(cell, "," if _WITH_COMMA.fullmatch(cell) else ".") is None


def why_not_a_number(cell: str) -> str:
    if re.fullmatch(r"[-+]?\d[\d\s]*[.,][\d\s.,]*\d", cell) and ".." not in cell:
        return (
            f"the marks in {cell!r} could stand for decimals or thousands. "
            "Write every number with a decimal point and no grouping."
        )
    return f"{cell!r} is not a number. Correct it, or leave the cell empty."
