import math

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import least_squares

import ghostgrid as gg
from ghostgrid.inference.schechter import schechter_parameters

EDGES = np.arange(8.5, 12.01, 0.25)
BINNED = gg.MassFunction(bins=EDGES)


def schechter(log_mass, knee, alpha, log_phi):
    x = 10 ** (log_mass - knee)
    return math.log(10) * 10**log_phi * x ** (alpha + 1) * np.exp(-x)


def averaged(parameters):
    return np.array([quad(schechter, low, high, tuple(parameters))[0] / 0.25 for low, high in BINNED.bins])


@pytest.mark.parametrize(
    ("name", "h", "published"),
    [("gama-r-fit", 1.0, (-20.86, -1.12, 0.0124)), ("zwaan-hi-fit", 0.75, (9.80, -1.37, 0.006))],
)
def test_published_parameters_come_back_from_their_bin_averages(name, h, published):
    fit = gg.fit_schechter(gg.load_data(name, h))
    np.testing.assert_allclose([fit.knee, fit.alpha, 10**fit.log_phi], published, rtol=1e-6)


def test_noisy_bins_give_scipys_weighted_fit():
    rng = np.random.default_rng(1)
    truth, fractions = (10.9, -1.3, -2.9), rng.uniform(0.03, 0.3, BINNED.size)
    values = averaged(truth) * np.exp(fractions * rng.normal(size=(3, BINNED.size)))
    for fit, row in zip(schechter_parameters(BINNED, values, values * fractions), values, strict=True):
        best = least_squares(lambda p, row=row: np.log(averaged(p) / row) / fractions, truth, ftol=1e-12)
        np.testing.assert_allclose(fit, best.x, atol=1e-5)


def test_batches_of_redshifts_are_labelled_and_empty_tails_ignored():
    function = gg.MassFunction(at=np.arange(8, 13.1, 0.2), z=[0, 1, 2])
    truth = np.random.default_rng(2).uniform([10, -1.8, -4], [11.3, 0.3, -2], (700, 3, 3))
    fit = gg.fit_schechter(function, schechter(function.at, *np.moveaxis(truth, -1, 0)[..., None]))
    assert fit.knee.dims == ("sample", "redshift")
    assert fit.redshift.values.tolist() == [0, 1, 2]
    np.testing.assert_allclose(fit.to_dataarray().transpose(..., "variable"), truth, atol=1e-6)


def test_predictions_for_a_measurement_take_its_fractional_errors():
    values = averaged((10.9, -1.3, -2.9))
    errors = values * np.where(np.arange(BINNED.size) == 3, 1e4, 0.1)
    prediction = 2 * values * np.where(np.arange(BINNED.size) == 3, 50, 1)
    fit = gg.fit_schechter(gg.Measurement("m", BINNED, values, errors, errors), prediction)
    np.testing.assert_allclose([fit.knee, fit.log_phi], [10.9, -2.9 + math.log10(2)], atol=1e-5)


def test_a_curve_without_a_knee_is_named_and_spoils_no_other():
    function = gg.MassFunction(bins=EDGES, z=[0, 1.5, 3])
    values = np.array([averaged((10.9, -1.3, -2.9)), 1e-3 + 10 ** (EDGES[1:] - 14), np.zeros(BINNED.size)])
    assert np.isnan(schechter_parameters(function, values)).tolist() == [[False] * 3, [True] * 3, [True] * 3]
    with pytest.raises(gg.GhostgridError, match="at redshift 1.5 has no Schechter fit"):
        gg.fit_schechter(function, values)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((gg.NumberCounts(870, at=[1, 2, 3]), [3, 2, 1]), "differential mass or luminosity"),
        ((BINNED,), "values must be"),
        ((BINNED, [1.0, 2.0]), r"must be \(14,\)"),
        ((BINNED, np.ones(14), np.ones(3)), "errors has shape"),
        ((BINNED, np.ones(14), 0), "errors = 0"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(gg.GhostgridError, match=message):
        gg.fit_schechter(*arguments)
