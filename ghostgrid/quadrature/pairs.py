"""Many weighted line segments in a plane, all smoothed by one two-dimensional kernel.

They are deposited with cubic B-splines, convolved by FFT, and read off as a quintic spline.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import fft
from scipy.interpolate import BSpline

from ghostgrid.arguments import Complexes, Floats, Ints
from ghostgrid.quadrature.jit import inline, kernel
from ghostgrid.quadrature.lattice import COS, SIN
from ghostgrid.quadrature.targets import Targets

_SHARPENED = 8  # cells on each side that undoing the blur reaches
_MARGIN = _SHARPENED + 6
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(6)
_MOST_PANELS = 4000


@dataclasses.dataclass(frozen=True, eq=False)
class Side:
    """One axis of the grid: cell i is at `origin` + i `step`.

    The kernel spans the cells `reach` around a point. Results are exact from cell reach[1] on, up to the
    size plus reach[0]; the FFT's wrap-around spoils only the rest.
    """

    origin: float
    step: float
    size: int
    reach: tuple[int, int]

    @classmethod
    def covering(cls, span: tuple[float, float], kernel_span: tuple[float, float], step: float) -> "Side":
        reach = math.floor(kernel_span[0] / step), math.ceil(kernel_span[1] / step)
        size = math.ceil((span[1] - span[0]) / step) + reach[1] - reach[0] + 2 * _MARGIN
        return cls(span[0] - (reach[1] + _MARGIN) * step, step, fft.next_fast_len(size, real=True), reach)

    @property
    def offsets(self) -> Floats:
        return np.arange(self.reach[0], self.reach[1] + 1, dtype=np.float64) * self.step

    def read(self, coefficients: Any, targets: Targets, axis: int) -> Any:
        """Splines along `axis` of a stack of fields, at points or, if they are cdfs, between limits."""
        # A running sum is the integral up to a cell's far edge.
        knots = self.origin + self.step * (np.arange(self.size + 6) - (3.0 if targets.pointwise else 2.5))
        matrix = BSpline.design_matrix(targets.high, knots, 5)
        if not (targets.pointwise or targets.cumulative):
            matrix = matrix - BSpline.design_matrix(targets.low, knots, 5)
        return np.array([matrix @ field if axis == 1 else field @ matrix.T for field in coefficients])


class PairSums:
    """`density` gives the kernel on a grid of offsets. Cumulative results count towards low values."""

    def __init__(
        self,
        sides: tuple[Side, Side],
        targets: tuple[Targets, ...],
        density: Callable[[Floats, Floats], Floats],
    ) -> None:
        self.sides, self._targets = sides, targets
        shape = sides[0].size, sides[1].size
        values = np.zeros(shape)
        sampled = density(sides[0].offsets[:, None], sides[1].offsets)
        values[: sampled.shape[0], : sampled.shape[1]] = sampled
        self._transfer = fft.rfft2(np.roll(values, (sides[0].reach[0], sides[1].reach[0]), (0, 1)))
        for axis, frequency in enumerate((fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1]))):
            # Undoes the blur of the deposit, of the spline and of any running sum.
            self._transfer *= _sharpening(frequency, 10 if targets[axis].pointwise else 9)

    def empty(self) -> Floats:
        return np.zeros((self.sides[0].size, self.sides[1].size, 3))

    def deposit(
        self, grid: Floats, ends: Floats, weight: Floats, phase: Ints, widths: tuple[float, float]
    ) -> None:
        """Add segments from (ends[0], ends[1]) to (ends[2], ends[3]), each (nodes in a row, rows).

        `widths` are the kernel's along an axis and across the diagonal.
        """
        a, b = self.sides
        cells = (ends - np.array([a.origin, b.origin] * 2)[:, None, None]) / a.step
        _deposit(grid, cells, weight, phase, widths[0] / a.step, widths[1] / a.step, COS, SIN)

    def results(self, grid: Floats) -> tuple[Floats, Complexes]:
        """The sums and aliases, (first targets, second targets)."""
        fields = np.ascontiguousarray(np.moveaxis(grid, -1, 0))
        # Whatever lies before the grid was deposited at its start, so running sums are complete.
        for axis, (side, targets) in enumerate(zip(self.sides, self._targets, strict=True), 1):
            if not targets.pointwise:
                np.cumsum(fields, axis, out=fields)
                fields *= side.step
        spectra = fft.rfft2(fields)
        spectra *= self._transfer
        # Reading the first axis before transforming the second leaves few rows to transform.
        rows = self.sides[0].read(fft.ifft(spectra, axis=1, overwrite_x=True), self._targets[0], 1)
        total, real, imaginary = self.sides[1].read(fft.irfft(rows, self.sides[1].size), self._targets[1], 2)
        return total, real + 1j * imaginary


def _sharpening(frequency: Floats, power: int) -> Floats:
    """sinc^-power, as a series in sin^2. Being cut short, it cannot carry common values into a far tail."""
    inverse_sinc = np.polynomial.Polynomial(
        [math.comb(2 * k, k) / (4**k * (2 * k + 1)) for k in range(_SHARPENED + 1)]
    )
    return (inverse_sinc**power).cutdeg(_SHARPENED)(np.sin(np.pi * frequency) ** 2)


@inline
def _spline(fraction: float) -> tuple[float, float, float, float]:
    rest = 1 - fraction
    near, far = rest**3 / 6, fraction**3 / 6
    return near, 3 * far + 2 / 3 - fraction**2, 3 * near + 2 / 3 - rest**2, far


@inline
def _add(grid: Floats, x: float, y: float, weight: float, cos: float, sin: float) -> None:
    x, y = max(x, 1.0), max(y, 1.0)
    if x < grid.shape[0] - 2 and y < grid.shape[1] - 2:
        i, j = int(x), int(y)
        across, along = _spline(x - i), _spline(y - j)
        for a in range(4):
            for b in range(4):
                share = weight * across[a] * along[b]
                grid[i - 1 + a, j - 1 + b, 0] += share
                grid[i - 1 + a, j - 1 + b, 1] += share * cos
                grid[i - 1 + a, j - 1 + b, 2] += share * sin


@inline
def _crossing(start: float, length: float, position: float) -> float:
    return min(max((position - start) / max(length, 1e-300), 0.0), 1.0)


@kernel
def _deposit(
    grid: Floats,
    ends: Floats,
    weight: Floats,
    phase: Ints,
    wide: float,
    narrow: float,
    cos: Floats,
    sin: Floats,
) -> None:
    for k in range(weight.shape[0]):
        for r in range(weight.shape[1]):
            x, y, w, c, s = ends[0, k, r], ends[1, k, r], weight[k, r], cos[phase[r]], sin[phase[r]]
            dx, dy = ends[2, k, r] - x, ends[3, k, r] - y
            if not (dx >= 0 and dy >= 0 and np.isfinite(x + y + dx + dy + w)):
                grid[0, 0, 0] = np.nan
            elif (dx + dy) < 0.01 * narrow:
                _add(grid, x + dx / 2, y + dy / 2, w, c, s)
            else:
                # Before the grid on both axes, then on one, then on it.
                stop = min(_crossing(x, dx, grid.shape[0] - 2), _crossing(y, dy, grid.shape[1] - 2))
                enter_x, enter_y = min(_crossing(x, dx, 1.0), stop), min(_crossing(y, dy, 1.0), stop)
                first, both = min(enter_x, enter_y), max(enter_x, enter_y)
                _add(grid, 0.0, 0.0, w * first, c, s)
                alone = (dx if enter_x < enter_y else dy) / wide
                for start, end, speed in (
                    (first, both, alone),
                    (both, stop, max(dx, dy) / wide + abs(dx - dy) / narrow),
                ):
                    panels = math.ceil(min((end - start) * speed / 2.5, _MOST_PANELS))
                    panels = max(panels, 1) if end > start else 0
                    for panel in range(panels):
                        half = 0.5 * (end - start) / panels
                        for node in range(len(_NODES)):
                            t = start + half * (2 * panel + 1 + _NODES[node])
                            _add(grid, x + t * dx, y + t * dy, w * half * _WEIGHTS[node], c, s)
