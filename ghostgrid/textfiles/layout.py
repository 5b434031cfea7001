"""What the top of a text table says of the rest: its separator, its header and where its rows start."""

import collections
import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence

from ghostgrid.errors import GhostgridError
from ghostgrid.textfiles import cells, ecsv
from ghostgrid.textfiles.cells import Line, is_comment, is_content, is_number, is_word, split

Row = tuple[int, list[str]]  # a line's number, and its cells

_HEAD_ROWS = 200
_MOST_TITLE_ROWS = 50
_PROSE = re.compile(r" (=|and|are|for|from|is|of|the|with) ")
_BADLY_CUT = re.compile(r"[-+.,\deE]*\d\.?([,;|]|[;|\t][-+.,\deE]+)")  # as "1.5," and "5;2"
_SEVERAL_NUMBERS = re.compile(r"[-+.\deE]*\d\.?(\s+[-+.\deE]*\d\.?)+")
_LIMIT = re.compile(r"[<>\u2264\u2265~]=? ?[-+.,\deE]*\d")
_NAME_WITH_UNIT = re.compile(r"\S+(?:\s+(?:\[[^]]*\]|\(.*?\)\S*))?")
_PLAIN_UNIT = r"M_?(?:sun|sol|\N{SUN})|L_?s(?:un|ol)|sol(?:Mass|Lum)|[kM]pc|[mu]?Jy|km|erg|Hz|[GM]?yr|deg"
_UNIT = re.compile(
    rf"[\[(].*[\])]|(?!\w$|[?*#!]+$)(?:{_PLAIN_UNIT}|mag|dex|log|AB|per|\b[hsWK](?![a-z])|\de|[\W\d_])*|\d",
    re.IGNORECASE,
)


@dataclasses.dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    numeric: list[int]  # the columns that hold numbers
    names: list[str]  # empty without a header
    units: list[str]  # from ECSV's header or a row under the names; otherwise empty
    first_line: int  # the rows start here
    preamble: str  # all the text above that
    sample: list[list[str]]  # the first rows
    decimal_mark: str
    declared: ecsv.Header | None

    def rows(self, lines: Iterable[Line]) -> Iterator[Line]:
        """The rows among `lines`, each with exactly one separator between its cells."""
        separator, start = self.separator, next(filter(None, self.names), "\0")
        for number, line in lines:
            # In ECSV, "" is a missing value.
            if not (line[0].isdigit() or is_content(line) or (self.declared and line[0] == '"')):
                self.check_comment(number, line)
                continue
            if start in line[: len(start) + 4] and split(line, separator) == self.names:
                continue  # files that were joined repeat their header
            if '"' in line:
                quoted = ['"' + cell.replace('"', '""') + '"' for cell in split(line, separator)]
                found, line = len(quoted), separator.join(quoted)
            elif separator == " ":
                plain = split(line, separator)
                found, line = len(plain), " ".join(plain)
            else:
                line = cells.without_remark(line, separator).rstrip("\n")
                found = line.count(separator) + 1
            if found != self.width:
                raise GhostgridError(
                    f"line {number} has {found} columns, but the table has {self.width}. "
                    "Correct it, or start it with '# '."
                )
            yield number, line

    def check_comment(self, number: int, line: str) -> None:
        """Spreadsheets do not quote a name such as #1, so its row looks like one that was commented out."""
        if self.separator == " " or not re.match(r"\s*#\S", line):
            return
        first, *others = split(line, self.separator)
        rest = first.lstrip("#")
        commented_number = 0 in self.numeric and is_number(rest) and not rest.isdigit()
        if len(others) == self.width - 1 and any(map(is_number, others)) and not commented_number:
            raise GhostgridError(
                f"line {number} starts with {first!r}, so it could be a row or a comment. "
                "For a row, put that cell in quotes. For a comment, put a space after the #."
            )


def find_layout(lines: Iterable[str]) -> Layout:
    """From a file's first lines. Which columns hold numbers tells its header from its rows."""
    head = _head(lines)
    content = [(number, line) for number, line in head if is_content(line)]
    if not content:
        raise GhostgridError("it has no rows of numbers.")
    comments = [(number, line.lstrip("# \t")) for number, line in head if is_comment(line)]
    declared = ecsv.Header.from_lines(line for _, line in head)
    if declared:
        separator, width = declared.separator, len(declared.columns)
    else:
        separator, width = _separator(content, comments)
    rows = [(number, split(line, separator)) for number, line in content]
    full = [row for _, row in rows if len(row) == width][-50:]
    numeric = [i for i in range(width) if any(is_number(row[i]) for row in full)]

    if declared:
        if rows[0][1] != list(declared.columns):
            raise GhostgridError(f"line {rows[0][0]} does not name the columns of its ECSV header, in order.")
        headings, first_line = rows[:1], rows[0][0] + 1
    else:
        headings = _headings(rows, width, numeric)
        first_line = _first_line(rows, headings, width, numeric) or head[-1][0] + 1
        if not headings or (len(headings) == 1 and _are_units(headings[0][1])):
            above = [(n, _names(line, separator, width)) for n, line in comments if n < first_line]
            headings = [row for row in above if _is_heading(row[1], width, numeric)] + headings
    names, units = _names_and_units([row for _, row in headings])
    units = [str(column.get("unit", "")) for column in declared.columns.values()] if declared else units

    sample = [row for number, row in rows if number >= first_line and len(row) == width]
    preamble = "".join(line for number, line in head if number < first_line)
    mark = cells.decimal_mark(row[i] for row in sample for i in numeric)
    layout = Layout(separator, width, numeric, names, units, first_line, preamble, sample, mark, declared)
    for number, line in head:  # the first rows may look like comments
        if (headings[-1][0] if headings else 0) < number < first_line:
            layout.check_comment(number, line)
    return layout


