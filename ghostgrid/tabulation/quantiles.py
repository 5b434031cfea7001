"""The inverse of a tabulated cdf, or of the integral of a tabulated pdf."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, as_count, as_floats, check_range
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import ConditionalPDF
from ghostgrid.tabulation.broadcasting import common_shape, is_lazy, numbered
from ghostgrid.tabulation.lookup import Lookup
from ghostgrid.tabulation.pointwise import Pointwise
from ghostgrid.tabulation.scales import Scale

MISSING_PROBABILITY = 1e-3  # the most that may lie beyond the ends of the axis
_MISNORMALISED = 0.02
_BLOCK_VALUES = 2**17
_PROBIT = Scale("probit")


class Quantiles:
    """A function of the probability, and of an array for each of `names`."""

    def __init__(self, lookup: Lookup, key: str, names: Sequence[str]) -> None:
        stored = lookup.provenance.observables[key]
        if not isinstance(stored, ConditionalPDF) or len(np.unique(stored.at)) < 2:
            raise GhostgridError(
                f"Quantiles and draws need a ConditionalPDF at several points, not {stored!r}."
            )
        self._key, self._axis, self._is_cdf = key, stored.variable.name, stored.cumulative
        if self._axis in names:
            raise GhostgridError(f"{self._axis} is what {key!r} gives here: leave it out of the arguments.")
        self._x = along = np.unique(stored.at)
        if not self._is_cdf:  # Simpson's rule wants the middle of each step
            along = np.interp(np.arange(2 * len(along) - 1) / 2, np.arange(len(along)), along)
        self._curves = Pointwise(lookup, key, names, {self._axis: along})
        for name in self._curves.whole.keys() - {self._axis}:
            raise GhostgridError(f"{key!r} depends on {name}: give a value or an array for it.")
        self._block = max(1, _BLOCK_VALUES // len(along))

    def __call__(self, probability: Any, *arrays: Any) -> Floats:
        q = as_floats("q", probability)
        check_range("q", q, 0, 1)
        given, own_shape = self._curves.checked(arrays)
        shape = common_shape({"q": q, **given})
        q, out = np.broadcast_to(q, shape).ravel(), np.empty(math.prod(shape))
        if not out.size:
            return out.reshape(shape)
        one_curve = math.prod(own_shape) == 1
        function, points = self._curves.bind(given, own_shape if one_curve else shape)
        if one_curve:
            cdf = self._cdf(function(points), given, shape, 0)
        for start in range(0, len(out), block := _BLOCK_VALUES if one_curve else self._block):
            rows = slice(start, start + block)
            if not one_curve:
                cdf = self._cdf(function(points[rows]), given, shape, start)
            out[rows] = _invert(self._x, cdf, q[rows])
        return out.reshape(shape)[()]

    def _cdf(self, curves: Floats, given: dict[str, Floats], shape: tuple[int, ...], start: int) -> Floats:
        cdf, allowed = curves, np.full(len(curves), MISSING_PROBABILITY)
        if not self._is_cdf:
            cdf = np.zeros((len(curves), len(self._x)))
            steps = (curves[:, :-1:2] + 4 * curves[:, 1::2] + curves[:, 2::2]) * (np.diff(self._x) / 6)
            np.cumsum(steps, axis=1, out=cdf[:, 1:])
            # A pdf that dies away at both ends is whole, and misses 1 only through interpolation.
            allowed[curves[:, 0] + curves[:, -1] < 1e-4 * curves.max(axis=1)] = _MISNORMALISED
        held = cdf[:, -1] - cdf[:, 0]
        for row in np.flatnonzero(np.abs(held - 1) > allowed)[:1]:
            where = "".join(
                f", {n} = {np.broadcast_to(x, shape).flat[start + row]:g}" for n, x in given.items()
            )
            raise GhostgridError(
                f"Between {self._axis} = {self._x[0]:g} and {self._x[-1]:g}, {self._key!r}{where} holds a "
                f"probability of {held[row]:.4f}, not 1. Tabulate it on a wider or finer axis."
            )
        return cdf


def _invert(x: Floats, cdf: Floats, q: Floats) -> Floats:
    """Where each row of `cdf` (or its only row) reaches the fraction q of its rise.

    Within a step the probit of the cdf is taken to be straight, which is exact for a Gaussian.
    """
    flat = cdf.ravel()
    first = np.arange(len(cdf)) * len(x)
    least, most = flat[first], flat[first + len(x) - 1]
    target = least + q * (most - least)
    cell, span = first + np.zeros(len(q), int), len(x) - 1
    while span > 1:
        cell += span // 2 * (flat[cell + span // 2] < target)
        span -= span // 2
    low, high, wanted = (_PROBIT.forward(p / most) for p in (flat[cell], flat[cell + 1], target))
    fraction = np.clip((wanted - low) / np.maximum(high - low, 1e-300), 0, 1)
    cell -= first
    return x[cell] + fraction * (x[cell + 1] - x[cell])


def uniform_like(seed: int | None, arrays: Sequence[Any], size: int | None) -> Any:
    """Random probabilities, one for each point of `arrays`. A seed gives the same for any chunking."""
    entropy = np.random.SeedSequence(None if seed is None else as_count("seed", seed, 0, 2**63 - 1))
    sized = {} if size is None else {"size": np.broadcast_to(0, as_count("size", size, 0, 2**31))}
    shape = common_shape(numbered(arrays) | sized)
    lazy = [array for array in arrays if is_lazy(array)]
    if not lazy or not shape:
        return np.random.default_rng(entropy).random(shape)
    import dask.array as da

    row = math.prod(shape[1:])

    def block(block_info: Any) -> Floats:
        stream = np.random.PCG64(entropy).advance(int(block_info[None]["array-location"][0][0]) * row)
        return np.random.Generator(stream).random(block_info[None]["chunk-shape"])

    leading = next((array.chunks[0] for array in lazy if array.shape == shape), "auto")
    chunks = da.core.normalize_chunks((leading, *shape[1:]), shape, dtype=float)
    return da.map_blocks(block, chunks=chunks, dtype=float, meta=np.empty((0,) * len(shape)))
