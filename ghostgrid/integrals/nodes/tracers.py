"""The leaves of the chain, each with at most one latent variable."""

import dataclasses
import functools
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.integrals.nodes.galaxies import Points
from ghostgrid.physics.chain import Chain
from ghostgrid.physics.distributions import Array, Delta, Distribution, Normal
from ghostgrid.physics.domain import OPTICAL_BANDS, POPULATIONS
from ghostgrid.physics.slots import parents
from ghostgrid.physics.sums import add
from ghostgrid.physics.tracers import TRACERS

_LATENT_PROBES = np.array([0.0, 1.0, -6.0, 6.5])


@dataclasses.dataclass(frozen=True)
class Tracer:
    """A property given stellar mass and SFR. With no `slot` it is the SFR itself.

    Its `latent` variable is the attenuation that adds to a magnitude ("dust"), or the dust mass that
    a flux depends on ("dustmass"). Where the cases have a setting of that name, it is the variable's
    normal deviate, and an outer integral runs over it.
    """

    name: str
    slot: str | None = None
    latent: str | None = None
    band: str | None = None
    wavelength: float | None = None
    attenuated: bool = True
    is_magnitude: bool = False
    populations: frozenset[str] = frozenset(POPULATIONS)
    lowest_redshift: float = 0.0
    bands: tuple["Tracer", ...] = ()  # those that an apparent magnitude is made of
    component: int | None = None  # only the galaxies in this one of the relation's Mixture

    @classmethod
    def of(cls, chain: Chain, quantity: str | float, redshifts: Array, dust: bool = True) -> "Tracer":
        """For "log_sfr", one of TRACERS or a sub-mm wavelength, if the chain has it at these redshifts."""
        if quantity == "log_sfr":
            return cls("the SFR")
        if isinstance(quantity, str):
            kind = TRACERS[quantity]
            latent = "dust" if quantity in OPTICAL_BANDS and dust and chain.dust is not None else None
            tracer = cls(
                f"the {kind.description}",
                kind.slot,
                latent,
                quantity,
                kind.wavelength,
                dust,
                kind.unit == "mag",
            )
        else:
            needs_dust = chain.submm is not None and "log_mdust" in parents(type(chain.submm))
            tracer = cls(
                f"the {quantity:g} um flux", "submm", "dustmass" if needs_dust else None, None, quantity
            )
        slots = [slot for slot in (tracer.slot, tracer.latent) if slot]
        populations = [frozenset(chain.require(slot, tracer.name).populations) for slot in slots]
        chain.check_redshifts(np.min(redshifts), np.max(redshifts), slots)
        return dataclasses.replace(
            tracer, populations=frozenset.intersection(*populations), lowest_redshift=float(np.min(redshifts))
        )

    @functools.cached_property
    def labels(self) -> dict[str, Any]:
        """What tells a relation that serves several tracers which one is meant."""
        return {"band": self.band, "wavelength": self.wavelength, "attenuated": self.attenuated}

    @property
    def redshift_kinks(self) -> list[float]:
        """Beside those of its relations."""
        return []

    def link(self, slot: str, points: Points, log_mdust: Floats | None = None) -> Distribution:
        given = {
            "log_mstar": points.log_mstar,
            "log_sfr": points.log_sfr,
            "log_mdust": log_mdust,
            "passive": points.passive,
        }
        return points.cases.distribution(slot, points.owner, given | self.labels)

    def hidden(self, points: Points) -> Distribution | None:
        """The distribution of the latent variable."""
        if self.latent is None:
            return None
        distribution = self.link(self.latent, points)
        if self.latent in points.cases.settings:
            return Delta(distribution.from_normal(points.cases.setting(self.latent, points.owner)))
        return distribution

    def base(self, points: Points, log_mdust: Floats | None = None) -> Distribution:
        """The relation's own distribution: before attenuation, or at a given dust mass."""
        if self.slot is None:
            return Delta(points.log_sfr)
        distribution: Any = self.link(self.slot, points, log_mdust)
        return distribution if self.component is None else distribution.components[self.component]

    def share(self, points: Points) -> Array:
        """Of the galaxies, that are in its `component`."""
        mixture: Any = self.link(str(self.slot), points, np.full_like(points.log_sfr, 7.0))
        return mixture.weights[self.component]

    def residuals(self, points: Points) -> dict[float, float]:
        """For a magnitude, the wavelengths whose residuals make up its own, and their weights."""
        return {self.wavelength: 1.0} if self.is_magnitude and self.wavelength else {}

    def parts(self, points: Points) -> tuple[Distribution, Distribution | None] | None:
        """The tracer as a base and something that adds to it, unless its dust mass needs nodes."""
        hidden = self.hidden(points)
        if self.latent != "dustmass":
            return self.base(points), hidden
        base = (
            self.base(points, hidden.value) if type(hidden) is Delta else self._over_dust_mass(points, hidden)
        )
        return None if base is None else (base, None)

    def distribution(self, points: Points) -> Distribution | None:
        """With the latent variable integrated out, where that has a closed form."""
        parts = self.parts(points)
        if parts is None:
            return None
        return parts[0] if parts[1] is None else add(parts[0], parts[1])

    def _over_dust_mass(self, points: Points, log_mdust: Distribution | None) -> Normal | None:
        """A normal flux that is linear in a normal dust mass is normal."""
        if type(log_mdust) is not Normal:
            return None
        probes = _LATENT_PROBES.reshape(-1, *(1,) * points.log_sfr.ndim)
        flux = self.base(points, log_mdust.from_normal(probes))
        if (
            type(flux) is not Normal
            or np.ndim(flux.sigma) == probes.ndim
            or np.ndim(flux.mean) != probes.ndim
        ):
            return None
        rise = flux.mean[1] - flux.mean[0]
        if np.abs(flux.mean[2:] - flux.mean[0] - rise * probes[2:]).max(initial=0.0) > 1e-8:
            return None
        return Normal(flux.mean[0], np.sqrt(rise * rise + flux.sigma**2))
