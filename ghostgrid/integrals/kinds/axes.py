"""An observable's axis as quadrature targets."""

import math

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.observables.curve import Curve
from ghostgrid.quadrature.targets import Targets


def targets_of(
    curve: Curve, rare_when_low: bool = False, floor_factor: float = 1.0
) -> tuple[Targets, Floats]:
    """The targets, and the factors that turn their results into the curve's units."""
    transform = np.log10 if curve.variable.logarithmic else np.array
    if curve.bins is not None:
        low, high = transform(curve.bins[:, 0]), transform(curve.bins[:, 1])
        scale = 1 / (curve.bins[:, 1] - curve.bins[:, 0])
    else:
        low = high = transform(curve.at)
        scale = np.ones_like(low)
        if curve.cumulative:
            low, high = (-np.inf * scale, high) if rare_when_low else (low, np.inf * scale)
        elif curve.variable.logarithmic:
            scale = 1 / (math.log(10) * curve.at)
    return Targets(low, high, curve.floor * floor_factor / scale), scale
