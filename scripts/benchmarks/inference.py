"""Fits through the emulator, against exact runs and against emcee. The rows on real data need the
[surveys' files](data.md).

- **Mock data.** Noisy mass and luminosity functions of the default model are fitted with 2, 8 and 25
  parameters, with default options.
- **Coverage.** 200 fits of 3 parameters, each to a mock of another true model, count how often the credible
  intervals hold the truth. Each is then checked at another redshift, against the true model and against one
  with the wrong evolution of `smhm_beta`.
- **Bull's fit** has 17 parameters, and the paper's 43 points of g, z and radio data in the right units. Its
  posterior has two modes, and lies against several limits. It is run to 4,000 effective samples, four times
  what its target of time allows for, since a mean of 1,000 is itself uncertain by 0.03 sigma.
- **The long exact run** of Bull's fit uses no emulator, and takes about 15 minutes. Its means and widths are
  therefore stored, in the logarithm where the prior is, with log-probabilities that show that it is still the
  same posterior. `python -m scripts.benchmarks.inference` runs it again.
- **One standard deviation is not resolved.** About half a percent of Bull's posterior lies on a thin ridge
  that reaches to very high `dust_beta`, and sets that parameter's standard deviation. Both runs visit it too
  seldom: importance sampling of the exact model finds eight times the exact run's share of its far end. So
  that row can miss its target. The 68% intervals do not depend on the ridge.
- **emcee** uses its default move on exact quadrature. It is vectorised, and starts from posterior samples.
  On Bull's fit it does not converge, which flatters its count of effective samples.
- **The [joint calibration](calibration.md)** without the emulator is a projection: the fixed number of steps
  in its warm-up, times the measured cost of a step.
"""

import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import emcee
import numpy as np

import ghostgrid as gg
from ghostgrid.inference import diagnostics
from ghostgrid.inference.sampling.sampler import Sampler
from ghostgrid.inference.sampling.state import State
from ghostgrid.tabulation.box import Box
from scripts import calibrate
from scripts.benchmarks.harness import REFERENCE, Row, best_time, load_box, yardstick
from scripts.benchmarks.startup import cpu_seconds

EXACT_RUN = REFERENCE / "bull_posterior.json"


