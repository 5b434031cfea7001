"""From samples of the parameters to bands on a prediction, in bounded memory."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ghostgrid.arguments import Floats, Ints, as_floats, check_range
from ghostgrid.emulation.progress import Progress, part
from ghostgrid.errors import GhostgridError
from ghostgrid.forecasting.campaign import Campaign
from ghostgrid.forecasting.samples import Samples
from ghostgrid.forecasting.surveys import Forecaster
from ghostgrid.sources.source import One, Source

if TYPE_CHECKING:
    import xarray as xr

QUANTILES = (0.025, 0.16, 0.5, 0.84, 0.975)

_BLOCK_VALUES = 2**23  # 64 MB
_MAX_BLOCK_VALUES = 2**28
_BEYOND_A_QUANTILE = 50  # sets in a block, which keeps the bias of its quantiles under 1% of sigma
_SETS_AT_ONCE = 256


def bands(
    source: Source,
    wanted: Any,
    samples: Mapping[str, Any],
    quantiles: Sequence[float] = QUANTILES,
    *,
    progress: Progress | None = None,
) -> xr.DataArray | xr.Dataset:
    """Quantiles of a prediction over parameter sets: shaped like it, with a leading `quantile` dimension.

    >>> bands(emulator, "r", chains.draw(100_000)).sel(quantile=[0.16, 0.84])

    Args:
        source: A model, a grid table or an emulator.
        wanted: Observables, as for `predict`, or a `Campaign`, for everything that `forecast` gives.
        samples: Parameters by name: 1-D arrays of one length, or numbers. A DataFrame serves too.
        quantiles: From 0 to 1.
        progress: Called with the name of a stage and the fraction that is done.

    Sets that do not fit in 64 MB of predictions are dealt at random into blocks, whose quantiles are
    averaged. That differs from sorting them all by less than the samples' own noise.
    """
    from ghostgrid.observables.labels import label, label_all

    sets, levels = Samples(source, samples), np.atleast_1d(as_floats("quantiles", quantiles))
    if not sets.columns:
        raise GhostgridError("samples must give an array of values for at least one parameter.")
    if levels.ndim > 1 or not levels.size:
        raise GhostgridError(
            f"quantiles must be a list such as [0.16, 0.5, 0.84], not of shape {levels.shape}."
        )
    check_range("quantiles", levels, 1e-6, 1 - 1e-6)
    summarise = functools.partial(_quantiles, count=sets.count, levels=levels, progress=part(progress))
    result: xr.DataArray | xr.Dataset
    if isinstance(wanted, Campaign):
        forecaster = Forecaster(wanted, sets)
        result = forecaster.label(summarise(forecaster, forecaster.size), ("quantile",))
    else:
        observables = source.keyed(wanted)
        evaluate = sets.evaluator(observables)
        values = summarise(lambda rows: evaluate(sets.theta(rows)), evaluate.size)
        if isinstance(wanted, One):
            ((key, observable),) = observables.items()
            result = label(observable, values, key, ("quantile",))
        else:
            result = label_all(observables, values, ("quantile",))
    return result.assign_coords(quantile=levels).assign_attrs(samples=sets.count)


def _quantiles(
    predict: Callable[[Ints], Floats], size: int, count: int, levels: Floats, progress: Progress
) -> Floats:
    # Blocks are equal, so one may hold as few as half of this.
    enough = math.ceil(2 * _BEYOND_A_QUANTILE / min(levels.min(), 1 - levels.max()))
    largest = min(count, max(_BLOCK_VALUES // size, enough))
    if largest * size > _MAX_BLOCK_VALUES:
        raise GhostgridError(
            f"These quantiles need {largest:,} sets of {size:,} values at once, and the limit is "
            f"{_MAX_BLOCK_VALUES:,} values. Ask for fewer values at a time, or for less extreme quantiles."
        )
    # Chains are ordered, and every block must be a fair sample.
    order = np.random.default_rng(0).permutation(count) if largest < count else np.arange(count)
    held, total, done = np.empty((size, largest)), np.zeros((size, len(levels))), 0
    for rows in np.array_split(order, math.ceil(count / largest)):
        block = held[:, : len(rows)]
        for start in range(0, len(rows), _SETS_AT_ONCE):
            block[:, start : start + _SETS_AT_ONCE] = predict(rows[start : start + _SETS_AT_ONCE]).T
            progress("predicting", min(done + start + _SETS_AT_ONCE, done + len(rows)) / count)
        total += len(rows) * _of_block(block, levels)
        done += len(rows)
    return total.T / count


def _of_block(block: Floats, levels: Floats) -> Floats:
    """NumPy's "median_unbiased" quantiles of each row. Sorting in place is several times quicker."""
    block.sort(axis=1)
    last = block.shape[1] - 1
    place = ((last + 4 / 3) * levels - 2 / 3).clip(0, last)
    below, above = block[:, np.floor(place).astype(int)], block[:, np.ceil(place).astype(int)]
    return np.where(np.isnan(block[:, -1:]), np.nan, below + (place % 1) * (above - below))
