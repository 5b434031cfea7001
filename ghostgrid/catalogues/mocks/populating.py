"""A galaxy for each halo."""

import dataclasses
import json
import math
from collections.abc import Collection
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ghostgrid.arguments import as_choice, as_list
from ghostgrid.catalogues import flags, flux
from ghostgrid.catalogues.columns import quantities
from ghostgrid.catalogues.columns.conversion import Conversion
from ghostgrid.catalogues.columns.finder import Finder
from ghostgrid.catalogues.inputs import as_catalogue
from ghostgrid.catalogues.mocks.galaxies import Galaxies
from ghostgrid.catalogues.mocks.halos import chain_of
from ghostgrid.catalogues.mocks.properties import Property, properties
from ghostgrid.catalogues.results import finished, in_blocks, redshift_range
from ghostgrid.catalogues.rows import Columns, count_rows, transform
from ghostgrid.catalogues.streams import Streams, as_seed
from ghostgrid.errors import GhostgridError
from ghostgrid.physics.chain import Chain
from ghostgrid.physics.distributions import Array
from ghostgrid.physics.domain import LOG_MHALO_RANGE, LOG_MSTAR_RANGE
from ghostgrid.physics.slots import BACKBONE
from ghostgrid.sources.model import Model

_BACKBONE_COLUMNS = {"log_mstar": "smhm", "log_sfr": "sfr"}


def populate(
    model: Model,
    halos: Any,
    *,
    seed: int = 0,
    columns: Collection[str] | None = None,
    wavelengths: Any = None,
    mhalo: str | None = None,
    z: str | float | None = None,
    mass_unit: str | None = None,
    h: float | None = None,
) -> xr.Dataset:
    """Give each halo a galaxy, drawn from the model's relations.

    >>> populate(model, {"log_mhalo": masses, "z": redshifts}, seed=1)
    >>> populate(model, "halos.parquet", mhalo="M200m:1e10 Msun/h", h=0.68, z=0.5)

    A row's galaxy depends only on the seed, the row's number and its halo. Lazy halos give a lazy result.

    Args:
        model: The model to draw from.
        halos: A file, a dict of arrays, a DataFrame, a Dataset or an astropy Table.
        seed: Of the random numbers.
        columns: The properties to draw; by default all that the model has.
        wavelengths: Of the sub-mm fluxes, in um; by default the relation's own.
        mhalo: The column of halo masses, as "NAME" or "NAME:UNIT". `log_mhalo` needs no naming.
        z: The column of redshifts, or one number.
        mass_unit: Of masses that state none, such as "1e10 Msun/h".
        h: The catalogue's H0 over 100 km/s/Mpc, if its units carry h.

    Returns:
        The halos' own columns, the galaxies' (`log_mstar`, `log_sfr`, `mag_r` and so on), and `flag`.
    """
    chain, seed, catalogue = chain_of(model), as_seed(seed), as_catalogue(halos)
    finder, rows = Finder(catalogue, mass_unit, h), count_rows(catalogue)
    if z is None and not finder.has(quantities.REDSHIFT) and not _last_redshift(chain, BACKBONE):
        z = 0.0  # the only one that this model has
    inputs = {"log_mhalo": finder.find(quantities.MHALO, mhalo), "z": finder.find(quantities.REDSHIFT, z)}
    if wavelengths is not None and chain.submm is None:
        raise GhostgridError(
            "This model has no submm relation, so leave out wavelengths, or use another preset."
        )
    offered = properties(chain, () if chain.submm is None else flux.as_wavelengths(wavelengths, chain.submm))
    wanted = _reachable(chain, offered, columns, redshift_range(inputs["z"], rows)[1])
    maker = _Populator(chain, wanted, {name: found.convert for name, found in inputs.items()}, seed)
    new = transform(maker, [found.raw for found in inputs.values()], rows)
    record = {"seed": seed, "model": json.dumps(model.describe())}
    return finished(catalogue, new, {name: column.attrs for name, column in wanted.items()}, inputs, record)


