"""Schechter fits to mass and luminosity functions, many at once.

With x the mass or luminosity, ln phi = c + (alpha + 1) ln x - x / x* is linear in c, alpha and 1 / x*.
So a fit at points is one linear solve, and averaging over bins adds only a few Gauss-Newton steps.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ghostgrid.arguments import Floats, as_floats, check_range
from ghostgrid.data import Measurement
from ghostgrid.data.conventions import bin_nodes
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import LuminosityFunction, MassFunction, SFRFunction

if TYPE_CHECKING:
    import xarray as xr

Function = LuminosityFunction | MassFunction | SFRFunction

_LN10 = math.log(10)
_NODES_IN_A_BIN = 6
_MAX_STEPS = 30
_CONVERGED = 1e-6  # the last step's largest change in ln phi
_VALUES_AT_ONCE = 2**14


def fit_schechter(data: Measurement | Function, values: Any = None, errors: Any = None) -> xr.Dataset:
    """The `knee`, faint slope `alpha` and `log_phi` of a measurement, or of an observable's `values`.

    >>> smf = MassFunction(at=np.arange(9, 11.6, 0.1), z=[0, 1, 2])
    >>> fit_schechter(smf, model.predict(smf))

    Values with a measurement are predictions for it, and are weighted by its fractional errors.
    """
    import xarray as xr

    function: Any = data
    if isinstance(data, Measurement):
        function, values = data.observable, as_floats("values", data.values if values is None else values)
        if data.upper_limits.any():
            raise GhostgridError(f"{data.name} has upper limits. Fit data.select(~data.upper_limits).")
        if errors is None and data.has_errors and values.shape[-1:] == data.values.shape:
            errors = np.abs(values) * (data.error_low + data.error_high) / (2 * data.values)
    fits = schechter_parameters(function, values, errors)
    dims = [axis.name for axis in function.axes[:-1]]
    coords = {axis.name: axis.values for axis in function.axes[:-1]}
    if np.shape(values)[-len(function.shape) :] != function.shape or fits.ndim > len(dims) + 2:
        raise GhostgridError(
            f"values has shape {np.shape(values)}; it must be {function.shape}, or have one more axis before."
        )
    dims = ["sample"] * (fits.ndim - 1 - len(dims)) + dims
    for place in np.argwhere(np.isnan(fits[..., :1]))[:1]:
        where = "".join(
            f" at {dim} {coords[dim][i] if dim in coords else i:g}"
            for dim, i in zip(dims, place, strict=False)
        )
        raise GhostgridError(
            f"The {function.long_name}{where} has no Schechter fit: it has under three values above "
            f"{function.floor:g}, or does not bend down. Give points on both sides of its knee."
        )
    described = {
        "knee": (f"{function.variable.long_name} at the knee", function.variable.units),
        "alpha": ("faint slope", ""),
        "log_phi": ("log normalisation", "dex(Mpc-3)"),
    }
    variables = {
        name: (dims, fits[..., i], {"long_name": long_name, "units": units})
        for i, (name, (long_name, units)) in enumerate(described.items())
    }
    return xr.Dataset(variables, coords)


def schechter_parameters(function: Function, values: Any, errors: Any = None) -> Floats:
    """From values of shape (..., bins) to (..., 3): the knee, alpha, and log10 of phi* in Mpc^-3.

    It minimises squares of ln(fit / value), each over its fractional error, and ignores values under the
    observable's floor. A curve with under three values left, or with no knee, gives NaN.
    """
    if not isinstance(function, Function) or function.cumulative:
        raise GhostgridError(
            f"A Schechter fit needs a differential mass or luminosity function, not {function!r}."
        )
    axis, values = function.axis, as_floats("values", values)
    if values.shape[-1:] != axis.values.shape:
        raise GhostgridError(
            f"values has shape {values.shape}, but the function has {len(axis.values)} bins."
        )
    check_range("values", values)
    spread = _errors_like(values, errors)
    ln_per_unit = -0.4 * _LN10 if axis.units == "mag" else _LN10
    pivot = axis.values[np.argmax(ln_per_unit * axis.values)]
    nodes, weights = axis.values[:, None], np.ones(1)
    if axis.edges is not None:
        nodes, weights = bin_nodes(axis.edges, _NODES_IN_A_BIN)
    ln_x = ln_per_unit * (nodes - pivot)
    basis = np.stack([np.ones_like(ln_x), ln_x, -np.exp(ln_x)], axis=-1)

    rows, spread = values.reshape(-1, len(nodes)), spread.reshape(-1, len(nodes))
    fits, block = np.empty((len(rows), 3)), max(1, _VALUES_AT_ONCE // len(nodes))
    with np.errstate(all="ignore"):  # a curve with no fit ends as NaN
        for start in range(0, len(rows), block):
            part = slice(start, start + block)
            used = rows[part] > function.floor
            precision = np.where(used, (rows[part] / spread[part]) ** 2, 0.0)
            fits[part] = _solve(basis, weights, np.log(np.where(used, rows[part], 1.0)), precision)
        constant, slope, inverse_knee = fits.T
        ln_knee = -np.log(np.where(inverse_knee > 1e-9, inverse_knee, np.nan))
    log_phi = (constant + slope * ln_knee - math.log(abs(ln_per_unit))) / _LN10
    alpha = np.where(np.isnan(ln_knee), np.nan, slope - 1)
    return np.column_stack([pivot + ln_knee / ln_per_unit, alpha, log_phi]).reshape(*values.shape[:-1], 3)


def _errors_like(values: Floats, errors: Any) -> Floats:
    if errors is None:
        return values
    errors = as_floats("errors", errors)
    try:
        errors = np.broadcast_to(errors, values.shape)
    except ValueError:
        raise GhostgridError(f"errors has shape {errors.shape}, but values has {values.shape}.") from None
    check_range("errors", errors[values > 0], low=1e-300)
    return errors


def _solve(basis: Floats, weights: Floats, ln_values: Floats, precision: Floats) -> Floats:
    """The coefficients, (curves, 3), of a `basis` of shape (bins, nodes, 3) that `weights` averages."""
    at_centres = np.broadcast_to(weights @ basis, (*ln_values.shape, 3))
    coefficients = _least_squares(at_centres, ln_values, precision)
    if len(weights) == 1:
        return coefficients
    for _ in range(_MAX_STEPS):
        ln_phi = coefficients @ basis.transpose(0, 2, 1)  # (bins, curves, nodes)
        middle = ln_phi[..., len(weights) // 2, None]
        shares = np.exp((ln_phi - middle).clip(max=300)) * weights
        sums = shares @ basis  # the first column is the average itself
        slopes = (sums / sums[..., :1]).transpose(1, 0, 2)
        step = _least_squares(slopes, ln_values - (np.log(sums[..., 0]) + middle[..., 0]).T, precision)
        coefficients = coefficients + step
        unsettled = (np.abs((slopes @ step[..., None])[..., 0]) * (precision > 0)).max(axis=1) > _CONVERGED
        if not unsettled.any():
            break
    coefficients[unsettled] = np.nan
    return coefficients


def _least_squares(design: Floats, targets: Floats, precision: Floats) -> Floats:
    weighted = design.transpose(0, 2, 1) * precision[:, None]
    normal = weighted @ design
    scale = np.sqrt(normal.diagonal(axis1=1, axis2=2))[..., None]
    normal /= scale * scale.transpose(0, 2, 1)
    singular = ~(np.linalg.det(normal) > 1e-13)
    normal[singular] = np.eye(3)
    solution = (np.linalg.solve(normal, weighted @ targets[..., None] / scale) / scale)[..., 0]
    solution[singular] = np.nan
    return solution
