"""A stored table, as a source."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ghostgrid.arguments import Floats, as_choice, as_count, as_flag
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable
from ghostgrid.sources.evaluator import Evaluator, Kernel
from ghostgrid.sources.source import One, Several
from ghostgrid.storage.folder import Location, StorageOptions, folder_at
from ghostgrid.storage.records import FORMAT
from ghostgrid.storage.store import Store
from ghostgrid.tabulation.answering.broadcasting import apply, keeping_labels, keeping_lazy
from ghostgrid.tabulation.designs import Grid, design_from_dict, require_room
from ghostgrid.tabulation.layout import part_name
from ghostgrid.tabulation.provenance import Provenance, RecordedSource

if TYPE_CHECKING:
    import xarray as xr

    from ghostgrid.tabulation.answering.lookup import Lookup


class Table(RecordedSource):
    """What `tabulate` built. On a `Grid` it answers by interpolation; on a `Sobol` it trains an emulator.

    `open` and `tabulate` return one. It never extrapolates, and refuses an unfinished or damaged store.

    Attributes:
        path: Its folder or URL.
        design: The `Grid` or `Sobol` that it was built on.
        box: The range of each parameter that it varies.
        provenance: The model and the held values that it was made from.
    """

    def __init__(self, path: Location, storage_options: StorageOptions = None) -> None:
        self._store = Store(folder_at(path, storage_options), "table")
        content = self._store.header.content
        self.path = self._store.folder.name
        self.design = design_from_dict(content["design"])
        self.box = self.design.box
        self.provenance = Provenance.from_dict(content["provenance"])
        self.parts = {key: self.observables[key].parts() for key in content["parts"]}
        self.method = "cubic"
        self._logarithm: bool | None = None
        self._cache_bytes = 2**30
        self._functions: dict[tuple[Any, ...], Any] = {}

    def evaluator(
        self, observables: One | Several = None, vary: Iterable[str] | None = None, **fixed: float
    ) -> Evaluator:
        self._grid()  # before any complaint about the arguments
        return super().evaluator(observables, vary, **fixed)

    def with_interpolation(self, method: str, logarithm: bool | None = None) -> Table:
        """The same table, interpolated by the "linear" or the "cubic" method.

        `logarithm` overrides the choice of whether to interpolate the values or their logarithm.
        """
        return self._with(
            method=as_choice("method", method, ("cubic", "linear")),
            _logarithm=None if logarithm is None else as_flag("logarithm", logarithm),
        )

    def with_cache(self, nbytes: int) -> Table:
        """The same table, keeping at most `nbytes` of it in memory. The default is 1 GiB."""
        return self._with(_cache_bytes=as_count("nbytes", nbytes, 2**16, 2**50))

    def lookup(self, key: str, /, **where: Any) -> Any:
        """The stored observable `key` at arrays of parameters and coordinates that broadcast together.

        >>> table.lookup("r", sfr_sigma=0.3, redshift=z, magnitude=magnitudes)

        Axes that are not named come whole, and last. Dask arrays give a lazy result, and DataArrays a
        labelled one.
        """
        from ghostgrid.tabulation.answering.pointwise import Pointwise

        function = self._function(Pointwise, key, where)
        return apply(function, list(where.values()), function.whole)

    def quantile(self, key: str, q: Any, /, **where: Any) -> Any:
        """The inverse cdf of a stored `ConditionalPDF` at probabilities `q`. Keywords are as in `lookup`."""
        return apply(self._quantiles(key, where), [q, *where.values()], {})

    def draw(self, key: str, /, *, seed: int | None = None, size: int | None = None, **where: Any) -> Any:
        """A random value from a stored `ConditionalPDF` for each point of the keywords, or `size` of them.

        >>> table.draw("log_mstar_pdf", log_mhalo=masses, redshift=0.5, seed=1)
        """
        from ghostgrid.tabulation.answering.quantiles import uniform_like

        function = self._quantiles(key, where)
        return keeping_labels(
            lambda *plain: keeping_lazy(function, [uniform_like(seed, plain, size), *plain], {}),
            list(where.values()),
            {},
        )

    def points(self) -> Floats:
        """(sets, parameters): the design's points, in the order of `values`."""
        if isinstance(self.design, Grid):
            return self.design.points()
        out = self._allocate(len(self.design.names))
        for column, name in zip(out.T, self.design.names, strict=True):
            self._store.read(name, column)
        return out

    def values(self, keys: str | Iterable[str] | None = None) -> Floats:
        """(sets, bins): the stored values of some observables or all, flattened as by an evaluator."""
        if isinstance(keys, str) or not isinstance(keys, Iterable):
            keys = self.observables if keys is None else [keys]
        return self._flat([as_choice("observable", key, self.observables) for key in keys])

    def part_values(self, key: str) -> Floats:
        """(parts, sets, bins): the populations that add up to an observable, as listed in `parts`."""
        parts = self.parts[as_choice("observable with parts", key, self.parts)]
        return np.stack([self._flat([part_name(key, part)]) for part in parts])

    def to_xarray(self) -> xr.Dataset:
        """The table as a Dask-backed dataset. Unlike `xarray.open_zarr`, it raises on a damaged chunk."""
        from ghostgrid.storage.dataset import as_dataset

        return as_dataset(self._store)

    def info(self) -> dict[str, Any]:
        """Its design, size, parameters, observables and origin, as a dict of plain values."""
        content = self._store.header.content
        return {
            "kind": "table",
            "path": self.path,
            "format": FORMAT,
            "design": content["design"]["kind"],
            "shape": list(self.design.shape),
            "sets": self.design.size,
            "chunks": content["chunks"],
            "bytes": sum(size for size, _ in self._store.seal.files.values()),
            "varied": self.box.to_dict(),
            "fixed": {name: p.value for name, p in self.parameters.items() if name not in self.design.names},
            "observables": {key: repr(observable) for key, observable in self.observables.items()},
            "tolerance": self.provenance.tolerance,
            "source": self.provenance.source,
            "versions": content["versions"],
        }

    def _compile(
        self, observables: tuple[Observable, ...], vary: tuple[str, ...], fixed: Mapping[str, float]
    ) -> Kernel:
        return self._lookup.kernel(observables, vary, fixed)

    @cached_property
    def _lookup(self) -> Lookup:
        from ghostgrid.tabulation.answering.lookup import Lookup  # loads numba

        return Lookup(
            self._store, self._grid(), self.provenance, self.method, self._logarithm, self._cache_bytes
        )

    def _grid(self) -> Grid:
        if not isinstance(self.design, Grid):
            raise GhostgridError(
                "A Sobol table does not interpolate: train an emulator with Emulator.fit(table)."
            )
        return self.design

    def _quantiles(self, key: str, names: Iterable[str]) -> Callable[..., Floats]:
        from ghostgrid.tabulation.answering.quantiles import Quantiles

        return self._function(Quantiles, key, names)

    def _function(self, kind: type, key: str, names: Iterable[str]) -> Any:
        """Remembered, since making one takes longer than a small lookup."""
        request = (kind, as_choice("observable", key, self.observables), tuple(names))
        if request not in self._functions:
            self._functions[request] = kind(self._lookup, *request[1:])
        return self._functions[request]

    def _with(self, **settings: Any) -> Table:
        table = copy.copy(self)
        table.__dict__.pop("_lookup", None)
        table.__dict__.update(settings, _functions={})
        return table

    def _flat(self, names: list[str]) -> Floats:
        shapes = [self._store.arrays[name].shape for name in names]
        edges = np.cumsum([0, *(math.prod(shape) // self.design.size for shape in shapes)])
        out = self._allocate(int(edges[-1]))
        for name, shape, start, stop in zip(names, shapes, edges[:-1], edges[1:], strict=True):
            self._store.read(name, out[:, start:stop].reshape(shape))  # splitting axes keeps a view
        return out

    def _allocate(self, columns: int) -> Floats:
        require_room((self.design.size, columns), "Read the table in pieces through to_xarray().")
        return np.empty((self.design.size, columns))

    def __repr__(self) -> str:
        return f"<Table of {', '.join(self.observables)} on a {repr(self.design)[1:-1]}, at {self.path}>"
