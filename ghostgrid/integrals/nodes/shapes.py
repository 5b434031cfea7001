"""Residuals that have the same shape for every galaxy, and so can be applied once."""

import functools
import math
from typing import Any

import numpy as np

from ghostgrid.physics.blends import Blend
from ghostgrid.physics.distributions import Array, Distribution, Normal, ShiftedLogNormal

TAILS = 7.6  # deviates of a residual that a grid covers

FIXED_SHAPES: dict[type, tuple[str, ...]] = {
    Normal: ("sigma",),
    ShiftedLogNormal: ("mu", "sigma"),
    Blend: ("first", "second", "weight", "correlation"),
}


def fixed_shapes(distribution: Any, cases: int) -> list[Distribution] | None:
    """The distribution with mean 0, hashable: one for all of a pilot's `cases`, or one for each.

    None if more than its mean differs between the galaxies of a case.
    """
    kind = type(distribution)
    if kind not in FIXED_SHAPES:
        return None
    fields = []
    for name in FIXED_SHAPES[kind]:
        field = getattr(distribution, name)
        values: Any = (fixed_shapes if isinstance(field, Distribution) else _by_case)(field, cases)
        if values is None or (name == "sigma" and not all(0 < value < math.inf for value in values)):
            return None
        fields.append(values)
    return [kind(0.0, *(values[i % len(values)] for values in fields)) for i in range(max(map(len, fields)))]


def _by_case(field: Array, cases: int) -> list[Any] | None:
    if not isinstance(field, np.ndarray):
        return [field]
    if field.size and np.ptp(field) == 0:
        return [float(field.flat[0])]
    if field.ndim == 0 or field.shape[-1] % cases:
        return None
    field = field.reshape(-1, cases, field.shape[-1] // cases)
    return None if np.ptp(field, axis=(0, 2)).any() else field[0, :, 0].tolist()


@functools.lru_cache(maxsize=2048)
def effective_width(residual: Distribution, depth: float) -> float:
    """The width of the Gaussian whose Fourier transform falls to exp(-depth) where the residual's does."""
    x = np.linspace(residual.from_normal(-TAILS), residual.from_normal(TAILS), 512)
    spectrum = np.abs(np.fft.rfft(residual.pdf(x), 4096))
    frequency = 2 * math.pi * np.fft.rfftfreq(4096, x[1] - x[0])
    return float(math.sqrt(2 * depth) / frequency[np.argmax(spectrum < math.exp(-depth) * spectrum[0]) or -1])
