"""Layout, colours and labels. Figures are made without pyplot, so they need no screen and share no state."""

import math
import re
import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec

from ghostgrid.arguments import Floats, Ints
from ghostgrid.data import Measurement
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Axis, Observable

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, RED, GREEN, ORANGE, INK = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#222222"

MAX_PANELS = 120
_LINEAR_KINDS = ("conditional_pdf", "passive_fraction", "cross_match_fraction", "tully_fisher", "bias")
_SPELLINGS = {
    r"\bum\b": "µm",
    r"\bhalpha\b": "H\N{GREEK SMALL LETTER ALPHA}",
    r"\bir\b": "infrared",
    r"\bfuv\b": "FUV",
    "z = ": "z\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}",  # so that a title does not break there
}
_DECADES = 8  # shown on a logarithmic axis
_SUPERSCRIPTS = str.maketrans("-123", "\N{SUPERSCRIPT MINUS}¹²³")


def panels(
    count: int, size: tuple[float, float] = (4.0, 3.2), across: int = 4
) -> tuple[Figure, list[SubplotSpec]]:
    """A figure with room for `count` panels of `size` inches, in rows as even as may be."""
    if not 0 < count <= MAX_PANELS:
        raise GhostgridError(f"A figure holds 1 to {MAX_PANELS} panels, not {count}. Plot a few at a time.")
    rows = math.ceil(count / across)
    columns = math.ceil(count / rows)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), dpi=110, layout="constrained")
    grid = figure.add_gridspec(rows, columns)
    return figure, [grid[index] for index in range(count)]


def literal(text: object) -> str:
    """Text that matplotlib will not read as mathematics."""
    return str(text).replace("$", r"\$")


def unit_text(units: str) -> str:
    """ "dex(solMass)" as "M☉" and "Mpc-3" as "Mpc⁻³"."""
    units = (
        re.sub(r"^dex\((.*)\)$", r"\1", units).replace("solMass", "M\N{SUN}").replace("solLum", "L\N{SUN}")
    )
    return literal(re.sub(r"(?<=[a-z])-?[123]\b", lambda power: power[0].translate(_SUPERSCRIPTS), units))


def axis_text(axis: Axis) -> str:
    return literal(axis.long_name or axis.name) + (f" [{unit_text(axis.units)}]" if axis.units else "")


def name_and_redshift(observable: Observable) -> str:
    z = observable.coordinates.get("redshift")
    return observable.long_name + (f", z = {z:g}" if z is not None and not z.ndim else "")


def title(ax: Axes, text: str) -> None:
    for pattern, spelling in _SPELLINGS.items():
        text = re.sub(pattern, spelling, text)
    ax.set_title(literal(textwrap.fill(text, 40)), fontsize=10)


def along_x(observable: Observable) -> tuple[Floats, Ints]:
    """The points of the observable's last axis, sorted, and the order that sorts them."""
    x = observable.axes[-1].values if observable.axes else np.zeros(1)
    return np.sort(x), np.argsort(x)


def draw_measurement(ax: Axes, data: Measurement, colour: str, label: str | None = None) -> None:
    """Points with error bars and triangles for upper limits, or a dashed line for a published fit."""
    x, limits = data.points, data.upper_limits
    if not data.has_errors:
        order = np.argsort(x)
        ax.plot(x[order], data.values[order], "--", color=colour, lw=1.3, label=label and f"fit by {label}")
        return
    errors = (data.error_low[~limits], data.error_high[~limits])
    ax.errorbar(x[~limits], data.values[~limits], errors, fmt="o", color=colour, ms=3.5, lw=1, label=label)
    if limits.any():
        ax.plot(x[limits], data.values[limits], "v", color=colour, mfc="none", ms=5)


def draw_x_axis(ax: Axes, observable: Observable) -> None:
    """The observable's last axis runs along x. One number has none."""
    if not observable.axes:
        ax.set_xticks([])
        return
    axis = observable.axes[-1]
    ax.set_xlabel(axis_text(axis))
    if axis.logarithmic:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
        ax.tick_params(axis="x", which="minor", pad=5)  # in line with the major labels
        span = axis.values.max() / axis.values.min()
        digits = "23456789" if span < 5 else "25" if span < 40 else ""  # of the minor ticks that get a label
        ax.xaxis.set_minor_formatter(lambda value, _: f"{value:g}" if f"{value:.0e}"[0] in digits else "")


def draw_y_axis(ax: Axes, observable: Observable, values: Floats) -> None:
    """Densities go on a logarithmic axis, without the long tail in which they are all but zero."""
    units = unit_text(observable.units)
    ax.set_ylabel(f"log [{units}]" if observable.units.startswith("dex(") else units)
    if (shown := log_range(observable, values)) is not None:
        ax.set_yscale("log")
        ax.set_ylim(shown[0] / 1.5, shown[1] * 1.5)


def draw_y_axis_near(ax: Axes, data: Measurement, predictions: Floats) -> None:
    """The data set the range: a model far off in one bin should not flatten all the rest."""
    nearby = np.clip(predictions.ravel(), data.values.min() / 10, data.values.max() * 10)
    draw_y_axis(ax, data.observable, np.concatenate([data.values, data.values + data.error_high, nearby]))


def log_range(observable: Observable, values: Floats) -> tuple[float, float] | None:
    """The values worth showing on a logarithmic scale, or None if a linear one suits them."""
    shown = values[values > observable.floor]
    if observable.kind in _LINEAR_KINDS or not shown.size or np.nanmin(values) < 0:
        return None
    return max(shown.min(), shown.max() / 10**_DECADES), shown.max()


def legend_above(figure: Figure, entries: int) -> dict[str, Any]:
    """Options for one legend above all the panels, in as many columns as fit."""
    columns = min(entries, int(figure.get_figwidth() / 1.5))
    return {"loc": "outside upper center", "ncols": columns, "frameon": False, "fontsize": 9}
