"""Which of an emulator's bins answer an observable, and whether they are close enough to interpolate."""

import dataclasses
import math
from collections.abc import Mapping
from difflib import get_close_matches

import numpy as np

from ghostgrid import observables
from ghostgrid.arguments import Floats, Ints
from ghostgrid.emulation.answering import weights
from ghostgrid.emulation.answering.resampling import Resampling, Unchanged
from ghostgrid.emulation.report import Checks, percent
from ghostgrid.emulation.surfaces.composite import AnySurface
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable
from ghostgrid.tabulation.coordinates import find, is_logarithmic, matches

MAX_WEIGHTS = 2**22  # in the matrix of one axis, and points in one output

_SAMPLES = 64  # curves on which the interpolation's error is estimated
_CHECKS = 256  # points from which the emulator's own is
_USUAL_TOLERANCE = 1e-3  # for runs that state none


@dataclasses.dataclass(frozen=True, eq=False)
class Answer:
    """`resampling` turns the values of the emulator's `bins` into those of an observable."""

    bins: Ints
    resampling: Resampling | Unchanged
    error: Floats  # for each value, the root-mean-square error that resampling adds

    @property
    def interpolates(self) -> bool:
        return isinstance(self.resampling, Resampling)


@dataclasses.dataclass(frozen=True, eq=False)
class Planner:
    """Finds the `Answer` to an observable among those that are `held`."""

    held: Mapping[str, Observable]
    surface: AnySurface
    checks: Checks
    tolerance: float | None  # of the values that it was trained on

    def __call__(self, wanted: Observable) -> Answer:
        key, coordinates = find(self.held, self._as_held(wanted), "emulator")
        stored = self.held[key]
        bins = self._bins(key).reshape([values.size for values in stored.coordinates.values()])
        bins = bins.transpose([list(stored.coordinates).index(name) for name in coordinates])
        binned = {axis.name for axis in wanted.axes if axis.edges is not None}
        moves = {}
        for axis, (name, values) in enumerate(coordinates.items()):
            if any(own.name == name and own.edges is not None for own in stored.axes):
                continue  # the same bins, since the identities are equal
            nodes, positions = np.unique(stored.coordinates[name], return_index=True)
            nearest = None if name in binned else matches(nodes, values.ravel())
            bins = bins.take(positions if nearest is None else positions[nearest], axis)
            if nearest is None:
                edges = values.reshape(-1, 2) if name in binned else None
                moves[axis] = _Move.of(key, name, nodes, values.ravel(), edges, is_logarithmic(stored, name))
        if not moves:
            return Answer(bins.ravel(), Unchanged(bins.shape), np.zeros(bins.size))
        return self._between(key, wanted, bins, moves)

    def _as_held(self, wanted: Observable) -> Observable:
        """`wanted` itself, or the points from which its bins can be averaged."""
        identities = {key: item.identity for key, item in self.held.items()}
        for form in (wanted, at_edges := _at_edges(wanted)):
            if form.identity in identities.values():
                return form
        by_text = {str(identity): key for key, identity in identities.items()}
        nearest = by_text[get_close_matches(str(at_edges.identity), by_text, n=1, cutoff=0)[0]]
        raise GhostgridError(
            f"This emulator does not hold {wanted!r}. It has {', '.join(self.held)}; the nearest is "
            f"{nearest}: {self.held[nearest]!r}. Use a Model, or tabulate it and train again."
        )

    def _bins(self, key: str) -> Ints:
        start = sum(item.size for item in list(self.held.values())[: list(self.held).index(key)])
        return start + np.arange(self.held[key].size)

    def _between(self, key: str, wanted: Observable, bins: Ints, moves: Mapping[int, "_Move"]) -> Answer:
        for axis, move in moves.items():
            bins = bins.compress(move.used, axis)
        # Shrinking axes go first, so that nothing on the way is larger than both the nodes and the points.
        moves = dict(sorted(moves.items(), key=lambda item: item[1].weights.shape[1] / len(item[1].weights)))
        warp, first = self.surface.warp, bins.flat[0]
        resampling = Resampling(
            bins.shape,
            {axis: move.weights for axis, move in moves.items()},
            {axis: move.linear for axis, move in moves.items()},
            {axis: move.averages for axis, move in moves.items() if move.averages is not None},
            float(warp.floor[first]),
            float(warp.scale[first]),
        )
        points = math.prod(resampling.point_shape)
        _check_size(key, points)
        samples = self.checks.points[: max(4, min(_SAMPLES, MAX_WEIGHTS // points))]
        curves = self.surface.selected(bins.ravel())(samples)
        allowed, errors = self._allowed(key, bins.ravel(), resampling), []
        for axis, move in moves.items():
            errors.append(_estimated_error(resampling, curves, axis, move))
            if (errors[-1] > allowed).any():
                worst = int((errors[-1] / allowed).argmax())
                place = np.unravel_index(worst, resampling.result_shape)[axis]
                at = wanted.coordinates[move.name].flat[place]
                raise GhostgridError(
                    f"The points of {key!r} that this emulator was trained on are too far apart near "
                    f"{move.name} = {at:.6g}: interpolating could be wrong by "
                    f"{percent(errors[-1][worst])}, and its own error is {percent(allowed[worst])}. "
                    "Ask at the trained points, or tabulate closer ones and train again."
                )
        return Answer(bins.ravel(), resampling, np.linalg.norm(errors, axis=0))

    def _allowed(self, key: str, bins: Ints, resampling: Resampling) -> Floats:
        """The emulator's own 95th-percentile error: near each value, or over the output if that is more."""
        checks = self.checks.first(_CHECKS)
        typical = _root_mean_square(checks.error[:, bins], checks.counted[:, bins])
        nearby = resampling.half_widths(np.ones((1, len(bins))), 2 * typical[None, None])[0, 0]
        overall = np.nan_to_num(checks.selected(self._bins(key)).percentile(95), posinf=0.0)
        return nearby.clip(max(overall, self.tolerance or _USUAL_TOLERANCE))


@dataclasses.dataclass(frozen=True, eq=False)
class _Move:
    """The matrices that change one axis. Those from nodes have rows for the nodes that are `used` alone."""

    name: str
    used: np.ndarray
    weights: Floats
    linear: Floats
    estimates: list[Floats]
    averages: Floats | None

    @classmethod
    def of(
        cls, key: str, name: str, nodes: Floats, points: Floats, edges: Floats | None, log: bool
    ) -> "_Move":
        if len(nodes) < 3:
            raise GhostgridError(
                f"This emulator has {key!r} only at {name} = {nodes[0]:.12g} and {nodes[-1]:.12g}, which are "
                "too few to interpolate. Ask at those, or tabulate more and train again."
            )
        averages = None
        if edges is not None:
            _check_size(key, weights.most_points(nodes, edges) * len(edges))
            points, averages = weights.averaging(nodes, edges)
        _check_size(key, len(nodes) * len(points))
        along = (np.log(nodes), np.log(points)) if log else (nodes, points)
        matrices = [weights.interpolating(*along), weights.linear(*along), *weights.error_estimates(*along)]
        used = np.any([matrix.any(axis=1) for matrix in matrices], axis=0)
        smooth, linear, *estimates = (matrix[used] for matrix in matrices)
        return cls(name, used, smooth, linear, estimates, averages)


def _estimated_error(resampling: Resampling, curves: Floats, axis: int, move: _Move) -> Floats:
    """For each value: how far the interpolation along one axis moves when it is given one more node."""
    values, errors = resampling(curves), []
    # Beside a node above the floor, a value may lie under it only because the nodes are sparse.
    counted = resampling.warp.resolves(values) | resampling.touches(curves >= resampling.floor)
    for estimate in move.estimates:
        other = dataclasses.replace(resampling, weights={**resampling.weights, axis: move.weights + estimate})
        with np.errstate(over="ignore"):
            errors.append(_root_mean_square(resampling.warp.errors(other(curves), values)[0], counted))
    return np.max(errors, axis=0)


def _root_mean_square(error: Floats, counted: np.ndarray) -> Floats:
    return np.sqrt((np.where(counted, error, 0.0) ** 2).sum(axis=0) / counted.sum(axis=0).clip(1))


def _at_edges(wanted: Observable) -> Observable:
    """An observable of averages over bins as the same at their edges, in pairs. Any other as it is."""
    if isinstance(wanted, observables.JointLuminosityFunction):
        return wanted.replace(first=_at_edges(wanted.first), second=_at_edges(wanted.second))
    if wanted.averages_bins and (edges := wanted.axes[-1].edges) is not None:
        return wanted.moved(edges.ravel())
    return wanted


def _check_size(key: str, count: int) -> None:
    if count > MAX_WEIGHTS:
        raise GhostgridError(
            f"Interpolating {key!r} to so many points or bins takes {count:,} weights, and the limit is "
            f"{MAX_WEIGHTS:,}. Ask for fewer at once."
        )
