"""Values on an observable's axes, as text for people or as CSV."""

import csv
import dataclasses
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TextIO

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.cli.outputs.console import print_columns
from ghostgrid.observables import Observable


@dataclasses.dataclass(frozen=True)
class Listing:
    """Named `columns` of one observable. Each has a leading dimension if parameters vary in `samples`."""

    key: str
    observable: Observable
    columns: Mapping[str, Floats]
    samples: Mapping[str, Floats] = dataclasses.field(default_factory=dict)

    def cells(self, spell: Callable[[float], str]) -> dict[str, list[str]]:
        """Columns of text, with a row for each sample and bin: parameters, coordinates, then `columns`."""

        def spelt(values: Floats, rows: Any = slice(None)) -> list[str]:
            # Spelling is the slow part, so a value that fills many rows is spelt once.
            return np.array(list(map(spell, np.ravel(values).tolist())), object)[rows].tolist()

        observable = self.observable
        sets = len(next(iter(self.samples.values()))) if self.samples else 1
        sample, *places = np.unravel_index(np.arange(sets * observable.size), (sets, *observable.shape))
        cells = {name: spelt(values, sample) for name, values in self.samples.items()}
        cells |= {name: spelt(x) * len(sample) for name, x in observable.coordinates.items() if not x.ndim}
        for axis, place in zip(observable.axes, places, strict=True):
            cells[axis.name] = spelt(axis.values, place)
            if axis.edges is not None:
                cells[f"{axis.name}_low"] = spelt(axis.edges[:, 0], place)
                cells[f"{axis.name}_high"] = spelt(axis.edges[:, 1], place)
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
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["output", *names, "units"])
    for listing, cells in zip(listings, tables, strict=True):
        key, units = (itertools.repeat(inert(text)) for text in (listing.key, listing.observable.units))
        columns = [cells.get(name, itertools.repeat("")) for name in names]
        writer.writerows(zip(key, *columns, units, strict=False))


def inert(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
