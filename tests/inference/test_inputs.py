"""Inputs as users give them: each has its right answer, or a message that names the cause."""

import astropy.table
import astropy.units as u
import numpy as np
import pandas as pd
import pytest

import ghostgrid as gg
from ghostgrid import plotting
from tests.inference.toys import measured

MODEL = gg.Model.from_preset("literature")
SMF = gg.MassFunction(bins=np.linspace(9, 11.4, 9))
VALUES = MODEL.predict(SMF)
DATA = measured(VALUES.values, 0.05 * VALUES.values, SMF)
PRIORS = {"smhm_norm": (0.02, 0.05), "smhm_log_m1": (11.3, 12.0)}
POSTERIOR = gg.Posterior(MODEL, DATA, PRIORS, {"smhm_sigma": 0.25 * u.dex})
SWAPPED = {"smhm_log_m1": [11.6, 11.7], "smhm_norm": [0.03, 0.04]}
ROWS = np.array([[0.03, 11.6], [0.04, 11.7]])
CHAINS = gg.Chains(np.tile(ROWS, (4, 8, 1)), *np.zeros((2, 4, 16)), ROWS[0], POSTERIOR.describe(), {})
PUBLISHED = gg.Likelihood("gama-r-fit", floor=0.1)


@pytest.mark.parametrize(
    "form", [dict, pd.DataFrame, astropy.table.Table, lambda d: pd.DataFrame(d).to_xarray()]
)
def test_named_columns_are_taken_by_name(form):
    np.testing.assert_allclose(POSTERIOR(form(SWAPPED)), POSTERIOR(ROWS))
    np.testing.assert_allclose(gg.bands(MODEL, SMF, form(SWAPPED)), gg.bands(MODEL, SMF, SWAPPED))


def test_draws_and_the_best_model_keep_what_the_fit_held_fixed():
    expected = MODEL.predict(SMF, smhm_sigma=0.25, smhm_norm=0.03, smhm_log_m1=11.6)
    np.testing.assert_allclose(CHAINS.model().predict(SMF), expected)
    np.testing.assert_allclose(POSTERIOR.predict(pd.Series(CHAINS.best_fit)[::-1]), expected, rtol=2e-3)
    drawn = CHAINS.draw(64)
    np.testing.assert_allclose(MODEL.predict(SMF, **drawn)[drawn["smhm_norm"].argmin()], expected, rtol=2e-3)


def test_schechter_fits_convert_units_and_keep_labels():
    plain = gg.fit_schechter(SMF, VALUES)
    converted = gg.fit_schechter(SMF, 1e9 * VALUES.values * u.Gpc**-3 / u.dex)
    assert converted.log_phi == pytest.approx(plain.log_phi.item())
    assert gg.fit_schechter(SMF, gg.bands(MODEL, SMF, SWAPPED, [0.2, 0.8]))["quantile"].values.tolist() == [
        0.2,
        0.8,
    ]


REFUSED = {
    "must be a Measurement": lambda: gg.Likelihood(SMF),
    "form of likelihood": lambda: gg.Likelihood(DATA, np.arange(2)),
    "has the unit km": lambda: gg.Likelihood(DATA, floor=1 * u.km),
    "To hold it at one value": lambda: gg.Posterior(MODEL, DATA, {"smhm_norm": 0.03}),
    "Give a dict": lambda: gg.Posterior(MODEL, DATA, PRIORS, np.arange(2)),
    "other values of cosmology_h": lambda: gg.Posterior(MODEL, PUBLISHED, {"cosmology_h": (0.6, 0.8)}),
    "was converted to h": lambda: gg.fisher(MODEL, PUBLISHED, "cosmology_h"),
    "must have the names": lambda: POSTERIOR({"smhm_norm": 0.03}),
    "It has NaN": lambda: POSTERIOR([np.nan, 11.6]),
    "unit = 2 is not allowed": lambda: POSTERIOR.prior.from_unit([2, 0.5]),
    r"It has \(1,\)": lambda: POSTERIOR.prior.from_unit([0.5]),
    "number of fitted values": lambda: gg.Posterior(
        MODEL, measured(np.ones(10_001), 1.0, gg.MassFunction(at=np.linspace(9, 11, 10_001))), PRIORS
    ),
    "starts must be": lambda: gg.fit(POSTERIOR, starts=10**6),
    "n must be": lambda: gg.check(CHAINS, DATA, n=10**9),
    r"chains.draw\(n\)": lambda: gg.bands(MODEL, SMF, CHAINS),
    "is flat": lambda: gg.fisher(MODEL, DATA, vary=PRIORS, priors=PRIORS),
    "not logarithms": lambda: gg.fit_schechter(SMF, np.log10(VALUES)),
    "in another order": lambda: gg.fit_schechter(SMF, VALUES[::-1]),
    "result of fit": lambda: plotting.plot_corner(CHAINS.samples),
    "names must be": lambda: plotting.plot_corner(CHAINS, []),
    "result of check": lambda: plotting.plot_predictive([DATA]),
    "that fisher returns": lambda: plotting.plot_fisher(CHAINS.to_xarray()),
    "Select with a list": lambda: plotting.plot_forecast(gg.forecast(MODEL, "s2cls", bins=[1, 2]).squeeze()),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(message):
    with pytest.raises(gg.GhostgridError, match=message):
        REFUSED[message]()
