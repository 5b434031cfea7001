"""A catalogue counted into an observable's bins."""

import dataclasses
import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import gammaincinv, ndtr

from ghostgrid.arguments import Floats, Ints, as_floats, as_number
from ghostgrid.catalogues import quantities
from ghostgrid.catalogues.axes import Cut, Cutter, needs_bins, uncountable
from ghostgrid.catalogues.geometry import LightCone, Slice, Snapshots, as_area, as_volume
from ghostgrid.catalogues.halos import MAX_SNAPSHOTS
from ghostgrid.catalogues.inputs import as_catalogue
from ghostgrid.catalogues.quantities import Finder, Input
from ghostgrid.catalogues.results import redshift_range
from ghostgrid.catalogues.rows import blocks, count_rows
from ghostgrid.data.measurement import Measurement
from ghostgrid.errors import GhostgridError, unknown_name
from ghostgrid.observables import DensityFunction, JointLuminosityFunction, NumberCounts, Observable
from ghostgrid.observables.labels import label
from ghostgrid.observables.selected import NumberDensity, RedshiftDistribution
from ghostgrid.physics.cosmology import Cosmology
from ghostgrid.physics.relations.radio import SPECTRAL_INDEX

_MAX_CELLS = 10**8
# A light cone may reach beyond its outermost galaxies by this many mean gaps, up to this share of its depth.
_GAPS = 20
_MARGIN = 0.05
_NEARBY = 0.02  # there is too little volume within this redshift to expect a galaxy


@dataclasses.dataclass(frozen=True, eq=False)
class Histogram:
    """`values` in the observable's shape and units, with 1-sigma Poisson errors, from `counts` galaxies."""

    observable: Observable
    values: Floats
    error_low: Floats
    error_high: Floats
    counts: Ints

    def to_xarray(self) -> xr.Dataset:
        """On the coordinates that `predict` gives the observable."""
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
    """What a model would predict for `observable`, counted in a catalogue.

    >>> histogram(galaxies, LuminosityFunction("r", bins=edges), volume=1e6)

    The catalogue is one or more snapshots of a box of `volume` Mpc^3, or a light cone of `area` deg^2 that
    `covers` a range of redshift; drawn halos and Rockstar lists know their own. In a cone, a density is
    counted in a slice `dz` deep. `columns` puts yours in place of the product's, as {"mag_r": "Mr"}.
    """
    catalogue = as_catalogue(catalogue)
    finder, rows = Finder(catalogue, None, h), count_rows(catalogue)
    cosmology = cosmology or Cosmology(**_recorded(catalogue.attrs, "cosmology"))
    if volume is None and area is None:
        volume, area = catalogue.attrs.get("volume"), catalogue.attrs.get("area")
    if (volume is None) == (area is None):
        raise GhostgridError(
            "Give either volume (a box, in Mpc^3 with no h) or area (a light cone, in deg^2)."
        )
    has_z = area is not None or z is not None or finder.has(quantities.REDSHIFT)
    redshift = finder.find(quantities.REDSHIFT, z if has_z else 0.0)
    geometry: LightCone | Snapshots
    if (
        not has_z
        and isinstance(observable, DensityFunction | JointLuminosityFunction)
        and observable.z.size > 1
    ):
        raise GhostgridError("The catalogue has no redshifts, so it is one snapshot. Ask for one redshift.")
    if area is None:
        listed = _snapshots(redshift, rows, catalogue.attrs.get("snapshots", ()) if z is None else ())
        geometry = Snapshots(cosmology, as_volume(volume), listed if has_z else np.empty(0))
    else:
        covered = _covered(
            catalogue.attrs.get("redshift_range") if covers is None else covers, redshift, rows
        )
        geometry = LightCone(
            cosmology, as_area(area), covered, None if dz is None else as_number("dz", dz, 1e-6, 20)
        )

    index = _recorded(catalogue.attrs, "radio").get("spectral_index", SPECTRAL_INDEX)
    cutter = Cutter(finder, columns or {}, geometry, index)
    cuts, slices = _request(observable, cutter, geometry)
    for name in set(columns or ()) - cutter.used - {"passive"}:
        raise unknown_name("key of columns, for this observable:", name, sorted(cutter.used))
    chosen = _population(
        catalogue, getattr(observable, "population", "all"), (columns or {}).get("passive", "passive")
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
    number, total, variance, largest = (
        np.zeros(shape, np.int64),
        np.zeros(shape),
        np.zeros(shape),
        np.zeros(shape),
    )
    for part, found in zip(slices, counts, strict=True):
        number[part.place] += found
        total[part.place] += part.weight * found
        variance[part.place] += part.weight**2 * found
        largest[part.place] = np.maximum(largest[part.place], part.weight)
    weight = np.divide(variance, total, out=largest, where=number > 0)
    low, high = poisson_interval(total / weight)
    widths = math.prod(np.ix_(*(cut.widths for cut in cuts)))
    values, below, above = (
        (v / widths).reshape(observable.shape) for v in (total, total - low * weight, high * weight - total)
    )
    return Histogram(observable, values, below, above, number.reshape(observable.shape))


def poisson_interval(count: Floats) -> tuple[Floats, Floats]:
    """The exact 1-sigma limits that Gehrels (1986) tabulates."""
    return np.where(count > 0, gammaincinv(np.maximum(count, 1e-9), ndtr(-1)), 0.0), gammaincinv(
        count + 1, ndtr(1)
    )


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


def _snapshots(redshift: Input, rows: int, declared: Any) -> Floats:
    found = np.asarray(declared, float)
    for block in blocks({"z": redshift.raw}, rows if redshift.raw.ndim else 1):
        z = redshift.convert(block["z"])
        found = np.union1d(found, z[(z != np.append(np.nan, z[:-1])) & np.isfinite(z)])
        if len(found) > MAX_SNAPSHOTS:
            raise GhostgridError(
                f"The catalogue has more than {MAX_SNAPSHOTS:,} different redshifts, so they are not "
                "snapshots. For a light cone give area=; for one box give its redshift, as in z=0.5."
            )
    return found


def _covered(stated: Any, redshift: Input, rows: int) -> tuple[float, float]:
    if stated is None:
        low, high = redshift_range(redshift, rows)
        margin = min(_MARGIN, _GAPS / max(rows, 1)) * max(high - low, 0.0)
        return (0.0 if low < _NEARBY else max(low - margin, 0.0)), high + margin
    ends = as_floats("covers", stated)
    if ends.shape != (2,) or not 0 <= ends[0] < ends[1]:
        raise GhostgridError(f"covers must be a range of redshift, (low, high), not {stated!r}.")
    return float(ends[0]), float(ends[1])
