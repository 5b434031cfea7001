"""Interpolation of a stored table, held in memory if it fits the cache and read by chunk if not."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.storage.arrays import Index, Region, assemble, extent
from ghostgrid.storage.store import Store
from ghostgrid.tabulation.answering.cache import Cache
from ghostgrid.tabulation.answering.selection import Selection
from ghostgrid.tabulation.interpolation.interpolator import Interpolator, Nodes, padded
from ghostgrid.tabulation.interpolation.kernels import scatter

_BLOCK_VALUES = 2**15  # results leave their scale while they are still in the processor's cache
_SORTED_POINTS, _SORTED_VALUES = 2**15, 2**21
_REACH = 2  # nodes beyond its cell that a point may need


class Field:
    """A function of the design's parameters and of the first `inner` coordinates of a selection.

    The selections' other coordinates, flattened side by side, are its columns.
    """

    def __init__(
        self,
        store: Store,
        cache: Cache,
        grid: Sequence[Nodes],
        selections: Sequence[Selection],
        taps: int,
        inner: int = 0,
    ) -> None:
        self._store, self._cache, self._selections, self._taps = store, cache, selections, taps
        first, self._rank = selections[0], len(grid)
        self.nodes = [*grid, *(first.nodes(name) for name in list(first.coordinates)[:inner])]
        widths = [math.prod(selection.shape[inner:]) for selection in selections]
        self.columns = sum(widths)
        self.levels = np.repeat(np.array([s.scale.level for s in selections], float), widths, axis=0)
        self._shape = (*map(len, self.nodes), self.columns)
        self._chunks = store.arrays[first.key].chunks[: self._rank] + self._shape[self._rank :]
        self._token = f"{taps} {inner} {[selection.token for selection in selections]}"
        # An interpolator may hold two copies of the values.
        self._fits = 2 * 8 * math.prod(self._shape[:-1]) * padded(self.columns) <= cache.limit
        self._rows = max(1, _BLOCK_VALUES // self.columns)
        edges = np.cumsum([0, *widths]).tolist()
        self._scales = [(s.scale, slice(a, b)) for s, a, b in zip(selections, edges, edges[1:], strict=False)]
        if len({(s.scale.kind, s.scale.ceiling) for s in selections}) == 1:
            self._scales = [(first.scale, slice(None))]

    def __call__(self, points: Floats) -> Floats:
        """(n, columns) at C-ordered `points`, which must lie within the nodes."""
        if not self._fits:
            return self._unscaled(self.scaled(points))
        interpolate = self._cache.get(self._token, self._whole)
        if len(points) <= self._rows:
            return self._unscaled(interpolate(points))
        out = np.empty((len(points), self.columns))
        if interpolate.gains_from_order:
            batch = max(self._rows, min(_SORTED_POINTS, _SORTED_VALUES // self.columns))
            for start in range(0, len(points), batch):
                self._in_order(interpolate, points[start : start + batch], out[start : start + batch])
        else:
            for rows in self._blocks(len(points)):
                self._unscaled(interpolate(points[rows], out[rows]))
        return out

    def _in_order(self, interpolate: Interpolator, points: Floats, out: Floats) -> None:
        order, block = interpolate.order(points), np.empty((self._rows, self.columns))
        points = points.take(order, axis=0)
        for rows in self._blocks(len(points)):
            scatter(self._unscaled(interpolate(points[rows], block[: len(order[rows])])), order[rows], out)

    def _blocks(self, n: int) -> Iterator[slice]:
        return (slice(start, start + self._rows) for start in range(0, n, self._rows))

    def scaled(self, points: Floats) -> Floats:
        """The same, left on the scale of interpolation."""
        if self._fits:
            return self._cache.get(self._token, self._whole)(points)
        out = np.empty((len(points), self.columns))
        cells = np.column_stack(
            [np.searchsorted(a.values[1:-1], x, "right") for a, x in zip(self.nodes, points.T, strict=True)]
        )
        self._by_region(points, cells, np.arange(len(points)), out)
        return out

    def _unscaled(self, values: Floats) -> Floats:
        if len(self._scales) == 1:
            self._scales[0][0].invert(values)
        else:
            for scale, columns in self._scales:
                scale.invert(values[:, columns])
        return values

    def _whole(self) -> Interpolator:
        return self._interpolator(tuple(slice(0, length) for length in self._shape), cached=False)

    def _by_region(self, points: Floats, cells: np.ndarray, rows: np.ndarray, out: Floats) -> None:
        """Halve the points until the nodes around them are few enough, and mostly needed.

        Neighbouring regions follow each other, and find their shared chunks in the cache.
        """
        own = cells[rows]
        low, high = own.min(axis=0), own.max(axis=0)
        reach = _REACH if self._taps > 2 else 0
        region = tuple(
            slice(max(0, a - reach), min(len(axis), b + 2 + reach))
            for a, b, axis in zip(low.tolist(), high.tolist(), self.nodes, strict=True)
        )
        size, room = math.prod(extent(region)), self._cache.limit // 32
        sparse = size > len(rows) * (2 + 2 * reach) ** len(region) and size * self.columns > _BLOCK_VALUES
        if (size * self.columns > room or sparse) and (high > low).any():
            dim = np.argmax((high - low) / self._chunks[:-1])
            lower = own[:, dim] <= (low[dim] + high[dim]) // 2
            del own
            self._by_region(points, cells, rows[lower], out)
            self._by_region(points, cells, rows[~lower], out)
            return
        width = max(1, room // size)
        for start in range(0, self.columns, width):
            columns = slice(start, min(start + width, self.columns))
            interpolate = self._interpolator((*region, columns), cached=True)
            for some in np.array_split(rows, -(-len(rows) // self._rows)):
                out[some, columns] = interpolate(points[some])

    def _interpolator(self, region: Region, cached: bool) -> Interpolator:
        values = np.empty(extent(region))
        assemble(values, region, self._chunks, self._cached_chunk if cached else self._chunk)
        nodes = [axis[part] for axis, part in zip(self.nodes, region, strict=False)]
        return Interpolator(nodes, values, self.levels[region[-1]], self._taps)

    def _cached_chunk(self, index: Index) -> Floats:
        return self._cache.get((self._token, index), partial(self._chunk, index))

    def _chunk(self, index: Index) -> Floats:
        pieces = []
        for selection in self._selections:
            chunk = self._store.chunk(selection.key, index[: self._rank] + (0,) * len(selection.stored.shape))
            values = selection.apply(chunk, self._rank, self._taps)
            pieces.append(values.reshape(*values.shape[: len(self.nodes)], -1))
        return np.concatenate(pieces, axis=-1)
