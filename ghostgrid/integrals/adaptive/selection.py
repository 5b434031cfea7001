"""Galaxies at one value of a tracer: the first axis of a joint function."""

import dataclasses

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.integrals.methods.folded import fold
from ghostgrid.integrals.methods.inverted import check_invertible, invert
from ghostgrid.integrals.nodes.galaxies import Galaxies
from ghostgrid.integrals.nodes.tracers import Tracer
from ghostgrid.physics.distributions import standard_normal_pdf

_ALL = slice(None)


@dataclasses.dataclass(frozen=True)
class Selection:
    """Reweights galaxies by the tracer's density at the cases' setting `selected`, and narrows their SFR.

    The tracer is either `folded` or has no scatter. Each raises Unsuitable on a pilot if that is not so.
    """

    tracer: Tracer
    folded: bool

    def apply(self, galaxies: Galaxies, pilot_nodes: int = 0) -> tuple[Galaxies, Floats | None]:
        """The selected galaxies, and for a pilot the deviates by which the selection moves in each cell."""
        wanted = galaxies.cases.setting("selected", galaxies.owner)
        if self.folded:
            mean, rise, width = fold(self.tracer, galaxies, _ALL, test=pilot_nodes > 0)
            deviate, correlation = (wanted - mean) / width, rise / width
            log_sfr = galaxies.points(_ALL, correlation * deviate).log_sfr
            sigma = galaxies.sigma * np.sqrt(np.maximum(1 - correlation**2, 0.0))
        else:
            if pilot_nodes:
                check_invertible(self.tracer, galaxies, _ALL)
            deviate, width = invert(self.tracer, galaxies, _ALL, wanted)
            log_sfr, sigma = galaxies.points(_ALL, deviate).log_sfr, np.zeros_like(deviate)
        jump = None
        if pilot_nodes:
            jump = np.abs(np.diff(deviate.reshape(len(deviate), -1, pilot_nodes)))
            # Widened, so that a narrow selection cannot slip between two nodes unseen.
            nearby = np.maximum(
                np.append(jump, jump[..., -1:], axis=-1), np.append(jump[..., :1], jump, axis=-1)
            )
            widening = np.sqrt(1 + 0.15 * nearby**2).reshape(deviate.shape)
            deviate, width = deviate / widening, np.where(np.isinf(width), 1.0, width) * widening
        weight = galaxies.weight * (standard_normal_pdf(np.minimum(np.abs(deviate), 20.0)) / width)
        return dataclasses.replace(galaxies, weight=weight, mean=log_sfr, sigma=sigma), jump
