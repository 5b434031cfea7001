"""The outer integral over a tracer's latent variable, where that has no closed form."""

from collections.abc import Callable

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.integrals.nodes.cases import Cases
from ghostgrid.physics.distributions import standard_normal_pdf
from ghostgrid.quadrature.panels import integrate_panels, split_evenly

_REACH = 7.5  # deviates


def over_latent(
    name: str, function: Callable[[Cases], Floats], cases: Cases, tolerance: float, floor: Floats | float
) -> Floats:
    """The average of `function` over the setting `name`, a standard normal deviate."""

    def integrand(owner: Ints, deviate: Floats) -> Floats:
        return function(cases.select(owner, **{name: deviate})) * standard_normal_pdf(deviate)[:, None]

    limit = np.full(len(cases), _REACH)
    return integrate_panels(integrand, *split_evenly(-limit, limit, 2.5), tolerance, floor)
