"""Values on an observable's axes, as text for people or as CSV."""

import csv
import dataclasses
import io
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TextIO

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.cli.outputs.console import print_columns
from ghostgrid.observables import Observable

_ROWS = 10_000  # written at once


@dataclasses.dataclass(frozen=True)
class Listing:
    """Named `columns` of one observable. Each has a leading dimension if parameters vary in `samples`."""

    key: str
    observable: Observable
    columns: Mapping[str, Floats]
    samples: Mapping[str, Floats] = dataclasses.field(default_factory=dict)

    def cells(self, spell: Callable[[float], str]) -> dict[str, Iterable[str]]:
        """Columns of text, with a row for each sample and bin: parameters, coordinates, then `columns`."""

        def spelt(values: Floats) -> Iterable[str]:
            return map(spell, np.ravel(values).tolist())

        def repeated(values: Floats, rows: Ints) -> Iterable[str]:
            """Spelling is the slow part, so a value that fills many rows is spelt once."""
            return np.array(list(spelt(values)), object)[rows]

        observable = self.observable
        sets = len(next(iter(self.samples.values()))) if self.samples else 1
        sample, *places = np.unravel_index(np.arange(sets * observable.size), (sets, *observable.shape))
        cells = {name: repeated(values, sample) for name, values in self.samples.items()}
        cells |= {name: repeated(x, 0 * sample) for name, x in observable.coordinates.items() if not x.ndim}
        for axis, place in zip(observable.axes, places, strict=True):
            cells[axis.name] = repeated(axis.values, place)
            if axis.edges is not None:
                cells[f"{axis.name}_low"] = repeated(axis.edges[:, 0], place)
                cells[f"{axis.name}_high"] = repeated(axis.edges[:, 1], place)
        return cells | {name: spelt(values) for name, values in self.columns.items()}


def print_text(listings: Sequence[Listing]) -> None:
    for number, listing in enumerate(listings):
        observable, cells = listing.observable, listing.cells("{:.6g}".format)
        units = f" [{observable.units}]" if observable.units else ""
        print("\n" * bool(number) + f"# {listing.key}: {observable.long_name}{units}")
        print_columns([[name, *column] for name, column in cells.items()])


def write_csv(listings: Sequence[Listing], file: TextIO) -> None:
    """One table for all; a row leaves blank the axes that its observable lacks. No digit is lost."""
    tables = [listing.cells(repr) for listing in listings]
    last = list(listings[0].columns)
    names = [name for name in dict.fromkeys(itertools.chain(*tables)) if name not in last] + last
    file.write(",".join(map(_quoted, ["output", *names, "units"])) + "\n")
    for listing, cells in zip(listings, tables, strict=True):
        key, units = _quoted(listing.key), _quoted(listing.observable.units)
        rows = zip(*(cells.get(name, itertools.repeat("")) for name in names), strict=False)
        # Numbers need no quoting, and the csv module takes longer to see that than to spell them.
        while lines := [f"{key},{','.join(row)},{units}\n" for row in itertools.islice(rows, _ROWS)]:
            file.write("".join(lines))


def _quoted(text: str) -> str:
    line = io.StringIO()
    csv.writer(line).writerow([inert(text), ""])
    return line.getvalue().removesuffix(",\r\n")


def inert(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
