"""Figures of what ghostgrid computes. Import it with `from ghostgrid import plotting`.

Each function returns a matplotlib `Figure` of up to 120 panels, made without pyplot.
"""

from ghostgrid.plotting.checks import plot_checks, plot_predictive, plot_schechter
from ghostgrid.plotting.comparisons import plot_comparisons
from ghostgrid.plotting.exploration import plot_sensitivity, plot_sweep
from ghostgrid.plotting.forecasts import plot_fisher, plot_forecast
from ghostgrid.plotting.posteriors import plot_corner, plot_trace
from ghostgrid.plotting.predictions import plot_predictions
from ghostgrid.plotting.style import MAX_PANELS
from ghostgrid.plotting.validation import plot_errors, plot_worst_points

__all__ = [
    "MAX_PANELS",
    "plot_checks",
    "plot_comparisons",
    "plot_corner",
    "plot_errors",
    "plot_fisher",
    "plot_forecast",
    "plot_predictions",
    "plot_predictive",
    "plot_schechter",
    "plot_sensitivity",
    "plot_sweep",
    "plot_trace",
    "plot_worst_points",
]
