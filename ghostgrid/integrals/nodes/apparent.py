"""Tracers as a telescope sees them: fluxes and apparent magnitudes."""

import dataclasses
import itertools
import math
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.errors import GhostgridError
from ghostgrid.integrals.nodes.galaxies import Points
from ghostgrid.integrals.nodes.shapes import FIXED_SHAPES, fixed_shapes
from ghostgrid.integrals.nodes.tracers import Tracer
from ghostgrid.physics.blends import Blend
from ghostgrid.physics.chain import Chain
from ghostgrid.physics.distributions import Array, Delta, Distribution, Normal, Uniform
from ghostgrid.physics.domain import MAGNITUDE_BANDS
from ghostgrid.physics.observing import line_shift, magnitude_shift, radio_shift
from ghostgrid.physics.relations.radio import SPECTRAL_INDEX
from ghostgrid.physics.sums import shifted


def apparent(
    chain: Chain, band: str | float, frequency: float | None, redshifts: tuple[float, float]
) -> Tracer:
    """The log flux or the magnitude in an observed band."""
    if not isinstance(band, str):
        return Tracer.of(chain, band, redshifts)
    if band not in MAGNITUDE_BANDS:
        rest = Tracer.of(chain, band, redshifts)
        return Flux(**vars(rest), frequency=frequency)
    wavelength = MAGNITUDE_BANDS[band]
    bands = list(MAGNITUDE_BANDS)
    first, last = (_bracket(wavelength / (1 + z)) for z in redshifts[::-1])
    needed = [Tracer.of(chain, name, redshifts) for name in bands[first : last + 2]]
    return Magnitude(
        f"the apparent {band} magnitude",
        latent="dust" if any(tracer.latent for tracer in needed) else None,
        wavelength=wavelength,
        is_magnitude=True,
        populations=frozenset.intersection(*(tracer.populations for tracer in needed)),
        bands=tuple(needed),
    )


@dataclasses.dataclass(frozen=True)
class Flux(Tracer):
    """log mJy at `frequency` GHz for a power-law spectrum; with no frequency, a line's log erg/s/cm^2."""

    frequency: float | None = None

    def base(self, points: Points, log_mdust: Floats | None = None) -> Distribution:
        cases, owner = points.cases, points.owner
        log_distance = cases.epoch("log_distance", owner)
        if self.frequency is None:
            return shifted(super().base(points), line_shift(log_distance))
        index = getattr(cases.component("radio", owner), "spectral_index", SPECTRAL_INDEX)
        return shifted(
            super().base(points), radio_shift(log_distance, cases.setting("z", owner), self.frequency, index)
        )


@dataclasses.dataclass(frozen=True)
class Magnitude(Tracer):
    """Each galaxy's absolute magnitude, interpolated in log wavelength between two of `bands`, as observed.

    The cases' redshifts must lie between the same two `redshift_kinks`.
    """

    @property
    def redshift_kinks(self) -> list[float]:
        return [self._observed / wavelength - 1 for wavelength in MAGNITUDE_BANDS.values()]

    @property
    def _observed(self) -> float:
        return float(self.wavelength or 0.0)

    def _between(self, points: Points) -> tuple[Tracer, Tracer, Array]:
        """The two bands, and the weight of the second at each point."""
        rest = self._observed / (1 + points.cases.settings["z"])
        pairs = list(itertools.pairwise(self.bands))
        typical = np.mean(rest) if type(rest) is np.ndarray else rest
        first, second = next((pair for pair in pairs if typical <= _wavelength(pair[1])), pairs[-1])
        weight = np.log(rest / _wavelength(first)) / math.log(_wavelength(second) / _wavelength(first))
        return first, second, weight.take(points.owner) if weight.ndim else float(weight)

    def hidden(self, points: Points) -> Distribution | None:
        first, second, weight = self._between(points)
        ends = first.hidden(points), second.hidden(points)
        present = [
            (share, end) for share, end in zip((1 - weight, weight), ends, strict=True) if end is not None
        ]
        family: Any = type(present[0][1]) if present else None
        if family not in (Uniform, Delta, Normal) or any(type(end) is not family for _, end in present):
            return present[0][1] if present else None  # no method takes it, so the dust gets nodes
        # One deviate sets the attenuation in every band, so quantiles interpolate.
        names = [field.name for field in dataclasses.fields(family)]
        return family(*(sum(share * getattr(end, name) for share, end in present) for name in names))

    def base(self, points: Points, log_mdust: Floats | None = None) -> Distribution:
        first, second, weight = self._between(points)
        a: Any = first.base(points)
        b: Any = second.base(points)
        cases, owner = points.cases, points.owner
        colours = cases.component("colours", owner)
        correlation = 0.0 if colours is None else colours.correlation(first.wavelength, second.wavelength)
        modulus = magnitude_shift(cases.epoch("log_distance", owner), cases.setting("z", owner))
        residuals = self._residual(a, cases.count), self._residual(b, cases.count)
        return Blend((1 - weight) * a.mean + (weight * b.mean + modulus), *residuals, weight, correlation)

    def _residual(self, distribution: Any, cases: int) -> Distribution:
        if cases > 1 and type(distribution) in FIXED_SHAPES:
            return dataclasses.replace(distribution, mean=0.0)
        shapes = fixed_shapes(distribution, 1)
        if shapes is None:
            raise GhostgridError(
                f"To find {self.name}, each band's relation must return a Normal or ShiftedLogNormal "
                "whose scatter is the same for all galaxies."
            )
        return shapes[0]

    def residuals(self, points: Points) -> dict[float, float]:
        first, second, weight = self._between(points)
        return {
            _wavelength(band): share * _spread(band.base(points))
            for band, share in ((first, 1 - weight), (second, weight))
        }


def _wavelength(band: Tracer) -> float:
    return MAGNITUDE_BANDS[str(band.band)]


def _spread(distribution: Distribution) -> float:
    spread: Array = distribution.from_normal(1.0) - distribution.from_normal(-1.0)
    return float(np.ravel(spread)[0])


def _bracket(wavelength: float) -> int:
    """The place among MAGNITUDE_BANDS of the bluer of the two bands around this wavelength."""
    return int(
        np.clip(np.searchsorted(list(MAGNITUDE_BANDS.values()), wavelength) - 1, 0, len(MAGNITUDE_BANDS) - 2)
    )
