"""`fit`: sampling a posterior until it has converged."""

import contextlib
import dataclasses
import functools
import os
import time
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ghostgrid.arguments import as_choice, as_count, as_number
from ghostgrid.emulation.emulator import MAX_SEED, Emulator
from ghostgrid.emulation.progress import Progress, part
from ghostgrid.errors import GhostgridError
from ghostgrid.inference import diagnostics
from ghostgrid.inference.chains import Chains, NotConverged
from ghostgrid.inference.optimise import MAX_STARTS, polish
from ghostgrid.inference.posterior import Posterior
from ghostgrid.inference.sampling.ensemble import Ensemble
from ghostgrid.inference.sampling.sampler import Sampler
from ghostgrid.inference.sampling.state import Checkpoints, State, require_same_fit
from ghostgrid.observables import to_dict
from ghostgrid.sources.model import Model
from ghostgrid.storage import Location, require_vacant
from ghostgrid.storage.records import as_json

METHODS = ("emulated", "tempered", "emcee")
MAX_PARAMETERS = 100
CHECKPOINT_SECONDS = 5.0

_FEWEST_JUDGED = 32  # draws in a chain: with fewer, the diagnostics could pass by chance
_POLISHED = 4  # of the best samples, and as many of the best modes


def fit(
    posterior: Posterior,
    path: Location | None = None,
    *,
    method: str | None = None,
    samples: int = 1000,
    r_hat: float = 1.05,
    budget: float = 3600.0,
    chains: int = 64,
    starts: int = 64,
    seed: int = 0,
    progress: Progress | None = None,
) -> Chains:
    """Sample until every parameter has `samples` effective samples and an R-hat of at most `r_hat`.

    >>> chains = fit(Posterior(model, "gama-r", {"sfr_offset": (-1, 1)}), "chains.zarr")

    Args:
        posterior: Of up to 100 parameters.
        path: Where to store the result. The same call resumes from the checkpoints kept beside it, or
            returns the finished result.
        method: "emulated" steps on an emulator and corrects it with exact quadrature. It is the default for
            a Model, and for an emulator whose model can be rebuilt. "tempered" is the same sampler on the
            source alone, and "emcee" that package's ensemble with differential moves.
        budget: Seconds after which `NotConverged` is raised, with the samples so far.
        chains: How many run side by side.
        starts: How many searches for modes there are.
        seed: The same seed gives the same samples, however often the fit is stopped and resumed.
        progress: Called with the name of a stage and the fraction that is done.
    """
    if not isinstance(posterior, Posterior):
        raise GhostgridError(f"fit takes a Posterior(source, data, priors), not {posterior!r}.")
    as_count("The number of fitted parameters", len(posterior.names), 1, MAX_PARAMETERS)
    goals = as_number("r_hat", r_hat, 1.001, 2.0), as_count("samples", samples, 10, 10**6)
    budget, began = as_number("budget (s)", budget, 0, 1e8, "s"), time.monotonic()
    options = {
        "chains": as_count("chains", chains, 4, 1024),
        "starts": as_count("starts", starts, 1, MAX_STARTS),
        "seed": as_count("seed", seed, 0, MAX_SEED),
    }
    method, exact = _method_and_target(posterior, method)
    setup = as_json(posterior.describe() | {"method": method, **options, "probes": _probes(posterior)})
    result = None if path is None else _local(path)
    checkpoints = None if result is None else Checkpoints(result, setup)
    found = None if result is None else _finished(result, setup, goals)
    if found is None:
        state, report = checkpoints.load(exact) if checkpoints else State(), part(progress)
        sampler = (Ensemble if method == "emcee" else Sampler)(
            exact,
            state,
            emulate=method == "emulated",
            stand_in=None if exact is posterior else posterior,
            **options,
        )
        # One thread is as fast on matrices this small, and gives the same samples on any number of cores.
        with threadpool_limits(1):
            converged = _run(sampler, goals, began + budget, checkpoints, report)
            found = _chains(sampler, setup, goals) if _has_draws(sampler) else None
        if found is None or not converged:
            remedy = "Run it again to go on from there." if checkpoints else "Raise budget."
            raise NotConverged(f"The budget of {budget:g} s ran out. {_shortfall(found)} {remedy}", found)
        if result is not None:
            found.save(result)
        report("done", 1.0)
    if checkpoints:
        checkpoints.remove()
    return found


def _run(
    sampler: Sampler,
    goals: tuple[float, int],
    deadline: float,
    checkpoints: Checkpoints | None,
    report: Progress,
) -> bool:
    """Advance until the goals are met, or else the deadline. However that ends, every whole turn is saved."""
    state, saved = sampler.state, time.monotonic()
    whole = dataclasses.replace(state)
    try:
        while (share := _share_of_goals(sampler, *goals)) < 1 and time.monotonic() < deadline:
            done = 0.6 + 0.4 * share if state.steps else 0.6 * state.rung / len(sampler.ladder)
            sampler.report = functools.partial(_report_at, report, done)
            sampler.report("sampling" if state.steps else "warming up")
            start = time.monotonic()
            sampler.advance()
            state.seconds += time.monotonic() - start
            whole = dataclasses.replace(state)
            if checkpoints and time.monotonic() - saved >= CHECKPOINT_SECONDS:
                checkpoints.save(whole)
                saved = time.monotonic()
    finally:
        if checkpoints:
            checkpoints.save(whole)
    return share >= 1


