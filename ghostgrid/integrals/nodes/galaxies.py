"""Galaxies at stellar-mass nodes, split into components that each have one distribution of SFR."""

import dataclasses
import functools

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.errors import GhostgridError
from ghostgrid.integrals.nodes.cases import Cases
from ghostgrid.physics.distributions import Array, Delta, Distribution, Mixture, Normal
from ghostgrid.physics.domain import POPULATIONS


@dataclasses.dataclass(slots=True)
class Points:
    """Places in the plane of stellar mass and SFR, where tracers are evaluated. The arrays broadcast."""

    cases: Cases
    owner: Ints
    log_mstar: Floats
    log_sfr: Floats
    passive: Array


@dataclasses.dataclass(slots=True)
class Galaxies:
    """`weight` is (components, nodes). Starbursts, for example, are a component of their own.

    If every component's log SFR is normal, `mean` and `sigma` describe them all at once.
    """

    cases: Cases
    owner: Ints
    log_mstar: Floats
    weight: Floats
    populations: tuple[str, ...]
    sfr: tuple[Distribution, ...]
    mean: Floats | None = None
    sigma: Floats | None = None

    @classmethod
    def at(
        cls, cases: Cases, owner: Ints, log_mstar: Floats, number: Floats, wanted: frozenset[str]
    ) -> "Galaxies":
        """Divide `number` galaxies at each node among the components of the `wanted` populations."""
        shares = population_shares(cases, owner, log_mstar)
        sfr = cases.distribution("sfr", owner, {"log_mstar": log_mstar})
        components = [
            (population, share, part)
            for population in POPULATIONS
            if population in wanted
            for share, part in _components(shares[population], getattr(sfr, population))
        ]
        populations, fractions, parts = zip(*components, strict=True)
        weight = np.empty((len(parts), len(owner)))
        for row, fraction in zip(weight, fractions, strict=True):
            np.multiply(number, fraction, out=row)
        galaxies = cls(cases, owner, log_mstar, weight, populations, parts)
        moments = [gaussian_moments(part) for part in parts]
        if None not in moments:
            galaxies.mean, galaxies.sigma = mean, sigma = np.empty_like(weight), np.empty_like(weight)
            for c, moment in enumerate(moments):
                mean[c], sigma[c] = moment  # type: ignore[misc]
        return galaxies

    def components(self, populations: frozenset[str]) -> slice:
        """Those of these populations, which are always next to each other."""
        return _component_slice(self.populations, populations)

    def points(self, components: slice, u: Floats) -> Points:
        """At the normal deviates `u` of the SFR, which broadcast against (components, nodes)."""
        if self.mean is not None and self.sigma is not None:
            log_sfr = self.mean[components] + self.sigma[components] * u
        else:
            parts = self.sfr[components]
            u = np.broadcast_to(u, (*u.shape[:-2], len(parts), len(self.owner)))
            log_sfr = np.stack([part.from_normal(u[..., c, :]) for c, part in enumerate(parts)], axis=-2)
        return Points(
            self.cases, self.owner, self.log_mstar, log_sfr, _passive(self.populations)[components, None]
        )

    def moments(self) -> tuple[Floats, Floats]:
        """Of log SFR if it is normal, and otherwise of its normal deviate."""
        if self.mean is None or self.sigma is None:
            return np.zeros_like(self.weight), np.ones_like(self.weight)
        return self.mean, self.sigma

    def rows(self, component: Ints, node: Ints, values: Floats) -> Points:
        """At `values`, (any, rows), of what `moments` describes, given each row's component and node."""
        owner, log_mstar = self.owner.take(node), self.log_mstar.take(node)
        if self.mean is None:
            again = Galaxies.at(self.cases, owner, log_mstar, log_mstar, frozenset(self.populations))
            values = np.choose(component, [part.from_normal(values) for part in again.sfr])
        return Points(self.cases, owner, log_mstar, values, _passive(self.populations).take(component))


def population_shares(cases: Cases, owner: Ints, log_mstar: Floats) -> dict[str, Array]:
    passive = cases.distribution("passive", owner, {"log_mstar": log_mstar}).probability
    # The small excess keeps a probability that rounds to just above 1 from being reported as a fault.
    return {"star_forming": (1 + 1e-15) - passive, "passive": passive}


def gaussian_moments(distribution: Distribution) -> tuple[Array, Array] | None:
    """The mean and sigma of a normal distribution, or of one with no scatter."""
    if type(distribution) is Normal:
        return distribution.mean, distribution.sigma
    return (distribution.value, 0.0) if type(distribution) is Delta else None


def _components(share: Array, distribution: Distribution) -> list[tuple[Array, Distribution]]:
    if not isinstance(distribution, Distribution):
        raise GhostgridError(f"ByPopulation holds distributions, not a {type(distribution).__name__}.")
    if type(distribution) is not Mixture:
        return [(share, distribution)]
    pairs = zip(distribution.weights, distribution.components, strict=True)
    return [component for weight, part in pairs for component in _components(share * weight, part)]


@functools.lru_cache(maxsize=64)
def _component_slice(populations: tuple[str, ...], wanted: frozenset[str]) -> slice:
    indices = [c for c, population in enumerate(populations) if population in wanted]
    return slice(indices[0], indices[-1] + 1)


@functools.lru_cache(maxsize=64)
def _passive(populations: tuple[str, ...]) -> np.ndarray:
    return np.array(populations) == "passive"
