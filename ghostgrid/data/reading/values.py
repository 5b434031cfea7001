"""A table's values and errors, in each of the ways that papers quote them."""

import dataclasses
import math
import os
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, as_floats
from ghostgrid.data.conventions import from_dex
from ghostgrid.data.measurement import poisson_limits
from ghostgrid.data.reading.columns import both, is_pair, read_table
from ghostgrid.errors import GhostgridError
from ghostgrid.textfiles import Column, Columns

ERROR_STYLES = ("linear", "dex", "fraction", "limits")


@dataclasses.dataclass(frozen=True)
class Values:
    """Linear values and errors, as the fields of a `Measurement`."""

    values: Floats
    error_low: Floats
    error_high: Floats
    upper_limits: Any
    covariance: Floats | None = None
    exposure: Floats | None = None

    def with_covariance(self, matrix: Floats, style: str) -> "Values":
        if style == "limits":
            raise GhostgridError("A covariance is 'linear', in 'dex' or a 'fraction'; it cannot be 'limits'.")
        values = self.values
        unit = {"linear": np.ones_like(values), "fraction": values, "dex": math.log(10) * values}[style]
        errors = unit * np.sqrt(np.abs(np.nan_to_num(matrix.diagonal())))
        return Values(values, errors, errors, self.upper_limits, matrix * np.outer(unit, unit))

    def with_limits(self, rows: Any, limits: Floats, noise: Floats) -> "Values":
        """With nothing detected in these `rows`."""
        if self.covariance is not None and rows.any():
            raise GhostgridError(
                "Upper limits cannot share a covariance. Read them as a data set of their own."
            )
        return dataclasses.replace(
            self,
            values=np.where(rows, limits, self.values),
            error_low=np.where(rows, noise, self.error_low),
            error_high=np.where(rows, noise, self.error_high),
            upper_limits=rows | self.upper_limits,
        )


def quoted(table: Columns, y: Column, error: Any, style: str, log_y: bool) -> Values:
    written = both(table, y)[:, 0]
    if log_y:
        table.refuse(
            ~(np.abs(written) < 90), "y is too large for a logarithm. Check log_y, or declare missing="
        )
    else:
        table.refuse(~np.isfinite(written) | (written < 0), "y is negative or infinite. Check log_y")
    values = 10**written if log_y else written
    no_limits = np.zeros(len(values), bool)
    if error is None:
        return Values(values, 0 * values, 0 * values, no_limits)
    errors = both(table, error)
    if style == "limits":
        low, high = (10**errors if log_y else errors).T
        table.refuse((low > values) | (high < values), "y lies outside its limits. Give them as (low, high)")
        return Values(values, values - low, high - values, no_limits)
    if is_pair(error):
        table.refuse(errors[:, 1] < 0, "the upper error is negative. Give the errors as (below, above)")
    else:
        table.refuse(errors[:, 1] < 0, "the error is negative")
    low, high = np.abs(errors).T
    if style == "dex":
        table.refuse(high > 30, "the error is too large to be in dex. Check errors_as")
        _, low, high = from_dex(np.log10(values), low, high)
    elif style == "fraction":
        low, high = low * values, high * values
    return Values(values, low, high, no_limits)


def counted(table: Columns, counts: Column) -> Values:
    found = table.get(counts)
    table.refuse(~np.isfinite(found) | (found < 0) | (found != found.round()), "counts must be whole numbers")
    low, high = poisson_limits(found)
    values = Values(found, found - low, high - found, found == 0, exposure=np.ones(len(found)))
    return values.with_limits(found == 0, high, high)


def covariance_matrix(covariance: Any, keep: Any) -> Floats:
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
