import numpy as np
import pytest
from scipy import stats

import ghostgrid as gg
from ghostgrid.inference import diagnostics
from ghostgrid.inference.sampling import sampler
from ghostgrid.inference.sampling.state import State
from ghostgrid.inference.sampling.surrogate import Surrogate
from tests.inference.toys import X, linear_problem, measured, polynomial, two_modes

QUICK = {"starts": 8, "samples": 2000}


def assert_gaussian(chains, mean, covariance):
    sigma = np.sqrt(covariance.diagonal())
    assert chains.converged
    np.testing.assert_allclose((chains.flat.mean(axis=0) - mean) / sigma, 0, atol=0.08)
    np.testing.assert_allclose((np.cov(chains.flat.T) - covariance) / np.outer(sigma, sigma), 0, atol=0.1)
    np.testing.assert_allclose((chains.best - mean) / sigma, 0, atol=0.05)


@pytest.mark.parametrize("method", ["tempered", "emulated", "emcee"])
def test_every_method_recovers_a_gaussian(method):
    posterior, mean, covariance = linear_problem(4)
    chains = gg.fit(posterior, method=method, **QUICK)
    assert_gaussian(chains, mean, covariance)
    assert not chains.at_limits
    np.testing.assert_allclose(chains.log_probability[:, -1], posterior(chains.samples[:, -1]), atol=1e-8)


@pytest.mark.parametrize("method", ["tempered", "emulated", "emcee"])
def test_two_modes_get_their_weights(method):
    chains = gg.fit(two_modes(), method=method, starts=16)
    assert (chains.flat[:, 0] < 0).mean() == pytest.approx(0.25, abs=0.05)


def test_exact_values_correct_a_biased_emulator_and_report_the_shift(monkeypatch):
    posterior, mean, covariance = linear_problem(2)
    bias = 0.5 * np.sqrt(covariance[0, 0])
    honest = Surrogate.__call__
    monkeypatch.setattr(Surrogate, "__call__", lambda self, theta: honest(self, theta) + bias)
    monkeypatch.setattr(sampler, "_MOST_TRAININGS", 1)
    chains = gg.fit(posterior, method="emulated", starts=2, samples=4000)
    assert_gaussian(chains, mean, covariance)
    np.testing.assert_allclose(chains.shifts, [0.5, 0], atol=0.06)
    assert 0.6 < chains.record["acceptance"] < 0.85


def test_a_chain_stuck_where_the_emulator_is_too_low_is_freed():
    posterior, mean, covariance = linear_problem(2)
    options = {"emulate": True, "stand_in": None, "chains": 8, "starts": 1, "seed": 0}
    run = sampler.Sampler(posterior, State(), **options)
    while not run.state.steps:
        run.advance()
    run.state.draws[-1, 0, -1] -= 30
    while len(run.state.draws) < 1200:
        run.advance()
    moved = (np.diff(run.state.draws[:, 0, 0]) != 0).nonzero()[0]
    assert 64 <= moved[0] < 600
    assert run.state.trainings == 2
    late = posterior.prior.from_normal(run.state.draws[600:, :, :2]).reshape(-1, 2)
    np.testing.assert_allclose((late.mean(axis=0) - mean) / np.sqrt(covariance.diagonal()), 0, atol=0.1)


def test_maximise_lists_the_modes():
    values = 109 + X
    found = gg.maximise(
        gg.Posterior(two_modes().source, measured(values), {"a": (-2.5, 15), "b": (-9, 9)}), 16
    )
    assert [round(mode.params["a"], 2) for mode in found] == [9, -2.5]
    assert [mode.chi_squared for mode in found] == pytest.approx([0, 1.5**2 * len(X)], abs=0.01)
    assert sum(mode.starts for mode in found) == 16


def test_samples_that_pile_up_at_a_limit_are_named():
    posterior = gg.Posterior(
        polynomial(3), measured(101 + X), {"a": (1.3, 5), "b": (-9, 9), "c": (-0.01, 0.01)}
    )
    chains = gg.fit(posterior, starts=2)
    assert chains.at_limits == {"a": 1.3}
    assert "pile up" in chains.describe()[-1]
    expected = stats.truncnorm(0.3 * np.sqrt(12), np.inf, 1, 1 / np.sqrt(12))
    assert chains.flat[:, 0].mean() == pytest.approx(expected.mean(), abs=0.1 * expected.std())


@pytest.mark.parametrize(("sigmas", "named"), [(0.7, ["a"]), (2.5, [])])
def test_a_limit_that_cuts_off_the_posterior_is_named(sigmas, named):
    priors = {"a": (-5, 1 + sigmas / np.sqrt(len(X))), "b": (-9, 9)}
    assert list(gg.fit(gg.Posterior(polynomial(2), measured(101 + X), priors), starts=2).at_limits) == named


def test_running_out_of_time_is_never_silent():
    with pytest.raises(gg.NotConverged, match="NOT converged: R-hat") as stopped:
        gg.fit(linear_problem(2)[0], samples=10**6, budget=2.5, starts=1, chains=4)
    assert not stopped.value.chains.converged
    assert "NOT converged" in repr(stopped.value.chains)


def autoregressive(memory, shape=(16, 2000, 1)):
    samples = np.random.default_rng(0).normal(size=shape)
    for draw in range(1, shape[1]):
        samples[:, draw] = memory * samples[:, draw - 1] + np.sqrt(1 - memory**2) * samples[:, draw]
    return samples


@pytest.mark.parametrize("memory", [0.0, 0.5, 0.9])
def test_effective_size_of_an_autoregressive_process(memory):
    samples = np.exp(3 * autoregressive(memory))  # ranks make a heavy tail harmless
    assert diagnostics.effective_size(samples) == pytest.approx(
        samples.size * (1 - memory) / (1 + memory), 0.12
    )
    assert diagnostics.r_hat(samples) < 1.02


@pytest.mark.parametrize("fault", ["centre", "spread", "drift", "frozen"])
def test_r_hat_sees_chains_that_disagree(fault):
    samples = autoregressive(0.0, (4, 500, 1))
    chain = np.arange(4)[:, None, None]
    drift = np.linspace(0, 3, 500)[:, None]
    faulty = {
        "centre": samples + chain,
        "spread": samples * 3**chain,
        "drift": samples + drift,
        "frozen": 0 * samples,
    }
    assert diagnostics.r_hat(faulty[fault]) > 1.1
