"""How much each parameter matters, for any source."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ghostgrid.arguments import Floats, as_count, as_flag
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable
from ghostgrid.sources.evaluator import Evaluator
from ghostgrid.sources.source import One, Several, Source
from ghostgrid.tabulation.box import Box

if TYPE_CHECKING:
    import xarray as xr

_BLOCK_VALUES = 2**20


def sensitivity(
    source: Source,
    observables: One | Several = None,
    box: Mapping[str, Any] | None = None,
    n: int = 4096,
    *,
    log: bool = False,
    seed: int = 0,
) -> xr.Dataset:
    """Sobol indices: the share of each bin's variance over the box that is due to each parameter.

    The `order` "first" is a parameter's share alone and "total" includes its interactions, by the
    estimators of Saltelli et al. (2010). They cost n (d + 2) evaluations. With `log` they are those of the
    logarithm, which suits a bin that ranges over decades. A bin that never changes has indices of 0.

    `box` gives each parameter's range. A table or an emulator has its own by default.

    Returns:
        A Dataset in which each output has the dimensions `order`, `parameter` and its own axes.
    """
    from ghostgrid.tabulation.designs import Sobol

    wanted, ranges, evaluate = _prepared(source, observables, box)
    n, d = as_count("n", n, 16, 2**22), len(ranges.names)
    floors = np.repeat([item.floor for item in wanted.values()], [item.size for item in wanted.values()])
    log = as_flag("log", log)

    def measured(unit: Floats) -> Floats:
        values = evaluate(ranges.from_unit(unit))
        if log and (values + floors <= 0).any():
            raise GhostgridError("Some of these values are not positive, so they need log=False.")
        return np.log(values + floors) if log else values

    pairs = Sobol({f"x{i}": (0, 1) for i in range(2 * d)}, n, seed)
    # Sums are taken about a typical value, or the mean would swamp them.
    typical = measured(pairs.probes(64)[:, :d]).mean(axis=0)
    sums, moments = np.zeros((2, d, evaluate.size)), np.zeros((2, evaluate.size))
    block = max(1, _BLOCK_VALUES // evaluate.size)
    for start in range(0, n, block):
        a, b = np.hsplit(pairs.points((slice(start, min(n, start + block)),)), 2)
        at_a, at_b = measured(a) - typical, measured(b) - typical
        moments += (at_a + at_b).sum(axis=0), (at_a**2 + at_b**2).sum(axis=0)
        for i in range(d):
            change = measured(np.where(np.arange(d) == i, b, a)) - typical - at_a
            sums[:, i] += (at_b * change).sum(axis=0), (change**2).sum(axis=0) / 2
    variance = moments[1] / (2 * n) - (moments[0] / (2 * n)) ** 2
    indices = np.divide(sums / n, variance, out=np.zeros_like(sums), where=variance > (1e-12 * typical) ** 2)
    result = _labelled(wanted, indices, ("order", "parameter"), ranges)
    result = result.assign_coords(order=["first", "total"])
    for key, observable in wanted.items():
        result[key].attrs.update(units="", long_name=f"Sobol index of the {observable.long_name}")
    return result


def sweep(
    source: Source, observables: One | Several = None, box: Mapping[str, Any] | None = None, steps: int = 9
) -> xr.Dataset:
    """Each parameter across its range in turn. The others stay at their defaults, or where that is
    outside the box, at its centre. `box` is as for `sensitivity`.

    Returns:
        A Dataset in which each output has the dimensions `parameter`, `step` and its own axes. The
            coordinate `value` is the parameter's at each step, and `base` where it rests otherwise.
    """
    wanted, ranges, evaluate = _prepared(source, observables, box)
    steps, d = as_count("steps", steps, 2, 10_000), len(ranges.names)
    defaults = np.array([source.params[name] for name in ranges.names])
    inside = (defaults >= ranges.low) & (defaults <= ranges.high)
    base = np.where(inside, defaults, ranges.from_unit(np.full(d, 0.5)))
    values = ranges.from_unit(np.linspace(np.zeros(d), np.ones(d), steps)).T
    points = np.where(np.eye(d, dtype=bool)[:, None], values[:, :, None], base)
    curves = evaluate(points.reshape(-1, d)).reshape(d, steps, -1)
    result = _labelled(wanted, curves, ("parameter", "step"), ranges)
    return result.assign_coords(value=(("parameter", "step"), values), base=("parameter", base))


def _prepared(
    source: Any, observables: One | Several, box: Any
) -> tuple[dict[str, Observable], Box, Evaluator]:
    if not isinstance(source, Source):
        raise GhostgridError(
            f"source must be a Model, a Table or an Emulator, not a {type(source).__name__}."
        )
    if box is None and not hasattr(source, "box"):
        raise GhostgridError(
            "A model has no ranges of its own: give some, as in box={'sfr_sigma': (0.2, 0.4)}."
        )
    ranges, wanted = Box(getattr(source, "box", {}) if box is None else box), source.keyed(observables)
    evaluate = source.evaluator(wanted, ranges.names)
    evaluate.checked(np.array([ranges.low, ranges.high]))
    return wanted, ranges, evaluate


def _labelled(
    wanted: Mapping[str, Observable], values: Floats, dims: tuple[str, str], box: Box
) -> xr.Dataset:
    from ghostgrid.observables.labels import label_all

    return label_all(wanted, values, dims).assign_coords(parameter=list(box.names))
