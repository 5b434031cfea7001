"""Posterior predictive checks and Bayesian p-values (Lu et al. 2012)."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, as_count, as_flag
from ghostgrid.data import Measurement
from ghostgrid.emulation.emulator import MAX_SEED
from ghostgrid.errors import GhostgridError
from ghostgrid.inference.chains import Chains
from ghostgrid.inference.likelihood import Likelihood
from ghostgrid.inference.posterior import Data, Posterior, digest_of, loaded
from ghostgrid.inference.schechter import Function, schechter_parameters
from ghostgrid.observables import from_dict
from ghostgrid.sources.model import Model
from ghostgrid.sources.source import Source

MAX_VALUES = 2**26  # draws times bins

_FEWEST_DRAWS = 50
_FEWEST_SCHECHTER_BINS = 5
_WITHOUT_KNEE = 0.1  # the share of replicas whose Schechter fit may fail
_UNEXPLAINED = 0.01  # the share of the variance that the dropped principal components may hold


@dataclasses.dataclass(frozen=True, eq=False)
class Statistic:
    """A measure of discrepancy, for the data and for each replica."""

    observed: float
    replicated: Floats

    @property
    def p_value(self) -> float:
        """The share of replicas that are at least as discrepant as the data."""
        return float(np.mean(self.replicated >= self.observed))

    @property
    def p_text(self) -> str:
        return f"{self.p_value:.3g}" if self.p_value else f"< {1 / len(self.replicated):.2g}"


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Check:
    """What a posterior predicts for one measurement, and whether the measurement is among the likely.

    Attributes:
        fitted: Whether the measurement was in the fit.
        predictions: Of the shape (draws, bins).
        replicas: The same, as they might have been measured.
        statistics: "chi_squared", "pca" and, where it applies, "schechter".
        components: How many the "pca" statistic keeps.
        schechter: The data's knee, slope and normalisation, and then each replica's.
        undefined: How many draws were left out because the model is undefined for them here.
    """

    likelihood: Likelihood
    fitted: bool
    predictions: Floats
    replicas: Floats
    statistics: Mapping[str, Statistic]
    components: int
    schechter: Floats | None
    undefined: int

    @property
    def data(self) -> Measurement:
        return self.likelihood.data

    @property
    def p_values(self) -> dict[str, float]:
        """By statistic, the share of replicas that are at least as discrepant as the data."""
        return {name: statistic.p_value for name, statistic in self.statistics.items()}

    @property
    def median_offset(self) -> float:
        """The median over detections of |log10(median prediction / data)|."""
        offsets = self.data.offsets(np.median(self.predictions, axis=0))[~self.data.upper_limits]
        return float(np.median(np.abs(offsets))) if len(offsets) else 0.0

    def __repr__(self) -> str:
        values = ", ".join(f"{name} {statistic.p_text}" for name, statistic in self.statistics.items())
        return f"<Check of {self.data.name}, with p-values: {values}>"


def check(
    chains: Chains,
    data: Data,
    model: Source | None = None,
    *,
    n: int = 1000,
    noise: bool = True,
    seed: int = 0,
) -> Check:
    """Compare a measurement, fitted or not, with what n samples of a posterior predict for it.

    >>> check(chains, "zwaan-hi").p_values

    Args:
        chains: The result of `fit`.
        data: A `Likelihood`, a measurement or a name. Unless it is a `Likelihood`, data that were
            fitted keep the error model of the fit.
        model: Needed only if the fit's model cannot be rebuilt, since it has a relation of your own.
        noise: Add the measurement's errors to the predictions. The paper does not, and then even a true
            model is rejected by noisy data.

    Returns:
        A `Check`, with the `p_values`, the `median_offset` in dex, and the `predictions` and `replicas`.
    """
    if not isinstance(chains, Chains):
        raise GhostgridError(f"check takes the result of fit or Chains.load(path), not {chains!r}.")
    if isinstance(data, list | tuple):
        raise GhostgridError("check takes one data set at a time.")
    random = np.random.default_rng(as_count("seed", seed, 0, MAX_SEED))
    noise = as_flag("noise", noise)
    source = chains.model() if model is None else model
    if not isinstance(source, Source):
        raise GhostgridError(f"model must be a Model, a Table or an Emulator, not {model!r}.")
    if isinstance(model, Model):
        _require_fitted_model(chains, model)
    term, fitted = _likelihood(chains, loaded(data, {**source.params, **chains.fixed}))
    n = as_count("n", n, _FEWEST_DRAWS, MAX_VALUES // len(term.data))
    predictions = _predictions(chains, term, source, chains.draw_rows(n, random))
    # One set of replicas gives the means and variances, and another is judged by them, as the data are.
    reference, replicas = (term.replicate(predictions, random) if noise else predictions for _ in range(2))
    judged = np.vstack([term.observed, replicas])
    chi_squared, pca, components = discrepancies(term.compared(reference), term.compared(judged))
    statistics = {"chi_squared": chi_squared, "pca": pca}
    schechter = None
    if fits := _schechter_fits(term, reference, judged):
        statistics["schechter"], schechter = discrepancies(*fits, unexplained=0.0)[1], fits[1]
    return Check(term, fitted, predictions, replicas, statistics, components, schechter, n - len(predictions))


def _likelihood(chains: Chains, data: Any) -> tuple[Likelihood, bool]:
    """The data with their error model, and whether they were fitted."""
    measured = data.data if isinstance(data, Likelihood) else data
    stored = fit_entry(chains, measured) if isinstance(measured, Measurement) else {}
    options = {name: value for name, value in stored.items() if name not in ("name", "sha256")}
    return data if isinstance(data, Likelihood) else Likelihood(data, **options), bool(stored)


def fit_entry(chains: Chains, data: Measurement) -> dict[str, Any]:
    """What the fit recorded of these data: empty, unless they were fitted whole."""
    digest = digest_of(data)
    return next((entry for entry in chains.setup["data"] if entry["sha256"] == digest), {})


def discrepancies(
    reference: Floats, judged: Floats, unexplained: float = _UNEXPLAINED
) -> tuple[Statistic, Statistic, int]:
    """The chi-squared and PCA statistics of `judged`, whose first row is the data; and the PCA's size."""
    mean = reference.mean(axis=0)
    spread = np.maximum(
        reference.std(axis=0), 1e-12 * np.abs(np.vstack([mean, judged[0]])).max(axis=0) + 1e-150
    )
    standard = (judged - mean) / spread
    _, singular, axes = np.linalg.svd((reference - mean) / spread, full_matrices=False)
    variances = np.maximum(singular**2 / len(reference), 1e-24)
    kept = 1 + int(np.searchsorted(variances.cumsum()[:-1], (1 - unexplained) * variances.sum()))
    by_bin = np.square(standard).sum(axis=1)
    by_component = np.square(standard @ axes[:kept].T) @ (1 / variances[:kept])
    return Statistic(float(by_bin[0]), by_bin[1:]), Statistic(float(by_component[0]), by_component[1:]), kept


