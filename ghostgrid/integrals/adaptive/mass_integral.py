"""The integral over halo mass, stellar mass and SFR, for several requests that share their nodes."""

import functools
from collections.abc import Hashable, Sequence

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.errors import GhostgridError
from ghostgrid.integrals.adaptive.latent import over_latent
from ghostgrid.integrals.adaptive.selection import Selection
from ghostgrid.integrals.methods.base import Method, Request, Unsuitable
from ghostgrid.integrals.methods.deposited import Deposited, Thinned
from ghostgrid.integrals.methods.direct import Direct
from ghostgrid.integrals.methods.folded import Folded
from ghostgrid.integrals.methods.inverted import Inverted
from ghostgrid.integrals.methods.paired import Paired
from ghostgrid.integrals.methods.plane import PlaneMethod
from ghostgrid.integrals.methods.totals import Total
from ghostgrid.integrals.nodes.cases import Cases
from ghostgrid.integrals.nodes.galaxies import Galaxies
from ghostgrid.integrals.nodes.halo_sum import HaloSum
from ghostgrid.physics.census import EVERY_HALO, Weighting
from ghostgrid.physics.domain import LOG_MSTAR_RANGE
from ghostgrid.quadrature.demand import Demand
from ghostgrid.quadrature.lattice import LEVELS, Effort, effort
from ghostgrid.quadrature.nodes import place_nodes, smoothing_filters

# By the number of targets, quickest first.
_METHODS: tuple[tuple[type[Method], ...], ...] = (
    (Total,),
    (Folded, Deposited, Inverted, Direct),
    (Paired, Thinned, Direct),
)


class NoMethod(GhostgridError):
    """No method suits these distributions."""


class _RuledOut(Exception):
    def __init__(self, method: Method, always: bool) -> None:
        self.key, self.always = (method.request.tracers, type(method)), always


