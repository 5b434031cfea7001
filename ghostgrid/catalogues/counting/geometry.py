"""How much of the universe a catalogue covers: a light cone, or snapshots of a box."""

import dataclasses
import math
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, as_floats, as_number
from ghostgrid.catalogues.columns.conversion import Input
from ghostgrid.catalogues.results import redshift_range
from ghostgrid.catalogues.rows import blocks
from ghostgrid.errors import GhostgridError
from ghostgrid.physics.cosmology import Cosmology
from ghostgrid.physics.domain import WHOLE_SKY

MAX_SNAPSHOTS = 1000
_FEW_SNAPSHOTS = 10  # beyond these, redshifts that hardly repeat are not those of snapshots

# A light cone may reach beyond its outermost galaxies by this many mean gaps, up to this share of its depth.
_GAPS = 20
_MARGIN = 0.05
_NEARBY = 0.02  # there is too little volume within this redshift to expect a galaxy
_SAME_REDSHIFT = 0.01  # in z / (1 + z): simulations call a snapshot at 2.012 "z = 2"


def as_volume(volume: Any) -> float:
    return as_number("volume (Mpc^3)", volume, 1e-6, 1e13, "Mpc3")


def as_area(area: Any) -> float:
    return as_number("area (deg^2)", area, 1e-9, WHOLE_SKY, "deg2")


def shell_volumes(cosmology: Cosmology, near: Any, far: Any) -> Floats:
    """Comoving Mpc^3 per deg^2."""
    return cosmology.volume(far) - cosmology.volume(near)


@dataclasses.dataclass(frozen=True)
class Slice:
    """Each galaxy with `low` <= z < `high` counts as `weight` in the result at index `place`."""

    place: int
    low: float
    high: float
    weight: float


@dataclasses.dataclass(frozen=True)
class LightCone:
    cosmology: Cosmology
    area: float
    covered: tuple[float, float]
    depth: float | None  # of the slice behind a density at one redshift

    def log_distance(self, z: Floats) -> Floats:
        """Of the luminosity distance in Mpc. Distance over z is smooth, so a table gives it to 1e-6."""
        nodes = np.expm1(np.linspace(1e-6, math.log1p(self.covered[1]), 2048))
        return np.log10(np.interp(z, nodes, self.cosmology.comoving_distance(nodes) / nodes) * z * (1 + z))

    def per_volume(self, place: int, z: float) -> list[Slice]:
        if self.depth is None:
            raise GhostgridError(
                f"In a light cone, a density at z = {z:g} is counted in a slice; give its depth, as dz=0.2."
            )
        return self.per_volume_between(place, max(z - self.depth / 2, 0.0), z + self.depth / 2)

    def per_volume_between(self, place: int, low: float, high: float) -> list[Slice]:
        _check_covered(low, high, *self.covered)
        return [Slice(place, low, high, 1 / float(self.area * shell_volumes(self.cosmology, low, high)))]

    def per_area(self, place: int, low: float, high: float) -> list[Slice]:
        _check_covered(low, high, *self.covered)
        return [Slice(place, low, high, 1 / self.area)]


@dataclasses.dataclass(frozen=True)
class Snapshots:
    """On the sky, each snapshot stands for the redshifts that are nearer to it than to any other."""

    cosmology: Cosmology
    volume: float
    redshifts: Floats  # ascending; empty for one snapshot at an unstated redshift

    def per_volume(self, place: int, z: float) -> list[Slice]:
        if not len(self.redshifts):
            return [Slice(place, -math.inf, math.inf, 1 / self.volume)]
        nearest = self.redshifts[np.abs(self.redshifts - z).argmin()]
        if abs(nearest - z) > _SAME_REDSHIFT * (1 + z):
            listed = ", ".join(f"{value:.4g}" for value in self.redshifts)
            raise GhostgridError(f"The catalogue has no snapshot at z = {z:g}. Choose from: {listed}.")
        return [self._snapshot(place, nearest, 1 / self.volume)]

    def per_volume_between(self, place: int, low: float, high: float) -> list[Slice]:
        total = float(shell_volumes(self.cosmology, low, high))
        return [
            dataclasses.replace(part, weight=part.weight / total) for part in self.per_area(place, low, high)
        ]

    def per_area(self, place: int, low: float, high: float) -> list[Slice]:
        z = self.redshifts
        if len(z) < 2:
            raise GhostgridError(
                "Numbers on the sky need a light cone (area=), or two or more snapshots with their redshifts."
            )
        edges = np.concatenate(
            [[max(1.5 * z[0] - 0.5 * z[1], 0)], (z[1:] + z[:-1]) / 2, [1.5 * z[-1] - 0.5 * z[-2]]]
        )
        _check_covered(low, high, edges[0], edges[-1])
        edges = np.clip(edges, low, high)
        weights = shell_volumes(self.cosmology, edges[:-1], edges[1:]) / self.volume
        return [
            self._snapshot(place, at, weight) for at, weight in zip(z, weights, strict=True) if weight > 0
        ]

    @staticmethod
    def _snapshot(place: int, z: float, weight: float) -> Slice:
        return Slice(place, z, math.nextafter(z, math.inf), weight)


def snapshot_redshifts(redshift: Input, rows: int, declared: Any) -> Floats:
    found = np.asarray(declared, float)
    most = min(MAX_SNAPSHOTS, len(found) + max(_FEW_SNAPSHOTS, rows // 2))
    for block in blocks({"z": redshift.raw}, rows if redshift.raw.ndim else 1):
        z = redshift.convert(block["z"])
        found = np.union1d(found, z[(z != np.append(np.nan, z[:-1])) & np.isfinite(z)])
        if len(found) > most:
            raise GhostgridError(
                f"The catalogue has more than {most:,} different redshifts, so they are not "
                "snapshots. For a light cone give area=; for one box give its redshift, as in z=0.5."
            )
    return found


def covered_redshifts(stated: Any, redshift: Input, rows: int) -> tuple[float, float]:
    if stated is None:
        low, high = redshift_range(redshift, rows)
        margin = min(_MARGIN, _GAPS / max(rows, 1)) * max(high - low, 0.0)
        return (0.0 if low < _NEARBY else max(low - margin, 0.0)), high + margin
    ends = as_floats("covers", stated)
    if ends.shape != (2,) or not 0 <= ends[0] < ends[1] < math.inf:
        raise GhostgridError(f"covers must be a range of redshift, (low, high), not {stated!r}.")
    return float(ends[0]), float(ends[1])


def _check_covered(low: float, high: float, first: float, last: float) -> None:
    if low < first - 1e-9 or high > last + 1e-9:
        raise GhostgridError(
            f"This needs galaxies from z = {low:g} to {high:g}, but the catalogue covers {first:.4g} to "
            f"{last:.4g}. Ask for redshifts within that, or give a light cone's true range as covers=."
        )
