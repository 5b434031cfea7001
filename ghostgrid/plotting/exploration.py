"""What each parameter does: the results of `sensitivity` and `sweep`."""

from collections.abc import Mapping

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.figure import Figure

from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable
from ghostgrid.plotting import style


def plot_sensitivity(indices: xr.Dataset, observables: Mapping[str, Observable]) -> Figure:
    """Total Sobol indices in each bin; with more axes than one, the largest over the others."""
    names = [style.literal(name) for name in indices["parameter"].values]
    figure, cells = style.panels(len(observables), size=(3.6, 1.2 + 0.2 * len(names)))
    for cell, (key, observable) in zip(cells, observables.items(), strict=True):
        ax = figure.add_subplot(cell)
        x = observable.axes[-1].values if observable.axes else np.zeros(1)
        order = np.argsort(x)
        total = np.fmax.reduce(indices[key].sel(order="total").values.reshape(len(names), -1, len(x)), axis=1)
        mesh = ax.pcolormesh(_edges(x[order]), np.arange(len(names) + 1), total[:, order], cmap="Blues")
        mesh.set_clim(0, 1)
        ax.set_yticks(np.arange(len(names)) + 0.5, names if cell.is_first_col() else [""] * len(names))
        ax.invert_yaxis()
        style.draw_x_axis(ax, observable)
        style.title(ax, observable.long_name)
    figure.colorbar(mesh, ax=figure.axes, label="share of the variance", fraction=0.03, aspect=40)
    return figure


def plot_sweep(sweep: xr.Dataset, key: str, observable: Observable) -> Figure:
    """The curve `key` as each parameter in turn goes from its lowest value (blue) to its highest (red)."""
    if len(observable.axes) != 1:
        raise GhostgridError(
            f"A sweep is drawn for an output with one axis; {key} has {len(observable.axes)}."
        )
    (axis,), curves = observable.axes, sweep[key].values
    order, colours = np.argsort(axis.values), colormaps["coolwarm"](np.linspace(0, 1, curves.shape[1]))
    figure, cells = style.panels(len(curves), size=(3.4, 2.6))
    for row, cell in enumerate(cells):
        ax, values = figure.add_subplot(cell), sweep["value"].values[row]
        for curve, colour in zip(curves[row], colours, strict=True):
            ax.plot(axis.values[order], curve[order], color=colour, lw=1.2)
        style.title(ax, f"{sweep['parameter'].values[row]}: {values[0]:.3g} to {values[-1]:.3g}")
        style.draw_x_axis(ax, observable)
        style.draw_y_axis(ax, observable, curves)
    return figure


def _edges(centres: np.ndarray) -> np.ndarray:
    """Cells that meet midway between sorted `centres`, and end at the outer ones."""
    if len(centres) == 1:
        return centres[0] + np.array([-0.1, 0.1]) * (abs(centres[0]) or 1)
    return np.concatenate([centres[:1], (centres[1:] + centres[:-1]) / 2, centres[-1:]])
