"""Measured values of an observable, and how far a prediction lies from them."""

from __future__ import annotations

import dataclasses
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ghostgrid.arguments import Floats, as_floats, as_number, check_range
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable

if TYPE_CHECKING:
    import xarray as xr

_ARRAYS = ("values", "error_low", "error_high")


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Measurement:
    """Values of `observable` with 1-sigma errors below and above, all linear and in its units.

    >>> data = load_data("gama-r")
    >>> data.chi_squared(model.predict(data.observable))

    Attributes:
        name: For tables and plots.
        observable: What to ask a source for. It has one axis.
        values: One for each of its bins or points, all positive.
        error_low: The error below each value. A published fit, rather than binned data, has errors of zero.
        error_high: The error above.
        citation: Where the values were published.
        covariance: Of the values, if they are correlated.
        upper_limits: True where nothing was detected: the value is the limit, and `error_high` the noise.
        exposure: For counts, the number of objects that a value of 1 stands for.
        h: The Hubble constant that the values were converted to, if they depend on one.
    """

    name: str
    observable: Observable
    values: Floats
    error_low: Floats
    error_high: Floats
    citation: str = ""
    _: dataclasses.KW_ONLY
    covariance: Any = None
    upper_limits: Any = None
    exposure: Any = None
    h: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise GhostgridError(f"A measurement's name must be text, not {self.name!r}.")
        if self.h is not None:
            object.__setattr__(self, "h", as_number("h", self.h, 0.2, 2.0))
        if not isinstance(self.observable, Observable) or len(self.observable.axes) != 1:
            raise GhostgridError(f"A measurement needs an observable with one axis, not {self.observable!r}.")
        for field in _ARRAYS if self.exposure is None else (*_ARRAYS, "exposure"):
            array = as_floats(field, getattr(self, field)).copy()
            if array.shape != (self.observable.size,):
                raise GhostgridError(
                    f"{field} has shape {array.shape}, but its observable has {self.observable.size} values."
                )
            check_range(field, array, low=0.0)
            array.flags.writeable = False
            object.__setattr__(self, field, array)
        if not self.values.all():
            raise GhostgridError(f"{self.name} has values of zero; leave its empty bins out.")
        limits = np.zeros(len(self), bool) if self.upper_limits is None else np.array(self.upper_limits)
        if limits.dtype != bool or limits.shape != self.values.shape:
            raise GhostgridError(f"upper_limits must be True or False for each of the {len(self)} values.")
        limits.flags.writeable = False
        object.__setattr__(self, "upper_limits", limits)
        if self.covariance is not None:
            object.__setattr__(self, "covariance", _as_covariance(self.name, self.covariance, len(self)))

    @property
    def points(self) -> Floats:
        """Where the values lie along the observable's axis: its points, or the centres of its bins."""
        return self.observable.axes[0].values

    @property
    def has_errors(self) -> bool:
        """Whether every value has errors of its own, and so needs no floor."""
        return bool(self.error_low.all() and self.error_high.all())

    def check_h(self, h: float) -> None:
        """Refuse a model whose Hubble constant is not the one that the values were converted to."""
        if self.h is not None and abs(self.h - h) > 1e-9:
            raise GhostgridError(
                f"{self.name} was converted to h = {self.h:g}, but the model has cosmology_h = {h:g}. "
                f"Load it with load_data(..., h={h:g}) or read_data(..., to_h={h:g})."
            )

    def errors(self, floor_dex: float = 0.0) -> tuple[Floats, Floats]:
        """The errors below and above, with `floor_dex` added in quadrature."""
        factor = 10 ** as_number("floor_dex", floor_dex, 0.0, 3.0)
        low = np.hypot(self.error_low, self.values * (1 - 1 / factor))
        high = np.hypot(self.error_high, self.values * (factor - 1))
        if not (low.all() and high.all()):
            raise GhostgridError(
                f"{self.name} has values without errors, as every published fit does. "
                "Give an error floor in dex, or use the binned data."
            )
        return low, high

    def residuals(self, prediction: Any, floor_dex: float = 0.0) -> Floats:
        """(prediction - data) / the error on that side, for predictions of shape (..., bins)."""
        low, high = self.errors(floor_dex)
        difference = self._checked(prediction) - np.where(self.upper_limits, 0.0, self.values)
        return difference / np.where(difference > 0, high, low)

    def chi_squared(self, prediction: Any, floor_dex: float = 0.0) -> Any:
        """The sum of squared `residuals` over bins: a split normal. With a covariance, its quadratic form."""
        if self.covariance is None:
            return np.square(self.residuals(prediction, floor_dex)).sum(axis=-1)
        floor = self.values * np.sinh(np.log(10) * as_number("floor_dex", floor_dex, 0.0, 3.0))
        whiten = np.linalg.inv(np.linalg.cholesky(self.covariance + np.diag(floor**2)))
        return np.square((self._checked(prediction) - self.values) @ whiten.T).sum(axis=-1)

    def offsets(self, prediction: Any) -> Floats:
        """log10(prediction / data) in each bin; minus infinity where nothing is predicted."""
        with np.errstate(divide="ignore"):
            return np.log10(self._checked(prediction) / self.values)

    def select(self, keep: Any) -> Measurement:
        """Only the bins that a mask, a slice or an array of indices picks."""
        try:
            rows = np.atleast_1d(np.arange(len(self))[keep])
        except IndexError as error:
            raise GhostgridError(
                f"Cannot select from the {len(self)} bins of {self.name}: {error}"
            ) from error
        if not len(rows):
            raise GhostgridError(f"That selects none of the {len(self)} bins of {self.name}.")
        (axis,) = self.observable.axes
        if axis.edges is not None:
            observable = self.observable.replace(bins=axis.edges[rows])
        else:
            observable = self.observable.moved(axis.values[rows])
        arrays = {field: getattr(self, field)[rows] for field in (*_ARRAYS, "upper_limits")}
        if self.exposure is not None:
            arrays["exposure"] = self.exposure[rows]
        if self.covariance is not None:
            arrays["covariance"] = self.covariance[np.ix_(rows, rows)]
        return dataclasses.replace(self, observable=observable, **arrays)

    def scaled(self, factor: float | Floats) -> Measurement:
        """With every value, or each, multiplied by a factor."""
        factor = as_floats("factor", factor)
        if factor.shape not in ((), self.values.shape):
            raise GhostgridError(f"factor must be one number or {len(self)}, not of shape {factor.shape}.")
        check_range("factor", factor, low=1e-300)
        arrays = {field: getattr(self, field) * factor for field in _ARRAYS}
        if self.exposure is not None:
            arrays["exposure"] = self.exposure / factor
        if self.covariance is not None:
            arrays["covariance"] = self.covariance * np.outer(factor, factor)
        return dataclasses.replace(self, **arrays)

    def to_xarray(self) -> xr.Dataset:
        """`value`, `error_low` and `error_high`, on the coordinates that `predict` gives the observable."""
        import xarray as xr

        from ghostgrid.observables.labels import label

        names = dict(zip(("value", *_ARRAYS[1:]), _ARRAYS, strict=True))
        arrays = {name: label(self.observable, getattr(self, field), name) for name, field in names.items()}
        return xr.Dataset(arrays, attrs={"name": self.name, "citation": self.citation})

    def _checked(self, prediction: Any) -> Floats:
        predicted = as_floats("prediction", prediction)
        if predicted.shape[-1:] != self.values.shape:
            raise GhostgridError(
                f"The prediction has shape {predicted.shape}, but {self.name} has {len(self)} bins. "
                "Predict the measurement's own observable."
            )
        check_range("prediction", predicted, low=0.0)
        return predicted

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        cited = f"; {self.citation}" if self.citation else ""
        return f"<Measurement {self.name}: {self.observable.long_name}, {len(self)} values{cited}>"


def _as_covariance(name: str, given: Any, size: int) -> Floats:
    matrix = as_floats("covariance", given)
    if matrix.shape != (size, size):
        raise GhostgridError(f"The covariance of {name} has the shape {matrix.shape}, not {(size, size)}.")
    check_range("covariance", matrix)
    spread = np.sqrt(matrix.diagonal().clip(1e-300))
    correlation = matrix / spread / spread[:, None]
    if np.abs(correlation - correlation.T).max() > 1e-3 or np.linalg.eigvalsh(correlation)[0] < 1e-12:
        raise GhostgridError(
            f"The covariance of {name} is not symmetric and positive definite. Give the whole matrix, "
            "with enough digits."
        )
    matrix = (matrix + matrix.T) / 2
    matrix.flags.writeable = False
    return matrix


def poisson_limits(counts: Floats) -> tuple[Floats, Floats]:
    """The exact 1-sigma limits on the mean behind each count, which Gehrels (1986) tabulates."""
    from scipy.special import gammaincinv

    tail = math.erfc(math.sqrt(0.5)) / 2
    low = np.where(counts > 0, gammaincinv(np.maximum(counts, 1e-9), tail), 0.0)
    return low, gammaincinv(counts + 1, 1 - tail)
