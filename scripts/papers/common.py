"""What the papers' modules share: their results, data that may be absent, and empty figures."""

import dataclasses
import sys
from collections.abc import Sequence
from typing import Any

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import ghostgrid as gg

Rows = list[Sequence[object]]  # the first is the heading


@dataclasses.dataclass
class Results:
    figures: dict[str, Figure]  # by the stem of their file
    tables: list[Rows]


class Surveys:
    """Loads measurements by name. Those that cannot be had are None, and are listed in `missing`."""

    def __init__(self) -> None:
        self.missing: list[str] = []

    def get(self, name: str) -> gg.Measurement | None:
        try:
            return gg.load_data(name)
        except gg.GhostgridError as error:
            if not self.missing:
                print(f"{error}\nGoing on without {name}, and any other absent data.", file=sys.stderr)
            if name not in self.missing:
                self.missing.append(name)
            return None


def subplots(width: float, height: float, *shape: int, **options: Any) -> tuple[Figure, Any]:
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(*shape, **options)


def draw_points(ax: Axes, data: gg.Measurement, scale: float = 1.0, **look: Any) -> None:
    errors = (scale * data.error_low, scale * data.error_high)
    ax.errorbar(data.points, scale * data.values, errors, fmt="o", ms=3.5, lw=1, **look)


def draw_bands(ax: Axes, x: Any, samples: xr.DataArray, colour: str, label: str | None = None) -> None:
    """The central 95% and 68% of predictions that have a `sample` dimension."""
    for tail, name in ((0.025, None), (0.16, label)):
        low, high = samples.quantile([tail, 1 - tail], "sample")
        ax.fill_between(x, low, high, color=colour, alpha=0.3, lw=0, label=name)
