"""A source's values in the bins of several measurements."""

from collections.abc import Mapping, Sequence

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.data.conventions import bin_nodes
from ghostgrid.inference.likelihood import Likelihood
from ghostgrid.observables import (
    Observable,
)
from ghostgrid.sources.source import Source
from ghostgrid.tabulation.table import Table


class Predictor:
    """Maps (n, d) values of `vary` to (n, bins). A table of points is averaged over each bin."""

    def __init__(
        self, source: Source, terms: Sequence[Likelihood], vary: Sequence[str], fixed: Mapping[str, float]
    ) -> None:
        asked, weights = zip(*(_request(source, term.observable) for term in terms), strict=True)
        self._evaluate = source.evaluator(list(asked), vary, **fixed)
        self._weights = np.concatenate([rows.ravel() for rows in weights])
        counts = np.concatenate([np.full(len(rows), rows.shape[1]) for rows in weights])
        self._starts = None if (counts == 1).all() else counts.cumsum() - counts

    def __call__(self, theta: Floats) -> Floats:
        values = self._evaluate(theta)
        return (
            values if self._starts is None else np.add.reduceat(values * self._weights, self._starts, axis=1)
        )


def _request(source: Source, wanted: Observable) -> tuple[Observable, Floats]:
    """What to ask for, and the (bins, nodes) weights that turn the answer into `wanted`."""
    edges, held = wanted.axes[0].edges, {item.identity for item in source.observables.values()}
    if edges is None or not isinstance(source, Table) or wanted.identity in held or not wanted.averages_bins:
        return wanted, np.ones((wanted.size, 1))
    nodes, weights = bin_nodes(edges)
    return wanted.moved(nodes.ravel()), np.tile(weights, (len(edges), 1))
