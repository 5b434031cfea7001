"""Figs. 4 to 10 of Bull (2017).

Lines are the published parameters. Bands are the same model, fitted here to the same data in the right units.
"""

import dataclasses
import json
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

import ghostgrid as gg
from ghostgrid.plotting.style import BLUE, GREEN, INK, ORANGE, RED
from scripts.papers import bull_chi_squared
from scripts.papers.bull_chi_squared import DATA, RADIO_SLIP
from scripts.papers.common import Results, Rows, Surveys, draw_bands, draw_points, subplots

PRIORS = Path(__file__).parents[2] / "tests/reference/priors.json"
FITTED = ("g", "z", "radio")
POPULATIONS = {"star_forming": BLUE, "passive": RED}
LOG_MSTAR = np.linspace(8.5, 12, 71)
LABELS = {"mass": "log M* [M☉]", "sfr": "log SFR [M☉ / yr]", "per dex": "Mpc⁻³ dex⁻¹"}


@dataclasses.dataclass(frozen=True)
class Models:
    published: gg.Model
    samples: dict[str, Any]  # of the refit; empty without one

    def draw(self, ax: Axes, observable: gg.Observable, colour: str) -> None:
        x = observable.axes[0].values
        ax.plot(x, self.published.predict(observable), color=colour, label="published")
        if self.samples:
            draw_bands(ax, x, self.published.predict(observable, **self.samples), ORANGE, "refitted")


def reproduce(surveys: Surveys, refit: bool = True) -> Results:
    model, tables, samples = gg.Model.from_preset("bull2017"), [], {}
    data = {band: surveys.get(name) for band, name in DATA.items()}
    if None not in data.values():
        tables.append(bull_chi_squared.table())
        if refit:
            terms = [gg.Likelihood(data[band], at_centres=True) for band in FITTED]
            chains = gg.fit(gg.Posterior(model, terms, json.loads(PRIORS.read_text())))
            tables.append(refitted_parameters(model, chains))
            samples = chains.draw(400)
    models = Models(model, samples)
    masses = {name: surveys.get(f"moustakas-smf-{name.replace('_', '-')}") for name in POPULATIONS}
    figures = {
        "4": optical_functions(models, data),
        "5": radio_function(models, data["radio"]),
        "6": mass_functions(models, masses),
        "7": passive_fraction(models, *masses.values()),
        "8": main_sequence(models),
        "9": mass_sfr_plane(model),
        "10": joint_functions(model),
    }
    return Results({f"fig{number}": figure for number, figure in figures.items()}, tables)


def refitted_parameters(model: gg.Model, chains: gg.Chains) -> Rows:
    intervals = np.percentile(chains.samples, [16, 84], axis=(0, 1)).T
    return [("parameter", "published", "refitted: best", "68% interval")] + [
        (f"`{name}`", f"{model.params[name]:.4g}", f"{chains.best_fit[name]:.4g}", f"{low:.3g} to {high:.3g}")
        for name, (low, high) in zip(chains.names, intervals, strict=True)
    ]


def optical_functions(models: Models, data: dict[str, gg.Measurement | None]) -> Figure:
    figure, axes = subplots(12, 4.4, 2, 5, sharex="col", sharey="row", height_ratios=(3, 1))
    for band, (above, below) in zip("ugriz", axes.T, strict=True):
        function = gg.LuminosityFunction(band, at=np.linspace(-25, -14, 111))
        # The refit leaves the attenuation's wavelength dependence alone, so it speaks only for its own bands.
        shown = models if band in FITTED else Models(models.published, {})
        shown.draw(above, function, BLUE)
        for population, line in zip(POPULATIONS, ("--", ":"), strict=True):
            part = models.published.predict(function.replace(population=population))
            above.plot(function.at, part, line, color=BLUE, lw=1, label=population.replace("_", "-"))
        if (measured := data[band]) is not None:
            draw_points(above, measured, color=INK, label="GAMA")
            draw_points(above, measured, 0.5, color=BLUE, mfc="white", label="GAMA, halved")
            _draw_residuals(below, shown, measured, scale=0.5)
        above.set(yscale="log", ylim=(3e-7, 0.1), title=band + (" (fitted)" if band in FITTED else ""))
        below.set(xlabel="absolute AB magnitude", xlim=(-25, -14), xticks=(-24, -20, -16))
    axes[0, 0].set_ylabel("Mpc⁻³ mag⁻¹")
    axes[1, 0].set_ylabel("model / data - 1")
    axes[0, -1].legend(fontsize=8, frameon=False, loc="lower right")
    return figure


