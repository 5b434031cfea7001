import dataclasses
import math

import numpy as np
import pytest
from scipy.optimize import least_squares

import ghostgrid as gg
from ghostgrid.forecasting.noise import campaign_covariance
from ghostgrid.physics.parameters import Parameter

X = np.linspace(0, 2, 9)
PAIR = ["smhm_log_m1", "submm_offset"]


class Decay(gg.Source):
    """a exp(-b x), with b on a small scale and bounded below."""

    parameters = property(
        lambda _: {"a": Parameter(3.0), "b": Parameter(2e-6, 0.0), "idle": Parameter(0.5, 0, 1)}
    )

    def _compile(self, observables, vary, fixed):
        def kernel(theta):
            p = fixed | dict(zip(vary, theta.T[..., None], strict=True))
            return p["a"] * np.exp(-1e6 * p["b"] * X) * np.ones((len(theta), 1))

        return kernel


DATA = gg.Measurement("decay", gg.SFRFunction(at=X), np.ones(9), np.full(9, 0.05), np.full(9, 0.15))


@pytest.mark.parametrize("b", [2e-6, 0.0])
def test_the_closed_form_within_bounds_and_on_one(b):
    slopes = np.exp(-1e6 * b * X) * np.array([np.ones(9), -3e6 * X]) / 0.1
    expected = slopes @ slopes.T + np.diag([0.2**-2, 0])
    result = gg.fisher(Decay(), DATA, ["a", "b"], priors={"a": 0.2}, b=b)
    np.testing.assert_allclose(result.fisher, expected, rtol=1e-6)
    np.testing.assert_allclose(result.covariance, np.linalg.inv(expected), rtol=1e-6)
    np.testing.assert_allclose(result.conditional_sigma, expected.diagonal() ** -0.5, rtol=1e-6)


def test_a_measurements_covariance_is_used():
    covariance = 0.01 * np.eye(9) + 0.04
    data = gg.Measurement(
        "c", DATA.observable, DATA.values, *np.full((2, 9), 0.05**0.5), covariance=covariance
    )
    slope = np.exp(-2 * X)
    assert gg.fisher(Decay(), data, "a").fisher == pytest.approx(slope @ np.linalg.solve(covariance, slope))


TRUTH = 3 * np.exp(-2 * X)
EXACT = gg.Measurement("exact", DATA.observable, TRUTH, 0.02 * TRUTH, 0.02 * TRUTH, exposure=np.full(9, 1e4))


@pytest.mark.parametrize(
    "options",
    [{}, {"form": "poisson"}, {"log": True, "floor": 0.03}, {"normalisation": 0.03}, {"student": 4}],
    ids=str,
)
def test_a_likelihood_gives_the_variance_of_its_own_score(options):
    """The definition of Fisher information, by Monte Carlo over the likelihood's replicas."""
    term, random = gg.Likelihood(EXACT, **options), np.random.default_rng(0)
    nearby = TRUTH * (1 + np.array([[-1e-5], [1e-5]]))
    scores = []
    for values in term.replicate(np.tile(TRUTH, (2000, 1)), random):
        errors = 0.02 * (values if term.log else TRUTH)
        replica = dataclasses.replace(EXACT, values=values, error_low=errors, error_high=errors)
        residuals, log_det = gg.Likelihood(replica, **options).misfit(nearby)
        scores.append(np.diff(np.square(residuals).sum(axis=1) + log_det) / (-2 * 6e-5))
    assert gg.fisher(Decay(), term, "a").fisher == pytest.approx(np.var(scores), rel=0.1)


def test_a_further_floor_adds_to_a_likelihoods_own():
    both = gg.fisher(Decay(), gg.Likelihood(EXACT, floor=0.03), "a", floor_dex=0.04)
    assert both.sigma == pytest.approx(gg.fisher(Decay(), EXACT, "a", floor_dex=0.05).sigma.item())


def test_names_and_priors_are_taken_as_a_fit_takes_them(model):
    priors = {"smhm_norm": gg.LogGaussian(0.03, 0.01), "submm_offset": gg.Gaussian(0, 0.02)}
    widths = {"smhm_norm": model.params["smhm_norm"] * (10**0.005 - 10**-0.005), "submm_offset": 0.02}
    given = gg.fisher(model, "stach-870", priors, priors=priors)
    plain = gg.fisher(model, gg.load_data("stach-870"), widths, priors=widths)
    np.testing.assert_allclose(given.sigma, plain.sigma, rtol=1e-4)


def test_independent_data_add(model, campaign):
    data = [campaign, gg.load_data("stach-870")]
    first, second, both = (gg.fisher(model, each, PAIR).fisher for each in (*data, data))
    np.testing.assert_allclose(first + second, both, rtol=1e-3)


