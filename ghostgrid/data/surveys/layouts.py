"""The columns of each survey's file. Numbers stay in the paper's conventions; see `Conventions`."""

from pathlib import Path

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.data.conventions import bins_around, from_dex
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import (
    CosmicDensity,
    LuminosityFunction,
    MassFunction,
    NumberCounts,
    Observable,
    RedshiftDistribution,
    Survey,
)
from ghostgrid.observables.surveys import highest_redshift

Quoted = tuple[Observable, Floats, Floats, Floats]
"""An observable, its values, and their errors below and above."""

_INCOMPLETE_GAMA_BINS = 3
_INCOMPLETE_HALPHA_BINS = 4
_MISSING = -99
_CRITICAL_DENSITY = 2.775e11 * 0.7**2  # Msun / Mpc^3 for h = 0.7

COUNT_LIMITS = {"u": 22.0, "g": 23.5, "r": 24.5, "i": 24.5, "K": 25.0}
"""The faintest bins kept. Beyond them a survey is incomplete, or sees past the band's highest redshift."""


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


def k_compilation(table: Floats) -> Quoted:
    bright, faint, density, error = table[::-1].T
    return LuminosityFunction("K", bins=np.column_stack([bright, faint])), density, error, error


def read_gunawardhana(path: Path) -> Floats:
    try:
        import h5py
    except ImportError as error:
        raise GhostgridError(f"{path.name} is an HDF5 file. To read it, pip install h5py.") from error
    with h5py.File(path) as file:
        names = ("luminosity", "luminosityFunction", "luminosityFunctionError")
        return np.column_stack([file[name][()] for name in names])


def gunawardhana(table: Floats) -> Quoted:
    """The luminosities are corrected for dust. The faint bins, where the function turns over, are dropped."""
    luminosity, density, error = table[_INCOMPLETE_HALPHA_BINS:].T
    function = LuminosityFunction("halpha", bins=bins_around(np.log10(luminosity), 0.2), z=0.05, dust=False)
    return function, density, error, error


def sanders(table: Floats) -> Quoted:
    log_luminosity, _, _, _, density, error = table.T
    return LuminosityFunction("ir", bins=bins_around(log_luminosity, 0.25)), density, error, error


def zwaan(table: Floats) -> Quoted:
    """The file's masses scatter about the centres of bins 0.15 dex wide."""
    _, log_density, down, up = table.T
    centres = 7.15 + 0.15 * np.arange(len(table))
    return MassFunction("hi", bins=bins_around(centres, 0.075)), *from_dex(log_density, down, up)


def rhee(table: Floats) -> Quoted:
    """One value for z = 0: the weighted mean of the surveys at z <= 0.1, with their scatter as its error."""
    _, omega, down, up = table[table[:, 0] <= 0.1].T
    density, weights = 1e-3 * omega * _CRITICAL_DENSITY, (down + up) ** -2
    mean = np.average(density, weights=weights, keepdims=True)
    scatter = np.sqrt(np.average((density - mean) ** 2, weights=weights, keepdims=True))
    return CosmicDensity("hi", z=[0.0]), mean, scatter, scatter


def driver_counts(table: np.ndarray, band: str) -> Quoted:
    """`table` is text. Each deeper field takes over where the wider one ends."""
    rows = table[table[:, 1] == band, 2:].astype(float)
    fields, reached = [], 0.0
    for number in np.unique(rows[:, 3]):
        field = rows[rows[:, 3] == number]
        edges = bins_around(field[:, 0], np.diff(field[:, 0]).min() / 2)
        well_filled = field[:, 1] >= 3 * field[:, 2]  # nine galaxies or more
        keep = well_filled & (edges[:, 0] >= reached) & (field[:, 0] <= COUNT_LIMITS[band])
        fields.append(np.column_stack([edges, field[:, [1, 2, 4]]])[keep])
        reached = edges.max()
    spliced = np.concatenate(fields)
    counts, poisson, cosmic_variance_percent = spliced[:, 2:].T
    error = np.hypot(poisson, counts * cosmic_variance_percent / 100)
    z = (0.0, min(6.0, int(10 * highest_redshift(band)) / 10))
    return NumberCounts(band, bins=spliced[:, :2], z=z), counts, error, error


def as2uds(table: Floats) -> Quoted:
    """Stacked photometric redshifts. Outside 1 < z < 6 they hold only the tails of the likelihoods."""
    z, density, low, high = table[(table[:, 0] > 1) & (table[:, 0] < 6)].T
    survey = Survey("as2uds", 870, limit=5, area=0.96, z=(1, 6))
    observable = RedshiftDistribution(survey, bins=bins_around(z, 0.1).round(1))
    return observable, density, density - low, high - density