def _report_at(report: Progress, done: float, stage: str) -> None:
    report(stage, done)


def _shortfall(found: Chains | None) -> str:
    if found is None:
        return "NOT converged: the warm-up is not over."
    if found.converged:
        return "NOT converged: the chains meet their goals so far, but are too short to judge."
    return found.describe()[0]


def _method_and_target(posterior: Posterior, method: str | None) -> tuple[str, Posterior]:
    """The method, and the posterior that the samples will follow."""
    source = posterior.source
    if method is not None and as_choice("method", method, METHODS) != "emulated":
        return method, posterior
    if not len(posterior.varied):
        return "tempered", posterior
    if not isinstance(source, Emulator):
        return method or ("emulated" if isinstance(source, Model) else "tempered"), posterior
    components = source.provenance.source.get("components", {})
    if method is None and not (components and all(item["built_in"] for item in components.values())):
        return "tempered", posterior
    try:
        model: Any = source.provenance.model()
    except GhostgridError as error:
        raise GhostgridError(
            "This emulator's model cannot be rebuilt to correct it. Fit the Model itself, or sample the "
            f"emulator alone with method='tempered'. The cause: {error}"
        ) from None
    held = posterior.describe()["fixed"]
    return "emulated", Posterior(model, posterior.likelihoods, posterior.prior.to_dict(), held)


def _local(path: Location) -> Path:
    if not isinstance(path, str | os.PathLike) or "://" in str(path) or not Path(path).name:
        raise GhostgridError(f"path must name a local folder, such as 'chains.zarr', not {path!r}.")
    return Path(path).expanduser()


def _probes(posterior: Posterior) -> list[float]:
    """The log-likelihood at a few fixed points, compressed so that rounding does not matter."""
    theta = posterior.prior.from_normal(
        0.5 * np.sin(np.outer([0, 1, 2], np.arange(1, len(posterior.names) + 1)))
    )
    return np.arcsinh(np.maximum(posterior.unchecked_log_likelihood(theta), -1e300)).tolist()


def require_fit_of(posterior: Posterior, chains: Chains, path: Path) -> None:
    """Refuse chains that were sampled from another posterior."""
    wanted = chains.setup | as_json(posterior.describe() | {"probes": _probes(posterior)})
    require_same_fit(path, chains.setup, wanted)


def _finished(path: Path, setup: dict[str, Any], goals: tuple[float, int]) -> Chains | None:
    with contextlib.suppress(GhostgridError):
        require_vacant(path)
        return None
    chains = Chains.load(path)
    require_same_fit(path, chains.setup, setup)
    if not chains.meets(*goals):
        raise GhostgridError(
            f"{path} holds this fit, finished to lower goals, and is never overwritten. Choose another path."
        )
    return chains


def _has_draws(sampler: Sampler) -> bool:
    return bool(sampler.state.steps) and sampler.kept().shape[1] >= diagnostics.FEWEST_DRAWS


def _share_of_goals(sampler: Sampler, r_hat: float, samples: int) -> float:
    """1 or more once they are met."""
    if not _has_draws(sampler):
        return 0.0
    theta = sampler.prior.from_normal(sampler.kept()[..., :-2])
    share = diagnostics.effective_size(theta).min() / samples
    share = min(share, theta.shape[1] / _FEWEST_JUDGED)
    return float(min(share, (r_hat - 1) / max(diagnostics.r_hat(theta).max() - 1, 1e-9)))


def _chains(sampler: Sampler, setup: dict[str, Any], goals: tuple[float, int]) -> Chains:
    state, kept, posterior, start = sampler.state, sampler.kept(), sampler.posterior, time.monotonic()
    theta, exact = sampler.prior.from_normal(kept[..., :-2]), kept[..., -2]
    flat, count = theta.reshape(-1, theta.shape[-1]), min(_POLISHED, len(state.modes))
    log_probability = exact + sampler.prior.log_density(flat).reshape(exact.shape)
    leaders = flat[np.unique(-exact.ravel(), return_index=True)[1][:count]]
    best = polish(posterior, np.vstack([leaders, sampler.prior.from_normal(state.modes[: count // 2])]))[0][0]
    record = {
        "r_hat_goal": goals[0],
        "samples_goal": goals[1],
        "chi_squared": posterior.chi_squared(best),
        "bins": posterior.size,
        "acceptance": state.accepted / state.proposed if state.proposed else 1.0,
        **{
            name: getattr(state, name) for name in ("exact_calls", "emulated_calls", "trainings", "undefined")
        },
        "seconds": state.seconds + time.monotonic() - start,
    }
    found = Chains(theta, log_probability, exact - kept[..., -1], best, setup, record)
    if isinstance(posterior.source, Model):
        # Lets a later check tell that the model it is given has been edited since.
        observables = [term.observable for term in posterior.likelihoods]
        values = found.predict_best(posterior.source, observables)
        record["prediction"] = {"observables": list(map(to_dict, observables)), "values": values.tolist()}
    return dataclasses.replace(found, record=record)
