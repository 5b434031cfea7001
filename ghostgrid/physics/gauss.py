"""Gauss-Legendre nodes on many intervals at once."""

import functools

import numpy as np

from ghostgrid.arguments import Floats

_legendre = functools.cache(np.polynomial.legendre.leggauss)


def gauss_nodes(low: Floats, high: Floats, order: int) -> tuple[Floats, Floats]:
    """The nodes and their widths, along a new last axis."""
    nodes, weights = _legendre(order)
    half = 0.5 * (high - low)[..., None]
    return low[..., None] + half * (nodes + 1), half * weights
