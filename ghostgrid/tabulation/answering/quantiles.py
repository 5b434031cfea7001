"""The inverse of a tabulated cdf, or of the integral of a tabulated pdf."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, Ints, as_count, as_floats, check_range
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import ConditionalPDF
from ghostgrid.tabulation.answering.broadcasting import common_shape, is_lazy, numbered
from ghostgrid.tabulation.answering.lookup import Lookup
from ghostgrid.tabulation.answering.pointwise import IN_PIECES, Pointwise
from ghostgrid.tabulation.answering.scales import SATURATED, Scale
from ghostgrid.tabulation.answering.selection import Selection
from ghostgrid.tabulation.box import MAX_SEED
from ghostgrid.tabulation.designs import require_room
from ghostgrid.tabulation.interpolation.interpolator import Nodes, resample

MISSING_PROBABILITY = 1e-3  # the most that may lie beyond the ends of the axis
_MISNORMALISED = 0.02
_BLOCK = 2**15


@dataclasses.dataclass(frozen=True, eq=False)
class _Cumulative(Selection):
    """A stored pdf or cdf as the probit of a cdf from 0 to 1, or as NaN where it runs off its axis."""

    density: Scale | None  # the scale of a pdf

    def scaled(self, chunk: Floats, taps: int) -> Floats:
        at = list(self.stored.coordinates.values())[-1]
        x, first, back = np.unique(at, return_index=True, return_inverse=True)
        cdf = chunk[..., first]
        allowed = np.array(MISSING_PROBABILITY)
        if self.density is not None:
            pdf, levels = cdf, np.array([self.density.level])
            middles = resample(self.density.forward(pdf), -1, Nodes(x), (x[:-1] + x[1:]) / 2, levels, 4)
            self.density.invert(middles)
            simpson = (pdf[..., :-1] + 4 * middles + pdf[..., 1:]) * (np.diff(x) / 6)
            cdf = np.concatenate([np.zeros_like(pdf[..., :1]), simpson.cumsum(axis=-1)], axis=-1)
            # A pdf that dies away at both ends is whole, and misses 1 only through its steps.
            whole = pdf[..., :1] + pdf[..., -1:] < 1e-4 * pdf.max(axis=-1, keepdims=True)
            allowed = np.where(whole, _MISNORMALISED, allowed)
        held = cdf[..., -1:] - cdf[..., :1]
        held[np.abs(held - 1) > allowed] = np.nan
        return self.scale.forward((cdf - cdf[..., :1]) / held)[..., back]


class Quantiles:
    """A function of the probability, and of an array for each of `names`."""

    def __init__(self, lookup: Lookup, key: str, names: Sequence[str]) -> None:
        stored = lookup.provenance.observables[key]
        if not isinstance(stored, ConditionalPDF) or len(np.unique(stored.at)) < 2:
            raise GhostgridError(f"Quantiles and draws need a ConditionalPDF at several points: {stored!r}.")
        self._key, self._axis, self._x = key, stored.variable.name, np.unique(stored.at)
        if self._axis in names:
            raise GhostgridError(f"{self._axis} is what {key!r} gives here: leave it out of the arguments.")
        self._probit = Scale("probit", stored.floor / 30)

        def cumulative(plain: Selection) -> Selection:
            density = None if stored.cumulative else plain.scale
            return _Cumulative(key, stored, plain.coordinates, self._probit, plain.redshift_kinks, density)

        self._cdf = Pointwise(lookup, key, [*names, self._axis], cumulative)
        for name in self._cdf.whole:
            raise GhostgridError(f"{key!r} depends on {name}: give a value or an array for it.")

    def __call__(self, probability: Any, *arrays: Any) -> Floats:
        q = as_floats("q", probability)
        check_range("q", q, 0, 1)
        given, own_shape = self._cdf.checked([*arrays, self._x[0]])
        shape = common_shape({"q": q, **given})
        require_room(shape, IN_PIECES)
        wanted, out = self._probit.forward(np.broadcast_to(q, shape).ravel()), np.empty(math.prod(shape))
        wanted = wanted.clip(1e-9 - SATURATED, SATURATED - 1e-9)  # 0 and 1 give the ends of the support
        if out.size and math.prod(own_shape) == 1:
            one = {name: x.reshape(()) for name, x in given.items()}
            cdf, points = self._cdf.bind(one | {self._axis: self._x}, self._x.shape)
            curve = np.maximum.accumulate(cdf(points)[:, 0])
            out[:] = np.interp(wanted, curve, self._x) if np.isfinite(curve).all() else np.nan
        elif out.size:
            cdf, points = self._cdf.bind(given, shape, passes=len(self._x).bit_length())
            for rows in (slice(start, start + _BLOCK) for start in range(0, len(out), _BLOCK)):
                out[rows] = _bisect(cdf, points[rows], self._x, wanted[rows])
        for row in np.flatnonzero(np.isnan(out))[:1]:
            del given[self._axis]
            where = ", ".join(f"{n} = {np.broadcast_to(x, shape).flat[row]:g}" for n, x in given.items())
            raise GhostgridError(
                f"At or next to {where or 'the default parameters'}, the probability in {self._key!r} from "
                f"{self._axis} = {self._x[0]:g} to {self._x[-1]:g} is not 1. Tabulate a wider or finer axis."
            )
        return out.reshape(shape)[()]


def _bisect(probit: Callable[[Floats], Floats], points: Floats, x: Floats, wanted: Floats) -> Floats:
    """Where along their last column the points reach `wanted`.

    Within a step of `x` the probit is taken to be straight, which is exact for a Gaussian.
    """

    def at(node: Ints) -> Floats:
        points[:, -1] = x[node]
        return probit(points)[:, 0]

    cell, span = np.zeros(len(wanted), np.int64), len(x) - 1
    while span > 1:
        cell += span // 2 * (at(cell + span // 2) < wanted)
        span -= span // 2
    low, high = at(cell), at(cell + 1)
    return x[cell] + np.diff(x)[cell] * np.clip((wanted - low) / np.maximum(high - low, 1e-200), 0, 1)


def uniform_like(seed: int | None, arrays: Sequence[Any], size: int | None) -> Any:
    """Random probabilities, one for each point of `arrays`. A seed gives the same for any chunking."""
    entropy = np.random.SeedSequence(None if seed is None else as_count("seed", seed, 0, MAX_SEED))
    sized = {} if size is None else {"size": np.broadcast_to(0, as_count("size", size, 0, 2**31))}
    shape = common_shape(numbered(arrays) | sized)
    lazy = [array for array in arrays if is_lazy(array)]
    if not lazy or not shape:
        require_room(shape, IN_PIECES)
        return np.random.default_rng(entropy).random(shape)
    import dask.array as da

    row = math.prod(shape[1:])

    def block(block_info: Any) -> Floats:
        stream = np.random.PCG64(entropy).advance(int(block_info[None]["array-location"][0][0]) * row)
        return np.random.Generator(stream).random(block_info[None]["chunk-shape"])

    leading = next((array.chunks[0] for array in lazy if array.shape == shape), "auto")
    chunks = da.core.normalize_chunks((leading, *shape[1:]), shape, dtype=float)
    return da.map_blocks(block, chunks=chunks, dtype=float, meta=np.empty((0,) * len(shape)))
