"""`read_data`: a user's own table as a measurement."""

import dataclasses
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, as_choice, as_flag, as_floats, as_number
from ghostgrid.data.columns import read_table
from ghostgrid.data.conventions import DEFAULT_H, bins_around, from_dex
from ghostgrid.data.declarations import Declaration, Target
from ghostgrid.data.measurement import Measurement
from ghostgrid.data.published import poisson_limits
from ghostgrid.errors import GhostgridError
from ghostgrid.textfiles import Column, Columns

MAX_ROWS = 10_000

Pair = Sequence[Column]

_ERROR_STYLES = ("linear", "dex", "fraction", "limits")
_FILLERS = (-99, -999, -9999)
_EMPTY_BIN_LIMIT = -math.log(math.erfc(math.sqrt(0.5)) / 2)  # Gehrels' 1-sigma limit for no objects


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
    """A table in text, CSV, ECSV, FITS or CDS, converted to the product's units. See docs/own-data.md.

    >>> read_data("lf.csv", "luminosity_function", band="r", z=0.1, x="M", width=0.5, y="phi",
    ...           error="err", log_y=False, h=1, per="mag", magnitudes="AB")

    `kind` and `options` describe the observable, as in a recipe. A convention that would change the
    numbers must be declared; the error for a missing one lists them all.
    """
    target = Target(kind, options)
    declared = Declaration(target, h, per, imf, magnitudes, counted=counts is not None)
    needs = declared.missing()
    if counts is None and log_y is None:
        needs.append("log_y (whether y holds log10 of the values)")
    if target.example.axes[0].logarithmic and log_x is None:
        needs.append("log_x (whether x holds log10 of the fluxes)")
    if target.is_differential and width is None and not _is_pair(x):
        needs.append("width (of the bins about x, or 0 for points; or give x as two columns of edges)")
    if log_y and errors_as is None and (error is not None or covariance is not None):
        needs.append(f"errors_as (one of {', '.join(_ERROR_STYLES)})")
    if upper_limit is not None and limit_sigma is None:
        needs.append("limit_sigma (how many sigma the upper limits are)")
    if needs:
        raise GhostgridError(f"Declare the conventions of {path}: {'; '.join(needs)}.")
    if (y is None) == (counts is None) or (counts is None) != (volume is None):
        raise GhostgridError(
            "Give either y, or counts and the volume (Mpc^3, or deg^2) that they were found in."
        )
    if counts is not None and (error, covariance, upper_limit, log_y or None) != (None,) * 4:
        raise GhostgridError(
            "counts have Poisson errors, and take no error, covariance, upper_limit or log_y."
        )
    if error is not None and covariance is not None:
        raise GhostgridError("Give either error or covariance, whose diagonal holds the errors.")
    style = as_choice("errors_as", errors_as or "linear", _ERROR_STYLES)

    whole = read_table(path)
    if missing is not None:
        blanked = np.where(whole.numbers == as_number("missing", missing), np.nan, whole.numbers)
        whole = dataclasses.replace(whole, numbers=blanked)
    measured: Any = y if counts is None else counts
    empty = -np.inf if log_y else 0 if counts is None else np.nan
    filled = ~np.isnan(whole.get(measured)) & (whole.get(measured) != empty)
    noise = np.zeros(len(filled))
    if error is not None and not log_y and style == "linear":
        # A zero with an error is a non-detection, not an empty bin.
        noise = np.where(whole.get(measured) == 0, whole.get(error[1] if _is_pair(error) else error), 0.0)  # type: ignore[index,arg-type]
    keep = _selected(whole, where, filled | (noise > 0))
    if not 0 < keep.sum() <= MAX_ROWS:
        raise GhostgridError(
            f"{path} has {keep.sum():,} filled rows that pass the cuts; it needs 1 to {MAX_ROWS:,}."
        )
    table = whole.rows(keep)

    place = _place(
        table, x, width, as_flag("log_x", log_x or False), as_number("x_scale", x_scale, 1e-100), target
    )
    observable = target.observable(place)
    if counts is not None:
        fields, scale = _counted(table, counts), 1 / as_number("volume", volume, 1e-30)
    else:
        scale = as_number("y_scale", y_scale, 1e-100)
        fields = _quoted(table, measured, error, style, as_flag("log_y", log_y))
        if covariance is not None:
            fields |= _correlated(_matrix(covariance, keep), fields["values"], style)
        if upper_limit is not None:
            fields |= _limited(table, upper_limit, as_number("limit_sigma", limit_sigma, 0.1, 100), fields)
        if (undetected := noise[keep] > 0).any():
            fields |= {
                key: np.where(undetected, noise[keep], fields[key])
                for key in ("values", "error_low", "error_high")
            }
            fields["upper_limits"] = undetected | fields.get("upper_limits", False)
        if error is not None:
            lacking = ~((fields["error_low"] > 0) & (fields["error_high"] > 0))
            table.refuse(lacking, "its error is missing or zero. Fill it in, or cut the row with where=")
    quoted = Measurement(name or Path(path).stem, observable, **fields).scaled(
        scale / declared.interval(observable)
    )
    return declared.convert(quoted, as_number("to_h", to_h, 0.2, 2.0))


