"""Galaxies on the sky: counts, and what surveys see against redshift."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.integrals.kinds.shells import SKY_VOLUME, Shell
from ghostgrid.integrals.nodes.cases import Cases
from ghostgrid.integrals.nodes.smoothness import Smoothness
from ghostgrid.observables import NumberCounts, RedshiftDistribution, SurveyObservable
from ghostgrid.physics.census import EVERY_HALO, Weighting
from ghostgrid.physics.chain import Chain
from ghostgrid.quadrature.panels import integrate_panels, split_evenly, through_fits

_WIDEST_PANEL = 0.45  # in ln(1 + z)
_ROUGH_MARGIN = 0.4  # on the tolerance, since the errors of several steps add up
_NEARBY = {0.008, 0.03, 0.12}  # panels end here too, since bright galaxies crowd towards z = 0


class OnSky:
    """Galaxies per deg^2 in each of the redshift `bins`: (cases, bins x outputs).

    `density` gives them per Mpc^3, for some cases at some redshifts.
    """

    def __init__(
        self,
        density: Callable[[Cases, Ints, Floats], Floats],
        smoothness: Smoothness,
        bins: Floats,
        tolerance: float,
        floor: Floats | float,
    ) -> None:
        self._density, self._bins, self._tolerance, self._floor = density, len(bins), tolerance, floor
        self._smoothness = smoothness
        edges = [_panel_edges(smoothness.kinks, low, high) for low, high in bins]
        self._bin = np.arange(len(bins)).repeat([len(edge) - 1 for edge in edges])
        self._low = np.concatenate([edge[:-1] for edge in edges])
        self._high = np.concatenate([edge[1:] for edge in edges])

    def __call__(self, cases: Cases) -> Floats:
        def integrand(integral: Ints, ln_expansion: Floats) -> Floats:
            z, owner = np.expm1(ln_expansion), integral // self._bins
            volume = cases.component("cosmology", owner).volume_element(z) * (1 + z)
            return self._density(cases, owner, z) * volume[:, None]

        widest = self._smoothness.widest_panels(cases, self._low, self._high).ravel()
        panel, start, width = split_evenly(
            np.tile(self._low, cases.count), np.tile(self._high, cases.count), widest
        )
        integral = (self._bins * np.arange(cases.count)[:, None] + self._bin).ravel()[panel]
        smooth = bool(cases.settings["smooth"])
        tolerance = self._tolerance if smooth else _ROUGH_MARGIN * self._tolerance
        values = integrate_panels(integrand, integral, start, width, tolerance, self._floor, smooth)
        return values.reshape(cases.count, -1)


def _panel_edges(kinks: set[float], low: float, high: float) -> Floats:
    """In ln(1 + z), from one redshift to the other."""
    edges = np.log1p([low, *sorted(z for z in kinks | _NEARBY if low < z < high), high])
    return np.append(split_evenly(edges[:-1], edges[1:], _WIDEST_PANEL)[1], edges[-1])


def number_counts(
    chain: Chain, counts: Sequence[NumberCounts], tolerance: float
) -> Callable[[Cases], Floats]:
    """Several counts over one range of redshift."""
    shell = Shell(chain, counts, tolerance)
    floor = np.concatenate([np.full(member.size, member.floor) for member in counts])
    on_sky = OnSky(shell.at, shell.smoothness, np.array([counts[0].z]), tolerance, floor)
    return functools.partial(shell.smoothness.apart, on_sky)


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
        self._tolerance, self._floor = tolerance, floor_factor * RedshiftDistribution.floor / SKY_VOLUME
        self._edges = _panel_edges(shell.smoothness.kinks, *counts[0].z)
        if self._bins is not None:
            volumes = np.diff(chain.cosmology.volume(self._bins)) if comoving else np.diff(self._bins)
            floor = floor_factor * volumes.min() * observable.floor
            self._on_sky = OnSky(self._density, shell.smoothness, self._bins, tolerance, floor)

    def __call__(self, cases: Cases) -> Floats:
        return self._shell.smoothness.apart(self._values, cases)

    def _values(self, cases: Cases) -> Floats:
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

        if not cases.settings["smooth"]:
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
