"""A source's prediction for a measurement."""

import dataclasses
from collections.abc import Callable

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.data.conventions import bin_nodes
from ghostgrid.data.measurement import Measurement, moved
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable
from ghostgrid.sources.source import Source

_NODES_IN_A_BIN = 6


@dataclasses.dataclass(frozen=True, eq=False)
class Comparison:
    """`data` holds the bins that the source covers; `left_out` counts the others."""

    data: Measurement
    prediction: Floats
    left_out: int = 0

    @property
    def median_offset(self) -> float:
        """The median of |log10(prediction / data)|."""
        return float(np.median(np.abs(self.data.offsets(self.prediction))))


def compare(source: Source, data: Measurement, /, **params: float) -> Comparison:
    """What any source predicts for `data`.

    A table or an emulator that holds the curve at points is averaged over the bins that lie among them.
    """

    def predict(observable: Observable) -> Floats:
        return source.evaluator(observable, vary=(), **params)(np.empty(0))

    held, (axis,) = source.observables.values(), data.observable.axes
    if not held or (axis.edges is not None and any(o.identity == data.observable.identity for o in held)):
        return Comparison(data, predict(data.observable))
    identity = moved(data.observable, axis.values).identity
    problem = GhostgridError(
        f"{data.name} measures the {data.observable.long_name}, which this source does not hold. "
        f"It has: {'; '.join(o.long_name for o in held)}."
    )
    found = []
    for points in (o.coordinates[axis.name] for o in held if o.identity == identity):
        try:
            found.append(_between(points.min(), points.max(), data, predict))
        except GhostgridError as error:  # the same curve over another range may yet serve
            problem = error
    if not found:
        raise problem
    return min(found, key=lambda comparison: comparison.left_out)


def _between(
    low: float, high: float, data: Measurement, predict: Callable[[Observable], Floats]
) -> Comparison:
    (axis,) = data.observable.axes
    ends = axis.values[:, None] if axis.edges is None else axis.edges
    covered = ((ends >= low - 1e-12) & (ends <= high + 1e-12)).all(axis=1)
    if not covered.any():
        raise GhostgridError(
            f"{data.name} runs from {axis.name} = {ends.min():g} to {ends.max():g}, and this source, from "
            f"{low:g} to {high:g}, covers none of its bins. Tabulate that range, or compare a model."
        )
    ends = ends[covered]
    nodes, weights = (ends, np.ones(1)) if axis.edges is None else bin_nodes(ends, _NODES_IN_A_BIN)
    values = predict(moved(data.observable, nodes.ravel())).reshape(nodes.shape)
    return Comparison(data.select(covered), values @ weights, int((~covered).sum()))