class MassIntegral:
    """Maps cases with a redshift to (cases, outputs). Rows that miss the tolerance are NaN.

    A pilot shows each method where its results come from and how sharp they are there. Nodes follow
    from that, and the cases whose error estimate is too large try again with more. A `span` of stellar
    mass other than the chain's serves totals only. A request for one component of a Mixture must come alone.
    """

    def __init__(
        self,
        requests: Sequence[Request],
        tolerance: float,
        selection: Selection | None = None,
        weighting: Weighting = EVERY_HALO,
        span: tuple[float, float] = LOG_MSTAR_RANGE,
    ) -> None:
        self._weighting, self._span = weighting, span
        self._requests = tuple(requests)
        self._tolerance = tolerance
        self._selection = selection
        self._populations = frozenset().union(*(request.populations for request in requests))
        self._ruled_out: dict[frozenset[str], frozenset[Hashable]] = {}
        self._parts: dict[int, MassIntegral] = {}
        self.floor = np.concatenate([request.floor for request in requests])
        self._halo_floor = float(self.floor.min())

    def __call__(self, cases: Cases) -> Floats:
        # What suits depends on which latent variables have nodes of their own.
        fixed = frozenset(cases.settings.keys() & {"dust", "dustmass"})
        ruled_out = self._ruled_out.get(fixed, frozenset())
        while True:
            methods = [
                next(
                    (
                        method
                        for method in _METHODS[len(request.targets)]
                        if (request.tracers, method) not in ruled_out
                    ),
                    None,
                )
                for request in self._requests
            ]
            if None in methods:
                return self._with_latent_nodes(cases, [method is None for method in methods])
            try:
                return self._refined(cases, methods)  # type: ignore[arg-type]
            except _RuledOut as failure:
                ruled_out |= {failure.key}
                if failure.always:
                    self._ruled_out[fixed] = self._ruled_out.get(fixed, frozenset()) | {failure.key}

    def _with_latent_nodes(self, cases: Cases, stuck: list[bool]) -> Floats:
        """Each request apart, with an outer integral over the latent variable where no method serves."""
        results = []
        for i, (request, needs_nodes) in enumerate(zip(self._requests, stuck, strict=True)):
            if i not in self._parts:
                self._parts[i] = MassIntegral(
                    [request], self._tolerance, self._selection, self._weighting, self._span
                )
            part = self._parts[i]
            latent = [t.latent for t in request.tracers if t.latent and t.latent not in cases.settings]
            if needs_nodes and not latent:
                raise _no_method(request)
            results.append(
                over_latent(latent[0], part, cases, self._tolerance, part.floor)
                if needs_nodes
                else part(cases)
            )
        return np.concatenate(results, axis=1)

    def _refined(self, cases: Cases, methods: list[type[Method]]) -> Floats:
        results = np.full((len(cases), len(self.floor)), np.nan)
        pending, halo_retries = np.arange(len(cases)), np.zeros(len(cases), np.int64)
        block = min(method.cases_at_once for method in methods)
        for level in range(LEVELS):
            settings, failed = effort(self._tolerance, level), []
            size = max(1, block >> 2 * level)
            for start in range(0, len(pending), size):
                index = pending[start : start + size]
                chosen = cases if len(index) == len(cases) else cases.select(index)
                values, error, halo_error = self._attempt(chosen, methods, settings, halo_retries[index])
                coarse_halos = halo_error > self._tolerance
                missed = (error > self._tolerance) | coarse_halos
                if missed.any():
                    halo_retries[index] += coarse_halos
                    values[missed] = np.nan
                    failed.append(index[missed])
                results[index] = values
            if not failed:
                break
            pending = np.concatenate(failed)
        return results

    def _attempt(
        self, cases: Cases, kinds: list[type[Method]], settings: Effort, halo_retries: Ints
    ) -> tuple[Floats, Floats, Floats]:
        """The results, and each case's worst relative error in them and in the sum over halos."""
        halos = HaloSum(cases, settings, halo_retries, self._weighting, self._halo_floor)
        methods = [kind(request) for kind, request in zip(kinds, self._requests, strict=True)]
        needs_plane = any(isinstance(method, PlaneMethod) for method in methods)
        demand = self._survey(
            cases, halos, methods, settings, (64 if needs_plane else 31) << min(settings.level, 1)
        )

        filters = smoothing_filters(settings.smoothing)
        log_mstar, width, owner, starts = place_nodes(
            demand.outer_density(), *self._span, filters, settings.edge_boost
        )
        galaxies = self._galaxies(cases, owner, log_mstar, halos.density(log_mstar, starts) * width)
        if self._selection:
            galaxies, _ = self._selection.apply(galaxies)
        values, errors = zip(*[method.sums(galaxies, starts) for method in methods], strict=True)
        # Zero, or NaN for a case with too many nodes or a negative or NaN weight.
        least = 0.0 * (width[starts[:-1]] + demand.checksum)
        total = np.maximum(np.concatenate(values, axis=1), least[:, None])
        return (
            total,
            (np.concatenate(errors, axis=1) / np.maximum(total, self.floor)).max(axis=1),
            halos.error,
        )

    def _galaxies(self, cases: Cases, owner: Ints, log_mstar: Floats, number: Floats) -> Galaxies:
        galaxies = Galaxies.at(cases, owner, log_mstar, number, self._populations)
        for tracer in self._requests[0].tracers:
            if tracer.component is not None:
                galaxies.weight *= tracer.share(galaxies.points(slice(None), np.zeros((1, 1))))
        return galaxies

    def _survey(
        self, cases: Cases, halos: HaloSum, methods: list[Method], settings: Effort, cells: int
    ) -> Demand:
        owner, log_mstar, starts = _pilot(cases.count, cells + 1, self._span)
        pilot = self._galaxies(cases, owner, log_mstar, halos.density(log_mstar, starts))
        jump = None
        if self._selection:
            pilot, jump = self._selection.apply(pilot, cells + 1)
        width = (self._span[1] - self._span[0]) / cells
        demand = Demand(pilot.weight.reshape(len(pilot.weight), len(cases), -1), width, settings, jump)
        for method in methods:
            try:
                method.survey(pilot, demand)
            except Unsuitable as failure:
                raise _RuledOut(method, failure.always) from None
        return demand


def _no_method(request: Request) -> NoMethod:
    names = " with ".join(tracer.name for tracer in request.tracers)
    if sum(tracer.is_magnitude for tracer in request.tracers) > 1:
        return NoMethod(
            f"Cannot integrate {names}: correlated bands need a Normal or ShiftedLogNormal whose scatter is "
            "the same for all galaxies. Use one, or replace(colours=None)."
        )
    return NoMethod(
        f"Cannot integrate {names}: a relation has no scatter. Return a Normal in place of a Delta."
    )


@functools.lru_cache(maxsize=256)
def _pilot(count: int, nodes: int, span: tuple[float, float]) -> tuple[Ints, Floats, Ints]:
    log_mstar = np.tile(np.linspace(*span, nodes), count)
    return np.arange(count).repeat(nodes), log_mstar, np.arange(count + 1) * nodes