def test_errors_match_the_scatter_of_fits_to_noisy_data(model):
    function, names = gg.MassFunction(at=np.arange(9, 11.6, 0.25)), ["smhm_norm", "smhm_log_m1", "smhm_gamma"]
    evaluate, truth = model.evaluator(function, names), np.array([model.params[name] for name in names])
    values, rng = evaluate(truth), np.random.default_rng(4)
    result = gg.fisher(model, gg.Measurement("smf", function, values, 0.02 * values, 0.02 * values), names)
    noisy = values * rng.normal(1, 0.02, (200, function.size))
    fits = [
        least_squares(lambda p, y=y: (evaluate(p) - y) / values, truth, diff_step=1e-4, xtol=1e-5).x
        for y in noisy
    ]
    np.testing.assert_allclose(np.std(fits, axis=0), result.sigma, rtol=0.15)
    np.testing.assert_allclose(np.corrcoef(np.transpose(fits)), result.correlation, atol=0.12)


def test_counts_covary_through_shared_galaxies_and_structure(model, campaign):
    covariance, result = campaign_covariance(model, campaign, {}, 0.0), gg.forecast(model, campaign)
    fractional = (np.hypot(result.poisson, result.cosmic_variance) * result.dndz).values.ravel()[:5]
    np.testing.assert_allclose(np.sqrt(covariance.diagonal()), fractional, rtol=1e-9)
    # In one field, the deeper survey is the shallower plus other galaxies on the same structure.
    same = gg.Campaign([survey.replace(area=2) for survey in campaign.surveys], [1, 2])
    result = gg.forecast(model, same).squeeze()
    expected = result.dndz[0] / 2 + (result.cosmic_variance * result.dndz).prod()
    assert campaign_covariance(model, same, {}, 0.0)[0, 1] == pytest.approx(expected.item(), rel=1e-3)


def test_a_floor_alone_gives_the_error_of_a_fraction(model):
    campaign = gg.Campaign("emu", [0.5, 1])
    dndz = gg.forecast(model, campaign, sfr_offset=[-0.01, 0.01]).dndz.values.ravel()
    slope = math.log10(dndz[1] / dndz[0]) / 0.02
    assert gg.fisher(model, campaign, "sfr_offset", floor_dex=0.05).sigma == pytest.approx(
        0.05 / slope, rel=0.01
    )


@pytest.mark.parametrize("name", ["table", "emulator"])
def test_stored_sources_agree_with_the_model(request, name, model, campaign):
    stored, exact = (
        gg.fisher(s, campaign, PAIR, submm_offset=0.02) for s in (request.getfixturevalue(name), model)
    )
    np.testing.assert_allclose(stored.sigma, exact.sigma, rtol=0.03)


@pytest.mark.parametrize("name", ["model", "table", "emulator"])
def test_a_degeneracy_is_named_whatever_the_sources_errors_and_a_prior_lifts_it(request, name, campaign):
    source, vary = request.getfixturevalue(name), [*PAIR, "dustmass_offset"]
    with pytest.raises(gg.GhostgridError, match=r"cannot tell apart \w+_offset and \w+_offset\. ") as error:
        gg.fisher(source, campaign, vary)
    assert "smhm_log_m1" not in str(error.value)
    lifted = gg.fisher(source, campaign, vary, priors={"dustmass_offset": 0.05})
    assert lifted.sigma.sel(parameter="dustmass_offset") == pytest.approx(0.05, rel=0.02)


@pytest.mark.parametrize(
    ("data", "vary", "options", "message"),
    [
        (DATA, ["a", "idle"], {}, "do not depend on idle"),
        (gg.load_data("stach-870-cumulative"), "a", {}, "points are correlated"),
        ([DATA, DATA], "a", {}, "decay is given twice"),
        ([gg.Campaign("emu", [0, 2]), gg.Campaign("emu", [1, 3])], "a", {}, "in two campaigns"),
        (gg.Likelihood(DATA, incomplete_beyond=1), "a", {}, "cannot vary the incompleteness"),
        (DATA, [], {}, "at least one"),
        (DATA, ["a", "a"], {}, "twice"),
        (DATA, "a", {"priors": {"b": 1}}, "varied parameter in priors 'b'"),
        (DATA, "a", {"priors": {"a": 0}}, "a's prior = 0"),
        (DATA, "a", {"a": [1, 2]}, "at one point"),
        (DATA.observable, "a", {}, "must be a Measurement"),
    ],
)
def test_bad_arguments(data, vary, options, message):
    with pytest.raises(gg.GhostgridError, match=message):
        gg.fisher(Decay(), data, vary, **options)


def test_a_survey_listed_twice_is_refused(model):
    twice = gg.Campaign(["s2cls", gg.Survey.from_preset("s2cls").replace(name="again")], [1, 2])
    with pytest.raises(gg.GhostgridError, match="repeat others exactly"):
        gg.fisher(model, twice, "sfr_offset")


def test_an_emulator_with_bins_too_small_to_check_still_agrees(model, tmp_path):
    campaign = gg.Campaign("s2cls", [0.2, 0.5, 1, 2, 3])
    design = gg.Sobol({"submm_offset": (-0.1, 0.1)}, 64)
    emulator = gg.Emulator.fit(gg.tabulate(model, campaign.observables, design, tmp_path / "t.zarr"))
    assert np.isinf(emulator.covariance()).any()
    stored, exact = (gg.fisher(source, campaign, "submm_offset") for source in (emulator, model))
    np.testing.assert_allclose(stored.sigma, exact.sigma, rtol=0.02)