def mock_posterior(parameters: int) -> gg.Posterior:
    """Priors span six of the calibration's standard deviations either way. More parameters get more data."""
    model, random, spread = gg.Model.from_preset(), np.random.default_rng(1), gg.fiducial_samples()
    wanted = [
        gg.LuminosityFunction("i", bins=np.linspace(-23, -18, 11), z=0.3),
        gg.LuminosityFunction("radio", bins=np.linspace(20, 23.5, 11), z=1),
        *(
            gg.MassFunction(bins=np.linspace(9, 11.4, 11), z=z, population=population)
            for z in (0, 1, 2)
            for population in ("star_forming", "passive")
        ),
    ]
    data = []
    for observable in wanted[: max(1, parameters // 2)]:
        values = model.predict(observable).values
        noisy, errors = values * random.normal(1, 0.08, values.size), 0.08 * values
        data.append(gg.Measurement("mock", observable, noisy, errors, errors))
    priors = {}
    for name in list(spread)[:parameters]:
        known, width = model.parameters[name], 6 * spread[name].std()
        priors[name] = (max(known.value - width, known.low), min(known.value + width, known.high))
    return gg.Posterior(model, data, priors)


def mocks() -> Iterator[Row]:
    gg.fit(mock_posterior(2), samples=10)  # so that imports are not timed
    for parameters in (2, 8, 25):
        posterior = mock_posterior(parameters)
        chains, seconds, _ = timed_fit(posterior)
        yield Row(
            f"a fit of {parameters} parameters to {posterior.size} mock values",
            f"{seconds:.1f} s, {chains.record['exact_calls']:,} exact sets",
        )
    for draws in (1000, 10_000):
        seconds = best_time(lambda n=draws: gg.check(chains, posterior.likelihoods[0], n=n), repeats=1)
        yield Row(f"a predictive check of one luminosity function, {draws:,} draws", f"{seconds:.2f} s")


def commands() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        cpu_seconds("ghostgrid init --fit", folder)
        for line in ("ghostgrid fit recipe.toml", "ghostgrid check recipe.toml"):
            yield Row(f"`{line}` on the example recipe", f"{cpu_seconds(line, folder):.1f} s")


def bull_posterior() -> gg.Posterior:
    """The paper's points and likelihood, in the right units: Barlow's form, at the centres of the bins."""
    halos = gg.TabulatedHalos.from_file(REFERENCE / "halo_mass_function.csv")
    data = [
        gg.Likelihood(gg.load_data(name), "barlow", log=name == "mauch-radio", at_centres=True)
        for name in ("gama-g", "gama-z", "mauch-radio")
    ]
    return gg.Posterior(gg.Model.from_preset("bull2017").replace(halos=halos), data, load_box("priors"))


def timed_fit(posterior: gg.Posterior, **options: Any) -> tuple[gg.Chains, float, float]:
    """The chains, and the CPU seconds of all stages and of those after the warm-up."""
    posterior(posterior.prior.from_unit(np.full(len(posterior.names), 0.5)))  # loads the compiled kernels
    start, began = time.process_time(), {}
    chains = gg.fit(
        posterior, progress=lambda stage, _: began.setdefault(stage, time.process_time()), **options
    )
    return chains, time.process_time() - start, time.process_time() - began["sampling"]


def emcee_rate(posterior: gg.Posterior, chains: gg.Chains, steps: int) -> float:
    """Effective samples a CPU second for emcee's default move, vectorised and spared its burn-in."""
    start = emcee.State(chains.samples[:40, -1], random_state=np.random.RandomState(0).get_state())
    sampler = emcee.EnsembleSampler(*start.coords.shape, posterior, vectorize=True)
    began = time.process_time()
    sampler.run_mcmc(start, steps)
    seconds = time.process_time() - began
    return diagnostics.effective_size(sampler.get_chain().swapaxes(0, 1)).min() / seconds


def rate_row(name: str, chains: gg.Chains, seconds: float, theirs: float) -> Row:
    ours = chains.effective_size.min() / seconds
    measured = f"{ours / theirs:,.0f}x ({ours:,.0f} against {theirs:.3g} a second)"
    return Row(f"{name}: effective samples a second, over emcee's", measured, ">= 20x", ours >= 20 * theirs)


def moments(chains: gg.Chains) -> dict[str, list[float]]:
    """Each mean, and two widths. The noise of a standard deviation is from resampling whole chains."""
    standard, random = chains.prior.to_standard(chains.samples), np.random.default_rng(0)
    resampled = [random.choice(standard, len(standard)).std(axis=(0, 1)) for _ in range(100)]
    low, high = np.percentile(standard, [15.865, 84.135], axis=(0, 1))
    found = {
        "means": standard.mean(axis=(0, 1)),
        "intervals": high - low,
        "deviations": standard.std(axis=(0, 1)),
        "noise": np.log(resampled).std(axis=0),
    }
    return {name: values.tolist() for name, values in found.items()}


def record_exact_run(chains: gg.Chains) -> None:
    record = moments(chains) | {
        "exact_sets": chains.record["exact_calls"],
        "effective_samples": round(chains.effective_size.min()),
        "points": chains.samples[:4, -1].tolist(),
        "log_probabilities": chains.log_probability[:4, -1].tolist(),
    }
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
    EXACT_RUN.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def bull() -> Iterator[Row]:
    posterior, exact = bull_posterior(), json.loads(EXACT_RUN.read_text())
    chains, seconds, sampling = timed_fit(posterior, samples=4000)
    best, calls = chains.record["chi_squared"], seconds / yardstick()
    yield Row("Bull's fit: the best chi-squared", f"{best:.1f}", "<= 125", best <= 125)
    measured = (
        f"{calls:,.0f} yardsticks ({seconds:.0f} s; R-hat {chains.r_hat.max():.3f}, "
        f"{chains.effective_size.min():,.0f} effective, {chains.record['exact_calls']:,} exact sets)"
    )
    yield Row("Bull's fit: all stages, to convergence", measured, "<= 3,000", calls <= 3000)
    yield rate_row("Bull's fit after its warm-up", chains, sampling, emcee_rate(posterior, chains, 3500))

    drift = np.abs(posterior(exact["points"]) - exact["log_probabilities"]).max()
    size = f"{exact['exact_sets']:,} sets, {exact['effective_samples']:,} effective"
    yield Row(
        f"the long exact run ({size}): its log-probabilities today", f"within {drift:.3f}", "0.1", drift < 0.1
    )
    yield from against_exact(chains, exact)


def against_exact(chains: gg.Chains, exact: dict[str, Any]) -> Iterator[Row]:
    ours, name = moments(chains), "Bull's fit against it: the worst"
    shift = np.abs(np.subtract(ours["means"], exact["means"]) / exact["deviations"]).max()
    yield Row(f"{name} mean", f"{shift:.3f} sigma", "<= 0.1", shift <= 0.1)
    interval, deviation = (
        np.abs(np.divide(ours[key], exact[key]) - 1) for key in ("intervals", "deviations")
    )
    yield Row(f"{name} width of a 68% interval", f"{interval.max():.1%}", "<= 10%", interval.max() <= 0.1)
    worst, following = np.argsort(-deviation)[:2]
    noise = np.hypot(ours["noise"], exact["noise"])[worst]
    measured = (
        f"{deviation[worst]:.1%} ({chains.names[worst]}, whose noise is at least {noise:.0%}); "
        f"the next is {deviation[following]:.1%}"
    )
    yield Row(f"{name} standard deviation", measured, "<= 10%", deviation[worst] <= 0.1)


def stored_emulator() -> Iterator[Row]:
    """A posterior with one mode, on which emcee does converge."""
    model = gg.Model.from_preset()
    data = [gg.Likelihood(gg.load_data(name), floor=0.05) for name in ("gama-g", "gama-z", "mauch-radio")]
    widths = {"smhm_norm": 0.012, "smhm_log_m1": 0.3, "smhm_beta": 0.4, "smhm_gamma": 0.2, "sfr_offset": 0.3}
    box = {name: (model.params[name] - width, model.params[name] + width) for name, width in widths.items()}
    with tempfile.TemporaryDirectory() as folder:
        wanted = [term.observable for term in data]
        table = gg.tabulate(model, wanted, gg.Sobol(box, 2048), Path(folder, "table.zarr"), workers=1)
        emulator = gg.Emulator.fit(table)
    chains, seconds, _ = timed_fit(gg.Posterior(emulator, data, box), method="tempered", samples=20_000)
    theirs = emcee_rate(gg.Posterior(model, data, box), chains, 1200)
    yield rate_row("5 parameters on a stored emulator", chains, seconds, theirs)


def synthetic(fits: int = 200) -> Iterator[Row]:
    """Fits to noisy mass functions of known models, checked at another redshift, with and without a fault."""
    model, random = gg.Model.from_preset("literature"), np.random.default_rng(0)
    priors = {"smhm_norm": (0.03, 0.05, "log"), "smhm_log_m1": (11.3, 11.9), "smhm_sigma": (0.05, 0.3)}

    def observe(z: float, **params: float) -> gg.Likelihood:
        smf = gg.MassFunction(bins=np.linspace(9.5, 11.3, 10), z=z)
        values = model.predict(smf, **params).values * 10 ** random.normal(0, 0.05, smf.size)
        return gg.Likelihood(
            gg.Measurement("mock", smf, values, 0 * values, 0 * values), log=True, floor=0.05
        )

    ranks, true, wrong = [], [], []
    for seed, truth in enumerate(Box(priors).random(fits, random)):
        params = dict(zip(priors, truth, strict=True))
        chains = gg.fit(
            gg.Posterior(model, observe(0, **params), priors), chains=16, samples=400, starts=2, seed=seed
        )
        ranks.append((chains.flat < truth).mean(axis=0))
        for found, fault in ((true, {}), (wrong, {"smhm_beta_z": 0.0})):
            found.append(gg.check(chains, observe(1, **params, **fault), n=400, seed=seed).p_values)
    for level in (0.68, 0.95):
        covered = (np.abs(np.array(ranks) - 0.5) < level / 2).mean()
        margin = 2 * np.sqrt(level * (1 - level) / fits)
        name, target = (
            f"truths within {level:.0%} intervals, {fits} fits",
            f"within {100 * margin:.0f} points",
        )
        yield Row(name, f"{covered:.1%}", target, abs(covered - level) <= margin)
    for name, found, target in (("true", true, "about 5%"), ("wrong", wrong, "most, by PCA")):
        rates = {key: np.mean([p[key] < 0.05 for p in found if key in p]) for key in found[0]}
        met = (
            rates["pca"] > 0.5 if found is wrong else max(rates.values()) <= 0.05 + 2 * np.sqrt(0.0475 / fits)
        )
        yield Row(
            f"{name} models with p < 0.05", ", ".join(f"{k} {r:.0%}" for k, r in rates.items()), target, met
        )


def calibration() -> Iterator[Row]:
    posterior = calibrate.posterior()
    chains, seconds, _ = timed_fit(posterior, **calibrate.OPTIONS)
    sets = chains.record["exact_calls"]
    yield Row("joint calibration through the emulator", f"{seconds:.0f} s, {sets:,} exact sets")

    # Without the emulator it is too slow to run here, so a set is timed. The warm-up's length is fixed.
    sampler = Sampler(posterior, State(), emulate=False, stand_in=None, seed=0, **calibrate.OPTIONS)
    points, start = sampler.around_modes(1024, 1.0, np.random.default_rng(0)), time.process_time()
    sampler.exact(points)
    each = (time.process_time() - start) / len(points)
    ratio = each * sampler.warm_up_steps / seconds
    measured = f"{ratio:.0f}x as long ({sampler.warm_up_steps:,} sets at a measured {1e3 * each:.2f} ms)"
    yield Row("the same without it, warm-up alone, projected", measured, ">= 3x", ratio >= 3)


def fiducial() -> Iterator[Row]:
    for name, offsets in calibrate.offsets(gg.Model.from_preset(), list(calibrate.FLOORS)).items():
        if limit := calibrate.GOALS.get(name):
            median = np.median(offsets)
            yield Row(
                f"`fiducial` against {name}: the median offset",
                f"{median:.3f} dex",
                f"<= {limit}",
                median <= limit,
            )


def measure() -> Iterator[Row]:
    for part in (mocks, commands, synthetic, stored_emulator, bull, calibration, fiducial):
        yield from part()


if __name__ == "__main__":
    record_exact_run(gg.fit(bull_posterior(), method="tempered", samples=1800, seed=2, budget=10**5))