def _is_pair(columns: Any) -> bool:
    if isinstance(columns, list | tuple) and len(columns) != 2:
        raise GhostgridError(f"Give one column or two, not {columns!r}.")
    return isinstance(columns, list | tuple)


def _both(table: Columns, columns: Any) -> Floats:
    """(rows, 2), from two columns or the same one twice."""
    values = np.column_stack(
        [table.get(column) for column in (columns if _is_pair(columns) else [columns] * 2)]
    )
    table.refuse(np.isin(values, _FILLERS).any(axis=1), "a value looks like a filler. Declare it as missing=")
    return values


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
        slack = 1e-6 * np.abs(values)  # FITS often holds single precision
        keep &= (values + slack >= limits.min()) & (values - slack <= limits.max())
    return keep


def _place(table: Columns, x: Any, width: Any, log_x: bool, x_scale: float, target: Target) -> Floats:
    """(rows,) points or (rows, 2) edges, on the observable's axis."""
    ends = np.sort(_both(table, x), axis=1)
    table.refuse(~np.isfinite(ends).all(axis=1), "x has no value")
    if width is not None and as_number("width", width, 0.0):
        if _is_pair(x) or not target.is_differential:
            raise GhostgridError("width applies only to the centres of a curve's bins. Drop it.")
        ends = bins_around(ends[:, 0], width / 2)
    ends = target.on_axis(ends, log_x, x_scale)
    order = np.lexsort(ends.T)
    repeated = order[1:][(ends[order[1:]] == ends[order[:-1]]).all(axis=1)]
    table.refuse(
        np.isin(np.arange(len(ends)), repeated),
        "x repeats an earlier row's. Pick one curve with where=",
    )
    return ends if target.is_differential and (width or _is_pair(x)) else ends.mean(axis=1)


def _quoted(table: Columns, y: Column, error: Any, style: str, log_y: bool) -> dict[str, Any]:
    written = _both(table, y)[:, 0]
    if log_y:
        table.refuse(
            ~(np.abs(written) < 100),
            "y is too large for a logarithm. Check log_y, or declare missing=",
        )
    else:
        table.refuse(~np.isfinite(written) | (written < 0), "y is negative or infinite. Check log_y")
    values = 10**written if log_y else written
    if error is None:
        return {"values": values, "error_low": 0 * values, "error_high": 0 * values}
    errors = _both(table, error)
    if style == "limits":
        low, high = (10**errors if log_y else errors).T
        table.refuse((low > values) | (high < values), "y lies outside its limits. Give them as (low, high)")
        return {"values": values, "error_low": values - low, "error_high": high - values}
    if _is_pair(error):
        table.refuse(errors[:, 1] < 0, "the upper error is negative. Give the errors as (below, above)")
    else:
        table.refuse(errors[:, 1] < 0, "the error is negative")
    low, high = np.abs(errors).T
    if style == "dex":
        table.refuse(high > 30, "the error is too large to be in dex. Check errors_as")
        _, low, high = from_dex(np.log10(values), low, high)
    elif style == "fraction":
        low, high = low * values, high * values
    return {"values": values, "error_low": low, "error_high": high}


def _counted(table: Columns, counts: Column) -> dict[str, Any]:
    found = table.get(counts)
    table.refuse(~np.isfinite(found) | (found < 0) | (found != found.round()), "counts must be whole numbers")
    low, high = poisson_limits(np.maximum(found, 1))
    empty, exposure = found == 0, np.ones(len(found))
    number, below, above = (np.where(empty, _EMPTY_BIN_LIMIT, n) for n in (found, found - low, high - found))
    return {
        "values": number,
        "error_low": below,
        "error_high": above,
        "upper_limits": empty,
        "exposure": exposure,
    }


def _matrix(covariance: Any, keep: Any) -> Floats:
    """A row for each of the table's, or for each that is kept."""
    is_file = isinstance(covariance, str | os.PathLike)
    matrix = read_table(covariance).values if is_file else as_floats("covariance", covariance)
    if matrix.shape == (len(keep), len(keep)):
        return matrix[np.ix_(keep, keep)]
    if matrix.shape != (keep.sum(), keep.sum()):
        raise GhostgridError(
            f"The covariance has the shape {matrix.shape}, but the table has {len(keep)} rows, of which "
            f"{keep.sum()} are kept. It needs a row and a column for each."
        )
    return matrix


def _correlated(matrix: Floats, values: Floats, style: str) -> dict[str, Any]:
    if style == "limits":
        raise GhostgridError("A covariance is 'linear', in 'dex' or a 'fraction'; it cannot be 'limits'.")
    unit = {"linear": np.ones_like(values), "fraction": values, "dex": math.log(10) * values}[style]
    errors = unit * np.sqrt(np.abs(np.nan_to_num(matrix.diagonal())))
    return {"covariance": matrix * np.outer(unit, unit), "error_low": errors, "error_high": errors}


def _limited(table: Columns, column: Column, sigma: float, fields: dict[str, Any]) -> dict[str, Any]:
    limits = np.nan_to_num(_both(table, column)[:, 0]) != 0
    if "covariance" in fields and limits.any():
        raise GhostgridError("Upper limits cannot share a covariance. Read them as a data set of their own.")
    errors = {
        key: np.where(limits, fields["values"] / sigma, fields[key]) for key in ("error_low", "error_high")
    }
    return errors | {"upper_limits": limits}
