"""Sub-mm fluxes for a simulation's galaxies."""

import dataclasses
import math
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ghostgrid.arguments import as_flag, as_number
from ghostgrid.catalogues import flags, flux
from ghostgrid.catalogues.columns import quantities
from ghostgrid.catalogues.columns.conversion import Conversion, Input
from ghostgrid.catalogues.columns.finder import Finder
from ghostgrid.catalogues.inputs import as_catalogue
from ghostgrid.catalogues.results import finished, in_blocks
from ghostgrid.catalogues.rows import Columns, count_rows, transform
from ghostgrid.catalogues.streams import Streams, as_seed
from ghostgrid.errors import GhostgridError
from ghostgrid.physics.distributions import Array
from ghostgrid.physics.relations.base import Relation, exp10

DUST_TO_METALS = 0.4  # as in the radiative transfer of Cochrane et al. (2023)


def paint(
    galaxies: Any,
    wavelengths: Any = None,
    *,
    relation: Any = "cochrane23",
    scatter: bool = False,
    seed: int = 0,
    sfr: str | None = None,
    mstar: str | None = None,
    mdust: str | None = None,
    z: str | float | None = None,
    mgas: str | None = None,
    metallicity: str | None = None,
    dust_to_metals: float = DUST_TO_METALS,
    mass_unit: str | None = None,
    h: float | None = None,
) -> xr.Dataset:
    """Add sub-mm fluxes to a catalogue of galaxies.

    >>> paint("galaxies.fits", 870, sfr="SFR:Msun/yr", mstar="Mstar:Msun", mdust="logMd:log Msun")

    Columns are named as "NAME" or "NAME:UNIT", unless they have the product's own names.

    Args:
        galaxies: A file, a dict of arrays, a DataFrame, a Dataset or an astropy Table.
        wavelengths: Observed, in um; by default those at which the relation was fitted.
        relation: As for `submm_flux`.
        scatter: Draw from the relation, in place of taking its median.
        seed: Of those draws.
        sfr: The column of star-formation rates.
        mstar: The column of stellar masses.
        mdust: The column of dust masses.
        z: The column of redshifts, or one number.
        mgas: The column of gas masses, where there is no dust mass.
        metallicity: The column of the gas's metallicity, likewise.
        dust_to_metals: The share of the gas's metals that is dust.
        mass_unit: Of the masses that state none, such as "1e10 Msun/h".
        h: The catalogue's H0 over 100 km/s/Mpc, if its units carry h.

    Returns:
        The catalogue with a column `flux_<wavelength>` in mJy for each wavelength, and `flag`.
    """
    seed = as_seed(seed)
    catalogue, relation = as_catalogue(galaxies), flux.as_relation(relation)
    wavelengths = flux.as_wavelengths(wavelengths, relation)
    finder = Finder(catalogue, mass_unit, h)
    named = {"sfr": sfr, "mstar": mstar, "mdust": mdust, "z": z, "mgas": mgas, "metallicity": metallicity}
    inputs = find_inputs(finder, flux.galaxy_inputs(relation), named)
    painter = _Painter(
        relation,
        wavelengths,
        {name: found.convert for name, found in inputs.items()},
        as_number("dust_to_metals", dust_to_metals, 1e-6, 1),
        seed if as_flag("scatter", scatter) else None,
    )
    new = transform(painter, [found.raw for found in inputs.values()], count_rows(catalogue))
    attrs = {flux.flux_name(wavelength): flux.flux_attrs(wavelength) for wavelength in wavelengths}
    attrs["log_mdust"] = {"units": "dex(solMass)", "long_name": "log dust mass, from gas and metallicity"}
    record = {"submm_relation": repr(relation)} | ({} if painter.seed is None else {"scatter_seed": seed})
    return finished(catalogue, new, attrs, inputs, record)


def find_inputs(finder: Finder, needed: list[str], named: dict[str, Any]) -> dict[str, Input]:
    """What a flux depends on, with gas and metallicity in place of a dust mass where there is none."""
    wanted = {"log_sfr": quantities.SFR, "log_mstar": quantities.MSTAR, "log_mdust": quantities.MDUST}
    wanted = {name: quantity for name, quantity in wanted.items() if name in needed}
    from_gas = named.get("mgas") is not None or named.get("metallicity") is not None
    if from_gas and named["mdust"] is not None:
        raise GhostgridError("Give either mdust, or mgas and metallicity to compute it from, not both.")
    if named["mdust"] is None and not finder.has(quantities.MDUST) and "mgas" in named:
        from_gas |= finder.has(quantities.MGAS)
    if from_gas and "log_mdust" in wanted:
        del wanted["log_mdust"]
        wanted |= {"log_mgas": quantities.MGAS, "log_metallicity": quantities.METALLICITY}
    if "z" in needed or named["z"] is not None or finder.has(quantities.REDSHIFT):
        wanted["z"] = quantities.REDSHIFT
    return {name: finder.find(quantity, named[quantity.argument]) for name, quantity in wanted.items()}


@dataclasses.dataclass(frozen=True)
class _Painter:
    relation: Relation
    wavelengths: tuple[float, ...]
    conversions: dict[str, Conversion]
    dust_to_metals: float
    seed: int | None

    def __call__(self, start: int, stop: int, *raw: NDArray[Any]) -> Columns:
        return in_blocks(self._block, self.conversions, self.seed or 0, start, stop, raw)

    def _block(self, galaxies: dict[str, Array], streams: Streams) -> Columns:
        block = {} if "z" not in galaxies else {"redshift": galaxies["z"]}
        if "log_mgas" in galaxies:
            log_metals = galaxies["log_mgas"] + galaxies["log_metallicity"]
            block["log_mdust"] = galaxies["log_mdust"] = log_metals + math.log10(self.dust_to_metals)
        needed = {name: galaxies[name] for name in flux.galaxy_inputs(self.relation)}
        total = sum(needed.values())
        missing = np.isnan(total)
        dark = total == -math.inf
        for wavelength in self.wavelengths:
            name = flux.flux_name(wavelength)
            distribution = flux.flux_distribution(self.relation, wavelength, needed)
            log_flux = (
                distribution.from_normal(0.0) if self.seed is None else streams.draw(name, distribution)
            )
            block[name] = np.where(missing, np.nan, np.where(dark, 0.0, exp10(log_flux)))
        outside = flux.is_uncalibrated(self.relation, needed, galaxies.get("z")) & ~(missing | dark)
        block["flag"] = (flags.MISSING * missing + flags.OUTSIDE_CALIBRATION * outside).astype(np.uint8)
        return block
