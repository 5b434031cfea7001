"""Samples of a posterior, what they say, and how they are stored. docs/fitting.md gives the format."""

from __future__ import annotations

import dataclasses
import importlib
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ghostgrid.arguments import Floats, as_count
from ghostgrid.errors import GhostgridError
from ghostgrid.inference import diagnostics
from ghostgrid.inference.priors import Prior
from ghostgrid.observables import Observable
from ghostgrid.sources.model import Model
from ghostgrid.sources.source import Source
from ghostgrid.storage import Location, StorageOptions, load_arrays, save_arrays

if TYPE_CHECKING:
    import xarray as xr

_ARRAYS = ("samples", "log_probability", "emulator_error", "best")
# A flat distribution has 7% of its samples within a quarter of a standard deviation of each end.
_NEAR, _PILED_UP = 0.25, 0.105
# A Gaussian that is cut off at about half of its height has 5% there, and far fewer at the other end.
_CUT_OFF, _LOPSIDED = 0.05, 3


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Chains:
    """Equally weighted samples from `fit`, after burn-in.

    >>> model.predict(observable, **chains.draw(200))

    Attributes:
        samples: Of the shape (chains, draws, parameters).
        log_probability: Of the shape (chains, draws).
        emulator_error: Each sample's exact minus its emulated log-likelihood; 0 without an emulator.
        best: The best fit that was found, of the shape (parameters,).
        setup: The model, priors, data sets, method and seed, as plain JSON.
        record: The goals, the best fit's chi-squared and prediction, and what the run cost.
    """

    samples: Floats
    log_probability: Floats
    emulator_error: Floats
    best: Floats
    setup: dict[str, Any]
    record: dict[str, Any]

    def save(self, path: Location, storage_options: StorageOptions = None) -> None:
        """Write a new store. Nothing at `path` is ever replaced."""
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        save_arrays(path, "chains", arrays, {"setup": self.setup, "record": self.record}, storage_options)

    @classmethod
    def load(cls, path: Location, storage_options: StorageOptions = None) -> Self:
        """Read what `fit` or `save` stored."""
        arrays, header = load_arrays(path, "chains", storage_options)
        return cls(**{name: arrays[name] for name in _ARRAYS}, setup=header["setup"], record=header["record"])

    @cached_property
    def prior(self) -> Prior:
        return Prior(self.setup["priors"])

    @property
    def names(self) -> tuple[str, ...]:
        """The fitted parameters, in the order of the columns."""
        return self.prior.names

    @property
    def flat(self) -> Floats:
        """The samples of all chains together, as (samples, parameters)."""
        return self.samples.reshape(-1, len(self.names))

    @property
    def best_fit(self) -> dict[str, float]:
        """The best fit that was found, by name."""
        return dict(zip(self.names, self.best.tolist(), strict=True))

    @cached_property
    def fixed(self) -> dict[str, float]:
        """The parameters that the fit held away from its model's own values."""
        components = self.setup["model"].get("components", {})
        own = {
            f"{slot}_{field}": value
            for slot, component in components.items()
            for field, value in (component["fields"] if component else {}).items()
        }
        return {name: value for name, value in self.setup["fixed"].items() if value != own.get(name)}

    @cached_property
    def source_names(self) -> tuple[str, ...]:
        """`names`, without the parameters of incompleteness, which belong to the data."""
        nuisance = {d["incompleteness"] for d in self.setup["data"] if d["incomplete_beyond"] is not None}
        return tuple(name for name in self.names if name not in nuisance)

    def model(self) -> Model:
        """The fit's model at the best fit. One with a relation of your own cannot be rebuilt."""
        if "components" not in self.setup["model"]:
            raise GhostgridError(
                "These chains were fitted with a source that cannot be rebuilt: pass it as model=."
            )
        return Model.from_description(self.setup["model"]).with_params(**self._best_params)

    @property
    def _best_params(self) -> dict[str, float]:
        return self.fixed | {name: self.best_fit[name] for name in self.source_names}

    @cached_property
    def r_hat(self) -> Floats:
        """Each parameter's rank-normalised R-hat, which nears 1 as the chains come to agree."""
        return diagnostics.r_hat(self.samples)

    @cached_property
    def effective_size(self) -> Floats:
        """For each parameter, the number of independent samples that these are worth."""
        return diagnostics.effective_size(self.samples)

    @property
    def converged(self) -> bool:
        """Whether every parameter meets the goals that `fit` was given."""
        return self.meets(self.record["r_hat_goal"], self.record["samples_goal"])

    def meets(self, r_hat: float, samples: float) -> bool:
        return bool(self.r_hat.max() <= r_hat and self.effective_size.min() >= samples)

    @cached_property
    def shifts(self) -> Floats:
        """How far exact values moved each parameter's mean from the emulator's, in standard deviations."""
        weights = np.exp(self.emulator_error.min() - self.emulator_error.ravel())
        standard = self.prior.to_standard(self.flat)
        moved = standard.mean(axis=0) - np.average(standard, axis=0, weights=weights)
        return moved / np.maximum(standard.std(axis=0), 1e-300)

    @cached_property
    def at_limits(self) -> dict[str, float]:
        """The parameters whose samples pile up or are cut off at a limit of their prior, and that limit."""
        standard = self.prior.to_standard(self.flat)
        found: dict[str, float] = {}
        low, high = (
            (np.abs(standard - edge) < _NEAR * standard.std(axis=0)).mean(axis=0)
            for edge in self.prior.standard_limits
        )
        for near, far, limits in ((low, high, self.prior.low), (high, low, self.prior.high)):
            shaped = (near > _PILED_UP) | (near > np.maximum(_CUT_OFF, _LOPSIDED * far))
            found |= {self.names[i]: float(limits[i]) for i in np.flatnonzero(shaped)}
        return found

    def draw(self, n: int, seed: int = 0) -> dict[str, Floats]:
        """n samples by name, as `predict` and `bands` take them. They include the `fixed` values."""
        rows = self.draw_rows(n, np.random.default_rng(as_count("seed", seed, 0, 2**63)))
        drawn = {name: rows[:, self.names.index(name)].copy() for name in self.source_names}
        return drawn | {name: np.full(len(rows), value) for name, value in self.fixed.items()}

    def draw_rows(self, n: int, random: np.random.Generator) -> Floats:
        """(n, parameters). None repeats until all have been used."""
        return self.flat[np.resize(random.permutation(len(self.flat)), as_count("n", n, 1, 10**7))]

    def summary(self) -> xr.Dataset:
        """For each parameter: the best fit, moments, the central 68%, and the diagnostics."""
        import xarray as xr

        low, median, high = np.percentile(self.flat, [15.865, 50, 84.135], axis=0)
        columns = {
            "best": self.best,
            "mean": self.flat.mean(axis=0),
            "sigma": self.flat.std(axis=0),
            "low": low,
            "median": median,
            "high": high,
            "r_hat": self.r_hat,
            "effective_size": self.effective_size,
            "shift": self.shifts,
        }
        variables = {name: ("parameter", column) for name, column in columns.items()}
        attrs = {name: value for name, value in self.record.items() if name != "prediction"}
        return xr.Dataset(variables, {"parameter": list(self.names)}, attrs)

    def describe(self) -> list[str]:
        """Sentences on convergence, the best fit, the exact correction and anything that needs a look."""
        record, slowest, worst = self.record, self.effective_size.argmin(), self.r_hat.argmax()
        lines = [
            f"{'Converged' if self.converged else 'NOT converged'}: R-hat is at most {self.r_hat[worst]:.3f} "
            f"({self.names[worst]}; goal {record['r_hat_goal']:g}), with at least "
            f"{self.effective_size[slowest]:,.0f} effective samples ({self.names[slowest]}; goal "
            f"{record['samples_goal']:,}).",
            f"The best chi-squared is {record['chi_squared']:.1f} for {record['bins']:,} values and "
            f"{len(self.names)} parameters.",
        ]
        if self.setup["method"] == "emulated":
            moved = np.abs(self.shifts).argmax()
            lines.append(
                f"The samples follow the exact posterior: exact values accepted {record['acceptance']:.0%} "
                f"of the emulator's moves, and shifted no mean by more than {abs(self.shifts[moved]):.3f} "
                f"sigma ({self.names[moved]})."
            )
        elif self.setup["source"] == "Emulator":
            lines.append("The samples follow the emulator, uncorrected, with its errors added to the data's.")
        if self.at_limits:
            piled = ", ".join(f"{name} at {limit:g}" for name, limit in self.at_limits.items())
            lines.append(
                f"Samples pile up or are cut off at a limit of the prior, which shapes them: {piled}."
            )
        if record["undefined"]:
            lines.append(
                f"The model was undefined at {record['undefined']:,} of the points tried, which were given "
                "no probability."
            )
        return lines

    def to_xarray(self) -> xr.Dataset:
        """A (chain, draw) variable for each parameter."""
        import xarray as xr

        dims = ("chain", "draw")
        variables = {name: (dims, self.samples[..., i]) for i, name in enumerate(self.names)}
        return xr.Dataset(variables, dict(zip(dims, map(np.arange, self.samples.shape), strict=False)))

    def predict_best(self, source: Source, observables: list[Observable]) -> Floats:
        """The flat values of `observables` at the best fit."""
        return source.evaluator(tuple(observables), (), **self._best_params)([])

    def to_arviz(self) -> Any:
        """A DataTree for ArviZ 1, and an InferenceData for earlier versions."""
        import xarray as xr

        arviz, posterior = _optional("arviz"), self.to_xarray()
        stats = xr.Dataset({"lp": (("chain", "draw"), self.log_probability)}, posterior.coords)
        groups = {"posterior": posterior, "sample_stats": stats}
        return arviz.InferenceData(**groups) if arviz.__version__ < "1" else xr.DataTree.from_dict(groups)

    def to_getdist(self) -> Any:
        """GetDist's MCSamples, which knows the limits of the priors."""
        limits = np.column_stack([self.prior.low, self.prior.high])
        return _optional("getdist").MCSamples(
            samples=list(self.samples),
            loglikes=list(-self.log_probability),
            names=list(self.names),
            ranges=dict(zip(self.names, np.where(np.isfinite(limits), limits, None).tolist(), strict=True)),  # type: ignore[call-overload]
        )

    def __repr__(self) -> str:
        chains, draws, _ = self.samples.shape
        state = "converged" if self.converged else "NOT converged"
        return f"<Chains of {', '.join(self.names)}: {chains} x {draws:,} samples, {state}>"


class NotConverged(GhostgridError):
    """The time ran out. `chains` holds the samples so far, or None if there are none yet."""

    def __init__(self, message: str, chains: Chains | None) -> None:
        super().__init__(message)
        self.chains = chains

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.chains)


def _optional(package: str) -> Any:
    try:
        return importlib.import_module(package)
    except ImportError as error:
        raise GhostgridError(f"This needs {package}: pip install {package}") from error
