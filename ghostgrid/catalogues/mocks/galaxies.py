"""One block of galaxies, drawn down the chain from the relations that quadrature integrates."""

import functools
import math
from typing import Any

import numpy as np
from scipy.special import ndtr

from ghostgrid.arguments import Floats
from ghostgrid.catalogues.mocks.properties import Property
from ghostgrid.catalogues.streams import Streams
from ghostgrid.errors import GhostgridError
from ghostgrid.physics.chain import Chain
from ghostgrid.physics.distributions import Array, Delta, Uniform
from ghostgrid.physics.domain import MAGNITUDE_BANDS, POPULATIONS
from ghostgrid.physics.relations.base import exp10
from ghostgrid.physics.slots import distribution_in, parents
from ghostgrid.physics.tracers import TRACERS

_FARTHEST = 100.0  # a redshift beyond any halo


class Galaxies:
    """Stellar mass, type and SFR are drawn at once, and everything else when it is first asked for.

    Each property has its own stream, so none depends on which others are wanted.
    """

    def __init__(self, chain: Chain, log_mhalo: Floats, z: Array, streams: Streams) -> None:
        self._chain: Any = chain
        self._streams = streams
        self._drawn: dict[Any, Array] = {}
        self._highest = z.max(initial=0.0)
        self.known: dict[str, Array] = {"log_mhalo": log_mhalo, "z": z, "h": chain.cosmology.h}
        self.known["log_mstar"] = streams.draw("log_mstar", self._distribution("smhm"))
        chance = self._distribution("passive").probability
        if not (np.min(chance, initial=0) >= -1e-12 and np.max(chance, initial=0) <= 1 + 1e-12):
            raise self.fault("passive", "a probability outside 0 to 1")
        self.known["passive"] = passive = streams.uniform("passive") < chance
        sequences, u = self._distribution("sfr"), streams.normal("log_sfr")
        self.known["log_sfr"] = np.where(
            passive,
            streams.place("log_sfr/passive", sequences.passive, u),
            streams.place("log_sfr/star_forming", sequences.star_forming, u),
        )

    def column(self, name: str, wanted: Property) -> Array:
        """A galaxy without a tracer has none of it: log 0, an infinite magnitude, or zero flux."""
        tracer = wanted.tracer
        if tracer is None:
            if name == "log_vmax":
                return self._streams.draw(name, self._distribution("velocity"))
            return self._magnification if name == "magnification" else self.known[name]
        has = self.has(wanted.slots)
        if not isinstance(tracer, str):
            given = {"log_mdust": self.tracer("log_mdust")} if "dustmass" in wanted.slots else {}
            flux = exp10(self._streams.draw(name, self._distribution("submm", wavelength=tracer, **given)))
            flux = flux * self._magnification if self._chain.lensing is not None else flux
            return flux if has is None else np.where(has, flux, 0.0)
        values = self.tracer(tracer, wanted.dust)
        absent = math.inf if TRACERS[tracer].wavelength else -math.inf
        return values if has is None else np.where(has, values, absent)

    def has(self, slots: tuple[str, ...]) -> Array | None:
        """Which galaxies the relations in these slots apply to; None if all."""
        shared = set(POPULATIONS).intersection(*(getattr(self._chain, slot).populations for slot in slots))
        if len(shared) == len(POPULATIONS):
            return None
        return (self.known["passive"] == ("passive" in shared)) & bool(shared)

    def tracer(self, tracer: str, dust: bool = True) -> Array:
        kind = TRACERS[tracer]
        attenuated = dust and "attenuated" in parents(type(getattr(self._chain, kind.slot)))
        if (tracer, attenuated) not in self._drawn:
            given = {"band": tracer, "wavelength": kind.wavelength, "attenuated": attenuated}
            distribution = self._distribution(kind.slot, **given)
            if type(distribution) is Delta:
                self._drawn[tracer, attenuated] = distribution.value
            elif kind.wavelength:  # correlated with the other bands, so only the quantile will do
                self._drawn[tracer, attenuated] = distribution.from_normal(self._band_deviate(tracer))
            else:
                self._drawn[tracer, attenuated] = self._streams.draw(tracer, distribution)
        if dust and kind.slot == "optical" and self._chain.dust is not None:
            return self._drawn[tracer, attenuated] + self._attenuation(tracer)
        return self._drawn[tracer, attenuated]

    def fault(self, slot: str, what: str) -> GhostgridError:
        name = type(getattr(self._chain, slot)).__name__
        return GhostgridError(
            f"The {slot} relation, {name}, gives {what} for some of these halos. "
            "Keep its parameters, and the halos' masses and redshifts, where it is defined."
        )

    def _distribution(self, slot: str, **given: Any) -> Any:
        relation = getattr(self._chain, slot)
        names = parents(type(relation))
        given = self.known | given
        if self._highest > relation.max_redshift:  # held where it ends; such rows are flagged
            given["z"] = np.minimum(given["z"], relation.max_redshift)
        if "age" in names:
            given["age"] = (
                self._age if given["z"] is self.known["z"] else self._chain.cosmology.age(given["z"])
            )
        return distribution_in(slot, relation, {name: given[name] for name in names})

    @functools.cached_property
    def _age(self) -> Array:
        return self._chain.cosmology.age(self.known["z"])

    def _band_deviate(self, band: str) -> Floats:
        colours = self._chain.colours
        if colours is None:
            return self._streams.normal(band)
        if band not in self._drawn:
            # Not a matrix product, whose rounding would depend on the length of the block.
            self._drawn[band] = sum(
                weight * self._streams.normal(other) for other, weight in _mixing(colours)[band]
            )
        return self._drawn[band]

    def _attenuation(self, band: str) -> Array:
        """One deviate, the inclination, serves every band."""
        distribution = self._distribution("dust", band=band, wavelength=TRACERS[band].wavelength)
        if type(distribution) is Uniform:
            return distribution.low + (distribution.high - distribution.low) * self._inclination_quantile
        return distribution.from_normal(self._streams.normal("inclination"))

    @functools.cached_property
    def _inclination_quantile(self) -> Floats:
        return ndtr(self._streams.normal("inclination"))

    @functools.cached_property
    def _magnification(self) -> Floats:
        """Inverts P(> mu) = 4 tau (mu^-2 - mu_max^-2)."""
        lensing, cosmology = self._chain.lensing, self._chain.cosmology
        weakest, strongest = lensing.magnifications
        chance = self._streams.uniform("magnification")
        result = np.ones(len(chance))
        # Distances are slow, and few galaxies can be lensed at any redshift.
        rows = np.flatnonzero(chance < 4 * lensing.optical_depth(_FARTHEST, cosmology) / weakest**2)
        depth = lensing.optical_depth(np.broadcast_to(self.known["z"], chance.shape)[rows], cosmology)
        drawn = (chance[rows] / (4 * depth) + strongest**-2) ** -0.5
        result[rows] = np.where(drawn >= weakest, drawn, 1.0)
        return result


@functools.lru_cache(maxsize=16)
def _mixing(colours: Any) -> dict[str, list[tuple[str, float]]]:
    """For each band, the independent streams and weights that add up to its correlated deviate."""
    lengths = MAGNITUDE_BANDS.values()
    try:
        lower = np.linalg.cholesky([[colours.correlation(a, b) for b in lengths] for a in lengths])
    except np.linalg.LinAlgError as error:
        raise GhostgridError(
            f"The correlations of {colours!r} are not positive definite; weaken them."
        ) from error
    return {
        band: [(other, weight) for other, weight in zip(MAGNITUDE_BANDS, row, strict=True) if weight]
        for band, row in zip(MAGNITUDE_BANDS, lower.tolist(), strict=True)
    }
