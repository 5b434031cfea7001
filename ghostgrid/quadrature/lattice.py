"""The trapezoid rule's own error estimate, and how hard to try.

On a smooth integrand the rule's error is the integrand's Fourier transform at one cycle per node.
The same sum with the phase 2 pi (2/5) j at node j gives the transform at 2/5 of a cycle, the *alias*.
That is far larger than the error where the integrand is smooth, and about as large at a kink or a
step. Being complex, it cannot vanish by chance as the difference of even and odd nodes can.

The inner nodes of a double integral move by 2/5 of their step from one outer node to the next. Their
error then cancels in the sum, and shows in the alias.
"""

import dataclasses
import functools
import math

import numpy as np

from ghostgrid.arguments import Floats, Ints

PERIOD = 5
FREQUENCY = 2 * math.pi * 2 / PERIOD
MAX_NODES = 60_000  # along one axis of one integral

_PHASES = np.exp(1j * FREQUENCY * (np.arange(MAX_NODES) % PERIOD))
COS, SIN = _PHASES.real.copy(), _PHASES.imag.copy()

_OUTER_BOOST = (1.0, 1.2, 1.9, 3.5, 8.0, 20.0, 60.0, 180.0)
_INNER_BOOST = (1.0, 1.15, 1.5, 2.0, 2.7, 3.5, 4.0, 4.0)
LEVELS = len(_OUTER_BOOST)

# Light changes fastest at high deviates.
_COARSE_DEVIATES = np.array([-7.6, -3.8, 0.0, 2.2, 4.0, 5.6, 7.6])
_FINE_DEVIATES = np.linspace(-8.0, 8.0, 21)


@dataclasses.dataclass(frozen=True, eq=False)
class Effort:
    """The settings for one attempt. Level 0 suits a smooth integrand, and each level is finer."""

    tolerance: float
    level: int
    depth: float  # resolve features until their alias is exp(-depth) of the result
    cut: float  # leave out regions that hold under exp(-cut) of it
    smoothing: float  # in nodes: how gently their spacing changes
    outer_boost: float
    inner_boost: float
    edge_boost: float  # at the start of the range, from which a far tail's whole result may come
    deviates: Floats  # the pilot of an inner integral over a standard normal

    @functools.cached_property
    def shares(self) -> Floats:
        """Of that normal, for each of the `deviates`."""
        shares = np.exp(-0.5 * self.deviates**2) * np.gradient(self.deviates)
        return shares / shares.sum()


@functools.lru_cache(maxsize=256)
def effort(tolerance: float, level: int) -> Effort:
    depth = math.log(2.5 / tolerance)
    return Effort(
        tolerance,
        level,
        depth,
        cut=math.log(1500 / tolerance) + 2 * level,
        smoothing=math.sqrt(2 * depth + 2) / FREQUENCY,
        outer_boost=_OUTER_BOOST[level],
        inner_boost=_INNER_BOOST[level],
        edge_boost=40.0 if level else 1.0,
        deviates=_FINE_DEVIATES if level else _COARSE_DEVIATES,
    )


def lattice_sums(terms: Floats, starts: Ints) -> tuple[Floats, Floats]:
    """The sums and aliases, each (integrals, outputs), of `terms` (outputs, nodes) split at `starts`."""
    position = np.arange(starts[-1]) - np.repeat(starts[:-1], np.diff(starts))
    total, real, imaginary = (
        np.add.reduceat(weighted, starts[:-1], axis=1).T
        for weighted in (terms, terms * COS[position], terms * SIN[position])
    )
    return total, np.hypot(real, imaginary)
