"""Bull's fit and the joint calibration, through the emulator and without.

It takes about a quarter of an hour, and needs the surveys' files (docs/data.md).
"""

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
from scripts.benchmarks.harness import REFERENCE, Row, load_box, yardstick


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
    start = emcee.State(chains.samples[:, -1], random_state=np.random.RandomState(0).get_state())
    sampler = emcee.EnsembleSampler(*start.coords.shape, posterior, vectorize=True)
    began = time.process_time()
    sampler.run_mcmc(start, steps)
    seconds = time.process_time() - began
    return diagnostics.effective_size(sampler.get_chain().swapaxes(0, 1)).min() / seconds


def rate_row(name: str, chains: gg.Chains, seconds: float, theirs: float) -> Row:
    ours = chains.effective_size.min() / seconds
    measured = f"{ours / theirs:,.0f}x ({ours:,.0f} against {theirs:.3g} a second)"
    return Row(
        f"effective samples against emcee on quadrature, {name}", measured, ">= 20x", ours >= 20 * theirs
    )


def bull() -> Iterator[Row]:
    posterior = bull_posterior()
    chains, seconds, _ = timed_fit(posterior)
    best, calls = chains.record["chi_squared"], seconds / yardstick()
    yield Row("Bull's 17 parameters: best chi-squared", f"{best:.1f}", "<= 125", best <= 125)
    measured = (
        f"{calls:,.0f} yardsticks ({seconds:.0f} s; R-hat {chains.r_hat.max():.3f}, "
        f"{chains.effective_size.min():,.0f} effective, {chains.record['exact_calls']:,} exact sets)"
    )
    yield Row("the same: all stages, to convergence", measured, "<= 3,000", calls <= 3000)

    # Longer, since with 1,000 effective samples a mean is itself uncertain by 0.03 sigma.
    chains, _, sampling = timed_fit(posterior, samples=4000, seed=1)
    yield rate_row("17 parameters, corrected", chains, sampling, emcee_rate(posterior, chains, 5000))
    exact, seconds, _ = timed_fit(posterior, method="tempered", samples=1200, seed=2)
    ours, theirs = (posterior.prior.to_standard(found.flat) for found in (chains, exact))
    shift = np.abs((ours.mean(axis=0) - theirs.mean(axis=0)) / theirs.std(axis=0)).max()
    width = np.abs(ours.std(axis=0) / theirs.std(axis=0) - 1).max()
    size = (
        f"{exact.record['exact_calls']:,} sets, {seconds:.0f} s, {exact.effective_size.min():,.0f} effective"
    )
    yield Row("the exact run for comparison", size)
    yield Row("means against it, at worst", f"{shift:.3f} sigma", "<= 0.1", shift <= 0.1)
    yield Row("widths against it, at worst", f"{width:.1%}", "<= 10%", width <= 0.1)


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
    theirs = emcee_rate(gg.Posterior(model, data, box), chains, 1500)
    yield rate_row("5 parameters, a stored emulator", chains, seconds, theirs)


def synthetic(fits: int = 100) -> Iterator[Row]:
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
        chains = gg.fit(gg.Posterior(model, observe(0, **params), priors), starts=4, seed=seed)
        ranks.append((chains.flat < truth).mean(axis=0))
        for found, fault in ((true, {}), (wrong, {"smhm_beta_z": 0.0})):
            found.append(gg.check(chains, observe(1, **params, **fault), seed=seed).p_values)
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
    sampler = Sampler(
        posterior, State(), emulate=False, stand_in=None, seed=0, report=str, **calibrate.OPTIONS
    )
    points, start = sampler.around_modes(4096, 1.0, np.random.default_rng(0)), time.process_time()
    for batch in np.split(points, 4):
        sampler.exact(batch)
    each = (time.process_time() - start) / len(points)
    ratio = each * sampler.warm_up_steps / seconds
    measured = f"{ratio:.0f}x as long ({sampler.warm_up_steps:,} sets at a measured {1e3 * each:.2f} ms)"
    yield Row("the same without it, warm-up alone, projected", measured, ">= 3x", ratio >= 3)


def fiducial() -> Iterator[Row]:
    for name, offsets in calibrate.offsets(gg.Model.from_preset(), list(calibrate.FLOORS)).items():
        if limit := calibrate.GOALS.get(name):
            median = np.median(offsets)
            yield Row(f"fiducial against {name}", f"{median:.3f} dex", f"<= {limit}", median <= limit)


def measure() -> Iterator[Row]:
    for part in (fiducial, synthetic, stored_emulator, bull, calibration):
        yield from part()
