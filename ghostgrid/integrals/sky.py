"""Galaxies on the sky: counts, and what surveys see against redshift."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.integrals.apparent import Magnitude, apparent
from ghostgrid.integrals.axes import targets_of
from ghostgrid.integrals.cases import Cases
from ghostgrid.integrals.curves import Bundle, request_for
from ghostgrid.integrals.joint import Pair
from ghostgrid.integrals.tracers import Tracer
from ghostgrid.observables import NumberCounts, RedshiftDistribution, SurveyObservable
from ghostgrid.physics.census import EVERY_HALO, Weighting
from ghostgrid.physics.chain import Chain
from ghostgrid.quadrature.panels import integrate_panels, split_evenly, through_fits
from ghostgrid.quadrature.targets import Targets

_SKY_VOLUME = 1e8  # Mpc^3 per deg^2, more than any range of redshift has
_WIDEST_PANEL = 0.45  # in ln(1 + z)
_NEARBY = {0.008, 0.03, 0.12}  # panels end here too, since bright galaxies crowd towards z = 0
_MAGNIFICATIONS = 20


class Band:
    """One NumberCounts as a tracer and its targets. Lensing adds targets, at each magnification."""

    def __init__(self, chain: Chain, counts: NumberCounts, floor_factor: float) -> None:
        self.tracer: Tracer = apparent(chain, counts.band, counts.frequency, counts.z)
        self.targets, self._scale = targets_of(counts, self.tracer.is_magnitude, floor_factor / _SKY_VOLUME)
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
        self.kinks = chain.redshift_kinks.union(*(tracer.redshift_kinks for tracer in self._blends))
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
        stretch = np.searchsorted(sorted(self.kinks), np.broadcast_to(cases.settings["z"], cases.count))
        groups = [np.flatnonzero(stretch == which) for which in np.unique(stretch)]
        if self._together and len(self._blends) > 1:
            groups = list(np.arange(cases.count)[:, None])
        values = np.concatenate([self._integral(cases.select(group)) for group in groups])
        return values[np.argsort(np.concatenate(groups))]


class OnSky:
    """Galaxies per deg^2 in each of the redshift `bins`: (cases, bins x outputs).

    `density` gives them per Mpc^3, for some cases at some redshifts, and may have `kinks`.
    """

    def __init__(
        self,
        chain: Chain,
        density: Callable[[Cases, Ints, Floats], Floats],
        kinks: set[float],
        bins: Floats,
        tolerance: float,
        floor: Floats | float,
    ) -> None:
        self._smooth = chain.kinks_are_known
        self._density, self._bins, self._tolerance, self._floor = density, len(bins), tolerance, floor
        edges = [_panel_edges(kinks, low, high) for low, high in bins]
        self._bin = np.arange(len(bins)).repeat([len(edge) - 1 for edge in edges])
        self._start = np.concatenate([edge[:-1] for edge in edges])
        self._width = np.concatenate([np.diff(edge) for edge in edges])

    def __call__(self, cases: Cases) -> Floats:
        def integrand(integral: Ints, ln_expansion: Floats) -> Floats:
            z, owner = np.expm1(ln_expansion), integral // self._bins
            volume = cases.component("cosmology", owner).volume_element(z) * (1 + z)
            return self._density(cases, owner, z) * volume[:, None]

        integral = (self._bins * np.arange(cases.count)[:, None] + self._bin).ravel()
        start, width = np.tile(self._start, cases.count), np.tile(self._width, cases.count)
        return integrate_panels(
            integrand, integral, start, width, self._tolerance, self._floor, self._smooth
        ).reshape(cases.count, -1)


def _panel_edges(kinks: set[float], low: float, high: float) -> Floats:
    """In ln(1 + z), from one redshift to the other."""
    edges = np.log1p([low, *sorted(z for z in kinks | _NEARBY if low < z < high), high])
    return np.append(split_evenly(edges[:-1], edges[1:], _WIDEST_PANEL)[1], edges[-1])


def number_counts(chain: Chain, counts: Sequence[NumberCounts], tolerance: float) -> OnSky:
    """Several counts over one range of redshift."""
    shell = Shell(chain, counts, tolerance)
    floor = np.concatenate([np.full(member.size, member.floor) for member in counts])
    return OnSky(chain, shell.at, shell.kinks, np.array([counts[0].z]), tolerance, floor)


class Selected:
    """The galaxies that one or two surveys select, per deg^2 and unit redshift or, `comoving`, per Mpc^3."""

    def __init__(
        self,
        chain: Chain,
        observable: SurveyObservable,
        tolerance: float,
        comoving: bool = False,
        weighting: Weighting = EVERY_HALO,
        floor_factor: float = 1.0,
    ) -> None:
        self._at, self._bins, self._comoving = observable.at, observable.bins, comoving
        counts = _limits(observable)
        together = len(counts) > 1 and counts[0].band != counts[1].band
        self._shell = shell = Shell(chain, counts, tolerance, together, weighting, floor_factor)
        self._tolerance, self._floor = tolerance, floor_factor * RedshiftDistribution.floor / _SKY_VOLUME
        self._edges = _panel_edges(shell.kinks, *counts[0].z) if chain.kinks_are_known else None
        if self._bins is not None:
            volumes = np.diff(chain.cosmology.volume(self._bins)) if comoving else np.diff(self._bins)
            floor = floor_factor * volumes.min() * observable.floor
            self._on_sky = OnSky(chain, self._density, shell.kinks, self._bins, tolerance, floor)

    def __call__(self, cases: Cases) -> Floats:
        places = len(self._at if self._bins is None else self._bins)
        owner = np.arange(cases.count).repeat(places)
        cosmology = cases.component("cosmology", owner)
        if self._bins is None:
            z = np.tile(self._at, cases.count)
            density = self._density(cases, owner, z)[:, 0]
            values = density if self._comoving else density * cosmology.volume_element(z)
            return values.reshape(cases.count, -1)
        edges = np.tile(self._bins, (cases.count, 1)).T
        sizes = np.diff(cosmology.volume(edges) if self._comoving else edges, axis=0)
        return self._on_sky(cases) / sizes.reshape(cases.count, -1)

    def _density(self, cases: Cases, owner: Ints, z: Floats) -> Floats:
        def exact(owner: Ints, ln_expansion: Floats) -> Floats:
            # Two surveys of one tracer have in common all the galaxies of the one that sees fewer.
            return self._shell.at(cases, owner, np.expm1(ln_expansion)).min(axis=1, keepdims=True)

        if self._edges is None:
            return exact(owner, np.log1p(z))
        return through_fits(exact, owner, np.log1p(z), self._edges, self._tolerance, self._floor)[:, None]


def _limits(observable: SurveyObservable) -> list[NumberCounts]:
    """Each survey as cumulative counts."""
    high = min(observable.z.max(), *(survey.z[1] for survey in observable.surveys))
    options: dict[str, Any] = {
        "z": (min(observable.z.min(), high * (1 - 1e-12)), high),
        "population": observable.population,
    }
    return [
        NumberCounts(s.band, at=[s.limit], cumulative=True, frequency=s.frequency, **options)
        for s in observable.surveys
    ]