def radio_function(models: Models, data: gg.Measurement | None) -> Figure:
    figure, (above, below) = subplots(4.8, 4.4, 2, 1, sharex=True, height_ratios=(3, 1))
    models.draw(above, gg.LuminosityFunction("radio", at=np.linspace(19.7, 24.2, 91)), BLUE)
    if data is not None:
        draw_points(above, data, color=INK, label="Mauch & Sadler (2007)")
        _draw_residuals(below, models, data, shift=RADIO_SLIP)
    above.set(yscale="log", ylabel=LABELS["per dex"])
    above.legend(fontsize=8, frameon=False)
    below.set(xlabel="log L at 1.4 GHz [W / Hz]", ylabel="model / data - 1")
    return figure


def _draw_residuals(
    ax: Axes, models: Models, data: gg.Measurement, scale: float = 1.0, shift: float = 0.0
) -> None:
    """Each model against the data as its own fit took them: the paper's were scaled or shifted."""
    x, model = data.points, models.published
    function = gg.LuminosityFunction(data.observable.band, at=x)
    ax.fill_between(x, -data.error_low / data.values, data.error_high / data.values, color="0.87", lw=0)
    ax.axhline(0, color=INK, lw=0.7)
    ratio = model.predict(function.replace(at=x + shift)) / (scale * data.values)
    ax.plot(x, ratio - 1, "o", color=BLUE, mfc="white", ms=3.5)
    if models.samples:
        ratio = model.predict(function, **models.samples).median("sample") / data.values
        ax.plot(x, ratio - 1, "o", color=ORANGE, ms=3)
    ax.set_ylim(-1, 1.3)


def mass_functions(models: Models, data: dict[str, gg.Measurement | None]) -> Figure:
    figure, axes = subplots(8, 3.5, 1, 2, sharey=True)
    for ax, (population, colour) in zip(axes, POPULATIONS.items(), strict=True):
        models.draw(ax, gg.MassFunction("stellar", at=LOG_MSTAR, population=population), colour)
        if (measured := data[population]) is not None:
            draw_points(ax, measured, color=INK, label="Moustakas et al. (2013)")
        ax.set(yscale="log", ylim=(1e-7, 0.05), xlabel=LABELS["mass"], title=population.replace("_", "-"))
        ax.legend(fontsize=8, frameon=False, loc="lower left")
    axes[0].set_ylabel(LABELS["per dex"])
    return figure


def passive_fraction(
    models: Models, forming: gg.Measurement | None, passive: gg.Measurement | None
) -> Figure:
    figure, ax = subplots(4.8, 3.5)
    models.draw(ax, gg.PassiveFraction(at=LOG_MSTAR), RED)
    if forming is not None and passive is not None:
        x, *rows = np.intersect1d(forming.points.round(3), passive.points.round(3), return_indices=True)
        (blue, blue_error), (red, red_error) = (
            (data.values[kept], (data.error_low + data.error_high)[kept] / 2)
            for data, kept in zip((forming, passive), rows, strict=True)
        )
        errors = np.hypot(blue * red_error, red * blue_error) / (blue + red) ** 2
        ax.errorbar(
            x, red / (blue + red), errors, fmt="o", ms=3.5, lw=1, c=INK, label="Moustakas et al. (2013)"
        )
    ax.set(xlabel=LABELS["mass"], ylabel="passive fraction", ylim=(0, 1.05))
    ax.legend(fontsize=8, frameon=False)
    return figure


