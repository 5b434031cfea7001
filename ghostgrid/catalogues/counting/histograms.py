"""A catalogue counted into an observable's bins."""

import dataclasses
import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from ghostgrid.arguments import Floats, Ints, as_number
from ghostgrid.catalogues.columns import quantities
from ghostgrid.catalogues.columns.finder import Finder
from ghostgrid.catalogues.counting.axes import Cut, Cutter, needs_bins, uncountable
from ghostgrid.catalogues.counting.geometry import (
    LightCone,
    Slice,
    Snapshots,
    as_area,
    as_volume,
    covered_redshifts,
    snapshot_redshifts,
)
from ghostgrid.catalogues.inputs import as_catalogue
from ghostgrid.catalogues.rows import blocks, count_rows
from ghostgrid.data.measurement import Measurement, poisson_limits
from ghostgrid.errors import GhostgridError, unknown_name
from ghostgrid.observables import DensityFunction, JointLuminosityFunction, NumberCounts, Observable
from ghostgrid.observables.labels import label
from ghostgrid.observables.selected import NumberDensity, RedshiftDistribution
from ghostgrid.physics.cosmology import Cosmology
from ghostgrid.physics.relations.radio import SPECTRAL_INDEX

_MAX_CELLS = 10**8


@dataclasses.dataclass(frozen=True, eq=False)
class Histogram:
    """A catalogue's galaxies, counted in an observable's bins.

    Attributes:
        values: In the observable's shape and units, as a model predicts them.
        error_low: The 1-sigma Poisson error below each value (Gehrels 1986).
        error_high: The error above.
        counts: The number of galaxies in each bin.
    """

    observable: Observable
    values: Floats
    error_low: Floats
    error_high: Floats
    counts: Ints

    def to_xarray(self) -> xr.Dataset:
        """A Dataset on the coordinates that `predict` gives the observable."""
        fields = {"value": self.values, "error_low": self.error_low, "error_high": self.error_high}
        counts: Any = self.counts
        arrays = {name: label(self.observable, values, name) for name, values in fields.items()}
        return xr.Dataset(arrays | {"count": label(self.observable, counts, "count").drop_attrs(deep=False)})

    def measurement(self, name: str = "catalogue") -> Measurement:
        """The bins that are not empty, for `compare`, its plots and fits."""
        if not self.counts.any():
            raise GhostgridError(f"No galaxy lies in any bin of the {self.observable.long_name}.")
        filled = np.where(self.counts > 0, self.values, 1.0)
        return Measurement(name, self.observable, filled, self.error_low, self.error_high).select(
            self.counts > 0
        )


def histogram(
    catalogue: Any,
    observable: Observable,
    *,
    volume: float | None = None,
    area: float | None = None,
    covers: tuple[float, float] | None = None,
    dz: float | None = None,
    cosmology: Cosmology | None = None,
    columns: Mapping[str, str] | None = None,
    z: str | float | None = None,
    h: float | None = None,
) -> Histogram:
    """Count a catalogue's galaxies into what a model would predict for `observable`.

    >>> histogram(galaxies, LuminosityFunction("r", bins=edges), volume=1e6)

    Mocks of drawn halos and Rockstar lists know their own volume or area.

    Args:
        catalogue: A file, a dict of arrays, a DataFrame, a Dataset or an astropy Table.
        observable: A luminosity, mass, SFR or joint function, counts, a redshift distribution or a
            number density. It needs `bins=` or `cumulative=True`.
        volume: In Mpc^3, if the catalogue is one or more snapshots of a box.
        area: In deg^2, if it is a light cone.
        covers: The cone's range of redshift; by default, that of its galaxies.
        dz: The depth of the cone's slice in which a density is counted.
        cosmology: For distances and volumes; by default a mock's own, or else the default one.
        columns: Your columns in place of the product's, as `{"mag_r": "Mr", "flux_870": "S870:Jy"}`.
        z: The column of redshifts, or one number.
        h: The catalogue's H0 over 100 km/s/Mpc, if its units carry h.
    """
    if not isinstance(cosmology, Cosmology | None):
        raise GhostgridError(f"cosmology must be a ghostgrid.Cosmology, not {cosmology!r}.")
    if not isinstance(columns, Mapping | None):
        raise GhostgridError(f"columns maps our names to yours, as in {{'mag_r': 'Mr'}}, not {columns!r}.")
    catalogue, columns = as_catalogue(catalogue), columns or {}
    attrs, finder, rows = catalogue.attrs, Finder(catalogue, None, h), count_rows(catalogue)
    cosmology = cosmology or Cosmology(**_recorded(attrs, "cosmology"))
    if volume is None and area is None:
        volume, area = attrs.get("volume"), attrs.get("area")
    if (volume is None) == (area is None):
        raise GhostgridError(
            "Give either volume (a box, in Mpc^3 with no h) or area (a light cone, in deg^2)."
        )
    has_z = area is not None or z is not None or finder.has(quantities.REDSHIFT)
    redshift = finder.find(quantities.REDSHIFT, z if has_z else 0.0)

    geometry: LightCone | Snapshots
    if area is not None:
        covered = covered_redshifts(attrs.get("redshift_range") if covers is None else covers, redshift, rows)
        depth = None if dz is None else as_number("dz", dz, 1e-6, 20)
        geometry = LightCone(cosmology, as_area(area), covered, depth)
    elif covers is not None or dz is not None:
        raise GhostgridError(
            "covers and dz apply only to a light cone (area=), not to a box. Leave them out."
        )
    elif has_z:
        listed = snapshot_redshifts(redshift, rows, attrs.get("snapshots", ()) if z is None else ())
        geometry = Snapshots(cosmology, as_volume(volume), listed)
    elif isinstance(observable, DensityFunction | JointLuminosityFunction) and observable.z.size > 1:
        raise GhostgridError("The catalogue has no redshifts, so it is one snapshot. Ask for one redshift.")
    else:
        geometry = Snapshots(cosmology, as_volume(volume), np.empty(0))

    index = _recorded(attrs, "radio").get("spectral_index", SPECTRAL_INDEX)
    cutter = Cutter(finder, columns, geometry, index)
    cuts, slices = _request(observable, cutter, geometry)
    for name in set(columns) - cutter.used - {"passive"}:
        raise unknown_name("key of columns, for this observable:", name, sorted(cutter.used))
    chosen = _population(
        catalogue, getattr(observable, "population", "all"), columns.get("passive", "passive")
    )
    spans = np.array([(part.low, part.high) for part in slices])
    along_z = Cut({"z": redshift}, lambda galaxies: galaxies["z"], spans, np.ones(len(spans)))
    return _weighted(observable, _count([along_z, *cuts], chosen, rows), slices, cuts)


