"""A source's prediction for a measurement."""

import dataclasses
from collections.abc import Callable

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.data.conventions import bin_nodes
from ghostgrid.data.measurement import Measurement
from ghostgrid.data.surveys import load_data
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable, SurveyObservable
from ghostgrid.sources.source import Source

_LARGEST_DOUBT = 0.01  # as a fraction of the value
_GAIN_FROM_HALVING = 8  # of the error, when the spacing halves; 16 in the limit of close points


@dataclasses.dataclass(frozen=True, eq=False)
class Comparison:
    """A measurement beside a source's prediction for it, from `compare`.

    Attributes:
        data: The bins of the measurement that the source covers.
        prediction: For those bins, in the same units.
        left_out: The number of other bins.
    """

    data: Measurement
    prediction: Floats
    left_out: int = 0

    @property
    def median_offset(self) -> float:
        """The median of |log10(prediction / data)|."""
        return float(np.median(np.abs(self.data.offsets(self.prediction))))


def compare(source: Source, data: Measurement | str, /, **params: float) -> Comparison:
    """What a model, a table or an emulator predicts for a measurement, with any parameters changed.

    `data` may be a name for `load_data`.
    A table or an emulator that holds the curve at points is interpolated and averaged over the bins.
    Those beyond its points, or where they lie too far apart, are left out.
    """
    data = load_data(data) if isinstance(data, str) else data
    if not isinstance(source, Source) or not isinstance(data, Measurement):
        raise GhostgridError(
            "compare takes a model, a table or an emulator, and then a Measurement or a name such as "
            f"'gama-r'; not a {type(source).__name__} and a {type(data).__name__}."
        )

    def predict(observable: Observable) -> Floats:
        return source.evaluator(observable, vary=(), **params)(np.empty(0))

    data.check_h({**source.params, **params}.get("cosmology_h", data.h or 0.0))
    held, (axis,) = source.observables.values(), data.observable.axes
    holds_bins = any(o.identity == data.observable.identity for o in held)
    if not held or (axis.edges is not None and (holds_bins or not data.observable.averages_bins)):
        return Comparison(data, predict(data.observable))
    identity = data.observable.moved(axis.values).identity
    namesakes = [repr(o) for o in held if o.long_name == data.observable.long_name]
    problem = GhostgridError(
        f"{data.name} measures the {data.observable.long_name}, which this source does not hold"
        + (f" as {data.observable!r}" if namesakes else "")
        + f". It has: {'; '.join(namesakes or [o.long_name for o in held])}."
    )
    found = []
    for stored in (o for o in held if o.identity == identity):
        points = np.unique(stored.coordinates[axis.name])
        # The stored points may reach beyond the redshifts of the data's survey.
        curve = stored if isinstance(stored, SurveyObservable) else data.observable
        try:
            found.append(_interpolated(data, points, predict(curve.moved(points))))
        except GhostgridError as error:  # the same curve at another redshift may yet serve
            problem = error
    if not found:
        raise problem
    return min(found, key=lambda comparison: comparison.left_out)


def _interpolated(data: Measurement, points: Floats, values: Floats) -> Comparison:
    (axis,), floor = data.observable.axes, data.observable.floor
    ends = axis.values[:, None] if axis.edges is None else axis.edges
    nodes, weights = (ends, np.ones(1)) if axis.edges is None else bin_nodes(ends)
    scale: Callable[[Floats], Floats] = np.log if axis.logarithmic else np.asarray
    logs, doubt = _spline(scale(points), np.log(values + floor), scale(nodes))
    inside = (ends >= points[0] - 1e-9) & (ends <= points[-1] + 1e-9)
    covered = inside.all(axis=1) & (doubt <= _LARGEST_DOUBT).all(axis=1)
    if not covered.any():
        raise GhostgridError(
            f"{data.name} runs from {axis.name} = {ends.min():g} to {ends.max():g}, and this source's "
            f"{len(points)} points from {points[0]:g} to {points[-1]:g} resolve none of its bins. "
            "Tabulate more points over that range, or compare a model."
        )
    prediction = np.maximum(np.exp(logs[covered]) @ weights - floor, 0)
    return Comparison(data.select(covered), prediction, int((~covered).sum()))


def _spline(x: Floats, y: Floats, at: Floats) -> tuple[Floats, Floats]:
    """A cubic spline through the points, and a high estimate of its error.

    Splines of two degrees can agree by chance. The estimate is instead how well each half of the points
    predicts the other half nearby.
    """
    from scipy.interpolate import CubicSpline

    nearest = np.abs(at[..., None] - x).argmin(axis=-1)
    on_a_point = np.abs(at - x[nearest]) < 1e-9
    if len(x) < 4:
        return y[nearest], np.where(on_a_point, 0.0, np.inf)
    misses = np.zeros(len(x))
    for known, other in ((slice(0, None, 2), slice(1, None, 2)), (slice(1, None, 2), slice(0, None, 2))):
        misses[other] = np.abs(CubicSpline(x[known], y[known])(x[other]) - y[other])
    misses[[0, -1]] = 0  # those two were extrapolated
    neighbours = (np.searchsorted(x, at)[..., None] + np.arange(-3, 3)).clip(0, len(x) - 1)
    doubt = misses[neighbours].max(axis=-1) / _GAIN_FROM_HALVING
    return CubicSpline(x, y)(at), np.where(on_a_point, 0.0, doubt)