def _schechter_fits(term: Likelihood, reference: Floats, judged: Floats) -> tuple[Floats, Floats] | None:
    """Of both, with the data's weights. None unless the data and nearly all replicas have a knee."""
    function: Any = term.observable
    if not isinstance(function, Function) or function.cumulative or function.size < _FEWEST_SCHECHTER_BINS:
        return None
    values = np.where(term.data.upper_limits, 0.0, np.vstack([reference, judged]))
    fits = schechter_parameters(function, values, np.maximum(values * term.fractional_error, 1e-300))
    first, second = np.split(fits, [len(reference)])
    if np.isnan(second[0]).any() or np.isnan(fits).any(axis=1).mean() > _WITHOUT_KNEE:
        return None
    return first[~np.isnan(first).any(axis=1)], second[~np.isnan(second).any(axis=1)]


def _require_fitted_model(chains: Chains, model: Model) -> None:
    if stored := chains.record.get("prediction"):
        values = chains.predict_best(model, [from_dict(observable) for observable in stored["observables"]])
        if not np.allclose(values, stored["values"], rtol=0.01, atol=1e-10):
            raise GhostgridError(
                "This model does not give the predictions that the chains were fitted with: a parameter or "
                "a relation has changed. Pass the fit's own model, or fit again."
            )


def _predictions(chains: Chains, term: Likelihood, source: Source, theta: Floats) -> Floats:
    """As the survey would find them, without the draws for which the model is undefined."""
    incomplete = term.incomplete_beyond is not None
    if incomplete and term.incompleteness not in chains.names:
        raise GhostgridError(
            f"The fit did not sample {term.incompleteness}, so {term.data.name} cannot be checked with "
            "incomplete_beyond. Drop that, and leave out the faint bins."
        )
    names = [*chains.source_names, *([term.incompleteness] if incomplete else [])]
    theta = theta[:, [chains.names.index(name) for name in names]]
    priors = {name: chains.setup["priors"][name] for name in names}
    values = Posterior(source, term, priors, chains.setup["fixed"]).predict(theta)
    if incomplete:
        values *= term.completeness(theta[:, -1])
    values = values[~np.isnan(values[:, 0])]
    if len(values) < _FEWEST_DRAWS:
        raise GhostgridError(
            f"For {term.data.name} the model is undefined at {len(theta) - len(values):,} of {len(theta):,} "
            "samples. predict() with chains.draw(n) names the relation."
        )
    return values