def _head(lines: Iterable[str]) -> list[Line]:
    head, rows = [], 0
    for number, line in cells.numbered(lines):
        head.append((number, line))
        rows += is_content(line)
        if rows == _HEAD_ROWS:
            break
    return head


def _separator(content: list[Line], comments: list[Line]) -> tuple[str, int]:
    """Among those that cut most rows into equally many cells, the one that cuts best, and that number."""
    lines = [line for _, line in content if re.search(r"\d", line)][-30:] or [content[-1][1]]
    top = [line for _, line in content[:_MOST_TITLE_ROWS] + comments]
    merits = {}
    for separator in cells.SEPARATORS:
        rows = [split(line, separator) for line in reversed(lines)]
        ((width, count),) = collections.Counter(map(len, rows)).most_common(1)
        if width > 1 and 2 * count >= len(rows):
            last = next(row for row in rows if len(row) == width)
            numeric = [i for i, cell in enumerate(last) if is_number(cell)]
            merits[separator, width] = (
                not any(map(_BADLY_CUT.fullmatch, last)),
                bool(numeric),
                any(_is_heading(_names(line, separator, width), width, numeric) for line in top),
                not any(map(_SEVERAL_NUMBERS.fullmatch, last)),
                count,
            )
    return max(merits, key=merits.__getitem__, default=("\t", 1))


def _names(line: str, separator: str, width: int) -> list[str]:
    """Between blanks, a unit in brackets belongs to the name before it, and a sentence names nothing."""
    names = split(line, separator)
    if separator != " ":
        return names
    if _PROSE.search(line):
        return []
    return _NAME_WITH_UNIT.findall(line) if len(names) > width else names


def _is_heading(row: list[str], width: int, numeric: list[int]) -> bool:
    """Words, where the rows have numbers."""
    if len(row) != width:
        return False
    above_numbers = [row[i] for i in numeric] or row
    return any(map(is_word, above_numbers)) and not any(map(is_number, above_numbers))


def _headings(rows: list[Row], width: int, numeric: list[int]) -> list[Row]:
    """The lines of words above the first row that is mostly numbers. Titles with numbers may lie between."""
    headings: list[Row] = []
    for number, row in rows[:_MOST_TITLE_ROWS]:
        names = _names(" ".join(row), " ", width) if len(row) > width and all(map(is_word, row)) else row
        if headings and _has_words_for_numbers(row, numeric):
            break
        if _is_heading(names, width, numeric):
            headings.append((number, names))
            if not numeric:  # among words alone, only the first line can be told to be a header
                break
        elif len(row) == width and 2 * sum(is_number(row[i]) for i in numeric) > len(numeric):
            break
    return headings


def _has_words_for_numbers(row: list[str], numeric: list[int]) -> bool:
    """Limits such as "<0.1", or one word such as "unknown" throughout, mark a row and not a second header."""
    words = [row[i] for i in numeric if i < len(row)]
    repeats = len(set(words)) == 1 < len(words) and all(row) and not _are_units(row)
    return repeats or any(map(_LIMIT.fullmatch, words))


def _first_line(rows: list[Row], headings: list[Row], width: int, numeric: list[int]) -> int | None:
    """A damaged first row must count, so that it is reported and not skipped as a title."""
    for number, row in rows:
        if (headings and number <= headings[-1][0]) or not any(cell.strip("-") for cell in row):
            continue
        numbers = sum(map(is_number, row))
        if len(row) == width:
            if headings or any(row[i] for i in numeric):
                return number
        elif (headings and numbers) or (2 * numbers > len(row) and not (len(row) == 1 and row[0].isdigit())):
            return number
    return None


def _names_and_units(headings: list[list[str]]) -> tuple[list[str], list[str]]:
    """The last line of words holds the names, unless it holds their units."""
    if len(headings) > 1 and _are_units(headings[-1]):
        return headings[-2], [re.sub(r"^\[(.*)\]$|^\((.*)\)$|^-+$", r"\1\2", unit) for unit in headings[-1]]
    return headings[-1] if headings else [], []


def _are_units(row: Sequence[str]) -> bool:
    units = [cell for cell in row if _UNIT.fullmatch(cell)]
    certain = any(re.search(_PLAIN_UNIT, cell) for cell in units)
    return len(units) == len(row) or (certain and 2 * len(units) >= len(row))
