"""Predictions beside measurements, with residuals."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ghostgrid.data import Comparison
from ghostgrid.plotting import style

_RESIDUAL_LIMIT = 0.5  # dex


def plot_comparisons(comparisons: Sequence[Comparison], label: str = "model") -> Figure:
    """A panel for each result of `compare`, above its residuals in dex."""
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
    x, paper = observable.axes[0].values, style.literal(data.citation.partition(",")[0] or data.name)
    ax.plot(x, comparison.prediction, color=style.BLUE, lw=2, label=style.literal(label))
    style.draw_measurement(ax, data, style.INK, paper)
    z = observable.coordinates.get("redshift")
    style.title(ax, observable.long_name + (f", z = {z:g}" if z is not None and not z.ndim else ""))
    # The data set the range: a model far off in one bin should not flatten all the rest.
    nearby = np.clip(comparison.prediction, data.values.min() / 10, data.values.max() * 10)
    style.draw_y_axis(ax, observable, np.concatenate([data.values, data.values + data.error_high, nearby]))
    ax.tick_params(which="both", labelbottom=False)
    ax.legend(fontsize=8, frameon=False)


def _draw_residuals(ax: Axes, comparison: Comparison) -> None:
    data = comparison.data
    x, offsets = data.observable.axes[0].values, data.offsets(comparison.prediction)
    low = np.log10(np.maximum(1 - data.error_low / data.values, 1e-3))
    ax.fill_between(x, low, np.log10(1 + data.error_high / data.values), color="0.87", lw=0)
    ax.axhline(0, color=style.INK, lw=0.7)
    shown = np.clip(offsets, -_RESIDUAL_LIMIT, _RESIDUAL_LIMIT)
    # Triangles at the edge stand for residuals beyond it.
    for marker, rows in (("o", offsets == shown), ("^", offsets > shown), ("v", offsets < shown)):
        ax.plot(x[rows], shown[rows], marker, color=style.BLUE, ms=3.5 if marker == "o" else 5)
    ax.set(ylim=(-1.2 * _RESIDUAL_LIMIT, 1.2 * _RESIDUAL_LIMIT), yticks=(-0.4, 0, 0.4), ylabel="log ratio")
