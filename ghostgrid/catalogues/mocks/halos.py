"""Halos drawn from a model's mass function, for a box or a light cone. They have no positions."""

import dataclasses
import math
from typing import Any

import numpy as np
import xarray as xr

from ghostgrid.arguments import Floats, Ints, as_floats, as_number, check_range
from ghostgrid.catalogues.counting.geometry import MAX_SNAPSHOTS, as_area, as_volume, shell_volumes
from ghostgrid.catalogues.results import STANDARD_ATTRS, in_blocks
from ghostgrid.catalogues.rows import Columns, column, even_chunks, generate
from ghostgrid.catalogues.streams import Streams, as_seed, generator
from ghostgrid.errors import GhostgridError
from ghostgrid.physics.census import Census, Weighting
from ghostgrid.physics.chain import Chain
from ghostgrid.sources.model import Model

MAX_HALOS = 10**10

# The density is taken as constant within a cell of this size.
_DEX_STEP = 0.005
_REDSHIFT_STEP = 0.01
_FEWEST_SHELLS = 32


def chain_of(model: Any) -> Chain:
    if not isinstance(model, Model):
        raise GhostgridError(
            f"Catalogues are drawn from a Model, such as Model.from_preset(), not a {type(model).__name__}."
        )
    return model.chain


def draw_halos(
    model: Model,
    *,
    min_log_mhalo: float,
    volume: float | None = None,
    area: float | None = None,
    z: Any = None,
    seed: int = 0,
) -> xr.Dataset:
    """Draw a Poisson sample of halos from a model's mass function, for a box or a light cone.

    >>> draw_halos(model, volume=1e6, z=0.5, min_log_mhalo=10)  # a box in Mpc^3; several z give snapshots
    >>> draw_halos(model, area=10, z=(0.2, 6), min_log_mhalo=11)  # a light cone in deg^2

    Args:
        model: Gives the mass function, any subhalos, and the cosmology.
        min_log_mhalo: The lightest halo, in log10 Msun.
        volume: Of a box, in Mpc^3.
        area: Of a light cone, in deg^2.
        z: For a box, one redshift or several (0 by default). For a cone, (low, high).
        seed: Of the random numbers.

    Returns:
        `log_mhalo` and `redshift`, in order of redshift and mass. Halos have no positions.
    """
    chain, seed = chain_of(model), as_seed(seed)
    lightest, heaviest = chain.halos.log_mhalo_range
    lightest = as_number("min_log_mhalo (log10 Msun)", min_log_mhalo, lightest, heaviest - _DEX_STEP)
    if (volume is None) == (area is None):
        raise GhostgridError("Give either volume (a box, in Mpc^3) or area (a light cone, in deg^2).")
    redshifts = np.atleast_1d(as_floats("z", 0.0 if z is None else z))
    check_range("z", redshifts, *np.minimum(chain.halos.redshift_range, 20.0))
    if area is None:
        if redshifts.ndim > 1 or not 0 < redshifts.size <= MAX_SNAPSHOTS:
            raise GhostgridError(
                f"A box takes 1 to {MAX_SNAPSHOTS:,} redshifts; z has shape {redshifts.shape}."
            )
        near = far = np.unique(redshifts)
        attrs: dict[str, Any] = {"volume": as_volume(volume), "snapshots": near.tolist()}
        volumes = np.full(len(near), attrs["volume"])
    else:
        if redshifts.shape != (2,) or redshifts[0] >= redshifts[1]:
            raise GhostgridError(f"A light cone needs a range of redshift, z=(low, high), not z={z!r}.")
        shells = max(_FEWEST_SHELLS, math.ceil(np.ptp(redshifts) / _REDSHIFT_STEP))
        edges = np.linspace(redshifts[0], redshifts[1], shells + 1)
        near, far = edges[:-1], edges[1:]
        attrs = {"area": as_area(area), "redshift_range": redshifts.tolist()}
        volumes = attrs["area"] * shell_volumes(chain.cosmology, near, far)
    masses = np.linspace(lightest, heaviest, math.ceil((heaviest - lightest) / _DEX_STEP) + 1)
    expected = volumes[:, None, None] * _halos_per_volume(chain, masses, (near + far) / 2)
    if not expected.sum() <= MAX_HALOS:
        raise GhostgridError(
            f"That makes {expected.sum():.2g} halos, and the limit is {MAX_HALOS:.0e}. "
            "Raise min_log_mhalo, or draw smaller parts with different seeds."
        )
    ends = np.cumsum(generator(seed, "halos/counts").poisson(expected))
    columns = generate(_Cells(ends, expected.shape, near, far, masses, seed), even_chunks(int(ends[-1])))
    variables = {name: column(name, values, STANDARD_ATTRS.get(name)) for name, values in columns.items()}
    return xr.Dataset(variables, attrs=attrs | {"min_log_mhalo": lightest, "halo_seed": seed})


def _halos_per_volume(chain: Chain, masses: Floats, redshifts: Floats) -> Floats:
    """(redshifts, mass cells, kinds): distinct halos, then subhalos if the model has them."""
    censuses = [Census(Weighting(satellites=False), chain.halos, chain.cosmology)]
    if chain.subhalos is not None:
        censuses.append(Census(Weighting(centrals=False), chain.halos, chain.cosmology, chain.subhalos))
    centres = (masses[1:] + masses[:-1]) / 2
    densities = [[census.density(centres, z) for census in censuses] for z in redshifts.tolist()]
    return np.swapaxes(densities, 1, 2) * (masses[1] - masses[0])


@dataclasses.dataclass(frozen=True)
class _Cells:
    """Rows up to `ends[i]` lie in the first i + 1 cells, so any run of rows can be drawn on its own."""

    ends: Ints
    shape: tuple[int, ...]
    near: Floats
    far: Floats
    masses: Floats
    seed: int

    def __call__(self, start: int, stop: int) -> Columns:
        return in_blocks(self._block, {}, self.seed, start, stop, ())

    def _block(self, _: Any, streams: Streams) -> Columns:
        start, stop = streams.rows
        first, last = np.searchsorted(self.ends, [start, stop - 1], side="right")
        counts = np.diff(np.minimum(self.ends[first : last + 1], stop), prepend=start)
        cells = np.unravel_index(np.arange(first, first + len(counts)), self.shape)
        shell, mass, kind = (np.repeat(index, counts) for index in cells)
        step = self.masses[1] - self.masses[0]
        block = {
            "log_mhalo": self.masses[mass] + step * streams.uniform("halos/mass"),
            "redshift": self.near[shell],
        }
        if self.far[0] > self.near[0]:
            # Even in z^3, as volume is nearby; further out a shell is too thin for that to matter.
            inner, outer = (self.near**3)[shell], (self.far**3)[shell]
            block["redshift"] = np.cbrt(inner + (outer - inner) * streams.uniform("halos/redshift"))
        return block | ({"subhalo": kind == 1} if self.shape[2] > 1 else {})
