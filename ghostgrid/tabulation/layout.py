"""The arrays of a table: their names, dimensions and chunks, and how large they may be."""

import dataclasses
import math
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, as_count
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable
from ghostgrid.physics.parameters import Parameter
from ghostgrid.storage.arrays import Array, Index
from ghostgrid.tabulation.designs import Design, Grid, Sobol

MAX_BYTES = 4 * 2**40
MAX_FILES = 1_000_000
MAX_CHUNK_BYTES = 2**30
PARTS_UP_TO = 4096  # sets: as many as a Gaussian process can take

_CHUNK_BYTES = 4 * 2**20
_POINTS_PER_CHUNK = 2**16
_NAME = re.compile(r"[^\W_][\w .+=-]{0,99}(?<![ .])")


@dataclasses.dataclass(frozen=True)
class Layout:
    """One array for each observable, all cut alike along the design's dimensions."""

    design: Design
    observables: Mapping[str, Observable]
    parameters: Mapping[str, Parameter]
    chunks: Index
    parts: Mapping[str, tuple[Observable, ...]]

    @cached_property
    def outputs(self) -> dict[str, Observable]:
        """Everything that is evaluated, by the name of its array."""
        parts = {part_name(key, part): part for key, parts in self.parts.items() for part in parts}
        return {**self.observables, **parts}

    @cached_property
    def _labels(self) -> Any:
        from ghostgrid.observables.labels import label_all

        taken = tuple(dict.fromkeys((*self.design.dims, *self.design.names)))
        size = sum(observable.size for observable in self.observables.values())
        labels = label_all(self.observables, np.broadcast_to(0.0, (1, size)), ("sample",))
        _check_names([*taken, *map(str, labels.variables)], self.design)
        return labels

    @cached_property
    def values(self) -> list[Array]:
        design, arrays = self.design, []
        owners = {key: key for key in self.observables}
        owners |= {part_name(key, part): key for key, parts in self.parts.items() for part in parts}
        for name, observable in self.outputs.items():
            labelled = self._labels[owners[name]]
            attrs = labelled.attrs | {"long_name": observable.long_name}
            extra = [*(a.name for a in self.points), *(c for c in labelled.coords if c not in labelled.dims)]
            if extra and name in self.observables:
                attrs["coordinates"] = " ".join(extra)
            shape, chunks = design.shape + observable.shape, self.chunks + observable.shape
            arrays.append(Array(name, shape, chunks, design.dims + labelled.dims[1:], attrs=attrs))
        return arrays

    @cached_property
    def points(self) -> list[Array]:
        """A Sobol design's parameters. They may be too many for the driver, so workers write them."""
        if isinstance(self.design, Grid):
            return []
        shape, chunks = self.design.shape, self.design.chunk_shape(_POINTS_PER_CHUNK)
        return [Array(n, shape, chunks, self.design.dims, attrs=self._attrs(n)) for n in self.design.names]

    @cached_property
    def axes(self) -> list[tuple[Array, Floats]]:
        """The small coordinate arrays, with their values."""
        grid = self.design.axes if isinstance(self.design, Grid) else {}
        axes = [(name, (name,), nodes, self._attrs(name)) for name, nodes in grid.items()]
        axes += [(name, c.dims, c.values, c.attrs) for name, c in self._labels.coords.items()]
        return [(Array(name, x.shape, x.shape, dims, attrs=attrs), x) for name, dims, x, attrs in axes]

    @property
    def arrays(self) -> list[Array]:
        return [*self.values, *self.points, *(array for array, _ in self.axes)]

    @property
    def nbytes(self) -> int:
        """Before compression."""
        return sum(8 * math.prod(array.shape) for array in self.arrays)

    def check_size(self) -> None:
        files = sum(math.prod(array.grid) for array in self.arrays)
        if self.nbytes > MAX_BYTES:
            raise GhostgridError(
                f"This table of {self.design.size:,} parameter sets would take "
                f"{self.nbytes / 2**40:,.1f} TiB, and the limit is {MAX_BYTES >> 40} TiB. Use fewer sets or "
                "values, or a Sobol design and an emulator."
            )
        if files > MAX_FILES:
            raise GhostgridError(
                f"With {math.prod(self.chunks):,} sets in a chunk this table would have {files:,} files, "
                f"and the limit is {MAX_FILES:,}. Build it at a new path with a larger chunk=."
            )

    def _attrs(self, name: str) -> dict[str, str]:
        return {"units": self.parameters[name].unit, "long_name": self.parameters[name].help or name}


def part_name(key: str, part: Any) -> str:
    return f"_parts/{key}.{part.population}"


def parts_of(design: Design, observables: Mapping[str, Observable]) -> dict[str, tuple[Observable, ...]]:
    """The populations that a model's table also holds, so that an emulator can fit them apart."""
    if not isinstance(design, Sobol) or design.n > PARTS_UP_TO:
        return {}
    return {key: observable.parts() for key, observable in observables.items() if observable.parts()}


def choose_chunks(
    design: Design, observables: Mapping[str, Observable], is_model: bool, chunk: int | None
) -> Index:
    """Depends on the recipe alone, never on timing or workers, so that every build gives the same bytes."""
    set_bytes = 8 * (sum(observable.size for observable in observables.values()) + len(design.names))
    if chunk is not None:
        return design.chunk_shape(as_count("chunk", chunk, 1, max(1, MAX_CHUNK_BYTES // set_bytes)))
    # Quadrature wants batches, and takes about a millisecond a set. A function may take any time at all.
    fewest, most = (256, 2048) if is_model else (1, 65536)
    sets = min(max(design.size // 32, fewest), most, max(1, _CHUNK_BYTES // set_bytes))
    needed = 8 * design.size * (len(observables) + 1) // MAX_FILES  # a huge table has larger chunks
    sets = max(sets, min(needed, MAX_CHUNK_BYTES // 16 // set_bytes))
    return design.chunk_shape(2 ** (sets.bit_length() - 1))


def _check_names(names: list[str], design: Design) -> None:
    """Names become folders, on file systems that may ignore case."""
    seen = {"zarr.json"} | ({"sample"} if "sample" in design.names else set())
    for name in names:
        if not _NAME.fullmatch(name):
            raise GhostgridError(
                f"{name!r} cannot name an array of a table: start with a letter or digit, and use at "
                "most 100 letters, digits, spaces and . _ + - ="
            )
        if name.lower() in seen:
            raise GhostgridError(
                f"The name {name!r} would be used twice in the table, ignoring case; choose another."
            )
        seen.add(name.lower())