def _request(
    observable: Any, cutter: Cutter, geometry: LightCone | Snapshots
) -> tuple[list[Cut], list[Slice]]:
    if isinstance(observable, NumberCounts):
        return [cutter.of_counts(observable)], geometry.per_area(0, *observable.z)
    if isinstance(observable, RedshiftDistribution | NumberDensity):
        if observable.bins is None:
            raise needs_bins()
        slices, ends = [], (observable.bins.min(), observable.bins.max())
        for place, (low, high) in enumerate(observable.bins.tolist()):
            if isinstance(observable, NumberDensity):
                slices += geometry.per_volume_between(place, low, high)
            else:
                slices += [
                    dataclasses.replace(s, weight=s.weight / (high - low))
                    for s in geometry.per_area(place, low, high)
                ]
        return [cutter.of_survey(survey, ends) for survey in observable.surveys], slices
    if not isinstance(observable, DensityFunction | JointLuminosityFunction):
        raise uncountable(observable)
    curves = (
        (observable,) if isinstance(observable, DensityFunction) else (observable.first, observable.second)
    )
    redshifts = np.atleast_1d(observable.z).tolist()
    slices = [part for place, z in enumerate(redshifts) for part in geometry.per_volume(place, z)]
    return [cutter.of_density(curve) for curve in curves], slices


def _count(cuts: list[Cut], chosen: tuple[Any, bool] | None, rows: int) -> Ints:
    """Galaxies in each combination of the cuts' bins, which may overlap, in one pass."""
    edges = [np.unique(cut.limits) for cut in cuts]
    shape = [len(along) + 1 for along in edges]
    if max(math.prod(shape), math.prod(len(cut.limits) for cut in cuts)) > _MAX_CELLS:
        raise GhostgridError(f"That needs more than {_MAX_CELLS:,} cells. Use fewer bins or redshifts.")
    inputs = {name: found for cut in cuts for name, found in cut.inputs.items()}
    arrays = {name: found.raw for name, found in inputs.items()} | ({"passive": chosen[0]} if chosen else {})
    cells = np.zeros(math.prod(shape), np.int64)
    for block in blocks(arrays, rows):
        kept = slice(None) if chosen is None else block["passive"] == chosen[1]
        galaxies = {name: found.convert(block[name][kept]) for name, found in inputs.items()}
        index: Any = 0
        for cut, along in zip(cuts, edges, strict=True):  # a missing value falls beyond the last edge
            with np.errstate(divide="ignore", invalid="ignore"):
                index = index * (len(along) + 1) + np.searchsorted(along, cut.value(galaxies), side="right")
        np.add.at(cells, index, 1)
    counts = cells.reshape(shape)
    for axis, (cut, along) in enumerate(zip(cuts, edges, strict=True)):
        below, (low, high) = counts.cumsum(axis), np.searchsorted(along, cut.limits.T)
        counts = below.take(high, axis) - below.take(low, axis)
    return counts


def _weighted(observable: Observable, counts: Ints, slices: list[Slice], cuts: list[Cut]) -> Histogram:
    """Where weights differ, the interval is that of the Poisson count with the same mean and variance."""
    shape = (slices[-1].place + 1, *counts.shape[1:])
    number, (total, variance, largest) = np.zeros(shape, np.int64), np.zeros((3, *shape))
    for part, found in zip(slices, counts, strict=True):
        number[part.place] += found
        total[part.place] += part.weight * found
        variance[part.place] += part.weight**2 * found
        largest[part.place] = np.maximum(largest[part.place], part.weight)
    weight = np.divide(variance, total, out=largest, where=number > 0)
    low, high = poisson_limits(total / weight)
    widths = math.prod(np.ix_(*(cut.widths for cut in cuts)))
    values, below, above = (
        (v / widths).reshape(observable.shape) for v in (total, total - low * weight, high * weight - total)
    )
    return Histogram(observable, values, below, above, number.reshape(observable.shape))


def _population(catalogue: xr.Dataset, population: str, name: str) -> tuple[Any, bool] | None:
    if population == "all":
        return None
    if name not in catalogue.variables or catalogue[name].dtype.kind not in "biu" or catalogue[name].ndim > 1:
        raise GhostgridError(
            f"Counting {population} galaxies needs a column {name!r} of 0 and 1, "
            "or columns={'passive': NAME}."
        )
    return catalogue[name].data, population == "passive"


def _recorded(attrs: Mapping[str, Any], slot: str) -> dict[str, Any]:
    """The fields of a component of the model that made the catalogue, if one did."""
    if "ghostgrid" not in attrs or "model" not in attrs:
        return {}
    return json.loads(attrs["model"])["components"].get(slot, {}).get("fields", {})
