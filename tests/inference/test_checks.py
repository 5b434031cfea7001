import numpy as np
import pytest
from scipy import stats

import ghostgrid as gg
from ghostgrid.inference.checks import discrepancies
from tests.inference.toys import CURVE, X, measured, polynomial

LINE = polynomial(2)
PRIORS = {"a": gg.Gaussian(0, 2), "b": gg.Gaussian(0, 2)}
LATER = gg.Output("curve", at={"x": X + 2})


@pytest.fixture(scope="module")
def chains():
    return gg.fit(gg.Posterior(LINE, measured(101 + 2 * X), PRIORS), starts=1)


def test_intervals_cover_the_truth_and_true_models_are_not_rejected():
    random, ranks, p_values = np.random.default_rng(0), [], []
    for seed in range(40):
        truth = random.normal(0, 2, 2)
        seen, unseen = (
            measured(100 + truth[0] + truth[1] * o.axes[0].values + random.normal(size=len(X)), observable=o)
            for o in (CURVE, LATER)
        )
        found = gg.fit(gg.Posterior(LINE, seen, PRIORS), samples=300, r_hat=1.2, starts=1, seed=seed)
        ranks += (found.flat < truth).mean(axis=0).tolist()
        p_values.append([*gg.check(found, unseen, LINE, n=400, seed=seed).p_values.values()])
    for level in (0.68, 0.95):
        covered = int((np.abs(np.array(ranks) - 0.5) < level / 2).sum())
        assert stats.binomtest(covered, len(ranks), level).pvalue > 0.01
    assert all(stats.kstest(column, "uniform").pvalue > 0.01 for column in np.transpose(p_values))


def test_a_wrong_model_is_rejected(chains):
    result = gg.check(chains, measured(101 + 2 * X + 8 * (X**2 - 0.4)), LINE)
    assert max(result.p_values.values()) < 0.01
    assert not result.fitted


def test_principal_components_see_a_wrong_shape_inside_a_wide_band(chains):
    far = gg.Output("curve", at={"x": X + 10})
    values = 101 + 2 * (X + 10) + 2.5 * (-1) ** np.arange(len(X))
    p_values = gg.check(chains, measured(values, observable=far), LINE).p_values
    assert p_values["chi_squared"] > 0.3
    assert p_values["pca"] < 0.01


def test_without_noise_even_a_true_model_is_rejected(chains):
    noisy = measured(101 + 2 * X + np.random.default_rng(1).normal(0, 2, len(X)), 2.0)
    assert gg.check(chains, noisy, LINE, noise=False).p_values["chi_squared"] < 0.01
    assert gg.check(chains, noisy, LINE).p_values["chi_squared"] > 0.1


def test_the_pca_statistic_is_a_mahalanobis_distance_in_the_components_that_matter():
    random = np.random.default_rng(0)
    reference, judged = random.normal(size=(2, 5000, 3)) @ random.normal(size=(3, 9))
    _, pca, kept = discrepancies(reference, judged)
    assert kept == 3
    assert stats.kstest(pca.replicated[:1000], stats.chi2(3).cdf).pvalue > 0.01


def test_schechter_parameters_tell_a_shifted_knee():
    model = gg.Model.from_preset("literature")
    smf = gg.MassFunction(bins=np.linspace(9.5, 11.3, 13))
    true, shifted = (
        measured(values, 0.1 * values, smf)
        for values in (model.predict(smf).values, model.predict(smf, smhm_norm=0.05).values)
    )
    found = gg.fit(gg.Posterior(model, true, {"smhm_norm": (0.02, 0.06)}), method="tempered", starts=1)
    good, bad = (gg.check(found, data, n=300) for data in (true, shifted))
    assert good.p_values["schechter"] > 0.3
    assert bad.p_values["schechter"] < 0.01
    assert bad.schechter[0, 0] - good.schechter[0, 0] == pytest.approx(np.log10(0.05 / 0.0351), abs=0.04)


def test_a_source_that_cannot_be_rebuilt_is_asked_for(chains):
    with pytest.raises(gg.GhostgridError, match="pass it as model="):
        gg.check(chains, measured(101 + 2 * X))
