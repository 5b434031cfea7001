"""Matrices that interpolate along one axis, estimate their own error, and average over bins."""

import numpy as np

from ghostgrid.arguments import Floats

TAPS = 6  # nodes in a stencil; a cubic would need nodes twice as close to match a good emulator

_CAUTION = 2.5  # the next term of the series understates the error beside a kink at a node by this much
_GAUSS_NODES, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(3)


def interpolating(nodes: Floats, wanted: Floats) -> Floats:
    """(nodes, wanted): the weights of the polynomial through the nodes nearest to each wanted value."""
    return _lagrange(nodes, wanted, min(TAPS, len(nodes)))


def linear(nodes: Floats, wanted: Floats) -> Floats:
    """(nodes, wanted): weights that are never negative, for interpolating the sizes of errors."""
    return _lagrange(nodes, wanted, 2)


def error_estimates(nodes: Floats, wanted: Floats) -> list[Floats]:
    """Two (nodes, wanted) matrices that estimate the error of `interpolating`, on three or more nodes.

    Each is what one more node changes in the polynomial: the next on the left, or on the right.
    """
    taps = min(TAPS + 1, len(nodes))
    return [
        _CAUTION * (_lagrange(nodes, wanted, taps, left) - _lagrange(nodes, wanted, taps - 1, left))
        for left in (False, True)
    ]


def averaging(nodes: Floats, edges: Floats) -> tuple[Floats, Floats]:
    """Points within the bins `edges`, and the (points, bins) weights that average a curve over each bin.

    The bins are cut at the nodes, between which the interpolated curve is smooth.
    """
    cuts = np.union1d(nodes, edges)
    covers = (edges[:, 0] <= cuts[:-1, None]) & (cuts[1:, None] <= edges[:, 1])
    used = covers.any(axis=1)
    starts, widths = cuts[:-1][used, None], np.diff(cuts)[used, None]
    shares = covers[used] * widths / np.diff(edges).T
    points = starts + widths * (_GAUSS_NODES + 1) / 2
    return points.ravel(), (shares[:, None] * _GAUSS_WEIGHTS[:, None] / 2).reshape(points.size, -1)


def most_points(nodes: Floats, edges: Floats) -> int:
    """The most points that `averaging` can give."""
    return len(_GAUSS_NODES) * len(np.union1d(nodes, edges))


def _lagrange(nodes: Floats, wanted: Floats, taps: int, left: bool = False) -> Floats:
    """An odd number of taps has its spare one on the right, unless `left`."""
    first = (np.searchsorted(nodes, wanted) - (taps + left) // 2).clip(0, len(nodes) - taps)
    stencils = first + np.arange(taps)[:, None]
    weights = np.zeros((len(nodes), len(wanted)))
    for tap, own in enumerate(stencils):
        others = nodes[np.delete(stencils, tap, axis=0)]
        weights[own, np.arange(len(wanted))] = ((wanted - others) / (nodes[own] - others)).prod(axis=0)
    return weights
