"""How a grid table answers: its method, its scales and its cache."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import ConditionalPDF, CrossMatchFraction, Observable, Output, PassiveFraction
from ghostgrid.sources.evaluator import Kernel
from ghostgrid.storage.arrays import assemble, extent
from ghostgrid.storage.store import Store
from ghostgrid.tabulation.answering.cache import Cache
from ghostgrid.tabulation.answering.field import Field
from ghostgrid.tabulation.answering.scales import Scale, smoother_in_log
from ghostgrid.tabulation.answering.selection import Selection
from ghostgrid.tabulation.coordinates import find
from ghostgrid.tabulation.designs import Grid, is_geometric
from ghostgrid.tabulation.interpolation.interpolator import TAPS, Nodes
from ghostgrid.tabulation.provenance import Provenance

_SAMPLED_VALUES = 2**20  # from the middle of a user's output, to choose its scale


@dataclasses.dataclass
class Lookup:
    store: Store
    design: Grid
    provenance: Provenance
    method: str
    logarithm: bool | None
    cache_bytes: int

    def __post_init__(self) -> None:
        self.taps = TAPS[self.method]
        self._cache = Cache(self.cache_bytes)
        self._scales: dict[str, Scale] = {}

    @cached_property
    def nodes(self) -> list[Nodes]:
        return [Nodes(values, is_geometric(values)) for values in self.design.axes.values()]

    def kernel(
        self, observables: Sequence[Observable], vary: Sequence[str], fixed: Mapping[str, float]
    ) -> Kernel:
        field = self.field([self.select(*find(self.provenance.observables, item)) for item in observables])
        return (
            field if tuple(vary) == self.design.names else _Rearranged(field, self.design.names, vary, fixed)
        )

    def field(self, selections: Sequence[Selection], inner: int = 0) -> Field:
        return Field(self.store, self._cache, self.nodes, selections, self.taps, inner)

    def select(self, key: str, coordinates: Mapping[str, Floats]) -> Selection:
        if key not in self._scales:
            self._scales[key] = self._scale(key)
        kinks = tuple(self.store.header.content.get("redshift_kinks", ()))
        return Selection(key, self.provenance.observables[key], coordinates, self._scales[key], kinks)

    def _scale(self, key: str) -> Scale:
        stored, lowest = self.provenance.observables[key], self.store.seal.summary["lowest"][key]
        if self.logarithm and lowest < 0:
            raise GhostgridError(f"logarithm=True cannot be used for {key!r}, which falls to {lowest:g}.")
        is_cdf = isinstance(stored, ConditionalPDF) and stored.cumulative
        # A cubic overshoots where a share levels off.
        ceiling = 1.0 if is_cdf or isinstance(stored, PassiveFraction | CrossMatchFraction) else None
        if self.logarithm is False or lowest < 0:
            return Scale("plain", ceiling=ceiling)
        if self.logarithm is None and isinstance(stored, Output) and not self._smoother_in_log(key):
            return Scale("unsigned")
        # Under the floor the error may be tolerance * floor. Halfway down to that, few digits are left.
        noise = stored.floor * math.sqrt(self.provenance.tolerance or 1e-3)
        return Scale("probit", noise) if is_cdf and self.logarithm is None else Scale("log", noise, ceiling)

    def _smoother_in_log(self, key: str) -> bool:
        array, stored = self.store.arrays[key], self.provenance.observables[key]
        lengths = list(array.shape)
        while math.prod(lengths) > _SAMPLED_VALUES:
            lengths[lengths.index(max(lengths))] = (max(lengths) + 1) // 2
        lengths = [min(length, 64) for length in lengths]
        region = tuple(slice((n - k) // 2, (n + k) // 2) for n, k in zip(array.shape, lengths, strict=True))
        sample = np.empty(extent(region))
        assemble(sample, region, array.chunks, lambda index: self.store.chunk(key, index))
        axes = [axis.warped for axis in self.nodes]
        if max(self.design.shape) < 3:  # no inner node, so the output's own axes must tell
            for x in stored.coordinates.values():
                if (np.diff(x) * np.diff(x)[:1] <= 0).any():  # only an ordered axis has neighbours
                    break
                axes.append(x)
        return smoother_in_log(sample, [x[part] for x, part in zip(axes, region, strict=False)])


class _Rearranged:
    """A field whose parameters come in another order, or only in part."""

    def __init__(
        self, field: Field, names: Sequence[str], vary: Sequence[str], fixed: Mapping[str, float]
    ) -> None:
        self._field = field
        self._defaults = np.array([fixed.get(name, math.nan) for name in names])
        self._moves = [(names.index(name), column) for column, name in enumerate(vary) if name in names]

    def __call__(self, theta: Floats) -> Floats:
        points = np.empty((len(theta), len(self._defaults)))
        points[:] = self._defaults
        for target, source in self._moves:
            points[:, target] = theta[:, source]
        return self._field(points)
