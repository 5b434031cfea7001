"""Values on an observable's axes, as text for people or as CSV."""

import csv
import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import TextIO

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.cli.outputs.console import print_table
from ghostgrid.observables import Observable


@dataclasses.dataclass(frozen=True)
class Listing:
    """Named `columns` of one observable. Each has a leading dimension if parameters vary in `samples`."""

    key: str
    observable: Observable
    columns: Mapping[str, Floats]
    samples: Mapping[str, Floats] = dataclasses.field(default_factory=dict)

    def table(self) -> dict[str, Floats]:
        """A row for each sample and bin: parameters, coordinates, then the columns."""
        observable = self.observable
        sets = len(next(iter(self.samples.values()))) if self.samples else 1
        table = {name: np.repeat(values, observable.size) for name, values in self.samples.items()}
        sample, *places = np.unravel_index(np.arange(sets * observable.size), (sets, *observable.shape))
        table |= {name: np.full(len(sample), x) for name, x in observable.coordinates.items() if not x.ndim}
        for axis, place in zip(observable.axes, places, strict=True):
            table[axis.name] = axis.values[place]
            if axis.edges is not None:
                table[f"{axis.name}_low"], table[f"{axis.name}_high"] = axis.edges[place].T
        return table | {name: np.ravel(values) for name, values in self.columns.items()}


def print_text(listings: Sequence[Listing]) -> None:
    for number, listing in enumerate(listings):
        observable, table = listing.observable, listing.table()
        units = f" [{observable.units}]" if observable.units else ""
        print("\n" * bool(number) + f"# {listing.key}: {observable.long_name}{units}")
        cells = [[f"{value:.6g}" for value in column.tolist()] for column in table.values()]
        print_table([list(table), *zip(*cells, strict=True)])


def write_csv(listings: Sequence[Listing], file: TextIO) -> None:
    """One table for all; a row leaves blank the axes that its observable lacks. No digit is lost."""
    tables = [listing.table() for listing in listings]
    last = list(listings[0].columns)
    names = [name for name in dict.fromkeys(itertools.chain(*tables)) if name not in last] + last
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["output", *names, "units"])
    for listing, table in zip(listings, tables, strict=True):
        writer.writerows(_rows(listing, table, names))


def _rows(listing: Listing, table: Mapping[str, Floats], names: Sequence[str]) -> Iterator[tuple]:
    columns = [table[name].tolist() if name in table else itertools.repeat("") for name in names]
    key, units = (itertools.repeat(inert(text)) for text in (listing.key, listing.observable.units))
    return zip(key, *columns, units, strict=False)


def inert(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
