"""Dividing galaxies into groups whose tracer is simpler, so that a quicker method suits each."""

import dataclasses
import itertools

import numpy as np

from ghostgrid.integrals.methods.base import Request
from ghostgrid.integrals.nodes.cases import Cases
from ghostgrid.integrals.nodes.galaxies import Points
from ghostgrid.integrals.nodes.shapes import FIXED_SHAPES
from ghostgrid.integrals.nodes.tracers import Tracer
from ghostgrid.physics.chain import Chain
from ghostgrid.physics.distributions import Distribution, Mixture
from ghostgrid.physics.parameters import is_built_in


def divided(chain: Chain, request: Request) -> list[Request]:
    """Requests whose results add up to this one's.

    There is one for each type of galaxy if a scatter depends on type, and one for each component of a
    Mixture whose weights do not depend on the SFR.
    """
    found = [_probe(chain, band) for tracer in request.tracers for band in tracer.bands or (tracer,)]
    populations = [request.populations]
    if any(map(_shape_follows_type, found)):
        populations = [frozenset([name]) for name in sorted(request.populations)]
    # The components of two bands are not independent.
    separable = sum(tracer.is_magnitude for tracer in request.tracers) < 2
    choices = [_components(chain, tracer) if separable else [tracer] for tracer in request.tracers]
    return [
        dataclasses.replace(request, tracers=tracers, populations=some)
        for tracers in itertools.product(*choices)
        for some in populations
    ]


def _probe(chain: Chain, tracer: Tracer) -> Distribution | None:
    """What a user's relation returns. Its fields have three axes if they follow the SFR, and two the type."""
    if tracer.slot is None or is_built_in(getattr(chain, tracer.slot)):
        return None
    cases = Cases.unvaried(chain).select(slice(None), z=tracer.lowest_redshift)
    log_sfr = np.zeros((3, 2, 4))
    points = Points(cases, np.zeros(4, np.int64), np.full(4, 10.0), log_sfr, np.array([[False], [True]]))
    with np.errstate(all="ignore"):
        return tracer.link(tracer.slot, points, log_sfr + 7)


def _components(chain: Chain, tracer: Tracer) -> list[Tracer]:
    mixture = _probe(chain, tracer)
    if type(mixture) is not Mixture or len(mixture.weights) < 2 or max(map(np.ndim, mixture.weights)) > 2:
        return [tracer]
    return [dataclasses.replace(tracer, component=i) for i in range(len(mixture.components))]


def _shape_follows_type(distribution: Distribution | None) -> bool:
    if type(distribution) is Mixture:
        return any(map(_shape_follows_type, distribution.components))
    return any(np.ndim(getattr(distribution, name)) == 2 for name in FIXED_SHAPES.get(type(distribution), ()))
