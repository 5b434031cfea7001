"""Sub-mm fluxes for a simulation's galaxies."""

import dataclasses
import math
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ghostgrid.arguments import as_flag, as_number
from ghostgrid.catalogues import flags, flux, quantities
from ghostgrid.catalogues.inputs import as_catalogue
from ghostgrid.catalogues.quantities import Conversion, Finder, Input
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
    """The catalogue with a column `flux_<wavelength>` in mJy for each wavelength in um, and `flag`.

    >>> paint("galaxies.fits", 870, sfr="SFR:Msun/yr", mstar="Mstar:Msun", mdust="logMd:log Msun")

    `sfr` to `metallicity` name columns, as "NAME" or "NAME:UNIT". Without a dust mass, it is
    `dust_to_metals` x metallicity x gas mass. `scatter` draws from the relation in place of its median.
    """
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
        as_seed(seed) if as_flag("scatter", scatter) else None,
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
            name, distribution = (
                flux.flux_name(wavelength),
                flux.flux_distribution(self.relation, wavelength, needed),
            )
            log_flux = (
                distribution.from_normal(0.0) if self.seed is None else streams.draw(name, distribution)
            )
            block[name] = np.where(missing, np.nan, np.where(dark, 0.0, exp10(log_flux)))
        outside = flux.is_uncalibrated(self.relation, needed, galaxies.get("z")) & ~(missing | dark)
        block["flag"] = (flags.MISSING * missing + flags.OUTSIDE_CALIBRATION * outside).astype(np.uint8)
        return block
