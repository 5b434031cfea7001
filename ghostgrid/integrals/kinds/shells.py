"""The galaxies that a telescope sees at one redshift, per comoving volume."""

from collections.abc import Callable, Sequence

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.integrals.adaptive.bundle import Bundle, request_for
from ghostgrid.integrals.kinds.axes import targets_of
from ghostgrid.integrals.kinds.joint import Pair
from ghostgrid.integrals.nodes.apparent import Magnitude, apparent
from ghostgrid.integrals.nodes.cases import Cases
from ghostgrid.integrals.nodes.smoothness import Smoothness
from ghostgrid.integrals.nodes.tracers import Tracer
from ghostgrid.observables import NumberCounts
from ghostgrid.physics.census import EVERY_HALO, Weighting
from ghostgrid.physics.chain import Chain
from ghostgrid.quadrature.targets import Targets

SKY_VOLUME = 1e8  # Mpc^3 per deg^2, more than any range of redshift has
_MAGNIFICATIONS = 20


class Band:
    """One NumberCounts as a tracer and its targets. Lensing adds targets, at each magnification."""

    def __init__(self, chain: Chain, counts: NumberCounts, floor_factor: float) -> None:
        self.tracer: Tracer = apparent(chain, counts.band, counts.frequency, counts.z)
        self.targets, self._scale = targets_of(counts, self.tracer.is_magnitude, floor_factor / SKY_VOLUME)
        self._chances = None
        if chain.lensing is not None and self.tracer.slot == "submm":
            nodes, weights = np.polynomial.legendre.leggauss(_MAGNIFICATIONS)
            low, high = np.log(chain.lensing.magnifications)
            ln_mu = low + 0.5 * (high - low) * (nodes + 1)
            chances = 4 * (high - low) * weights * np.exp(-2 * ln_mu)  # 8 dmu / mu^3
            self._chances = np.append(-chances.sum(), chances)
            shifts = np.append(0.0, ln_mu / np.log(10))[:, None]
            targets = self.targets
            limits = (targets.low - shifts).ravel(), (targets.high - shifts).ravel()
            self.targets = Targets(*limits, np.tile(targets.floor, len(shifts)))

    def observed(self, values: Floats, cases: Cases) -> Floats:
        """From (cases, targets, any) to (cases, bins, any), in the counts' units."""
        if self._chances is not None:
            everyone = np.arange(cases.count)
            depth = cases.component("lensing", everyone).optical_depth(
                cases.settings["z"], cases.component("cosmology", everyone)
            )
            values = values.reshape(cases.count, len(self._chances), len(self._scale), -1)
            values = values[:, 0] + np.reshape(depth, (-1, 1, 1)) * np.tensordot(
                self._chances, values, (0, 1)
            )
        return values * self._scale[:, None]


class Shell:
    """Galaxies per Mpc^3 in the bins of several counts or of two `together`."""

    def __init__(
        self,
        chain: Chain,
        counts: Sequence[NumberCounts],
        tolerance: float,
        together: bool = False,
        weighting: Weighting = EVERY_HALO,
        floor_factor: float = 1.0,
    ) -> None:
        self._bands = bands = [Band(chain, member, floor_factor) for member in counts]
        self._together = together
        self._blends = [band.tracer for band in bands if isinstance(band.tracer, Magnitude)]
        self.smoothness = Smoothness(chain, [band.tracer for band in bands], counts[0].z)
        self._integral: Callable[[Cases], Floats]
        if together:
            tracers, targets = tuple(band.tracer for band in bands), tuple(band.targets for band in bands)
            floor = np.full(len(targets[0]) * len(targets[1]), targets[0].floor.min())
            self._integral = Pair(
                chain, tracers, targets, floor, counts[0].population, tolerance, weighting=weighting
            )
        else:
            requests = [
                request_for((band.tracer,), (band.targets,), band.targets.floor, member.population)
                for band, member in zip(bands, counts, strict=True)
            ]
            self._integral = Bundle(chain, requests, tolerance, weighting=weighting)

    def at(self, cases: Cases, owner: Ints, z: Floats) -> Floats:
        """(points, outputs), given each point's case and redshift."""
        cases = cases.select(owner, z=z)
        values = self._by_bands(cases) if self._blends and cases.count > 1 else self._integral(cases)
        if self._together:
            first, second = self._bands
            values = first.observed(values.reshape(cases.count, len(first.targets), -1), cases)
            return (
                second.observed(values.transpose(0, 2, 1), cases).transpose(0, 2, 1).reshape(cases.count, -1)
            )
        parts = np.split(
            values, np.cumsum([len(band.targets) for band in self._bands[:-1]], dtype=int), axis=1
        )
        return np.hstack(
            [
                band.observed(part[..., None], cases)[..., 0]
                for band, part in zip(self._bands, parts, strict=True)
            ]
        )

    def _by_bands(self, cases: Cases) -> Floats:
        """Each group of cases whose light was emitted between the same two bands."""
        if self._together and len(self._blends) > 1:
            return np.concatenate([self._integral(case) for case in cases.blocks(1)])
        kinks = sorted({z for tracer in self._blends for z in tracer.redshift_kinks})
        return cases.grouped(
            np.searchsorted(kinks, cases.settings["z"]), lambda _, some: self._integral(some)
        )
