"""Text tables: CSV and its relatives, ECSV and Rockstar lists. Arrow parses and prints the numbers."""

import collections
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
from ghostgrid.catalogues.files import headers, lines
from ghostgrid.catalogues.files.common import Contents, Layout, chosen, native
from ghostgrid.catalogues.files.lines import SPREADSHEET_ERRORS
from ghostgrid.catalogues.files.parquet import to_arrow, to_numpy
from ghostgrid.catalogues.rows import Columns
from ghostgrid.errors import GhostgridError
from ghostgrid.textfiles import THOUSANDS, cell_number

MAX_BYTES = 2**34

_HEAD_LINES = 2000


def read(path: Path, wanted: Collection[str] | None) -> Contents:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    _check_size(path.stat().st_size)
    with opener(path, "rt", encoding="utf-8-sig") as file:
        numbered = lines.numbered(file)
        head = list(itertools.islice(numbered, _HEAD_LINES))
        comments = itertools.takewhile(lines.is_comment, (line.strip() for _, line in head if line.strip()))
        declared = headers.declared([line[1:] for line in comments])
        shape = lines.shape_of(head, declared)
        names = [name or f"column_{i + 1}" for i, name in enumerate(shape.names)]
        for name, count in collections.Counter(names).most_common(1):
            if count > 1:
                raise GhostgridError(f"two columns are called {name!r}. Rename one.")
        samples = {name: [row[i] for row in shape.sample] for i, name in enumerate(names)}
        # A column with neither a name nor a value comes from a separator at the end of each line.
        kept = chosen((name for name in names if name in shape.names or any(samples[name])), wanted)
        body = _joined(lines.rows(itertools.chain(head, numbered), shape))
    attrs = dict(declared.attrs)
    scale = attrs.pop("scale_column", None)
    types = {name: _type(samples[name], declared.types.get(name)) for name in (*kept, scale) if name}
    table = _parsed(body, names, shape.separator, types)
    columns = {name: _column(table[name], name, types[name] is None) for name in kept}
    if scale:
        columns["redshift"] = np.maximum(1 / as_numbers(to_numpy(table[scale], False), scale) - 1, 0.0)
    units = {name: {"units": unit} for name, unit in zip(names, shape.units, strict=False) if unit}
    return Contents(columns, units | declared.column_attrs, attrs)


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise GhostgridError(f"text is read whole, up to {MAX_BYTES >> 30} GiB. Split it, or use Parquet.")


def _joined(rows: Iterator[str]) -> Any:
    out = pa.BufferOutputStream()
    while batch := "".join(itertools.islice(rows, 2**14)):
        out.write(batch.encode())
        _check_size(out.tell())
    return out.getvalue()


def _parsed(body: Any, names: list[str], separator: str, types: dict[str, Any]) -> Any:
    """The columns in `types`. Arrow infers those that are None."""
    from pyarrow import csv as arrow_csv

    if not body.size:
        return pa.table({name: pa.array([], kind or pa.float64()) for name, kind in types.items()})
    fixed = {name: kind for name, kind in types.items() if kind is not None}
    return arrow_csv.read_csv(
        body,
        arrow_csv.ReadOptions(column_names=names),
        arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True),
        arrow_csv.ConvertOptions(column_types=fixed, null_values=[""], include_columns=list(types)),
    )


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
        number = math.nan if text in SPREADSHEET_ERRORS else cell_number(text)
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
