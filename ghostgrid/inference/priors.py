"""Priors, and the coordinates in which all of them are one standard normal."""

import dataclasses
import math
import reprlib
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from ghostgrid.arguments import Floats, as_choice, as_floats, as_number, check_range
from ghostgrid.errors import GhostgridError
from ghostgrid.physics.parameters import Parameter
from ghostgrid.tabulation.box import Box, Uniform, by_parameter

_NEGLIGIBLE = 1e-3  # the share of a Gaussian that a source's bounds may cut off unasked
_TINY = 1e-300
_REQUIRED = ("mean", "sigma")


@dataclasses.dataclass(frozen=True)
class Gaussian:
    """A normal prior, in the parameter's own unit, cut off at `low` and `high` if they are given.

    >>> Gaussian(0.3, 0.05, low=0.1)
    """

    mean: float
    sigma: float
    low: float | None = None
    high: float | None = None
    log: ClassVar[bool] = False

    def __post_init__(self) -> None:
        given = {name: value for name, value in vars(self).items() if value is not None or name in _REQUIRED}
        self.__dict__.update({name: as_number(name, value) for name, value in given.items()})
        if self.sigma <= 0 or (self.log and self.mean <= 0):
            needs = "a positive mean and sigma" if self.log else "a positive sigma"
            raise GhostgridError(f"{self!r} needs {needs}.")
        if not self.share(self.low, self.high) > 1e-6:
            raise GhostgridError(f"{self!r} has almost nothing between low and high. Widen them.")

    def share(self, low: float | None, high: float | None) -> float:
        """How much of the whole Gaussian lies between two values."""
        return float(ndtr(self._standard(high, math.inf)) - ndtr(self._standard(low, -math.inf)))

    def _standard(self, value: float | None, absent: float) -> float:
        if value is None:
            return absent
        if self.log:
            return math.log10(value / self.mean) / self.sigma if value > 0 else -math.inf
        return (value - self.mean) / self.sigma


class LogGaussian(Gaussian):
    """A prior that is normal in the logarithm: `mean` is the median value, and `sigma` is in dex."""

    log = True


_GAUSSIANS = {"gaussian": Gaussian, "log_gaussian": LogGaussian}


class Prior:
    """Independent priors by name. Arrays have the parameters along their last axis."""

    def __init__(self, priors: Mapping[str, Any], allowed: Mapping[str, Parameter] | None = None) -> None:
        self.each: dict[str, Uniform | Gaussian] = {}
        limits = []
        for name, form in by_parameter(priors, "its prior").items():
            self.each[name] = prior = as_prior(name, form)
            bounds = Parameter(0.0) if allowed is None else allowed[as_choice("parameter", name, allowed)]
            limits.append(_limits(name, prior, bounds))
        self.names = tuple(self.each)
        self.low, self.high = np.array(limits).T.copy()
        self.log = np.array([prior.log for prior in self.each.values()])
        self.gaussian = np.array([isinstance(prior, Gaussian) for prior in self.each.values()])
        self._origin, self._width = np.array([_origin_and_width(prior) for prior in self.each.values()]).T
        self.standard_limits = self.to_standard([self.low, self.high])
        self._below, self._above = ndtr(self.standard_limits * [[1], [-1]])[:, self.gaussian]
        self._inside = 1 - self._below - self._above
        self._constant = -np.log(self._width).sum() - np.log(self._inside * math.sqrt(2 * math.pi)).sum()

    def checked(self, name: str, given: Any) -> Floats:
        """Points as (d,) or (n, d). Named columns, as in a dict or a DataFrame, are put in order."""
        keys = list(given.keys()) if hasattr(given, "keys") else []
        columns = ", ".join(self.names)
        if any(isinstance(key, str) for key in keys):
            if set(keys) != set(self.names):
                raise GhostgridError(f"{name} must have the names {columns}, not {reprlib.repr(keys)}.")
            points = as_floats(name, [as_floats(key, given[key]) for key in self.names]).T
        else:
            points = as_floats(name, given)
        d = len(self.names)
        if points.ndim not in (1, 2) or points.shape[-1] != d or np.isnan(points).any():
            raise GhostgridError(
                f"{name} must be numbers of the shape ({d},) or (n, {d}), with the columns {columns}. "
                f"It has {'NaN' if np.isnan(points).any() else points.shape}."
            )
        return points

    def to_standard(self, theta: ArrayLike) -> Floats:
        """From 0 to 1 across a uniform prior, and in sigma for a Gaussian."""
        warped = np.array(theta, dtype=float)
        with np.errstate(divide="ignore"):
            warped[..., self.log] = np.log(warped[..., self.log])
        return (warped - self._origin) / self._width

    def from_standard(self, standard: Floats) -> Floats:
        theta = standard * self._width + self._origin
        theta[..., self.log] = np.exp(theta[..., self.log])
        return np.minimum(np.maximum(theta, self.low, out=theta), self.high, out=theta)

    def from_normal(self, normal: Floats) -> Floats:
        """Parameters from coordinates in which the prior is a standard normal, without walls."""
        if not self.gaussian.any():
            return self.from_standard(ndtr(normal))
        standard, z = ndtr(normal), normal[..., self.gaussian]
        # Working from the nearer tail keeps the precision far out in either.
        tail = np.where(z < 0, self._below, self._above) + self._inside * ndtr(-np.abs(z))
        standard[..., self.gaussian] = ndtri(tail + _TINY) * np.where(z < 0, 1, -1)
        return self.from_standard(standard)

    def from_unit(self, unit: ArrayLike) -> Floats:
        """The transform of the unit cube that nested samplers ask for."""
        points = self.checked("unit", unit)
        check_range("unit", points, 0.0, 1.0)
        return self.from_normal(ndtri(points))

    def contains(self, theta: Floats) -> Any:
        return ((theta >= self.low) & (theta <= self.high)).all(axis=-1)

    def log_density(self, theta: Floats) -> Floats:
        """Of (n, d) parameters that it contains."""
        gaussian = np.square(self.to_standard(theta)[:, self.gaussian]).sum(axis=1)
        return self._constant - 0.5 * gaussian - np.log(theta[:, self.log]).sum(axis=1)

    def to_dict(self) -> dict[str, Any]:
        """JSON that `Prior` reads."""
        described: dict[str, Any] = {}
        for (name, prior), low, high in zip(self.each.items(), self.low, self.high, strict=True):
            if isinstance(prior, Uniform):
                described |= Box({name: prior}).to_dict()
            else:
                limits = {key: float(v) for key, v in (("low", low), ("high", high)) if math.isfinite(v)}
                kind = "log_gaussian" if prior.log else "gaussian"
                described[name] = {"kind": kind, "mean": prior.mean, "sigma": prior.sigma, **limits}
        return described


