"""A table's answers between the nodes of redshift and of an observable's other axes, beside the truth."""

from collections.abc import Iterator

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.observables import Observable
from ghostgrid.tabulation.answering.lookup import Lookup
from ghostgrid.tabulation.interpolation.interpolator import Nodes, resample


def interpolated_axes(observable: Observable) -> Iterator[tuple[str, Floats]]:
    """The name and sorted nodes of each axis along which a table of `observable` interpolates."""
    for axis in observable.axes:
        if axis.edges is None and len(nodes := np.unique(axis.values)) > 1:
            yield axis.name, nodes


def halfway(observable: Observable, along: str | None = None) -> Observable:
    """The same observable halfway between the nodes of one axis, or of all."""
    for name, nodes in interpolated_axes(observable):
        if along in (name, None):
            observable = observable.moved((nodes[:-1] + nodes[1:]) / 2, name)
    return observable


def leaving_out(lookup: Lookup, key: str, name: str, found: Floats, exact: Floats) -> tuple[Floats, Floats]:
    """Every other inner node of an axis: as predicted from the rest of `found`, and from `exact`.

    Both are (sets, values). This serves for a function, which cannot be asked about other coordinates.
    """
    stored = lookup.provenance.observables[key]
    selection = lookup.select(key, stored.coordinates)
    nodes, positions = selection.nodes(name), np.unique(stored.coordinates[name], return_index=True)[1]
    out = np.arange(1, len(nodes) - 1, 2)
    axis = 1 + [axis.name for axis in stored.axes].index(name)
    guesses = resample(
        selection.scale.forward(found.reshape(-1, *stored.shape).take(np.delete(positions, out), axis)),
        axis,
        Nodes(np.delete(nodes.values, out), nodes.log),
        nodes.values[out],
        np.array([selection.scale.level], float),
        lookup.taps,
    )
    selection.scale.invert(guesses)
    truth = exact.reshape(-1, *stored.shape).take(positions[out], axis)
    return guesses.reshape(len(found), -1), truth.reshape(len(found), -1)
