"""`read_data`: a user's own table as a measurement."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, as_choice, as_flag, as_floats, as_number
from ghostgrid.data.conventions import DEFAULT_H, bins_around
from ghostgrid.data.measurement import Measurement
from ghostgrid.data.reading import values
from ghostgrid.data.reading.columns import both, is_pair, read_table
from ghostgrid.data.reading.declarations import Declaration, Target
from ghostgrid.data.reading.values import ERROR_STYLES
from ghostgrid.errors import GhostgridError
from ghostgrid.textfiles import Column, Columns

MAX_ROWS = 10_000

_SINGLE_PRECISION = 1e-6  # which FITS often holds

Pair = Sequence[Column]


def read_data(
    path: str | os.PathLike[str],
    kind: str,
    *,
    x: Column | Pair,
    y: Column | None = None,
    error: Column | Pair | None = None,
    errors_as: str | None = None,
    covariance: Any = None,
    counts: Column | None = None,
    volume: float | None = None,
    upper_limit: Column | None = None,
    limit_sigma: float | None = None,
    width: float | None = None,
    log_x: bool | None = None,
    log_y: bool | None = None,
    x_scale: float = 1.0,
    y_scale: float = 1.0,
    h: float | None = None,
    per: str | float | None = None,
    imf: str | None = None,
    magnitudes: str | float | None = None,
    where: Mapping[Column, Any] | None = None,
    missing: float | None = None,
    to_h: float = DEFAULT_H,
    name: str | None = None,
    **options: Any,
) -> Measurement:
    """Read your own table, in text, CSV, ECSV, FITS or CDS, as a measurement in the product's units.

    >>> read_data("lf.csv", "luminosity_function", band="r", z=0.1, x="M", width=0.5, y="phi",
    ...           error="err", log_y=False, h=1, per="mag", magnitudes="AB")

    A column is a name or a position from 0. A convention that would change the numbers has no default,
    and the error for a missing one lists them all. At most 10,000 rows may be kept.

    Args:
        path: The file.
        kind: "luminosity_function", "mass_function", "sfr_function", "number_counts" or "cosmic_density".
        x: The column of centres, or two columns of edges.
        y: The column of values.
        error: One column, or (below, above).
        errors_as: "linear", "dex", "fraction" or "limits".
        covariance: In place of `error`: a matrix or its file.
        counts: In place of `y` and `error`: the column of whole numbers of objects.
        volume: The Mpc^3 or deg^2 in which those were found.
        upper_limit: A column that is not zero where y is an upper limit.
        limit_sigma: How many sigma those limits are.
        width: Of the bins about the centres; 0 for values at points.
        log_x: Whether x holds log10 of a flux.
        log_y: Whether y holds log10 of the values.
        x_scale: A factor that takes the linear quantity along x to the product's unit.
        y_scale: The same for y.
        h: The H0 over 100 km/s/Mpc that the table assumes; 1 for little h.
        per: The interval that a density counts in: "mag", "dex", "ln", "bin", the axis's unit, or a width.
        imf: "chabrier", "kroupa" or "salpeter".
        magnitudes: "AB", "Vega", or the number to add to get AB.
        where: Cuts, from a column to a value or to [low, high].
        missing: The file's filler for a missing value, such as -99.
        to_h: The h to convert to, which must be the model's.
        name: For tables and plots; by default the file's.
        **options: The observable's own, such as `band`, `z` and `population`.
    """
    for argument, flag in (("log_x", log_x), ("log_y", log_y)):
        as_flag(argument, False if flag is None else flag)
    target = Target(kind, options)
    declared = Declaration(target, h, per, imf, magnitudes, counted=counts is not None)
    needs = declared.missing()
    if counts is None and log_y is None:
        needs.append("log_y (whether y holds log10 of the values)")
    if target.example.axes[0].logarithmic and log_x is None:
        needs.append("log_x (whether x holds log10 of the fluxes)")
    if target.is_differential and width is None and not is_pair(x):
        needs.append("width (of the bins about x, or 0 for points; or give x as two columns of edges)")
    if log_y and errors_as is None and (error is not None or covariance is not None):
        needs.append(f"errors_as (one of {', '.join(ERROR_STYLES)})")
    if upper_limit is not None and limit_sigma is None:
        needs.append("limit_sigma (how many sigma the upper limits are)")
    if upper_limit is None and limit_sigma is not None:
        needs.append("upper_limit (the column that marks the limits to which limit_sigma applies)")
    if needs:
        raise GhostgridError(f"Declare the conventions of {path}: {'; '.join(needs)}.")
    if (y is None) == (counts is None) or (counts is None) != (volume is None):
        raise GhostgridError(
            "Give either y, or counts and the volume (Mpc^3, or deg^2) that they were found in."
        )
    if counts is not None and (log_y or any(given is not None for given in (error, covariance, upper_limit))):
        raise GhostgridError(
            "counts have Poisson errors, and take no error, covariance, upper_limit or log_y."
        )
    if error is not None and covariance is not None:
        raise GhostgridError("Give either error or covariance, whose diagonal holds the errors.")
    style = as_choice("errors_as", "linear" if errors_as is None else errors_as, ERROR_STYLES)

    whole = read_table(path)
    if missing is not None:
        gaps = np.isclose(whole.numbers, as_number("missing", missing), _SINGLE_PRECISION, 0)
        whole = dataclasses.replace(whole, numbers=np.where(gaps, np.nan, whole.numbers))
    measured: Any = y if counts is None else counts
    empty = -np.inf if log_y else 0 if counts is None else np.nan
    filled = ~np.isnan(whole.get(measured)) & (whole.get(measured) != empty)
    noise = np.zeros(len(filled))
    if error is not None and not log_y and style == "linear":
        # A zero with an error is a non-detection, not an empty bin.
        above: Any = error[1] if isinstance(error, list | tuple) and is_pair(error) else error
        noise = np.where(whole.get(measured) == 0, whole.get(above), 0.0)
    keep = _selected(whole, where, filled | (noise > 0))
    if not 0 < keep.sum() <= MAX_ROWS:
        raise GhostgridError(
            f"{path} has {keep.sum():,} filled rows that pass the cuts; it needs 1 to {MAX_ROWS:,}."
        )
    table = whole.rows(keep)

    place = _place(table, x, width, bool(log_x), as_number("x_scale", x_scale, 1e-100), target)
    observable = target.observable(place)
    if counts is not None:
        found, scale = values.counted(table, counts), 1 / as_number("volume", volume, 1e-30)
    else:
        found = values.quoted(table, measured, error, style, bool(log_y))
        scale = as_number("y_scale", y_scale, 1e-100)
        if covariance is not None:
            found = found.with_covariance(values.covariance_matrix(covariance, keep), style)
        if upper_limit is not None:
            marked = np.nan_to_num(both(table, upper_limit)[:, 0]) != 0
            sigma = as_number("limit_sigma", limit_sigma, 0.1, 100)
            found = found.with_limits(marked, found.values, found.values / sigma)
        found = found.with_limits(noise[keep] > 0, noise[keep], noise[keep])
        if error is not None:
            lacking = ~((found.error_low > 0) & (found.error_high > 0))
            table.refuse(lacking, "its error is missing or zero. Fill it in, or cut the row with where=")
    quoted = Measurement(Path(path).stem if name is None else name, observable, **vars(found))
    quoted = quoted.scaled(scale / declared.interval(observable))
    return declared.convert(quoted, as_number("to_h", to_h, 0.2, 2.0))


def _selected(table: Columns, where: Any, keep: Any) -> Any:
    """Those of the rows `keep` that pass the cuts."""
    if not isinstance(where, Mapping | None):
        raise GhostgridError(f"where maps columns to a value or to [low, high], not {where!r}.")
    for column, wanted in (where or {}).items():
        limits = as_floats(f"where[{column!r}]", wanted)
        if limits.shape not in ((), (2,)):
            raise GhostgridError(f"where[{column!r}] must be a value or [low, high], not {wanted!r}.")
        # The keys of a recipe are always text.
        by_position = isinstance(column, str) and column.isdecimal() and column not in table.names
        values = table.get(int(column) if by_position else column)
        table.refuse(keep & ~np.isfinite(values), f"{column} has no value, so where= cannot judge it")
        slack = _SINGLE_PRECISION * np.abs(values)
        keep &= (values + slack >= limits.min()) & (values - slack <= limits.max())
    return keep


def _place(table: Columns, x: Any, width: Any, log_x: bool, x_scale: float, target: Target) -> Floats:
    """(rows,) points or (rows, 2) edges, on the observable's axis."""
    ends = np.sort(both(table, x), axis=1)
    table.refuse(~np.isfinite(ends).all(axis=1), "x has no value, or is infinite. Fill it in")
    if width is not None and as_number("width", width, 0.0):
        if is_pair(x) or not target.is_differential:
            raise GhostgridError("width applies only to the centres of a curve's bins. Drop it.")
        steps = np.diff(np.unique(ends))
        if steps.size and (step := np.median(steps)) < 0.75 * width:  # centres may be rounded or weighted
            raise GhostgridError(
                f"width is {width:g}, but the centres are {step:g} apart. Correct it, pick one curve with "
                "where=, or if the bins do overlap, give x as two columns of edges."
            )
        ends = bins_around(ends[:, 0], width / 2)
    ends = target.on_axis(ends, log_x, x_scale)
    order = np.lexsort(ends.T)
    repeated = order[1:][(ends[order[1:]] == ends[order[:-1]]).all(axis=1)]
    table.refuse(np.sort(repeated), "x repeats an earlier row's. Pick one curve with where=")
    return ends if target.is_differential and (width or is_pair(x)) else ends.mean(axis=1)
