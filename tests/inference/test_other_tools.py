"""The examples of docs/fitting.md that use other packages, each skipped without its package."""

import numpy as np
import pytest

import ghostgrid as gg
from tests.inference.toys import linear_problem

# Their own notices are not ours to fix.
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")

POSTERIOR, MEAN, COVARIANCE = linear_problem(2)
SIGMA = np.sqrt(COVARIANCE.diagonal())


@pytest.fixture(scope="module")
def chains():
    return gg.fit(POSTERIOR, method="emcee", starts=1, chains=8)


def assert_posterior(points, weights=None):
    mean = np.average(points, axis=0, weights=weights)
    np.testing.assert_allclose((mean - MEAN) / SIGMA, 0, atol=0.25)
    np.testing.assert_allclose(np.average((points - mean) ** 2, axis=0, weights=weights), SIGMA**2, rtol=0.3)


def test_arviz_agrees_with_our_diagnostics(chains):
    arviz = pytest.importorskip("arviz")
    data = chains.to_arviz()
    r_hat, size = arviz.rhat(data), arviz.ess(data)
    assert [float(r_hat[name]) for name in chains.names] == pytest.approx(chains.r_hat, abs=1e-4)
    assert [float(size[name]) for name in chains.names] == pytest.approx(chains.effective_size, rel=0.03)


def test_getdist(chains):
    pytest.importorskip("getdist")
    samples = chains.to_getdist()
    np.testing.assert_allclose(samples.getMeans(), chains.flat.mean(axis=0))
    assert samples.getUpper("a") == 20


def test_emcee():
    import emcee

    start = MEAN + 0.01 * np.random.default_rng(0).normal(size=(32, 2))
    sampler = emcee.EnsembleSampler(32, 2, POSTERIOR, vectorize=True)
    sampler.run_mcmc(emcee.State(start, random_state=np.random.RandomState(0).get_state()), 500)
    assert_posterior(sampler.get_chain(discard=100, flat=True))


def test_nautilus():
    nautilus = pytest.importorskip("nautilus")
    sampler = nautilus.Sampler(
        POSTERIOR.prior.from_unit, POSTERIOR.log_likelihood, 2, 300, vectorized=True, n_networks=0, seed=0
    )
    sampler.run(n_eff=1000)
    points, log_weights, _ = sampler.posterior()
    assert_posterior(points, np.exp(log_weights))
    evidence = POSTERIOR(MEAN) + np.log(2 * np.pi) + np.linalg.slogdet(COVARIANCE)[1] / 2
    assert sampler.log_z == pytest.approx(evidence, abs=0.15)


def test_cobaya():
    cobaya = pytest.importorskip("cobaya")
    names = POSTERIOR.names

    def log_likelihood(**values):
        return POSTERIOR.log_likelihood([values[name] for name in names])

    info = {
        "likelihood": {"ghostgrid": {"external": log_likelihood, "input_params": list(names)}},
        "params": {
            name: {"prior": {"min": -20, "max": 20}, "ref": mean, "proposal": sigma}
            for name, mean, sigma in zip(names, MEAN, SIGMA, strict=True)
        },
        "sampler": {"mcmc": {"max_samples": 400, "Rminus1_stop": 0, "seed": 0}},
    }
    found = cobaya.run(info, no_mpi=True)[1].products()["sample"]
    assert_posterior(found[list(names)].to_numpy(), found["weight"].to_numpy())
