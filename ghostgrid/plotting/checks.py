"""Posterior predictive distributions beside the data."""

import itertools
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ghostgrid.arguments import as_list
from ghostgrid.errors import GhostgridError
from ghostgrid.inference.checks import Check, Statistic
from ghostgrid.plotting import style
from ghostgrid.plotting.posteriors import draw_regions

_EXAMPLES = 8  # single predictions, whose shapes a band hides
_STATISTICS = {"chi_squared": "by bin", "pca": "by principal component"}


def plot_predictive(checks: Check | Sequence[Check]) -> Figure:
    """A panel for each check: the 68% and 95% bands of the predictions, a few of them, and the data."""
    checks = _listed(checks)
    figure, cells = style.panels(len(checks))
    for cell, result in zip(cells, checks, strict=True):
        _draw_bands(figure.add_subplot(cell), result)
    return figure


def plot_checks(checks: Check | Sequence[Check]) -> Figure:
    """A row for each check: its bands, then where the data fall among the replicas by each statistic."""
    checks = _listed(checks)
    figure, cells = style.panels(3 * len(checks), size=(4.0, 3.0), across=3)
    for row, result in enumerate(checks):
        _draw_bands(figure.add_subplot(cells[3 * row]), result)
        for column, (name, how) in enumerate(_STATISTICS.items(), 1):
            kept = f" ({result.components} kept)" if name == "pca" else ""
            _draw_statistic(figure.add_subplot(cells[3 * row + column]), result.statistics[name], how + kept)
    return figure


def plot_schechter(checks: Check | Sequence[Check]) -> Figure:
    """A row for each check that has them: the replicas' Schechter parameters, and the data's in red."""
    fits = [(result, result.schechter) for result in _listed(checks) if result.schechter is not None]
    if not fits:
        raise GhostgridError(
            "None of these checks is of a luminosity or mass function with Schechter parameters."
        )
    figure, cells = style.panels(3 * len(fits), size=(3.6, 3.0), across=3)
    for row, (result, values) in enumerate(fits):
        labels = (f"knee in {style.axis_text(result.data.observable.axes[0])}", "faint slope", "log phi*")
        limits = np.percentile(values[1:], [1, 99], axis=0).T
        limits += (0.25 * np.diff(limits) + 1e-6) * [-1, 1]
        for column, pair in enumerate(itertools.combinations(range(3), 2)):
            ax, (x, y) = figure.add_subplot(cells[3 * row + column]), pair
            ax.use_sticky_edges = False
            draw_regions(ax, values[1:, pair], limits[[x, y]])
            ax.plot(*values[0, pair], "+", color=style.RED, ms=12, mew=2)
            ax.set_xlabel(labels[x], fontsize=8)
            ax.set_ylabel(labels[y], fontsize=8)
            if column == 1:
                style.title(ax, f"{result.data.name}: {_p_title(result.statistics['schechter'])}")
    return figure


def _listed(checks: Check | Sequence[Check]) -> list[Check]:
    return as_list("checks", checks, Check, "the result of check")


def _p_title(statistic: Statistic) -> str:
    return f"p {'= ' if statistic.p_value else ''}{statistic.p_text}"


def _draw_bands(ax: Axes, result: Check) -> None:
    data, observable = result.data, result.data.observable
    x, order = style.along_x(observable)
    predictions = result.predictions[:, order]
    bands = np.percentile(predictions, [2.5, 16, 50, 84, 97.5], axis=0)
    for low, high in ((0, 4), (1, 3)):
        ax.fill_between(x, bands[low], bands[high], color=style.BLUE, alpha=0.25, lw=0)
    ax.plot(x, predictions[:_EXAMPLES].T, color=style.BLUE, lw=0.4, alpha=0.6)
    ax.plot(x, bands[2], "_-" if len(x) == 1 else "-", color=style.BLUE, lw=1.5)
    style.draw_measurement(ax, data, style.INK if result.fitted else style.RED)
    style.draw_x_axis(ax, observable)
    style.draw_y_axis_near(ax, data, bands[[0, 4]])
    style.title(ax, f"{data.name} ({'fitted' if result.fitted else 'predicted'})")


def _draw_statistic(ax: Axes, statistic: Statistic, how: str) -> None:
    replicated = np.log10(np.maximum(statistic.replicated, 1e-3))
    ax.hist(replicated, 30, color=style.BLUE, alpha=0.5, label="replicas")
    ax.axvline(np.log10(max(statistic.observed, 1e-3)), color=style.RED, lw=2, label="data")
    ax.set(xlabel=f"log T {how}", yticks=[])
    ax.legend(fontsize=8, frameon=False)
    style.title(ax, _p_title(statistic))
