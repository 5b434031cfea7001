"""Figures of predictions, comparisons and emulator errors. Each function returns a matplotlib Figure."""

from ghostgrid.plotting.comparisons import plot_comparisons
from ghostgrid.plotting.exploration import plot_sensitivity, plot_sweep
from ghostgrid.plotting.predictions import plot_predictions
from ghostgrid.plotting.style import MAX_PANELS
from ghostgrid.plotting.validation import plot_errors, plot_worst_points

__all__ = [
    "MAX_PANELS",
    "plot_comparisons",
    "plot_errors",
    "plot_predictions",
    "plot_sensitivity",
    "plot_sweep",
    "plot_worst_points",
]
