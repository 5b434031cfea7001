"""Summaries that are both printed and shown in the report. The first row of each is its heading."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import xarray as xr

    from ghostgrid.data import Comparison
    from ghostgrid.physics.parameters import Parameter

Rows = list[tuple[str, ...]]


def comparison_rows(comparisons: Sequence[Comparison], floor_dex: float = 0.0) -> Rows:
    rows: Rows = [("data", "bins", "chi-squared", "median offset", "reference")]
    for comparison in comparisons:
        data = comparison.data
        if getattr(data.observable, "cumulative", False):
            chi_squared = "(correlated)"
        elif not (data.has_errors or floor_dex):
            chi_squared = "(no errors)"
        else:
            chi_squared = f"{data.chi_squared(comparison.prediction, floor_dex):.1f}"
        bins = f"{len(data)} of {len(data) + comparison.left_out}" if comparison.left_out else str(len(data))
        rows.append((data.name, bins, chi_squared, f"{comparison.median_offset:.3f} dex", data.citation))
    return rows


def error_rows(report: xr.Dataset) -> Rows:
    """Each output's errors over all its bins and points."""
    import numpy as np

    from ghostgrid.emulation.report import STATISTICS, percent

    rows: Rows = [("output", "median", "95th percentile", "99th percentile", "worst")]
    for key in dict.fromkeys(report["output"].values.tolist()):
        errors = np.abs(report["error"].values[:, report["output"].values == key])
        errors = errors[~np.isnan(errors)]
        ranks = STATISTICS.values()
        rows.append((key, *(percent(np.percentile(errors, rank)) if errors.size else "-" for rank in ranks)))
    return rows


def parameter_rows(parameters: Mapping[str, Parameter], names: Iterable[str]) -> Rows:
    rows: Rows = [("parameter", "value", "range", "meaning")]
    for name in names:
        p = parameters[name]
        value = f"{p.value:.6g}" if p.low <= p.value <= p.high else "-"
        limits = "fixed" if p.low == p.high else f"{p.low:.6g} to {p.high:.6g}"
        rows.append((name, value, limits, p.help + (f" [{p.unit}]" if p.unit else "")))
    return rows
