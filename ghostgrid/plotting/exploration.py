"""What each parameter does: the results of `sensitivity` and `sweep`."""

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.figure import Figure

from ghostgrid.arguments import Floats, as_choice
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable
from ghostgrid.plotting import inputs, style


def plot_sensitivity(indices: xr.Dataset, observables: inputs.Observables) -> Figure:
    """Total Sobol indices in each bin; with more axes than one, the largest over the others.

    `indices` is the result of `sensitivity`, and `observables` are some of those that it was given.
    """
    inputs.require_result("indices", indices, "sensitivity", {"order", "parameter"})
    wanted = inputs.keyed(observables)
    names = [style.literal(name) for name in indices["parameter"].values]
    figure, cells = style.panels(len(wanted), size=(3.6, 1.2 + 0.2 * len(names)))
    for cell, (key, observable) in zip(cells, wanted.items(), strict=True):
        ax = figure.add_subplot(cell)
        x, order = style.along_x(observable)
        total = _values_of(indices.sel(order="total"), key, observable, "sensitivity")
        total = np.fmax.reduce(total.reshape(len(names), -1, len(x)), axis=1)
        mesh = ax.pcolormesh(_edges(x), np.arange(len(names) + 1), total[:, order], cmap="Blues")
        mesh.set_clim(0, 1)
        ax.set_yticks(np.arange(len(names)) + 0.5, names if cell.is_first_col() else [""] * len(names))
        ax.invert_yaxis()
        style.draw_x_axis(ax, observable)
        style.title(ax, observable.long_name)
    figure.colorbar(mesh, ax=figure.axes, label="share of the variance", fraction=0.03, aspect=40)
    return figure


def plot_sweep(sweep: xr.Dataset, observable: inputs.Observables) -> Figure:
    """One curve as each parameter in turn goes from its lowest value (blue) to its highest (red).

    `sweep` is the result of `gg.sweep`. `observable` is one that it was given, or `{key: observable}`.
    """
    inputs.require_result("sweep", sweep, "sweep", {"parameter", "step"})
    (key, drawn), *others = inputs.keyed(observable).items()
    if others or len(drawn.axes) != 1:
        problem = f"these are {1 + len(others)}" if others else f"{key} has {len(drawn.axes)} axes"
        raise GhostgridError(f"A sweep is drawn for one output with one axis; {problem}.")
    (x, order), curves = style.along_x(drawn), _values_of(sweep, key, drawn, "sweep")
    colours = colormaps["coolwarm"](np.linspace(0, 1, curves.shape[1]))
    figure, cells = style.panels(len(curves), size=(3.4, 2.6))
    for row, cell in enumerate(cells):
        ax, values = figure.add_subplot(cell), sweep["value"].values[row]
        for curve, colour in zip(curves[row], colours, strict=True):
            ax.plot(x, curve[order], color=colour, lw=1.2)
        style.title(ax, f"{sweep['parameter'].values[row]}: {values[0]:.3g} to {values[-1]:.3g}")
        style.draw_x_axis(ax, drawn)
        style.draw_y_axis(ax, drawn, curves)
    return figure


def _values_of(result: xr.Dataset, key: str, observable: Observable, maker: str) -> Floats:
    values = result[as_choice("output", key, [str(name) for name in result.data_vars])]
    if not all(np.array_equal(values.coords.get(f"{key}_{a.name}", ()), a.values) for a in observable.axes):
        raise inputs.other_observable(key, maker)
    return values.values


def _edges(centres: Floats) -> Floats:
    """Cells that meet midway between sorted `centres`, and end at the outer ones."""
    if len(centres) == 1:
        return centres[0] + np.array([-0.1, 0.1]) * (abs(centres[0]) or 1)
    return np.concatenate([centres[:1], (centres[1:] + centres[:-1]) / 2, centres[-1:]])
