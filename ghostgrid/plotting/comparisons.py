"""Predictions beside measurements, with residuals."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ghostgrid.arguments import as_list
from ghostgrid.data import Comparison
from ghostgrid.plotting import style

_RESIDUAL_LIMIT = 0.5  # dex


def plot_comparisons(comparisons: Comparison | Sequence[Comparison], label: str = "model") -> Figure:
    """A panel for each result of `compare`, above its residuals in dex.

    The grey band is the data's error, and triangles stand for residuals beyond 0.5 dex.
    `label` names the prediction in the legend.
    """
    comparisons = as_list("comparisons", comparisons, Comparison, "a result of compare(source, data)")
    figure, cells = style.panels(len(comparisons), size=(4.0, 3.9))
    for cell, comparison in zip(cells, comparisons, strict=True):
        halves = cell.subgridspec(2, 1, height_ratios=(3, 1), hspace=0)
        above = figure.add_subplot(halves[0])
        below = figure.add_subplot(halves[1], sharex=above)
        style.draw_x_axis(below, comparison.data.observable)
        _draw_values(above, comparison, label)
        _draw_residuals(below, comparison)
    return figure


def _draw_values(ax: Axes, comparison: Comparison, label: str) -> None:
    data, observable = comparison.data, comparison.data.observable
    x, order = style.along_x(observable)
    line = "_" if len(x) == 1 else "-"
    ax.plot(x, comparison.prediction[order], line, color=style.BLUE, lw=2, ms=20, label=style.literal(label))
    style.draw_measurement(ax, data, style.INK, style.literal(data.citation.partition(",")[0] or data.name))
    style.title(ax, style.name_and_redshift(observable))
    style.draw_y_axis_near(ax, data, comparison.prediction)
    ax.tick_params(which="both", labelbottom=False)
    ax.legend(fontsize=8, frameon=False)


def _draw_residuals(ax: Axes, comparison: Comparison) -> None:
    data = comparison.data
    x, order = style.along_x(data.observable)
    offsets = data.offsets(comparison.prediction)[order]
    ratios = np.array([data.values - data.error_low, data.values + data.error_high]) / data.values
    ax.fill_between(x, *np.log10(ratios[:, order].clip(1e-3)), color="0.87", lw=0)
    ax.axhline(0, color=style.INK, lw=0.7)
    shown = np.clip(offsets, -_RESIDUAL_LIMIT, _RESIDUAL_LIMIT)
    for marker, rows in (("o", offsets == shown), ("^", offsets > shown), ("v", offsets < shown)):
        ax.plot(x[rows], shown[rows], marker, color=style.BLUE, ms=3.5 if marker == "o" else 5)
    ax.set(ylim=(-1.2 * _RESIDUAL_LIMIT, 1.2 * _RESIDUAL_LIMIT), yticks=(-0.4, 0, 0.4), ylabel="log ratio")
