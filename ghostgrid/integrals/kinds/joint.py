"""The density of galaxies in two tracers at once."""

import contextlib
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.integrals.adaptive.bundle import Bundle, request_for
from ghostgrid.integrals.adaptive.intervals import at_targets
from ghostgrid.integrals.adaptive.mass_integral import NoMethod
from ghostgrid.integrals.adaptive.selection import Selection
from ghostgrid.integrals.kinds.axes import targets_of
from ghostgrid.integrals.kinds.curves import tracer_of
from ghostgrid.integrals.methods.base import Unsuitable
from ghostgrid.integrals.nodes.cases import Cases
from ghostgrid.integrals.nodes.tracers import Tracer
from ghostgrid.observables import ColourMagnitude, TracerPair
from ghostgrid.physics.chain import Chain
from ghostgrid.quadrature.targets import Targets

_WIDEST_PANEL = 1.0  # dex
_ABOVE_ALL_LIMITS = 20.0  # dex
_MAGNITUDES_AT_ONCE = 64
_UNWANTED = 1e30  # a floor that any result meets


class Pair:
    """(cases, first targets x second targets).

    At points of a luminosity it is the other tracer's function for the galaxies selected there. Otherwise it
    is one double integral, unless the luminosity has no scatter: then its points are integrated over.
    """

    def __init__(
        self,
        chain: Chain,
        tracers: tuple[Tracer, ...],
        targets: tuple[Targets, ...],
        floor: Floats,
        population: str,
        tolerance: float,
        **options: Any,
    ) -> None:
        self._swapped = tracers[0].is_magnitude and not tracers[1].is_magnitude
        floor = floor.reshape(len(targets[0]), -1)
        if self._swapped:
            tracers, targets, floor = tracers[::-1], targets[::-1], floor.T
        self._shape, self._targets, self._tolerance = floor.shape, targets[0], tolerance
        whole = request_for(tracers, targets, floor.ravel(), population)
        self._whole = Bundle(chain, [whole], tolerance, **options)
        widths = np.where(
            np.isfinite(targets[0].high - targets[0].low), targets[0].high - targets[0].low, 1.0
        )
        self._floor = (floor / (1.0 if targets[0].pointwise else widths[:, None])).min(axis=0)
        inner = type(whole)(tracers[1:], (targets[1],), self._floor, whole.populations)
        selectable = not tracers[0].is_magnitude and (
            tracers[0].latent is None or tracers[0].latent != tracers[1].latent
        )
        self._selected = [
            Bundle(chain, [inner], tolerance, selection=Selection(tracers[0], folded), **options)
            for folded in ((True, False) if selectable else ())
        ]

    def __call__(self, cases: Cases) -> Floats:
        values = self._values(cases).reshape(cases.count, *self._shape)
        return (values.transpose(0, 2, 1) if self._swapped else values).reshape(cases.count, -1)

    def _values(self, cases: Cases) -> Floats:
        if not self._targets.pointwise:
            with contextlib.suppress(NoMethod):
                return self._whole(cases)
        top = self._targets.span[1] + _ABOVE_ALL_LIMITS
        for bundle in self._selected:

            def density(owner: Ints, value: Floats, bundle: Bundle = bundle) -> Floats:
                return bundle(cases.select(owner, selected=value))

            with contextlib.suppress(Unsuitable):
                return at_targets(
                    density, cases.count, self._targets, top, _WIDEST_PANEL, self._tolerance, self._floor
                )
        return self._whole(cases)


class Joint:
    """A joint function, in its units."""

    def __init__(self, chain: Chain, pair: TracerPair, tolerance: float, floor: float) -> None:
        functions = pair.first, pair.second
        tracers = tuple(tracer_of(chain, function) for function in functions)
        targets, scales = zip(
            *(targets_of(f, t.is_magnitude) for f, t in zip(functions, tracers, strict=True)), strict=True
        )
        self._scale = np.outer(*scales).ravel()
        self._pair = Pair(chain, tracers, targets, floor / self._scale, pair.population, tolerance)

    def __call__(self, cases: Cases) -> Floats:
        return self._pair(cases) * self._scale


class ColourDiagram:
    """The joint function of two bands, at the magnitudes that each colour implies."""

    def __init__(self, chain: Chain, diagram: ColourMagnitude, tolerance: float) -> None:
        tracers = tuple(
            Tracer.of(chain, band, diagram.z, diagram.dust) for band in (diagram.other, diagram.band)
        )
        self._pairs = []
        for start in range(0, len(diagram.magnitude), _MAGNITUDES_AT_ONCE):
            magnitudes = diagram.magnitude[start : start + _MAGNITUDES_AT_ONCE]
            others = (magnitudes[:, None] + diagram.colour).ravel()
            wanted = np.arange(len(others)) * len(magnitudes) + np.arange(len(others)) // len(diagram.colour)
            floor = np.full(len(others) * len(magnitudes), _UNWANTED)
            floor[wanted] = diagram.floor
            targets = tuple(Targets(at, at, np.full_like(at, diagram.floor)) for at in (others, magnitudes))
            self._pairs.append(
                (Bundle(chain, [request_for(tracers, targets, floor, diagram.population)], tolerance), wanted)
            )

    def __call__(self, cases: Cases) -> Floats:
        return np.vstack(
            [np.hstack([pair(case)[:, wanted] for pair, wanted in self._pairs]) for case in cases.blocks(1)]
        )
