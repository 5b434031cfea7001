"""Finding a requested observable among an emulator's bins."""

from collections.abc import Mapping

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable


def find_bins(wanted: Observable, held: Mapping[str, Observable]) -> Ints:
    """Its place in the flat values of `held`. It may have any of their coordinates, in any order."""
    starts = dict(zip(held, np.cumsum([0, *(item.size for item in held.values())]), strict=False))
    for key, item in held.items():
        if item is wanted:
            return starts[key] + np.arange(item.size)
    lacking = ""
    for key in (key for key, item in held.items() if item.identity == wanted.identity):
        axes = {name: np.atleast_1d(values) for name, values in held[key].coordinates.items()}
        places = {name: _places(axes[name], np.atleast_1d(at)) for name, at in wanted.coordinates.items()}
        absent = [name for name, found in places.items() if (found < 0).any()]
        if not absent:
            mesh = dict(zip(places, np.ix_(*places.values()), strict=True))
            flat = (
                np.ravel_multi_index([mesh[name] for name in axes], [*map(len, axes.values())]) if axes else 0
            )
            return starts[key] + np.ravel(flat)
        name = absent[0]
        value = np.atleast_1d(wanted.coordinates[name])[places[name] < 0][0]
        nearest = axes[name][np.abs(axes[name] - value).argmin()]
        lacking = f"{key} at {name} = {value:.12g}; the nearest that it has is {nearest:.12g}"
    if not lacking:
        lacking = f"{wanted!r}; it has " + ", ".join(f"{key}: {item!r}" for key, item in held.items())
    raise GhostgridError(f"This emulator was not trained on {lacking}. Tabulate that, and train again.")


def _places(nodes: Floats, values: Floats) -> Ints:
    """The index of each value among the nodes, allowing for rounding; -1 where there is none."""
    slack = 1e-9 * np.abs(values) + 1e-14 * np.abs(nodes).max()
    order = nodes.argsort()
    nearest = order[np.searchsorted(nodes[order], values - slack).clip(max=len(nodes) - 1)]
    return np.where(np.abs(nodes[nearest] - values) <= slack, nearest, -1)
