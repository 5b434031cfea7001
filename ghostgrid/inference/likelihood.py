"""How one measurement scatters about a prediction."""

import dataclasses
import reprlib
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import xlogy

from ghostgrid.arguments import Floats, as_choice, as_flag, as_number
from ghostgrid.data import Measurement, load_data
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable
from ghostgrid.physics.relations.base import LN10

FORMS = ("split_normal", "gaussian", "barlow", "poisson")

_TINY = 1e-300  # keeps the logarithm of an empty bin finite
_EMPTY = 1e-100  # keeps the variance of an empty bin above zero
_DEEPEST = 0.01  # a lower error bar that reaches zero is taken to end at this share of the value


@dataclasses.dataclass(frozen=True, eq=False)
class Likelihood:
    """A measurement and its error model.

    >>> Likelihood("gama-r", floor=0.03, normalisation=0.05)

    Args:
        data: A measurement, or a name for `load_data`.
        form: "split_normal" takes the error on the prediction's side. "gaussian" takes the data's
            covariance, or else the mean of the two errors; it is the default for data with a covariance.
            "barlow" is the series of Barlow (2003). "poisson" needs data that were read as counts.
        log: Compare logarithms, with errors in dex.
        floor: An independent error in dex, added to every bin in quadrature.
        normalisation: A fractional error that all bins share.
        student: Degrees of freedom of Student's t, whose heavy tails keep outliers from steering a fit.
        incomplete_beyond: Faintwards of this point on the axis, the prediction is multiplied by
            10^(-a distance). `incompleteness` names a, which needs a prior like any other parameter.
        at_centres: Predict at the centre of each bin instead of averaging over it.
    """

    data: Measurement
    form: str | None = None
    _: dataclasses.KW_ONLY
    log: bool = False
    floor: float = 0.0
    normalisation: float = 0.0
    student: float | None = None
    incomplete_beyond: float | None = None
    incompleteness: str = "incompleteness"
    at_centres: bool = False

    def __post_init__(self) -> None:
        data = load_data(self.data) if isinstance(self.data, str) else self.data
        if not isinstance(data, Measurement):
            raise GhostgridError(
                "data must be a Measurement, such as load_data and read_data give, or a data set's name, "
                f"not {reprlib.repr(data)}."
            )
        default = "split_normal" if data.covariance is None else "gaussian"
        beyond, unit = self.incomplete_beyond, data.observable.axes[0].units
        self.__dict__.update(
            data=data,
            form=as_choice("form of likelihood", default if self.form is None else self.form, FORMS),
            log=as_flag("log", self.log),
            floor=as_number("floor (dex)", self.floor, 0.0, 3.0, "dex"),
            normalisation=as_number("normalisation", self.normalisation, 0.0, 10.0),
            student=None if self.student is None else as_number("student", self.student, 1.0, 1e6),
            incomplete_beyond=None if beyond is None else as_number("incomplete_beyond", beyond, unit=unit),
            at_centres=as_flag("at_centres", self.at_centres),
        )
        if not isinstance(self.incompleteness, str) or not self.incompleteness.isidentifier():
            raise GhostgridError(f"incompleteness must name a parameter, not {self.incompleteness!r}.")
        if problem := self._conflict():
            raise GhostgridError(f"{data.name} {problem}")
        data.errors(self.floor)

    def _conflict(self) -> str:
        data = self.data
        if data.covariance is not None and self.form != "gaussian":
            return f"has a covariance, which form={self.form!r} would ignore. Use 'gaussian'."
        if getattr(data.observable, "cumulative", False) and data.covariance is None and len(data) > 1:
            return "is cumulative, so its points are correlated. Use its differences, or give a covariance."
        if self.form == "poisson" and data.exposure is None:
            return "has no counts, which form='poisson' needs. Read it with read_data(counts=...)."
        if self.form == "poisson" and (self.log or self.floor or self.normalisation or self.student):
            return "cannot have log, floor, normalisation or student with form='poisson'. Drop them."
        if self.student and (self.normalisation or data.covariance is not None or self.form == "barlow"):
            return "cannot have student with correlated errors or Barlow's form. Drop one of them."
        return ""

    @property
    def options(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.name != "data"}

    @cached_property
    def observable(self) -> Observable:
        """What a source must predict."""
        measured = self.data.observable
        return measured.moved(measured.axes[0].values) if self.at_centres else measured

    @cached_property
    def observed(self) -> Floats:
        """The data, with zero for a non-detection."""
        return np.where(self.data.upper_limits, 0.0, self.data.values)

    @cached_property
    def fractional_error(self) -> Floats:
        """Each bin's own error over its value, as one symmetric number."""
        mean = (self._errors[0] + self._errors[1]) / 2
        return np.where(self._logged, mean, mean / self.data.values)

    def completeness(self, slope: Floats) -> Floats:
        """(n, bins): the share of galaxies that the survey finds, for n values of `incompleteness`."""
        (axis,) = self.observable.axes
        distance = (axis.values - (self.incomplete_beyond or 0.0)) * (1 if axis.units == "mag" else -1)
        return np.exp(-LN10 * slope[:, None] * np.maximum(distance, 0))

    def misfit(self, prediction: Floats) -> tuple[Floats, Floats | float]:
        """Whitened residuals and ln det C, for (n, bins). -2 ln L is their sum of squares plus that."""
        if self.form == "poisson":
            mean, counts = prediction * self.data.exposure + _TINY, self.observed * self.data.exposure
            deviance = 2 * (mean - counts + xlogy(counts, counts) - xlogy(counts, mean))
            return np.sign(mean - counts) * np.sqrt(np.maximum(deviance, 0)), 0.0
        difference = self.compared(prediction) - self._centre
        residuals = self._whitened(difference)
        if self.form == "barlow":
            skew = residuals * self._asymmetry
            residuals *= np.sqrt(1 + skew * (5 * skew - 2))
        if self.student:
            squares = (self.student + 1) * np.log1p(residuals * residuals / self.student)
            return np.copysign(np.sqrt(squares), residuals), 0.0
        if not self.normalisation:
            return residuals, 0.0
        # Sherman and Morrison's formula, as a shrinking of the residuals along the shared error.
        shared = self.whiten(self.normalisation * np.where(self._logged, 1.0, prediction))
        growth = np.sqrt(1 + np.square(shared).sum(axis=1))
        along = (residuals * shared).sum(axis=1) / (growth * (1 + growth))
        return residuals - along[:, None] * shared, 2 * np.log(growth)

    def covariance(self, prediction: Floats) -> Floats:
        """The covariance of a Gaussian that tells as much about a prediction of the shape (bins,)."""
        prediction = np.maximum(prediction, _EMPTY)
        if self.form == "poisson":
            return np.diag(prediction / self.data.exposure)
        root = np.diag(np.mean(self._errors, axis=0)) if self._factors is None else self._factors[0]
        root = root * np.where(self._logged, prediction, 1.0)[:, None]
        tails = (self.student + 3) / (self.student + 1) if self.student else 1.0
        return tails * root @ root.T + self.normalisation**2 * np.outer(prediction, prediction)

    def whiten(self, difference: Floats) -> Floats:
        """Differences, on the scale that is compared, in units of the symmetric errors."""
        if self._factors is not None:
            return difference @ self._factors[1].T
        return difference * (2 / (self._errors[0] + self._errors[1]))

    def response(self) -> Floats:
        """(bins, bins): the change of the residuals with a fractional change of each bin, near the data."""
        return self.whiten(np.diag(np.where(self._logged, 1.0, self.data.values)))

    def replicate(self, prediction: Floats, random: np.random.Generator) -> Floats:
        """Data as they might have been measured, for each of (n, bins) predictions."""
        if self.form == "poisson":
            return random.poisson(np.minimum(prediction * self.data.exposure, 1e18)) / self.data.exposure
        shape, (low, high) = prediction.shape, self._errors
        noise = random.standard_t(self.student, shape) if self.student else random.standard_normal(shape)
        if self._factors is not None:
            noise = noise @ self._factors[0].T
        else:
            noise = np.abs(noise) * np.where(random.random(shape) < high / (low + high), high, -low)
        shared = self.normalisation * random.standard_normal((len(prediction), 1))
        values = self.compared(prediction) - noise + shared * np.where(self._logged, 1.0, prediction)
        values[:, self._logged] = np.exp(np.minimum(values[:, self._logged], 700))
        return values

    def _whitened(self, difference: Floats) -> Floats:
        if self.form == "split_normal":
            return difference / np.where(difference > 0, self._errors[1], self._errors[0])
        return self.whiten(difference)

    def compared(self, values: Floats) -> Floats:
        """Values on the scale on which they are compared: their natural logarithms, if `log`."""
        if not self.log:
            return values
        return np.where(self._logged, np.log(np.maximum(values, _TINY)), values)

    @cached_property
    def _logged(self) -> Any:
        return self.log & ~self.data.upper_limits

    @cached_property
    def _centre(self) -> Floats:
        return self.compared(self.observed)

    @cached_property
    def _errors(self) -> tuple[Floats, Floats]:
        """Below and above, on the scale that is compared."""
        data, floor = self.data, LN10 * self.floor
        low, high = data.errors(self.floor)
        if self.log:
            below, above = data.error_low / data.values, data.error_high / data.values
            if data.covariance is None:
                below, above = -np.log(np.maximum(1 - below, _DEEPEST)), np.log1p(above)
            low = np.where(self._logged, np.hypot(below, floor), low)
            high = np.where(self._logged, np.hypot(above, floor), high)
        low = np.where(data.upper_limits, high, low)
        return ((low + high) / 2,) * 2 if self.form == "gaussian" else (low, high)

    @cached_property
    def _asymmetry(self) -> Floats:
        low, high = self._errors
        return (high - low) / (high + low)

    @cached_property
    def _factors(self) -> tuple[Floats, Floats] | None:
        """The Cholesky factor of the covariance with the floor on its diagonal, and its inverse."""
        if self.data.covariance is None:
            return None
        unit = np.where(self._logged, self.data.values, 1.0)
        matrix = self.data.covariance / np.outer(unit, unit)
        np.fill_diagonal(matrix, np.maximum(matrix.diagonal(), self._errors[0] ** 2))
        factor = np.linalg.cholesky(matrix)
        return factor, np.linalg.inv(factor)
