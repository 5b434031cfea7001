import pickle

import numpy as np
import pytest
from scipy import stats

import ghostgrid as gg
from tests.inference.toys import CURVE, X, measured, polynomial

RANDOM = np.random.default_rng(3)
VALUES = 100 + RANDOM.normal(0, 3, len(X))
THETA = RANDOM.normal(0, 2, (5, 2))
MODEL = 100 + THETA[:, :1] + THETA[:, 1:] * X
COVARIANCE = 4 * 0.6 ** np.abs(np.subtract.outer(range(len(X)), range(len(X))))
SKEWED = gg.Measurement("skewed", CURVE, VALUES, np.full(len(X), 2.0), np.full(len(X), 3.0))
CORRELATED = measured(VALUES, 2.0, covariance=COVARIANCE)


def assert_matches(likelihood, expected):
    """But for a constant."""
    found = gg.Posterior(polynomial(2), likelihood, {"a": (-9, 9), "b": (-9, 9)}).log_likelihood(THETA)
    np.testing.assert_allclose(found - found[0], np.array(expected) - expected[0], atol=1e-9)


def test_gaussian_takes_the_mean_error_or_the_covariance():
    assert_matches(gg.Likelihood(SKEWED, "gaussian"), stats.norm(VALUES, 2.5).logpdf(MODEL).sum(axis=1))
    assert_matches(CORRELATED, stats.multivariate_normal(VALUES, COVARIANCE).logpdf(MODEL))


@pytest.mark.parametrize("data", [SKEWED, CORRELATED])
def test_the_default_form_is_the_measurements_chi_squared_with_its_floor(data):
    posterior = gg.Posterior(polynomial(2), gg.Likelihood(data, floor=0.01), {"a": (-9, 9), "b": (-9, 9)})
    np.testing.assert_allclose(posterior.chi_squared(THETA), data.chi_squared(MODEL, 0.01), rtol=1e-4)


def test_barlows_series_in_dex_takes_model_minus_data():
    below, above = -np.log10(1 - 2 / VALUES), np.log10(1 + 3 / VALUES)
    x, skew = np.log10(MODEL / VALUES) / ((above + below) / 2), (above - below) / (above + below)
    expected = (x**2 * (1 - 2 * skew * x + 5 * (skew * x) ** 2)).sum(axis=1)
    assert_matches(gg.Likelihood(SKEWED, "barlow", log=True), -expected / 2)


def test_a_shared_normalisation_keeps_its_determinant():
    for data, own in ((CORRELATED, COVARIANCE), (measured(VALUES, 2.0), 4 * np.eye(len(X)))):
        expected = [
            stats.multivariate_normal(m, own + 0.05**2 * np.outer(m, m)).logpdf(VALUES) for m in MODEL
        ]
        assert_matches(gg.Likelihood(data, normalisation=0.05), expected)


def test_students_tails():
    assert_matches(
        gg.Likelihood(measured(VALUES, 2.0), student=4), stats.t(4, VALUES, 2).logpdf(MODEL).sum(1)
    )


def test_poisson_counts_empty_bins():
    counts, exposure = np.arange(len(X)) % 4, np.full(len(X), 0.02)
    data = measured(np.maximum(counts, 1) / exposure, 50.0, exposure=exposure, upper_limits=counts == 0)
    assert_matches(gg.Likelihood(data, "poisson"), stats.poisson(MODEL * exposure).logpmf(counts).sum(axis=1))


@pytest.mark.parametrize("log", [False, True])
def test_an_upper_limit_is_a_measurement_of_zero(log):
    limits = measured(np.full(len(X), 90.0), 30.0, upper_limits=np.ones(len(X), bool))
    assert_matches(gg.Likelihood(limits, log=log), stats.norm(0, 30).logpdf(MODEL).sum(axis=1))


