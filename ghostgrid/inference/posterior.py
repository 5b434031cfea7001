"""The log-probability of parameters, given data."""

import dataclasses
import hashlib
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag

from ghostgrid.arguments import Floats, as_choice, as_count, as_number
from ghostgrid.data import Measurement, load_data
from ghostgrid.data.conventions import DEFAULT_H
from ghostgrid.emulation.emulator import Emulator
from ghostgrid.errors import GhostgridError, UndefinedError
from ghostgrid.inference.likelihood import Likelihood
from ghostgrid.inference.predictor import Predictor
from ghostgrid.inference.priors import Prior
from ghostgrid.physics.parameters import Parameter
from ghostgrid.sources.source import Source
from ghostgrid.tabulation.box import by_parameter
from ghostgrid.tabulation.provenance import describe

Data = Likelihood | Measurement | str

MAX_BINS = 10_000

_VALUES_AT_ONCE = 2**16  # keeps the work in the processor's cache, and memory flat


class Posterior:
    """A plain, picklable function from (d,) or (n, d) parameters to their log-probability.

    >>> posterior = Posterior(model, ["gama-r", "mauch-radio"], {"sfr_offset": (-1, 1)})
    >>> posterior([0.1])

    It is minus infinity outside the prior, and where a built-in relation is undefined. The likelihood
    lacks a constant that depends on the data alone.

    Args:
        source: A model, a grid table or an emulator.
        data: One or several of: a `Likelihood`, a measurement, or a name for `load_data`. They may hold
            10,000 values in all.
        priors: By parameter: a range as for `Sobol`, a `Gaussian` or a `LogGaussian`.
        fixed: Parameters to hold away from the source's values.

    Attributes:
        names: The fitted parameters, in the order of the columns.
        prior: Has their limits, `low` and `high`, and the transform `from_unit` for nested samplers.
        likelihoods: One for each data set.
    """

    def __init__(
        self,
        source: Source,
        data: Data | Sequence[Data],
        priors: Mapping[str, Any],
        fixed: Mapping[str, float] | None = None,
    ) -> None:
        if not isinstance(source, Source):
            raise GhostgridError(f"source must be a Model, a Table or an Emulator, not {source!r}.")
        self.source, self.fixed = source, _fixed_values(source, fixed)
        fitted = by_parameter(priors, "its prior")
        self.likelihoods = as_likelihoods(data, {**source.params, **self.fixed}, fitted)
        self.size = as_count(
            "The number of fitted values", sum(len(t.data) for t in self.likelihoods), 1, MAX_BINS
        )
        slopes = {t.incompleteness: t for t in self.likelihoods if t.incomplete_beyond is not None}
        self.prior = Prior(priors, {**dict.fromkeys(slopes, Parameter(0.0)), **source.parameters})
        self.names = self.prior.names
        for name, term in slopes.items():
            if name not in self.names or name in source.parameters:
                raise GhostgridError(
                    f"The incompleteness of {term.data.name} needs a prior of its own under the name "
                    f"{name!r}, such as (0, 0.5)."
                )
        self.varied = np.flatnonzero([name not in slopes for name in self.names])
        vary = [self.names[column] for column in self.varied]
        self._predictor = Predictor(source, self.likelihoods, vary, self.fixed)
        ends = np.cumsum([len(term.data) for term in self.likelihoods]).tolist()
        self.bins = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
        self._shrink = self._emulator_whitening(source) if isinstance(source, Emulator) else None

    def __call__(self, theta: ArrayLike) -> Any:
        return self._within_prior(
            theta, lambda rows: self.unchecked_log_likelihood(rows) + self.prior.log_density(rows)
        )

    def log_likelihood(self, theta: ArrayLike) -> Any:
        """Without the prior's density, for samplers that hold the prior themselves."""
        return self._within_prior(theta, self.unchecked_log_likelihood)

    def chi_squared(self, theta: ArrayLike) -> Any:
        """The sum of the squared, whitened residuals."""
        return -self._within_prior(theta, lambda rows: -np.square(self.misfit(rows)[0]).sum(axis=1))

    def unchecked_log_likelihood(self, theta: Floats, values: Floats | None = None) -> Floats:
        """For samplers: of (n, d) parameters that the prior contains, and their values if those are known."""
        residuals, log_det = self.misfit(theta, values)
        return np.fmax(-0.5 * (np.einsum("ij,ij->i", residuals, residuals) + log_det), -np.inf)

    def predict(self, theta: ArrayLike) -> Floats:
        """The source's values in all the data's bins, with NaN where a built-in relation is undefined."""
        points = self.prior.checked("theta", theta)
        return self._values(np.atleast_2d(points)).reshape(*points.shape[:-1], self.size)

    def misfit(self, theta: Floats, values: Floats | None = None) -> tuple[Floats, Floats]:
        """For optimisers: the whitened residuals, (n, bins), and ln det C."""
        values = self._values(theta) if values is None else values
        residuals, log_det = np.empty_like(values), np.zeros(len(values))
        for term, bins in zip(self.likelihoods, self.bins, strict=True):
            seen = values[:, bins]
            if term.incomplete_beyond is not None:
                seen = seen * term.completeness(theta[:, self.names.index(term.incompleteness)])
            residuals[:, bins], spread = term.misfit(seen)
            log_det += spread
        return residuals if self._shrink is None else residuals @ self._shrink, log_det

    def describe(self) -> dict[str, Any]:
        """The source, priors and data as plain JSON."""
        stored = getattr(self.source, "provenance", None)
        held = {} if stored is None else {n: p.value for n, p in self.source.parameters.items()}
        return {
            "model": describe(self.source) if stored is None else stored.source,
            "source": type(self.source).__name__,
            "fixed": {
                name: float(value)
                for name, value in (held | self.fixed).items()
                if name not in self.names and not math.isnan(value)
            },
            "priors": self.prior.to_dict(),
            "data": [
                {"name": t.data.name, "sha256": digest_of(t.data)} | t.options for t in self.likelihoods
            ],
        }

    def _values(self, theta: Floats) -> Floats:
        try:
            return self._predictor(theta[:, self.varied])
        except UndefinedError:
            if len(theta) == 1:
                return np.full((1, self.size), np.nan)
            return np.vstack([self._values(half) for half in np.array_split(theta, 2)])

    def _within_prior(self, theta: ArrayLike, function: Callable[[Floats], Floats]) -> Any:
        points = self.prior.checked("theta", theta)
        rows = np.atleast_2d(points)
        result, inside = np.full(len(rows), -np.inf), np.flatnonzero(self.prior.contains(rows))
        block = max(64, _VALUES_AT_ONCE // self.size)
        for start in range(0, len(inside), block):
            chosen = inside[start : start + block]
            result[chosen] = np.fmax(function(rows[chosen]), -np.inf)
        return result if points.ndim == 2 else float(result[0])

    def _emulator_whitening(self, emulator: Emulator) -> Floats:
        """Adds the emulator's covariance, scaled to the measured values, to the data's."""
        wanted = {f"data{i}": term.observable for i, term in enumerate(self.likelihoods)}
        fractional = emulator.covariance(wanted).values
        for term, bins in zip(self.likelihoods, self.bins, strict=True):
            for place in term.observable.axes[0].values[~np.isfinite(fractional.diagonal()[bins])][:1]:
                raise GhostgridError(
                    f"The emulator's error is unknown for {term.data.name} at {place:g}, where its values "
                    "lie under its floor. Leave that bin out with select(), or fit with a Model."
                )
        response = block_diag(*(term.response() for term in self.likelihoods))
        return np.linalg.inv(np.linalg.cholesky(np.eye(self.size) + response.T @ fractional @ response)).T

    def __repr__(self) -> str:
        data = ", ".join(term.data.name for term in self.likelihoods)
        return f"<Posterior of {', '.join(self.names)} given {data}>"


def _fixed_values(source: Source, fixed: Any) -> dict[str, float]:
    if fixed is None or (isinstance(fixed, Mapping) and not fixed):
        return {}
    known = source.parameters
    return {
        name: as_number(name, value, unit=known[as_choice("parameter", name, known)].unit)
        for name, value in by_parameter(fixed, "its value").items()
    }


def loaded(data: Any, params: Mapping[str, float]) -> Any:
    """A data set's name as its measurement, converted to the Hubble constant in `params`."""
    return load_data(data, params.get("cosmology_h", DEFAULT_H)) if isinstance(data, str) else data


def as_likelihoods(
    data: Data | Sequence[Data], params: Mapping[str, float], varied: Collection[str], floor: float = 0.0
) -> tuple[Likelihood, ...]:
    """Independent data for a source with these `params`, with a further `floor` in dex."""
    items = [loaded(item, params) for item in (data if isinstance(data, list | tuple) else [data])]
    if not items:
        raise GhostgridError("Give at least one data set, such as 'gama-r'.")
    terms = tuple(_with_floor(item, floor) for item in items)
    digests = [digest_of(term.data) for term in terms]
    for term, digest in zip(terms, digests, strict=True):
        if "cosmology_h" in varied and term.data.h is not None:
            raise GhostgridError(
                f"{term.data.name} was converted to h = {term.data.h:g}, so it cannot be compared with other "
                "values of cosmology_h. Hold that fixed, or use data that need no h, such as counts."
            )
        if "cosmology_h" in params:
            term.data.check_h(params["cosmology_h"])
        if digests.count(digest) > 1:
            raise GhostgridError(f"{term.data.name} is given twice, and would count double. Drop one.")
    return terms


def _with_floor(item: Any, floor: float) -> Likelihood:
    if not isinstance(item, Likelihood):
        return Likelihood(item, floor=floor)
    return dataclasses.replace(item, floor=math.hypot(item.floor, floor)) if floor else item


def digest_of(data: Measurement) -> str:
    """Of six digits, so that another machine's rounding does not make the same data look new."""
    numbers = np.concatenate([data.observable.axes[0].values, data.values, data.error_low, data.error_high])
    text = data.observable.key + " ".join(f"{number:.6g}" for number in numbers)
    return hashlib.sha256(text.encode()).hexdigest()