def _last_redshift(chain: Chain, slots: Collection[str]) -> float:
    return min((getattr(chain, slot).max_redshift for slot in slots), default=math.inf)


def _reachable(chain: Chain, offered: dict[str, Property], asked: Any, highest: float) -> dict[str, Property]:
    """A tracer that ends before the backbone does, as HI at z = 0, is given only if every halo has it."""
    end = _last_redshift(chain, BACKBONE)
    if highest > 0 == end:
        raise GhostgridError(
            f"z = {highest:g} is not allowed: this model is defined only at z = 0. "
            "Use the fiducial or literature preset, or pass z=0 (--z 0)."
        )
    reached = {name: p for name, p in offered.items() if _last_redshift(chain, p.slots) >= min(highest, end)}
    if asked is None:
        return reached
    names = [as_choice("column", name, offered) for name in as_list("columns", asked, str, "a name", 0)]
    for name in set(names) - reached.keys():
        raise GhostgridError(
            f"{name} is defined up to z = {_last_redshift(chain, offered[name].slots):g}, but these halos "
            f"reach z = {highest:g}. Leave it out, or replace its relation."
        )
    return {name: reached[name] for name in names}


@dataclasses.dataclass(frozen=True)
class _Populator:
    chain: Chain
    wanted: dict[str, Property]
    conversions: dict[str, Conversion]
    seed: int

    def __call__(self, start: int, stop: int, *raw: NDArray[Any]) -> Columns:
        if start == stop:  # one missing halo gives the columns, so no relation need cope with empty arrays
            return {name: values[:0] for name, values in self(0, 1, *[np.full(1, np.nan)] * 2).items()}
        return in_blocks(self._block, self.conversions, self.seed, start, stop, raw)

    def _block(self, halos: dict[str, Array], streams: Streams) -> Columns:
        missing = ~(np.isfinite(halos["z"] + halos["log_mhalo"]) & (halos["log_mhalo"] > 0))
        gaps = bool(missing.any())
        log_mhalo, z = halos["log_mhalo"], halos["z"]
        if gaps:  # stand-ins, whose galaxies are then discarded
            log_mhalo, z = np.where(missing, 12.0, log_mhalo), np.where(np.isfinite(z), z, 0.0)
        galaxies = Galaxies(self.chain, log_mhalo, z, streams)
        block = {name: galaxies.column(name, column) for name, column in self.wanted.items()}
        for name, values in ({name: galaxies.known[name] for name in _BACKBONE_COLUMNS} | block).items():
            if np.isnan(np.maximum.reduce(values, None, initial=0)):
                slot = _BACKBONE_COLUMNS.get(name) or (*self.wanted[name].slots, "lensing")[0]
                raise galaxies.fault(slot, f"no number for {name}")
        flag = self._flag(galaxies)
        if gaps:
            block = {
                name: np.where(missing, False if name == "passive" else np.nan, v)
                for name, v in block.items()
            }
            flag = np.where(missing, np.uint8(flags.MISSING), flag)
        return {"log_mhalo": halos["log_mhalo"], "redshift": halos["z"], **block, "flag": flag}

    def _flag(self, galaxies: Galaxies) -> NDArray[np.uint8]:
        known = galaxies.known
        beyond = known["z"] > _last_redshift(self.chain, BACKBONE)
        for name, (low, high) in (("log_mhalo", LOG_MHALO_RANGE), ("log_mstar", LOG_MSTAR_RANGE)):
            beyond = beyond | (known[name] < low) | (known[name] > high)
        flag = beyond * np.uint8(flags.OUTSIDE_CHAIN)
        slots = next((column.slots for column in self.wanted.values() if "submm" in column.slots), None)
        if slots and self.chain.submm is not None:
            given = known | ({"log_mdust": galaxies.tracer("log_mdust")} if "dustmass" in slots else {})
            outside, has = flux.is_uncalibrated(self.chain.submm, given, known["z"]), galaxies.has(slots)
            flag = flag | (outside if has is None else outside & has) * np.uint8(flags.OUTSIDE_CALIBRATION)
        return flag
