"""The emulator, as a source."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from ghostgrid.arguments import Floats, Ints, as_choice, as_count
from ghostgrid.emulation.answering.kernel import Resampled
from ghostgrid.emulation.answering.plans import Answer, Planner
from ghostgrid.emulation.presets import preset_url
from ghostgrid.emulation.progress import Progress, part
from ghostgrid.emulation.report import Checks, bin_coordinates, percent, report_of, second_moments
from ghostgrid.emulation.surfaces.composite import AnySurface
from ghostgrid.emulation.surfaces.errorbars import LEVELS, interval_end
from ghostgrid.emulation.surfaces.frame import Frame
from ghostgrid.emulation.surfaces.packing import pack, unpack
from ghostgrid.emulation.surfaces.surface import in_blocks
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable
from ghostgrid.sources.evaluator import MAX_RESULT_BYTES, Evaluator, Kernel
from ghostgrid.sources.source import One, Several, Source
from ghostgrid.storage import Location, StorageOptions, load_arrays, save_arrays
from ghostgrid.tabulation.box import Box
from ghostgrid.tabulation.provenance import Provenance, RecordedSource

if TYPE_CHECKING:
    import xarray as xr

    from ghostgrid.emulation.runs import Runs
    from ghostgrid.tabulation.table import Table

METHODS = ("pca", "gp")
MAX_SEED = 2**31 - 1
MAX_COVARIANCE_BINS = 20_000

_SUMMARISED = {"median": 50, "95th percentile": 95, "99th": 99}
_REMEMBERED = 64  # observables whose answers are kept

Function = AnySurface | Resampled


@dataclasses.dataclass(frozen=True)
class Training:
    """How an emulator was trained."""

    method: str
    points: int
    seed: int
    checked_by: str


class Emulator(RecordedSource):
    """Predicts what a table holds anywhere in its box, and knows its own errors.

    >>> emulator = Emulator.from_preset()  # or Emulator.fit(table)
    >>> emulator.predict(LuminosityFunction("r", at=[-22.1, -20.3]), sfr_sigma=0.3)

    It answers at the points that it was trained on, between them if they are close enough, and averaged
    over bins. It never extrapolates. `box` has the range of each parameter that it varies.
    """

    def __init__(
        self, surface: AnySurface, checks: Checks, box: Box, provenance: Provenance, training: Training
    ) -> None:
        self.surface, self.checks = surface, checks
        self.box, self.provenance, self.training = box, provenance, training

    @classmethod
    def from_preset(cls, name: str = "fiducial") -> Self:
        """The ready emulator of the model `name`, which ships with the package. There is one, "fiducial".

        It holds the ugrizK and radio luminosity functions at z = 0, the stellar mass function to z = 4, and
        sub-mm counts. Parameters that are not given take the model's values.
        """
        return cls.load(preset_url(name))

    @classmethod
    def fit(
        cls,
        table: Table | Runs,
        method: str = "pca",
        *,
        floor: float | Mapping[str, float] | None = None,
        seed: int = 0,
        progress: Progress | None = None,
    ) -> Self:
        """Train on a table or on a user's runs.

        Args:
            table: A `Table`, best on a `Sobol` design, or `Runs`.
            method: "pca" regresses principal components with a polynomial or a network, whichever does
                better on held-out points. "gp" fits Gaussian processes, which do best on few points.
            floor: The smallest value to be predicted to a relative accuracy, for all outputs or by key.
            seed: The same seed and table give the same emulator.
            progress: Called with the name of a stage and the fraction that is done.
        """
        method, seed = as_choice("method", method, METHODS), as_count("seed", seed, 0, MAX_SEED)
        from ghostgrid.emulation.trainable import is_grid, runs_of

        runs, grid = runs_of(table, method), is_grid(table)
        from ghostgrid.emulation import training  # loads scikit-learn

        parts = np.hstack([values.reshape(len(values), -1) for values in runs.values.values()])
        frame, warp = Frame.of_box(runs.box), training.warp_of(runs, floor)
        surface, checks, checked_by = training.fit_surface(
            runs.points, parts, frame, warp, method, grid, seed, part(progress)
        )
        # Packing lays the arrays out as loading will, so that saving changes no digit.
        surface = unpack("surface", *pack(surface=surface))
        return cls(surface, checks, runs.box, runs.provenance, Training(method, len(parts), seed, checked_by))

    def save(self, path: Location, storage_options: StorageOptions = None) -> None:
        """Write a new store of arrays and JSON. Nothing at `path` is ever replaced."""
        arrays, kinds = pack(surface=self.surface, checks=self.checks)
        header = {
            "kinds": kinds,
            "box": self.box.to_dict(),
            "training": dataclasses.asdict(self.training),
            "provenance": self.provenance.to_dict(),
        }
        save_arrays(path, "emulator", arrays, header, storage_options)

    @classmethod
    def load(cls, path: Location, storage_options: StorageOptions = None) -> Self:
        """The emulator that `save` wrote, in a folder or at an fsspec URL. `open` reads tables too."""
        arrays, header = load_arrays(path, "emulator", storage_options)
        surface, checks = (unpack(name, arrays, header["kinds"]) for name in ("surface", "checks"))
        provenance = Provenance.from_dict(header["provenance"])
        return cls(surface, checks, Box(header["box"]), provenance, Training(**header["training"]))

    def predict(self, observables: One | Several = None, /, **params: Any) -> Any:
        """As for any source. Each output's attributes give its `floor`, under which values have only
        absolute accuracy, and how many are `below_floor`."""
        result = super().predict(observables, **params)
        for key, observable in self.keyed(observables).items():
            if floor := self._floor(observable):
                variable = result if isinstance(observables, One) else result.variables[key]
                variable.attrs.update(floor=floor, below_floor=int(np.count_nonzero(variable.data < floor)))
        return result

    def interval(self, observables: One | Several = None, /, level: float = 0.68, **params: Any) -> Any:
        """The low and high ends of the 68% or 95% interval, each shaped like `predict`'s result.

        A value under the floor gets only an upper limit, and one in a bin that could not be checked none.
        """
        return tuple(end.predict(observables, **params) for end in self.interval_sources(level))

    def interval_sources(self, level: float = 0.68) -> tuple[Source, Source]:
        """The low and high ends of the 68% or 95% interval as sources, whose evaluators give plain arrays."""
        if not isinstance(level, float) or level not in LEVELS:
            raise GhostgridError(
                f"level must be 0.68 or 0.95, for which errors are calibrated, not {level!r}."
            )
        return self._ends[LEVELS.index(level)]

    def errors(self) -> xr.Dataset:
        """The errors at points held out of training, laid out like the result of `validate`."""
        floor, method = self.surface.warp.floor, self.training.checked_by
        return report_of(self.checks, self.observables, self.box.names, floor, method=method)

    def covariance(self, observables: One | Several = None) -> xr.DataArray:
        """The mean product of the fractional errors of two bins, over the held-out points.

        For a likelihood, add `covariance * np.outer(values, values)` to the data's own. For an output
        with negative values, an error is a fraction of its bin's root-mean-square value.
        """
        import xarray as xr

        wanted = self.keyed(observables)
        size = sum(observable.size for observable in wanted.values())
        as_count("The number of bins in a covariance", size, 1, MAX_COVARIANCE_BINS)
        function = self._compile(tuple(wanted.values()), self.box.names, {})
        checks = self.checks.selected(self._bins(wanted.values()))
        if isinstance(function, Resampled):
            matrix = function.covariance(checks)
        else:
            matrix = second_moments(checks.error, checks.counted)
        if (signed := function.warp.floor == 0).any():  # their errors are kept in units of their scale
            values = function(checks.points)
            typical = np.copysign(np.sqrt((values**2).mean(axis=0)), values.mean(axis=0))
            ratio = np.divide(function.warp.scale, typical, out=np.ones(size), where=signed & (typical != 0))
            matrix *= np.outer(ratio, ratio)
        return xr.DataArray(matrix, bin_coordinates(wanted), ("bin", "other_bin"), "covariance")

    def jacobian(
        self, observables: One | Several = None, vary: Iterable[str] | None = None, **fixed: float
    ) -> Callable[[ArrayLike], Floats]:
        """The analytic derivative of the same `evaluator`: (n, d) to (n, bins, d), and (d,) to (bins, d)."""
        evaluator = self.evaluator(observables, vary, **fixed)
        for name in evaluator.vary:
            if name not in self.box.names:
                raise GhostgridError(
                    f"This emulator holds {name} fixed, so it has no derivative. It varies "
                    f"{', '.join(self.box.names)}."
                )
        return partial(_jacobian, evaluator)

    def summary(self) -> dict[str, str]:
        """A few facts, as text."""
        errors = (f"{name} {percent(self.checks.percentile(rank))}" for name, rank in _SUMMARISED.items())
        return {
            "method": f"{self.training.method}: {self.surface.description}",
            "trained on": f"{self.training.points:,} points",
            "outputs": ", ".join(f"{key} ({item.size:,})" for key, item in self.observables.items()),
            "floors": ", ".join(f"{key} {self._floor(item):.3g}" for key, item in self.observables.items()),
            f"error by {self.training.checked_by}": ", ".join(errors),
        }

    def _compile(
        self, observables: tuple[Observable, ...], vary: tuple[str, ...], fixed: Mapping[str, float]
    ) -> Function:
        surface = self.surface.selected(self._bins(observables)).restricted(self.box.names, vary, fixed)
        answers = [self._answer(observable) for observable in observables]
        return Resampled(surface, answers) if any(answer.interpolates for answer in answers) else surface

    def _answer(self, observable: Observable) -> Answer:
        answer = self._answers.get(observable)
        if answer is None:
            if len(self._answers) >= _REMEMBERED:
                self._answers.clear()
            plan = Planner(self.observables, self.surface, self.checks, self.provenance.tolerance)
            answer = self._answers[observable] = plan(observable)
        return answer

    def _bins(self, observables: Iterable[Observable]) -> Ints:
        return np.concatenate([self._answer(observable).bins for observable in observables])

    def _floor(self, observable: Observable) -> float:
        return float(self.surface.warp.floor[self._answer(observable).bins[0]])

    @cached_property
    def _answers(self) -> dict[Observable, Answer]:
        return {}

    @cached_property
    def _ends(self) -> list[tuple[_End, _End]]:
        return [(_End(self, level, False), _End(self, level, True)) for level in range(len(LEVELS))]

    def __repr__(self) -> str:
        return f"<Emulator of {', '.join(self.observables)} over {', '.join(self.box.names)}>"


class _End(RecordedSource):
    """One end of an emulator's intervals, as a source, so that it is checked and labelled like values."""

    def __init__(self, emulator: Emulator, level: int, high: bool) -> None:
        self.box, self.provenance = emulator.box, emulator.provenance
        self._emulator, self._level, self._high = emulator, level, high

    def _compile(
        self, observables: tuple[Observable, ...], vary: tuple[str, ...], fixed: Mapping[str, float]
    ) -> Kernel:
        return partial(in_blocks, partial(self._end, self._emulator._compile(observables, vary, fixed)))

    def _end(self, function: Function, theta: Floats) -> Floats:
        half_widths = function.half_widths(theta)[:, self._level]
        return interval_end(function(theta), half_widths, function.warp, self._high)


def _jacobian(evaluator: Evaluator, theta: ArrayLike) -> Floats:
    points = evaluator.checked(theta)
    if 8 * points.size * evaluator.size > MAX_RESULT_BYTES:
        raise GhostgridError(f"These Jacobians would exceed {MAX_RESULT_BYTES >> 30} GiB. Call in batches.")
    if points.ndim == 2 and not len(points):
        return np.empty((0, evaluator.size, points.shape[1]))
    slopes = in_blocks(cast(Function, evaluator.kernel).slopes, np.atleast_2d(points), block=64)
    return slopes.mT if points.ndim == 2 else slopes[0].T
