"""The columns of each survey's file. Numbers stay in the paper's conventions; see `Conventions`."""

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.data.conventions import bins_around, from_dex
from ghostgrid.observables import CosmicDensity, LuminosityFunction, MassFunction, NumberCounts, Observable

Quoted = tuple[Observable, Floats, Floats, Floats]
"""An observable, its values, and their errors below and above."""

_INCOMPLETE_GAMA_BINS = 3
_MISSING = -99


def gama(table: Floats, band: str) -> Quoted:
    """The magnitudes are k-corrected to z = 0. Empty bins and the incomplete faintest are dropped."""
    magnitude, density, error, _ = table[table[:, 2] > 0][:-_INCOMPLETE_GAMA_BINS].T
    return LuminosityFunction(band, bins=bins_around(magnitude, 0.25)), density, error, error


def mauch(table: Floats) -> Quoted:
    log_power, log_density, up, down = table.T
    return LuminosityFunction("radio", bins=bins_around(log_power, 0.2)), *from_dex(log_density, down, up)


def moustakas(table: Floats, population: str) -> Quoted:
    first = {"all": 1, "star_forming": 6, "passive": 11}[population]
    log_density, up, down, cosmic_variance = table[:, first : first + 4].T
    function = MassFunction(bins=bins_around(table[:, 0], 0.05), z=0.1, population=population)
    return function, *from_dex(log_density, np.hypot(down, cosmic_variance), np.hypot(up, cosmic_variance))


def muzzin(table: Floats, population: str, z: tuple[float, float]) -> Quoted:
    first = {"all": 4, "passive": 7, "star_forming": 10}[population]
    rows = table[(table[:, 0] == z[0]) & (table[:, first : first + 3] != _MISSING).all(axis=1)]
    rows = rows[np.argsort(rows[:, 2])]
    log_density, up, down = rows[:, first : first + 3].T
    function = MassFunction(bins=bins_around(rows[:, 2], rows[:, 3]), z=sum(z) / 2, population=population)
    return function, *from_dex(log_density, down, up)


def driver_density(table: Floats, quantity: str) -> Quoted:
    """The last four columns are errors: Eddington bias, Poisson, cosmic variance and AGN."""
    z_low, z_high, log_density = table[:, -7:-4].T
    error = np.linalg.norm(table[:, -4:], axis=1)
    return CosmicDensity(quantity, z=(z_low + z_high) / 2), *from_dex(log_density, error, error)


def geach(table: Floats) -> Quoted:
    flux, counts, _, _, bootstrap = table.T
    # Three rows have their Poisson errors in the other order; the upper one is always the larger.
    down, up = np.hypot(np.sort(table[:, 2:4], axis=1).T, bootstrap)
    return NumberCounts(850, bins=bins_around(flux, 0.5)), counts, down, up


def karim(table: Floats, cumulative: bool) -> Quoted:
    """The file gives no bin edges, so the differential counts are taken at its fluxes."""
    columns = table[:, 4:] if cumulative else table[:, :4]
    flux, counts, up, down = columns[columns[:, 1] > 0].T
    return NumberCounts(870, at=flux, cumulative=cumulative), counts, down, up
