"""Residuals that have the same shape for every galaxy, and so can be applied once."""

import functools
import math
from typing import Any

import numpy as np

from ghostgrid.physics.blends import Blend
from ghostgrid.physics.distributions import Distribution, Normal, ShiftedLogNormal

TAILS = 7.6  # deviates of a residual that a grid covers

FIXED_SHAPES: dict[type, tuple[str, ...]] = {
    Normal: ("sigma",),
    ShiftedLogNormal: ("mu", "sigma"),
    Blend: ("first", "second", "weight", "correlation"),
}


def centred(distribution: Any) -> Distribution | None:
    """The same distribution with mean 0, hashable, if only its mean differs between galaxies."""
    if type(distribution) not in FIXED_SHAPES:
        return None
    shape = []
    for name in FIXED_SHAPES[type(distribution)]:
        value = getattr(distribution, name)
        if isinstance(value, np.ndarray):
            if value.size == 0 or np.ptp(value) != 0:
                return None
            value = float(value.flat[0])
        if name == "sigma" and not 0 < value < math.inf:
            return None
        shape.append(value)
    return type(distribution)(0.0, *shape)


@functools.lru_cache(maxsize=2048)
def effective_width(residual: Distribution, depth: float) -> float:
    """The width of the Gaussian whose Fourier transform falls to exp(-depth) where the residual's does."""
    x = np.linspace(residual.from_normal(-TAILS), residual.from_normal(TAILS), 512)
    spectrum = np.abs(np.fft.rfft(residual.pdf(x), 4096))
    frequency = 2 * math.pi * np.fft.rfftfreq(4096, x[1] - x[0])
    return float(math.sqrt(2 * depth) / frequency[np.argmax(spectrum < math.exp(-depth) * spectrum[0]) or -1])
