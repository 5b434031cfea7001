"""Schechter fits to mass and luminosity functions, many at once.

With x the mass or luminosity, ln phi = c + (alpha + 1) ln x - x / x* is linear in c, alpha and 1 / x*.
So a fit at points is one linear solve, and averaging over bins adds only a few Gauss-Newton steps.
"""

from __future__ import annotations

import math
import reprlib
from typing import TYPE_CHECKING, Any

import numpy as np

from ghostgrid.arguments import Floats, as_floats, check_range
from ghostgrid.data import Measurement, load_data
from ghostgrid.data.conventions import bin_nodes
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import LuminosityFunction, MassFunction, SFRFunction
from ghostgrid.physics.relations.base import LN10

if TYPE_CHECKING:
    import xarray as xr

Function = LuminosityFunction | MassFunction | SFRFunction

_MAX_STEPS = 30
_CONVERGED = 1e-6  # the last step's largest change in ln phi
_VALUES_AT_ONCE = 2**14


def fit_schechter(data: Measurement | Function | str, values: Any = None, errors: Any = None) -> xr.Dataset:
    """Fit a Schechter function to a differential mass, luminosity or SFR function.

    >>> smf = MassFunction(at=np.arange(9, 11.6, 0.1), z=[0, 1, 2])
    >>> fit_schechter(smf, model.predict(smf))

    Args:
        data: A measurement, its name, or an observable.
        values: Linear, and shaped like the observable, with one more axis in front for many curves.
            With a measurement they are predictions for it, and are weighted by its fractional errors.
        errors: Of the values. Without them, every bin has the same fractional error.

    Returns:
        The `knee` in the units of the function's axis, the faint slope `alpha`, and `log_phi` per Mpc^3.
    """
    import xarray as xr

    function: Any = load_data(data) if isinstance(data, str) else data
    measured = function if isinstance(function, Measurement) else None
    if measured is not None:
        function, values = measured.observable, measured.values if values is None else values
        if measured.upper_limits.any():
            raise GhostgridError(f"{measured.name} has upper limits. Fit data.select(~data.upper_limits).")
    given, values = values, _checked_values(function, values)
    if errors is None and measured is not None and measured.has_errors:
        errors = values * (measured.error_low + measured.error_high) / (2 * measured.values)
    fits = schechter_parameters(function, values, errors)
    coords = {axis.name: axis.values for axis in function.axes[:-1]}
    dims = list(coords)
    if values.ndim > len(function.shape):
        dims.insert(0, str(given.dims[0]) if isinstance(given, xr.DataArray) else "sample")
        if isinstance(given, xr.DataArray) and dims[0] in given.coords:
            coords[dims[0]] = given[dims[0]].values
    for place in np.argwhere(np.isnan(fits[..., :1]))[:1]:
        where = "".join(
            f" at {dim} {coords[dim][i] if dim in coords else i}" for dim, i in zip(dims, place, strict=False)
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


def _checked_values(function: Any, given: Any) -> Floats:
    if not isinstance(function, Function) or function.cumulative:
        raise GhostgridError(
            f"A Schechter fit needs a differential mass or luminosity function, not {reprlib.repr(function)}."
        )
    values, shape = as_floats("values", given, function.units), function.shape
    if shape not in (values.shape, values.shape[1:]):
        raise GhostgridError(
            f"values has shape {values.shape}; it must be {shape}, or have one more axis before."
        )
    check_range("values (linear, not logarithms)", values, low=0.0)
    for axis, dim in zip(function.axes[::-1], getattr(given, "dims", ())[::-1], strict=False):
        if dim in given.coords and not np.allclose(given[dim], axis.values):
            raise GhostgridError(
                f"values lie at other points of {dim} than the function's, or in another order. "
                "Pass the observable that they were predicted for."
            )
    return values


def schechter_parameters(function: Function, values: Floats, errors: Any = None) -> Floats:
    """From values of shape (..., bins) to (..., 3): the knee, alpha, and log10 of phi* in Mpc^-3.

    It minimises squares of ln(fit / value), each over its fractional error, and ignores values under the
    observable's floor. A curve with under three values left, or with no knee, gives NaN.
    """
    axis, spread = function.axis, _errors_like(values, errors, function.units)
    ln_per_unit = -0.4 * LN10 if axis.units == "mag" else LN10
    pivot = axis.values[np.argmax(ln_per_unit * axis.values)]
    nodes, weights = axis.values[:, None], np.ones(1)
    if axis.edges is not None:
        nodes, weights = bin_nodes(axis.edges)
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
    log_phi = (constant + slope * ln_knee - math.log(abs(ln_per_unit))) / LN10
    alpha = np.where(np.isnan(ln_knee), np.nan, slope - 1)
    return np.column_stack([pivot + ln_knee / ln_per_unit, alpha, log_phi]).reshape(*values.shape[:-1], 3)


def _errors_like(values: Floats, errors: Any, unit: str) -> Floats:
    if errors is None:
        return values
    errors = as_floats("errors", errors, unit)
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