def test_incompleteness_dims_only_the_faint_end():
    model, data = gg.Model.from_preset("literature"), gg.load_data("gama-r-fit")
    term = gg.Likelihood(data, floor=0.1, incomplete_beyond=-19)
    posterior = gg.Posterior(model, term, {"incompleteness": (0, 1), "sfr_offset": (-1, 1)})
    magnitudes = data.observable.axes[0].values
    seen = model.predict(data.observable, sfr_offset=0.1).values * 10 ** (
        -0.2 * np.maximum(magnitudes + 19, 0)
    )
    assert posterior.chi_squared([0.2, 0.1]) == pytest.approx(data.chi_squared(seen, 0.1), rel=1e-6)
    with pytest.raises(gg.GhostgridError, match="needs a prior of its own"):
        gg.Posterior(model, term, {"sfr_offset": (-1, 1)})


@pytest.mark.parametrize(
    "term",
    [
        gg.Likelihood(SKEWED),
        gg.Likelihood(CORRELATED, normalisation=0.1),
        gg.Likelihood(CORRELATED, log=True),
    ],
)
def test_replicas_have_a_chi_squared_of_one_for_each_bin(term):
    replicas = term.replicate(np.tile(VALUES, (4000, 1)), np.random.default_rng(0))
    if term.normalisation:
        expected = COVARIANCE + 0.01 * np.outer(VALUES, VALUES)
        np.testing.assert_allclose(np.cov(replicas.T), expected, rtol=0.08)
    else:
        mirrored = VALUES**2 / replicas if term.log else 2 * VALUES - replicas
        assert np.square(term.misfit(mirrored)[0]).mean() == pytest.approx(1, abs=0.03)


def test_priors_have_their_densities_and_quantiles():
    priors = {
        "a": gg.Gaussian(1, 2, low=0),
        "b": gg.LogGaussian(2, 0.1),
        "c": (1, 10, "log"),
        "d": {"mean": -1, "sigma": 0.5},
    }
    known = [
        stats.truncnorm(-0.5, 24.5, 1, 2),
        stats.lognorm(0.1 * np.log(10), 0, 2),
        stats.loguniform(1, 10),
    ]
    known.append(stats.norm(-1, 0.5))
    posterior = gg.Posterior(polynomial(4), measured(VALUES), priors)
    unit = np.random.default_rng(0).random((50, 4))
    theta = posterior.prior.from_unit(unit)
    np.testing.assert_allclose(theta.T, [p.ppf(u) for p, u in zip(known, unit.T, strict=True)], rtol=1e-9)
    expected = sum(p.logpdf(column) for p, column in zip(known, theta.T, strict=True))
    np.testing.assert_allclose(posterior(theta) - posterior.log_likelihood(theta), expected, atol=1e-9)
    assert posterior([-0.1, 2, 2, 0]) == -np.inf
    assert pickle.loads(pickle.dumps(posterior))(theta[0]) == pytest.approx(posterior(theta)[0])


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ({"sfr_sigma": (-1, 1)}, "reaches outside this source's range, 0.005 to 2"),
        ({"sfr_sigma": gg.Gaussian(0.1, 0.1)}, "Give it a low and a high"),
        ({"sfr_sigm": (0.1, 1)}, "Did you mean 'sfr_sigma'"),
        ({"sfr_sigma": {"mean": 0.3}}, "sigma must be a number"),
        ({}, "Give a dict"),
    ],
)
def test_priors_are_checked_against_the_source(priors, message):
    with pytest.raises(gg.GhostgridError, match=message):
        gg.Posterior(gg.Model.from_preset("literature"), "stach-870", priors)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gg.Likelihood(gg.load_data("stach-870-cumulative")), "its points are correlated"),
        (lambda: gg.Likelihood(gg.load_data("gama-r-fit")), "Give an error floor"),
        (lambda: gg.Likelihood(CORRELATED, "barlow"), "would ignore"),
        (lambda: gg.Likelihood(SKEWED, "poisson"), "has no counts"),
        (lambda: gg.Posterior(polynomial(1), [SKEWED, SKEWED], {"a": (0, 1)}), "would count double"),
        (lambda: gg.Posterior(polynomial(1), SKEWED, {"a": (0, 1)})([1, 2]), "with the columns a"),
    ],
)
def test_what_would_give_a_wrong_answer_is_refused(make, message):
    with pytest.raises(gg.GhostgridError, match=message):
        make()
