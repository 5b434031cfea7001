"""Any source's predictions, a panel for each observable."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from ghostgrid.arguments import Floats
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import (
    ColourMagnitude,
    CrossMatchFraction,
    JointLuminosityFunction,
    MassSFRPlane,
    Observable,
)
from ghostgrid.plotting import style
from ghostgrid.sources.source import One, Several, Source

_MAX_LINES = 7
_MAPS = (JointLuminosityFunction, MassSFRPlane, ColourMagnitude)


def plot_predictions(source: Source, observables: One | Several = None, **params: float) -> Figure:
    """A panel for each observable, as `source` predicts it with these `params`, each one number.

    A joint density is a map. Anything else is a curve, with a line for each of up to seven values of its
    other axes, such as redshift. Without `observables`, a table or an emulator draws all that it holds.
    """
    if not isinstance(source, Source):
        raise GhostgridError(
            f"source must be a Model, a Table or an Emulator, not a {type(source).__name__}: "
            "plot_predictions(source, observables) predicts for itself."
        )
    wanted = source.keyed(observables)
    figure, cells = style.panels(len(wanted))
    for cell, observable in zip(cells, wanted.values(), strict=True):
        values = source.evaluator(observable, vary=(), **params)(np.empty(0)).reshape(observable.shape)
        ax = figure.add_subplot(cell)
        style.title(ax, style.name_and_redshift(observable))
        if not observable.axes:
            ax.text(0.5, 0.5, f"{values:.5g} {style.unit_text(observable.units)}", ha="center", va="center")
            ax.set_axis_off()
        elif isinstance(observable, _MAPS) and values.ndim == 2 and min(values.shape) > 1:
            _draw_map(figure, ax, observable, values)
        else:
            _draw_curves(ax, observable, values)
    return figure


def _draw_curves(ax: Axes, observable: Observable, values: Floats) -> None:
    axes = list(observable.axes)
    if isinstance(observable, CrossMatchFraction):  # a line for each limit of the match
        axes[-2:], values = axes[:-3:-1], values.swapaxes(-1, -2)
    *others, last = axes
    curves, order = values.reshape(-1, len(last.values)), np.argsort(last.values)
    rows = np.unique(np.linspace(0, len(curves) - 1, _MAX_LINES).round().astype(int))
    colours: Any = colormaps["viridis"](np.linspace(0, 0.85, len(rows))) if others else [style.BLUE]
    for row, colour in zip(rows, colours, strict=True):
        place = zip(others, np.unravel_index(row, values.shape[:-1]), strict=True)
        label = style.literal(", ".join(f"{axis.name} = {axis.values[index]:.4g}" for axis, index in place))
        marker = "o" if len(order) < 10 else ""
        ax.plot(last.values[order], curves[row, order], color=colour, marker=marker, ms=4, label=label)
    style.draw_x_axis(ax, observable.first if isinstance(observable, CrossMatchFraction) else observable)
    style.draw_y_axis(ax, observable, curves[rows])
    if others:
        ax.legend(fontsize=7, frameon=False)


def _draw_map(figure: Figure, ax: Axes, observable: Observable, values: Floats) -> None:
    first, second = observable.axes
    x, y = np.argsort(first.values), np.argsort(second.values)
    shown = style.log_range(observable, values)
    mesh = ax.pcolormesh(
        first.values[x],
        second.values[y],
        np.ma.masked_less(values[np.ix_(x, y)].T, shown[0] if shown else 0),
        norm=LogNorm(*shown) if shown else None,
    )
    ax.set(xlabel=style.axis_text(first), ylabel=style.axis_text(second))
    figure.colorbar(mesh, label=style.unit_text(observable.units))
