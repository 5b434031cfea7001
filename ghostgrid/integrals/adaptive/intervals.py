"""Bins and cumulative limits of a density that can be evaluated only at points."""

from collections.abc import Callable

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.quadrature.panels import integrate_panels, split_evenly
from ghostgrid.quadrature.targets import Targets

Density = Callable[[Ints, Floats], Floats]
"""Maps the case of each point, in ascending order, and the points to (points, outputs)."""


def at_targets(
    density: Density, cases: int, targets: Targets, top: float, widest: float, tolerance: float, floor: Floats
) -> Floats:
    """(cases, targets, outputs). An infinite upper limit ends at `top`, and panels start `widest` wide.

    `floor` is that of each output, per unit of the targets' variable if they are bins.
    """
    if targets.pointwise:
        values = density(np.arange(cases).repeat(len(targets)), np.tile(targets.low, cases))
        return values.reshape(cases, len(targets), -1)
    cumulative = np.isinf(targets.high[0])
    low, high = targets.low, targets.high
    if cumulative:
        low, place = np.unique(low, return_inverse=True)
        high = np.append(low[1:], max(top, low[-1]))
    floor = floor / len(low) if cumulative else floor * (high - low).min()
    panels = split_evenly(np.tile(low, cases), np.tile(high, cases), widest)
    values = integrate_panels(lambda owner, x: density(owner // len(low), x), *panels, tolerance, floor)
    values = values.reshape(cases, len(low), -1)
    return np.cumsum(values[:, ::-1], axis=1)[:, ::-1][:, place] if cumulative else values