def mean_log_sfr(model: gg.Model, **params: Any) -> xr.DataArray:
    pdf = gg.ConditionalPDF(
        "log_sfr", at=np.linspace(-6, 6, 241), log_mstar=LOG_MSTAR, population="star_forming"
    )
    density = model.predict(pdf, **params)
    return (density * density.log_sfr).integrate("log_sfr")


def _draw_wang(ax: Axes, log_mstar: Any) -> None:
    """As Bull quotes it, for 0.2 < z < 0.5."""
    ax.plot(log_mstar, -3.14 + 0.37 * log_mstar, "--", color=GREEN, label="Wang et al. (2013)")


def main_sequence(models: Models) -> Figure:
    figure, ax = subplots(4.8, 3.5)
    ax.plot(LOG_MSTAR, mean_log_sfr(models.published), color=BLUE, label="published")
    if models.samples:
        draw_bands(ax, LOG_MSTAR, mean_log_sfr(models.published, **models.samples), ORANGE, "refitted")
    _draw_wang(ax, LOG_MSTAR)
    ax.set(xlabel=LABELS["mass"], ylabel=f"mean {LABELS['sfr']}")
    ax.legend(fontsize=8, frameon=False)
    return figure


def mass_sfr_plane(model: gg.Model) -> Figure:
    figure, ax = subplots(4.8, 4.4)
    # The passive sequence is 0.03 dex wide, so the grid must be fine.
    log_mstar, log_sfr = np.linspace(7, 12.5, 276), np.linspace(-6.5, 3.5, 501)
    for (population, colour), powers in zip(
        POPULATIONS.items(), ([-8, -6, -4, -3], [-8, -6, -4]), strict=True
    ):
        plane = model.predict(gg.MassSFRPlane(log_mstar=log_mstar, log_sfr=log_sfr, population=population))
        _draw_contours(ax, log_mstar, log_sfr, plane, powers, colors=colour, linestyles="-")
        ax.plot([], [], color=colour, lw=1, label=population.replace("_", "-"))
    _draw_wang(ax, log_mstar)
    ax.set(xlabel=LABELS["mass"], ylabel=LABELS["sfr"])
    ax.legend(fontsize=8, frameon=False, loc="lower right")
    return figure


def joint_functions(model: gg.Model) -> Figure:
    figure, axes = subplots(12, 3.5, 1, 5, sharey=True)
    sfr = gg.SFRFunction(at=np.linspace(-3, 3, 61), population="star_forming")
    looks = {False: {"colors": BLUE, "linestyles": "-"}, True: {"colors": RED, "linestyles": "--"}}
    for band, ax in zip("ugriz", axes, strict=True):
        for dust, look in looks.items():
            optical = gg.LuminosityFunction(band, at=np.linspace(-27, -12, 76), dust=dust)
            joint = model.predict(gg.JointLuminosityFunction(sfr, optical))
            _draw_contours(ax, sfr.at, optical.at, joint, [-8, -6, -4, -3, -2], **look)
        ax.set(title=band, xlabel=LABELS["sfr"])
    axes[0].set(ylabel="absolute AB magnitude", ylim=(-12, -27))
    lines = [Line2D([], [], color=look["colors"], ls=look["linestyles"], lw=1) for look in looks.values()]
    axes[0].legend(lines, ["before dust", "after dust"], fontsize=8, frameon=False, loc="upper left")
    return figure


def _draw_contours(ax: Axes, x: Any, y: Any, density: xr.DataArray, powers: list[int], **look: Any) -> None:
    ax.contour(x, y, np.log10(density.values.T.clip(1e-30)), powers, linewidths=0.9, **look)
