"""The plain double sum, for any distributions and for two tracers at once."""

import numpy as np

from ghostgrid.arguments import Complexes, Floats
from ghostgrid.integrals.methods.closed_forms import closed_form, demand_tracer, respond
from ghostgrid.integrals.methods.plane import Plane, PlaneMethod
from ghostgrid.integrals.nodes.galaxies import Points
from ghostgrid.quadrature.arrays import filled
from ghostgrid.quadrature.demand import Demand
from ghostgrid.quadrature.lattice import COS, SIN

_BLOCK = 2**17  # array elements


class Direct(PlaneMethod):
    """Evaluates each tracer's own pdf or cdf at every node and target."""

    cases_at_once = 1

    def survey_plane(self, points: Points, components: slice, demand: Demand, inner: Floats) -> None:
        self.request.check_independent(points.cases)
        for index in range(len(self.request.tracers)):
            demand_tracer(self.request, index, points, components, demand, inner)

    def sum_plane(self, plane: Plane) -> tuple[Floats, Complexes]:
        request, all_points = self.request, plane.points
        weight = plane.weight
        block = max(1, _BLOCK // (len(weight) * max(map(len, request.targets))))
        sums = np.zeros((3, len(request.floor)))
        for start in range(0, weight.shape[1], block):
            rows = slice(start, start + block)
            points = Points(
                all_points.cases,
                all_points.owner[rows],
                all_points.log_mstar[rows],
                all_points.log_sfr[:, rows],
                all_points.passive[rows],
            )
            weights = weight[:, rows]
            phased = np.array([weights, weights * COS[plane.phase[rows]], weights * SIN[plane.phase[rows]]])
            first, *second = (
                filled(respond(closed_form(tracer, points), targets, 2), (len(targets), *weights.shape))
                for tracer, targets in zip(request.tracers, request.targets, strict=True)
            )
            first, phased = first.reshape(len(first), -1), phased.reshape(3, -1)
            if second:
                sums += ((phased[:, None] * first) @ second[0].reshape(-1, weights.size).T).reshape(3, -1)
            else:
                sums += phased @ first.T
        return sums[:1], (sums[1] + 1j * sums[2])[None]
