"""Any number of requests of any size, packed into integrals that share their nodes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.integrals.adaptive.division import divided
from ghostgrid.integrals.adaptive.mass_integral import MassIntegral
from ghostgrid.integrals.methods.base import Request
from ghostgrid.integrals.nodes.cases import Cases
from ghostgrid.integrals.nodes.tracers import Tracer
from ghostgrid.physics.chain import Chain
from ghostgrid.physics.domain import populations_of
from ghostgrid.quadrature.targets import Targets

_TARGETS_AT_ONCE = 256
_PIECES_AT_ONCE = 16


class Bundle:
    """Requests of any size, or of no galaxies, on shared nodes: (cases, their outputs side by side)."""

    def __init__(self, chain: Chain, requests: Sequence[Request], tolerance: float, **options: Any) -> None:
        shared: list[tuple[Request, Ints]] = []
        groups = []
        self.size = 0
        for request in requests:
            parts = divided(chain, request) if request.populations else []
            pieces = [(piece, self.size + index) for part in parts for piece, index in _pieces(part)]
            if len(parts) > 1:
                groups += [[piece] for piece in pieces]
            else:
                shared += pieces
            self.size += len(request.floor)
        groups += [shared[i : i + _PIECES_AT_ONCE] for i in range(0, len(shared), _PIECES_AT_ONCE)]
        self._integrals = [
            (MassIntegral(pieces, tolerance, **options), np.concatenate(columns))
            for pieces, columns in (zip(*group, strict=True) for group in groups)
        ]

    def __call__(self, cases: Cases) -> Floats:
        results = np.zeros((cases.count, self.size))
        for integral, columns in self._integrals:
            results[:, columns] += integral(cases)
        return results


def request_for(
    tracers: tuple[Tracer, ...], targets: tuple[Targets, ...], floor: Floats, population: str
) -> Request:
    """For the galaxies of this population that have every tracer."""
    return Request(
        tracers, targets, floor, populations_of(population).intersection(*(t.populations for t in tracers))
    )


def _pieces(request: Request) -> list[tuple[Request, Ints]]:
    """One tracer's targets in pieces of neighbours, each with its places among them."""
    if len(request.targets) != 1:
        return [(request, np.arange(len(request.floor)))]
    (targets,) = request.targets
    order = np.argsort(targets.positions, kind="stable")
    pieces = [order[start : start + _TARGETS_AT_ONCE] for start in range(0, len(order), _TARGETS_AT_ONCE)]
    return [
        (Request(request.tracers, (targets[i],), request.floor[i], request.populations), i) for i in pieces
    ]
