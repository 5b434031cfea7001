"""The pdf or cdf of one link of the chain."""

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.errors import GhostgridError
from ghostgrid.integrals.adaptive.latent import over_latent
from ghostgrid.integrals.kinds.stellar_mass import StellarMassFunction
from ghostgrid.integrals.nodes.cases import Cases
from ghostgrid.integrals.nodes.galaxies import Points, population_shares
from ghostgrid.integrals.nodes.tracers import Tracer
from ghostgrid.observables import ConditionalPDF, MassFunction, MassSFRPlane
from ghostgrid.physics.chain import Chain
from ghostgrid.physics.distributions import Array, Delta, Distribution
from ghostgrid.physics.domain import populations_of
from ghostgrid.physics.slots import parents
from ghostgrid.quadrature.arrays import filled

_BLOCK = 2**17  # array elements


class Conditional:
    """(cases, parents' values x points)."""

    def __init__(self, chain: Chain, observable: ConditionalPDF, tolerance: float) -> None:
        self._observable = observable
        self._tolerance = tolerance
        names = [parent.name for parent in observable.parents]
        grids = np.meshgrid(*(observable.coordinates[name] for name in names), indexing="ij")
        self._given = {name: grid.ravel() for name, grid in zip(names, grids, strict=True)}
        self._populations = sorted(populations_of(observable.population))
        self._tracer = None
        if len(names) == 2:
            self._tracer = tracer = Tracer.of(chain, observable.quantity, observable.z, observable.dust)
            self._populations = sorted(tracer.populations.intersection(self._populations))
            if not self._populations:
                raise GhostgridError(
                    f"No {observable.population} galaxy has {tracer.name}, so it has no pdf."
                )
            slots = [getattr(chain, slot) for slot in (tracer.slot, tracer.latent) if slot]
            if not any("passive" in parents(type(relation)) for relation in slots):
                self._populations = self._populations[:1]

    def __call__(self, cases: Cases) -> Floats:
        count = len(next(iter(self._given.values())))
        given = {name: np.tile(values, len(cases)) for name, values in self._given.items()}
        rows = cases.select(np.arange(len(cases)).repeat(count), **given)
        blocks = rows.blocks(max(1, _BLOCK // len(self._observable.at)))
        return np.concatenate([self._rows(block) for block in blocks]).reshape(len(cases), -1)

    def _rows(self, cases: Cases) -> Floats:
        owner = np.arange(len(cases))
        given = {name: filled(cases.setting(name, owner), owner.shape) for name in self._given}
        if "log_mhalo" in given:
            return self._evaluate(cases.distribution("smhm", owner, given), owner)
        sfr = cases.distribution("sfr", owner, {"log_mstar": given["log_mstar"]})
        values = [
            self._evaluate(getattr(sfr, name), owner)
            if self._tracer is None
            else self._leaf(self._tracer, cases, name)
            for name in self._populations
        ]
        if len(values) == 1:
            return values[0]
        shares = population_shares(cases, owner, given["log_mstar"])
        odds: list[Array] = [shares[name] for name in self._populations]
        if self._tracer is not None:
            # Given its SFR too, a galaxy is of each type as often as that type has this SFR.
            likely = [getattr(sfr, name).pdf(given["log_sfr"]) + 1e-300 for name in self._populations]
            odds = [share * density for share, density in zip(odds, likely, strict=True)]
        weights = [np.reshape(odd / sum(odds), (-1, 1)) for odd in odds]
        return np.sum([weight * value for weight, value in zip(weights, values, strict=True)], axis=0)

    def _leaf(self, tracer: Tracer, cases: Cases, population: str) -> Floats:
        owner = np.arange(len(cases))
        log_mstar, log_sfr = (filled(cases.setting(name, owner), owner.shape) for name in self._given)
        points = Points(cases, owner, log_mstar, log_sfr, np.full(len(owner), population == "passive"))
        distribution = tracer.distribution(points)
        if distribution is not None:
            return self._evaluate(distribution, owner)
        return over_latent(
            str(tracer.latent),
            lambda nodes: self._leaf(tracer, nodes, population),
            cases,
            self._tolerance,
            self._observable.floor,
        )

    def _evaluate(self, distribution: Distribution, owner: Ints) -> Floats:
        observable = self._observable
        if isinstance(distribution, Delta) and not observable.cumulative:
            raise GhostgridError(
                f"Here {observable.quantity!r} has no scatter, and so no pdf. Ask for cumulative=True."
            )
        values = (distribution.cdf if observable.cumulative else distribution.pdf)(observable.at[:, None])
        return filled(np.where(values >= 0, values, np.nan), (len(observable.at), len(owner))).T


class MassSFR:
    """The stellar mass function times the pdf of SFR."""

    def __init__(self, chain: Chain, plane: MassSFRPlane, tolerance: float) -> None:
        options = {"z": plane.z, "population": plane.population}
        self._masses = StellarMassFunction(
            MassFunction(at=plane.log_mstar, **options), tolerance, plane.floor / 100
        )
        self._rates = Conditional(
            chain,
            ConditionalPDF("log_sfr", at=plane.log_sfr, log_mstar=plane.log_mstar, **options),
            tolerance,
        )

    def __call__(self, cases: Cases) -> Floats:
        masses = self._masses(cases)
        return (masses[..., None] * self._rates(cases).reshape(*masses.shape, -1)).reshape(cases.count, -1)
