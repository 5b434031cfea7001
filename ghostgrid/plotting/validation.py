"""The errors that `validate` found: bin by bin, and across the box."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ghostgrid.arguments import as_number
from ghostgrid.emulation.report import bin_coordinates, bins_of
from ghostgrid.plotting import inputs, style

_STATISTICS = {
    "worst": ("worst", "0.65"),
    "p99": ("99th percentile", style.ORANGE),
    "p95": ("95th percentile", style.BLUE),
    "median": ("median", style.GREEN),
}
_SMALLEST = 1e-8  # smaller errors, zero among them, are drawn here
_WORST_SHARE = 0.02


def plot_errors(
    report: xr.Dataset, observables: inputs.Observables, tolerance: float | None = None
) -> Figure:
    """Percentiles of the error in each bin; with more axes than one, the largest over the others.

    Args:
        report: The result of `validate`.
        observables: Those of the validated source to draw, such as `source.observables`.
        tolerance: A relative error to mark with a line, such as 0.01.
    """
    inputs.require_result("report", report, "validate", {"bin"})
    tolerance = None if tolerance is None else as_number("tolerance", tolerance, _SMALLEST, 100)
    wanted = inputs.keyed(observables)
    figure, cells = style.panels(len(wanted), size=(3.6, 2.7))
    for cell, (key, observable) in zip(cells, wanted.items(), strict=True):
        ax, bins = figure.add_subplot(cell), bins_of(report, key)
        if bins["label"].values.tolist() != bin_coordinates({key: observable})["label"][1]:
            raise inputs.other_observable(key, "validate")
        x, order = style.along_x(observable)
        for name, (label, colour) in _STATISTICS.items():
            errors = np.fmax.reduce(bins[name].values.reshape(-1, len(x)))[order]
            ax.plot(x, np.maximum(errors, _SMALLEST), ".-", ms=3, lw=1.2, color=colour, label=label)
        if tolerance is not None:
            ax.axhline(tolerance, color=style.RED, ls="--", lw=1, label="tolerance")
        style.draw_x_axis(ax, observable)
        style.title(ax, observable.long_name)
        if not bins["counted"].any():
            ax.text(0.5, 0.5, "every value is under the floor", ha="center", transform=ax.transAxes)
            ax.set_ylim(1e-4, 1)
        _percent_axis(ax, "error")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), **style.legend_above(figure, 5))
    return figure


def plot_worst_points(report: xr.Dataset) -> Figure:
    """Each test point's largest error against each parameter, with the worst 2% in red.

    `report` is the result of `validate`. Red points that gather at one end show where the range is too wide.
    """
    inputs.require_result("report", report, "validate", {"bin", "sample", "parameter"})
    names = report["parameter"].values
    counted = np.isfinite(report["point_error"].values)
    errors, points = np.maximum(report["point_error"].values[counted], _SMALLEST), report["points"][counted]
    worst = np.argsort(errors)[::-1][: max(1, round(_WORST_SHARE * len(errors)))]
    figure, cells = style.panels(len(names), size=(2.9, 2.1), across=5)
    for column, (cell, name) in enumerate(zip(cells, names, strict=True)):
        ax, x = figure.add_subplot(cell), points.values[:, column]
        ax.plot(x, errors, ".", ms=2, color=style.BLUE, alpha=0.35, rasterized=True)
        ax.plot(x[worst], errors[worst], ".", ms=4, color=style.RED)
        ax.set_xlabel(style.literal(name))
        ax.locator_params(axis="x", nbins=4)
        _percent_axis(ax, "largest error" if cell.is_first_col() else "")
    return figure


def _percent_axis(ax: Axes, label: str) -> None:
    ax.set(yscale="log", ylabel=label)
    low, high = ax.get_ylim()
    ax.set_ylim(min(low, high / 12), high)  # at least one labelled tick
    ax.yaxis.set_major_formatter(lambda value, _: f"{100 * value:.6f}".rstrip("0").rstrip(".") + "%")
    ax.tick_params(axis="y", which="minor", labelleft=False)
