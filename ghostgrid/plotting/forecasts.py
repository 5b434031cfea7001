"""What surveys will see, and the error ellipses of a Fisher forecast."""

import itertools
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ghostgrid.errors import GhostgridError
from ghostgrid.plotting import style
from ghostgrid.plotting.inputs import require_result
from ghostgrid.plotting.posteriors import SHADES, triangle

# Each panel's title, and the variables that it draws solid and dashed.
_PANELS = (
    ("dN/dz", "dndz", None),
    ("number density", "number_density", None),
    ("linear bias", "bias", None),
    ("fractional error: cosmic variance (solid) and Poisson (dashed)", "cosmic_variance", "poisson"),
    (
        "share of the first (solid) and of the second (dashed) that the other sees",
        "first_matched",
        "second_matched",
    ),
    ("cross shot noise", "cross_shot_noise", None),
)
_COLOURS = (style.BLUE, style.RED, style.GREEN, style.ORANGE, "#CC79A7", "#56B4E9")
_RADII = (2.486, 1.515)  # in sigma, of the ellipses that hold 95% and 68%


def plot_forecast(result: xr.Dataset) -> Figure:
    """The result of `forecast`, or of `bands` for a campaign, whose outermost quantiles are shaded.

    Each value is drawn at its bin's centre, even if the survey covers only part of the bin.
    """
    if not isinstance(result, xr.Dataset) or "dndz" not in result or "sample" in result.dims:
        raise GhostgridError(
            "Plot a forecast for one parameter set, or the result of bands(source, campaign, ...)."
        )
    if dropped := {"survey", "pair", "redshift"} & {*result.coords} - {*result.dims}:
        raise GhostgridError(
            f"Select with a list, as in sel({min(dropped)}=[...]), which keeps that dimension."
        )
    shown = [panel for panel in _PANELS if panel[1] in result]
    names = [str(name) for dim in ("survey", "pair") if dim in result.dims for name in result[dim].values]
    palette: Any = (
        _COLOURS
        if len(names) <= len(_COLOURS)
        else itertools.cycle(colormaps["tab20"](np.r_[0:20:2, 1:20:2]))
    )
    colours = dict(zip(names, palette, strict=False))
    figure, cells = style.panels(len(shown), across=3)
    for cell, (title, solid, dashed) in zip(cells, shown, strict=True):
        ax = figure.add_subplot(cell)
        for name, line in ((solid, "-"), (dashed, "--")):
            if name is not None:
                dim = "survey" if "survey" in result[name].dims else "pair"
                for label, values in zip(result[dim].values, result[name].transpose(dim, ...), strict=True):
                    _draw_curve(ax, values, colours[label], line)
        style.title(ax, title)
        ax.set(xlabel="redshift", ylabel=style.unit_text(result[solid].units))
        if solid != "bias" and (result[solid] > 0).any():
            ax.set_yscale("log")
    handles = [Line2D([], [], color=colour, lw=2) for colour in colours.values()]
    figure.legend(handles, map(style.literal, colours), **style.legend_above(figure, len(colours)))
    return figure


def _draw_curve(ax: Axes, values: xr.DataArray, colour: Any, line: str) -> None:
    z, rows = values.redshift.values, np.atleast_2d(values.where(values > 0).values)
    if len(rows) > 1:
        order = np.argsort(values["quantile"].values)
        ax.fill_between(z, rows[order[0]], rows[order[-1]], color=colour, alpha=0.25, lw=0)
        rows = rows[values["quantile"].values == 0.5]
    for row in rows:
        ax.plot(z, row, line, color=colour, marker="o" if np.isfinite(row).sum() < 10 else "", ms=3)


def plot_fisher(result: xr.Dataset) -> Figure:
    """Each parameter's Gaussian, and each pair's 68% and 95% ellipses, from the result of `fisher`.

    It holds 20 parameters; pick some with `result.sel(parameter=names)`.
    """
    require_result("result", result, "fisher", {"parameter", "other_parameter"})
    names, centre, sigma = result.parameter.values, result.value.values, result.sigma.values
    correlation = result.correlation.sel(other_parameter=names).values
    turn, deviates = np.linspace(0, 2 * np.pi, 200), np.linspace(-3, 3, 121)
    figure, panels = triangle(names.tolist(), centre[:, None] + np.outer(sigma, [-3, 3]))
    for (column, row), ax in panels.items():
        if row == column:
            ax.plot(centre[row] + sigma[row] * deviates, np.exp(-0.5 * deviates**2), color=style.BLUE)
            ax.set_ylim(0, 1.1)
            continue
        lag = np.arccos(correlation[row, column].clip(-1, 1))
        for radius, colour in zip(_RADII, SHADES, strict=True):
            across, up = radius * sigma[column] * np.cos(turn), radius * sigma[row] * np.cos(turn + lag)
            ax.fill(centre[column] + across, centre[row] + up, color=colour)
    return figure
