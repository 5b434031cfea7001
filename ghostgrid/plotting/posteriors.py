"""Corner and trace plots of chains."""

import itertools
import reprlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import gaussian_filter

from ghostgrid.arguments import Floats, as_choice, as_list
from ghostgrid.errors import GhostgridError
from ghostgrid.inference.chains import Chains
from ghostgrid.plotting import style

MAX_CORNER = 20  # parameters

SHADES = ("#A8CCE3", style.BLUE)  # of the 95% and 68% regions

_TRACED_CHAINS = 6


def plot_corner(chains: Chains, names: Iterable[str] | None = None) -> Figure:
    """Each parameter's distribution and each pair's 68% and 95% regions. Red marks the best fit.

    `names` picks up to 20 parameters. Those with a logarithmic prior are shown in the logarithm.
    """
    labels, samples, best = _shown(chains, names)
    samples = samples.reshape(-1, len(labels))
    low, high = np.percentile(samples, [0.1, 99.9], axis=0)
    ranges = np.column_stack([np.minimum(low, best), np.maximum(high, best)])
    figure, panels = triangle(labels, ranges + np.diff(ranges) * [-0.02, 0.02])  # the best may lie on a limit
    for (column, row), ax in panels.items():
        if row == column:
            ax.hist(
                samples[:, row],
                30,
                range=tuple(ranges[row]),
                color=SHADES[0],
                histtype="stepfilled",
                ec=style.BLUE,
            )
            ax.axvline(best[row], color=style.RED, lw=1)
        else:
            draw_regions(ax, samples[:, [column, row]], ranges[[column, row]])
            ax.plot(best[column], best[row], "+", color=style.RED, ms=6)
    return figure


def triangle(labels: Sequence[str], ranges: Floats) -> tuple[Figure, dict[tuple[int, int], Axes]]:
    """An empty corner plot within (parameters, 2) ranges, and its panels by column and row."""
    if (count := len(labels)) > MAX_CORNER:
        raise GhostgridError(f"A corner plot holds {MAX_CORNER} parameters, not {count}. Pick some by name.")
    side = 1.0 + count * (1.9 if count < 6 else 1.15)
    # Fixed margins: laying out two hundred panels automatically takes many seconds.
    figure = Figure(figsize=(side, side), dpi=110)
    low, high = 0.9 / side, 1 - 0.15 / side
    grid = figure.add_gridspec(
        count, count, left=low, bottom=low, right=high, top=high, wspace=0.07, hspace=0.07
    )
    panels = {}
    for column, row in itertools.combinations_with_replacement(range(count), 2):
        panels[column, row] = ax = figure.add_subplot(grid[row, column])
        ax.set_xlim(*ranges[column])
        if row > column:
            ax.set_ylim(*ranges[row])
        for axis, index, outer in ((ax.xaxis, column, row == count - 1), (ax.yaxis, row, column == 0 < row)):
            if outer:
                axis.set_major_locator(MaxNLocator(3, prune="both"))
                axis.set_major_formatter("{x:.6g}")
                axis.set_label_text(style.literal(labels[index]), fontsize=9 if count < 6 else 7)
                beyond = -0.6 * count / (side - 1.05)  # 0.6 inches, so that the labels line up
                axis.set_label_coords(*((0.5, beyond) if axis is ax.xaxis else (beyond, 0.5)))
                axis.set_tick_params(labelsize=7, labelrotation=45)
            else:
                axis.set_ticks([])
    return figure, panels


def plot_trace(chains: Chains) -> Figure:
    """A few chains for each parameter. They should overlap, with no drift."""
    labels, samples, _ = _shown(chains, None)
    figure, cells = style.panels(len(labels), size=(4.0, 1.7))
    for column, (cell, label) in enumerate(zip(cells, labels, strict=True)):
        ax = figure.add_subplot(cell)
        ax.plot(samples[:_TRACED_CHAINS, :, column].T, lw=0.6, alpha=0.8)
        facts = f"R-hat {chains.r_hat[column]:.3f}, {chains.effective_size[column]:,.0f} effective"
        ax.set_title(f"{label}: {facts}", fontsize=9)
        ax.tick_params(labelsize=8)
    figure.supxlabel("draw", fontsize=9)
    return figure


def draw_regions(ax: Axes, points: Floats, ranges: Floats) -> None:
    """The smallest regions that hold 68% and 95% of (n, 2) points, within (2, 2) limits."""
    counts, x, y = np.histogram2d(points[:, 0], points[:, 1], 32, ranges.tolist())
    density = gaussian_filter(counts, 0.9 if len(points) > 3000 else 1.3, mode="nearest")
    ranked = np.sort(density.ravel())[::-1]
    levels = ranked[np.searchsorted(ranked.cumsum(), np.array([0.95, 0.68]) * ranked.sum())]
    if 0 < levels[0] < levels[1] < ranked[0]:
        x, y = (np.r_[edges[0], (edges[1:] + edges[:-1]) / 2, edges[-1]] for edges in (x, y))
        ax.contourf(x, y, np.pad(density, 1, "edge").T, [*levels, ranked[0]], colors=SHADES)
    else:
        ax.plot(*points[:500].T, ".", color=style.BLUE, ms=2)


def _shown(chains: Chains, picked: Any) -> tuple[list[str], Floats, Floats]:
    """Labels, samples and the best fit, in logarithms where the prior is."""
    if not isinstance(chains, Chains):
        raise GhostgridError(
            f"chains must be the result of fit or Chains.load(path), not {reprlib.repr(chains)}."
        )
    given = chains.names if picked is None else as_list("names", picked, str, "the name of a parameter")
    names = [as_choice("parameter", name, chains.names) for name in given]
    columns = [chains.names.index(name) for name in names]
    log, samples, best = chains.prior.log[columns], chains.samples[..., columns], chains.best[columns]
    samples[..., log], best[log] = np.log10(samples[..., log]), np.log10(best[log])
    return [f"log {name}" if logged else name for name, logged in zip(names, log, strict=True)], samples, best
