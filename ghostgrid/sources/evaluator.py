"""A source as a plain function of an array, for hot loops."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ghostgrid.arguments import Floats, as_choice, as_floats
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable
from ghostgrid.physics.parameters import Parameter

Kernel = Callable[[Floats], Floats]
"""Maps checked, C-ordered (n, d) parameters, n >= 1, to a new (n, bins) array. Picklable."""

MAX_RESULT_BYTES = 16 * 2**30

_FOLD = 8192


class Evaluator:
    """Maps parameters to values: (n, d) to (n, bins), and (d,) to (bins,).

    Columns of the input follow `vary`. Those of the output follow `observables`, each in C order. A pandas
    table is read by the names of its columns.
    """

    def __init__(
        self, kernel: Kernel, observables: tuple[Observable, ...], varied: Mapping[str, Parameter]
    ) -> None:
        self.kernel = kernel
        self.observables = observables
        self.vary = tuple(varied)
        self.size = sum(observable.size for observable in observables)
        self._varied = dict(varied)
        # Finite limits make one comparison refuse infinities and NaN too.
        largest = sys.float_info.max
        self._limits = [(max(p.low, -largest), min(p.high, largest)) for p in varied.values()]
        self._low, self._high = np.array(self._limits).reshape(-1, 2).T.copy()

    @property
    def bounds(self) -> Floats:
        """(d, 2): the lowest and highest value of each varied parameter."""
        return np.array([(p.low, p.high) for p in self._varied.values()]).reshape(-1, 2)

    def __call__(self, theta: ArrayLike) -> Floats:
        points = self.checked(theta)
        if points.ndim == 1:
            return self.kernel(points[None])[0]
        return self.kernel(points) if len(points) else np.empty((0, self.size))

    def checked(self, theta: Any) -> Floats:
        """`theta` as a C-ordered float array, if it has the right shape and lies within bounds."""
        if type(theta) is not np.ndarray or theta.dtype.char != "d":
            theta = as_floats("theta", self._in_order(theta))
        if theta.ndim not in (1, 2) or theta.shape[-1] != len(self.vary):
            d = len(self.vary)
            raise GhostgridError(
                f"theta has shape {theta.shape}; it must be ({d},) or (n, {d}), "
                f"with the columns {', '.join(self.vary) or '(none)'}."
            )
        if theta.ndim == 1:
            # For one point a Python loop is quicker than NumPy's calls.
            for value, (low, high) in zip(theta.tolist(), self._limits):  # noqa: B905
                if not low <= value <= high:
                    raise self._outside(theta)
        elif 8 * len(theta) * self.size > MAX_RESULT_BYTES:
            raise GhostgridError(
                f"{len(theta):,} parameter sets of {self.size:,} values exceed the limit of "
                f"{MAX_RESULT_BYTES >> 30} GiB for one result. Call in batches, or use tabulate."
            )
        elif not self._inside(theta := np.ascontiguousarray(theta)):
            raise self._outside(theta)
        return np.ascontiguousarray(theta)

    def _in_order(self, theta: Any) -> Any:
        """The columns of a pandas table or row, by their names if those are text."""
        labels = theta.axes[-1] if hasattr(theta, "iloc") else ()
        if not any(isinstance(label, str) for label in labels):
            return theta
        for name in self.vary:
            as_choice("column of theta", name, [str(label) for label in labels])
        return theta[list(self.vary)]

    def _inside(self, theta: Floats) -> bool:
        # NumPy is slow along a short last axis, so blocks of rows are compared as one long row.
        whole = len(theta) // _FOLD * _FOLD
        if whole:
            low, high = np.tile(self._low, _FOLD), np.tile(self._high, _FOLD)
            for block in theta[:whole].reshape(whole // _FOLD, len(low)):
                if not ((block >= low).all() and (block <= high).all()):
                    return False
        return bool(((theta[whole:] >= self._low) & (theta[whole:] <= self._high)).all())

    def _outside(self, theta: Floats) -> GhostgridError:
        *row, column = np.argwhere(~((theta >= self._low) & (theta <= self._high)))[0]
        name = self.vary[column]
        where = f" in row {row[0]}" if row and len(theta) > 1 else ""
        return out_of_bounds(name, theta[(*row, column)], self._varied[name], where)

    def __repr__(self) -> str:
        return f"<Evaluator of {', '.join(self.vary) or 'no parameters'}: {self.size} values>"


def out_of_bounds(name: str, value: float, parameter: Parameter, where: str = "") -> GhostgridError:
    if not np.isfinite(value):
        problem = "is not a finite number."
    elif parameter.low == parameter.high:
        problem = (
            f"differs from {parameter.low:.12g}, at which this source holds it fixed. "
            "Tabulate again with it in the design, or use a Model."
        )
    else:
        problem = (
            f"is outside this source's range, {parameter.low:.12g} to {parameter.high:.12g}. Stay within it."
        )
    return GhostgridError(f"{name} = {value:.12g}{where} {problem}")
