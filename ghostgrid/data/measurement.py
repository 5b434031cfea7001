"""Measured values of an observable, and how far a prediction lies from them."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np

from ghostgrid.arguments import Floats, as_floats, as_number, check_range
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable, Output

if TYPE_CHECKING:
    import xarray as xr

_ARRAYS = ("values", "error_low", "error_high")


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Measurement:
    """Values of `observable` with 1-sigma errors below and above, all linear and in its units.

    >>> data = load_data("gama-r")
    >>> data.chi_squared(model.predict(data.observable))

    A published fit, rather than binned data, has errors of zero.
    """

    name: str
    observable: Observable
    values: Floats
    error_low: Floats
    error_high: Floats
    citation: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.observable, Observable) or len(self.observable.axes) != 1:
            raise GhostgridError(f"A measurement needs an observable with one axis, not {self.observable!r}.")
        for field in _ARRAYS:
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

    @property
    def has_errors(self) -> bool:
        return bool(self.error_low.all() and self.error_high.all())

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
        difference = self._checked(prediction) - self.values
        return difference / np.where(difference > 0, high, low)

    def chi_squared(self, prediction: Any, floor_dex: float = 0.0) -> Any:
        """The sum of squared `residuals` over bins: a split normal, with the bins taken as independent."""
        return np.square(self.residuals(prediction, floor_dex)).sum(axis=-1)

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
            observable = moved(self.observable, axis.values[rows])
        arrays = {field: getattr(self, field)[rows] for field in _ARRAYS}
        return dataclasses.replace(self, observable=observable, **arrays)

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
        return f"<Measurement {self.name}: {self.observable.long_name}, {len(self)} values; {self.citation}>"


def moved(observable: Observable, points: Floats) -> Observable:
    """An observable with one axis, at other points along it."""
    (axis,) = observable.axes
    if isinstance(observable, Output):
        return observable.replace(at={axis.name: points})
    return observable.replace(**{"z" if axis.name == "redshift" else "at": points})
