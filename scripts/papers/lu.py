"""The experiment of Lu et al. (2012): fit the K band alone, then check what else that posterior predicts.

The paper's model is semi-analytic and ours is empirical, so only the procedure is the same.
"""

import math

import numpy as np
from matplotlib.figure import Figure

import ghostgrid as gg
from ghostgrid import plotting
from ghostgrid.plotting.style import BLUE, RED
from scripts.papers.common import Results, Rows, Surveys, subplots

PRIORS = {
    "smhm_norm": (0.03, 0.06, "log"),
    "smhm_log_m1": (11.2, 12.2),
    "smhm_beta": (0.9, 2.0),
    "smhm_gamma": (0.4, 1.0),
    "smhm_sigma": (0.1, 0.35),
    "kband_log_ratio": gg.Gaussian(-0.2, 0.1),
    # The K band says nothing of these, so their priors pass into the predictions.
    "sfr_offset": gg.Gaussian(0.0, 0.15),
    "hi_log_fraction": gg.Gaussian(0.55, 0.15),
    "incompleteness": (0.0, 0.2),
}
# The paper's break, M_K - 5 log h = -21 in Vega magnitudes, for h = 0.67 and in AB.
INCOMPLETE_BEYOND = -21 + 5 * math.log10(0.67) + 1.81
CHECKED = (
    *("zwaan-hi", "moustakas-smf", "muzzin-smf-z1.0-1.5", "muzzin-smf-z2.0-2.5", "muzzin-smf-z3.0-4.0"),
    *("driver-stellar-density", "driver-sfr-density"),
)
# The papers' own fits ship with the package, and stand in for tables that are absent.
STAND_INS = {"gama-K": "gama-K-fit", "zwaan-hi": "zwaan-hi-fit"}
STATISTICS = {"chi_squared": "p by bin", "pca": "p by component", "schechter": "p by Schechter fit"}
FLOOR = 0.05  # dex
EXAMPLES = 8  # single models, as in the paper's Figs. 4 and 5


def reproduce(surveys: Surveys, samples: int = 1000) -> Results:
    model = gg.Model.from_preset("literature")
    k_band, *others = _available(surveys, ("gama-K", *CHECKED))
    fitted = gg.Likelihood(k_band, floor=0.03, incomplete_beyond=INCOMPLETE_BEYOND)
    chains = gg.fit(gg.Posterior(model, fitted, PRIORS), samples=samples)
    terms = [fitted, *(gg.Likelihood(data, log=True, floor=FLOOR) for data in others)]
    checks = [gg.check(chains, term, n=samples) for term in terms]

    rows: Rows = [("data", "median offset, dex", *STATISTICS.values())]
    for check in checks:
        p_values = (check.statistics[name].p_text if name in check.statistics else "" for name in STATISTICS)
        rows.append((f"`{check.data.name}`", f"{check.median_offset:.2f}", *p_values))
    figures = {
        "predictions": plotting.plot_predictive(checks),
        "statistics": plotting.plot_checks(checks[:2]),
        "schechter": plotting.plot_schechter(checks[2:4] or checks),
        "relations": velocities_and_colours(model, chains),
    }
    return Results(figures, [rows])


def _available(surveys: Surveys, names: tuple[str, ...]) -> list[gg.Measurement]:
    found = []
    for name in names:
        if (data := surveys.get(name)) is not None:
            found.append(data)
        elif name in STAND_INS:
            found.append(gg.load_data(STAND_INS[name]))
    return found


def velocities_and_colours(model: gg.Model, chains: gg.Chains) -> Figure:
    figure, (left, right) = subplots(9, 3.7, 1, 2)
    examples, log_mstar = chains.draw(EXAMPLES), np.linspace(8.5, 11.5, 31)
    velocities = model.predict(gg.TullyFisher(at=log_mstar, population="star_forming"), **examples)
    left.plot(log_mstar, velocities.T, color=BLUE, lw=0.7)
    left.plot(log_mstar, 2.179 + 0.259 * (log_mstar - 10.3), "--", color=RED, label="Dutton et al. (2011)")
    left.set(xlabel="log M* [M☉]", ylabel="mean log Vmax [km / s]", title="Tully-Fisher relation")
    left.legend(fontsize=8, frameon=False)

    colour = np.linspace(-0.2, 1.2, 71)
    diagram = gg.ColourMagnitude("g", "r", magnitude=[-20.5], colour=colour)
    density = model.predict(diagram, **examples).squeeze()
    right.plot(colour, (density / density.integrate("colour")).T, color=BLUE, lw=0.7)
    right.set(xlabel="g - r", ylabel="share per mag", title="colours at M(r) = -20.5")
    return figure