def as_prior(name: str, form: Any) -> Uniform | Gaussian:
    """From a range, a Gaussian, or the table of keys that describes a Gaussian."""
    if isinstance(form, Gaussian):
        return form
    if not isinstance(form, Mapping | Uniform | list | tuple | np.ndarray):
        raise GhostgridError(
            f"The prior of {name} must be (low, high), (low, high, 'log'), a Gaussian or a LogGaussian, "
            f"not {reprlib.repr(form)}. To hold it at one value, set it in the model instead."
        )
    if not isinstance(form, Mapping):
        return Box({name: form}).ranges[name]
    try:
        options: dict[str, Any] = {"mean": None, "sigma": None, **form}
        kind = _GAUSSIANS[as_choice("kind of prior", options.pop("kind", "gaussian"), _GAUSSIANS)]
        for key in options:
            as_choice("key", key, ("mean", "sigma", "low", "high"))
        return kind(**options)
    except GhostgridError as error:
        raise GhostgridError(f"In the prior of {name}: {error}") from None


def _limits(name: str, prior: Uniform | Gaussian, bounds: Parameter) -> tuple[float, float]:
    if bounds.low == bounds.high:
        raise GhostgridError(
            f"This source holds {name} fixed at {bounds.low:g}, so it cannot be fitted. Use a Model."
        )
    low = bounds.low if prior.low is None else prior.low
    high = bounds.high if prior.high is None else prior.high
    inside = bounds.low <= low and high <= bounds.high
    if inside and isinstance(prior, Gaussian):
        inside = prior.share(low, high) >= (1 - _NEGLIGIBLE) * prior.share(prior.low, prior.high)
    if not inside:
        raise GhostgridError(
            f"The prior of {name}, {prior!r}, reaches outside this source's range, {bounds.low:g} to "
            f"{bounds.high:g}. Give it a low and a high within that."
        )
    return max(low, 0.0) if prior.log else low, high


def _origin_and_width(prior: Uniform | Gaussian) -> tuple[float, float]:
    if isinstance(prior, Gaussian):
        return (math.log(prior.mean), prior.sigma * math.log(10)) if prior.log else (prior.mean, prior.sigma)
    low, high = (math.log(prior.low), math.log(prior.high)) if prior.log else (prior.low, prior.high)
    return low, high - low
