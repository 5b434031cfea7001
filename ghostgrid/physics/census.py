"""The halos that host galaxies: distinct halos and subhalos, perhaps selected by host or weighted."""

import dataclasses
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline

from ghostgrid.arguments import Floats
from ghostgrid.physics.cosmology import Cosmology
from ghostgrid.physics.gauss import gauss_nodes
from ghostgrid.physics.halos import Halos
from ghostgrid.physics.options import COLLAPSE_THRESHOLD
from ghostgrid.physics.relations.base import LN10, exp10
from ghostgrid.physics.slots import distribution_of, parents

_HOST_NODES = 64


@dataclasses.dataclass(frozen=True)
class Weighting:
    """Which halos count, and for how much."""

    centrals: bool = True
    satellites: bool = True
    hosts: tuple[float, float] | None = None  # only in hosts of these log masses, and per such host
    bias: bool = False  # times the host's bias
    velocity_power: int = 0  # times this power of log Vmax

    @property
    def slots(self) -> tuple[str, ...]:
        """The components that the census depends on."""
        used = {"subhalos": self.satellites, "bias": self.bias, "velocity": self.velocity_power}
        return ("halos", "cosmology", *(slot for slot, wanted in used.items() if wanted))

    def log_mhalo_range(self, halos: Halos) -> tuple[float, float]:
        if self.hosts is None:
            return halos.log_mhalo_range
        return (halos.log_mhalo_range[0], self.hosts[1]) if self.satellites else self.hosts


EVERY_HALO = Weighting()


@dataclasses.dataclass(frozen=True)
class Census:
    weighting: Weighting
    halos: Halos
    cosmology: Cosmology
    subhalos: Any = None
    bias: Any = None
    velocity: Any = None

    def density(self, log_mhalo: Floats, z: float) -> Floats:
        """Per dex of each halo's own mass, and per Mpc^3 or per host."""
        weighting = self.weighting
        density = self._hosts(log_mhalo, z) if weighting.centrals else np.zeros_like(log_mhalo)
        if self.subhalos is not None:
            density += self._satellites(log_mhalo, z)
        if weighting.hosts:
            log_mhost, widths = gauss_nodes(
                np.array(weighting.hosts[0]), np.array(weighting.hosts[1]), _HOST_NODES
            )
            density /= widths @ exp10(self.halos.log_density(log_mhost, z, self.cosmology))
        return density * self._velocity_moment(log_mhalo, z) if weighting.velocity_power else density

    def _hosts(self, log_mhalo: Floats, z: float) -> Floats:
        # The limit keeps slow denormal numbers out of the sums.
        density = exp10(np.maximum(self.halos.log_density(log_mhalo.copy(), z, self.cosmology), -60.0))
        if self.bias is None:
            return density
        return density * self.bias.bias(COLLAPSE_THRESHOLD / self.halos.sigma(log_mhalo, z, self.cosmology))

    def _satellites(self, log_mhalo: Floats, z: float) -> Floats:
        low, high = self.weighting.hosts or self.halos.log_mhalo_range
        knots = np.linspace(low, high, 121)
        ln_hosts = CubicSpline(knots, np.log(self._hosts(knots, z)))
        log_mhost, widths = gauss_nodes(
            np.clip(log_mhalo, low, high), np.full_like(log_mhalo, high), _HOST_NODES
        )
        per_host = LN10 * self.subhalos.abundance(exp10(np.minimum(log_mhalo[:, None] - log_mhost, 0.0)))
        return (widths * per_host * np.exp(ln_hosts(log_mhost))).sum(axis=-1)

    def _velocity_moment(self, log_mhalo: Floats, z: float) -> Floats:
        given = {"log_mhalo": log_mhalo, "z": z, "age": self.cosmology.age(z), "h": self.cosmology.h}
        distribution = distribution_of(
            self.velocity, {name: given[name] for name in parents(type(self.velocity))}
        )
        deviates, weights = np.polynomial.hermite_e.hermegauss(15)
        return (
            weights
            @ distribution.from_normal(deviates[:, None]) ** self.weighting.velocity_power
            / weights.sum()
        )
