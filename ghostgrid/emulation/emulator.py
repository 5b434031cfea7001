"""The emulator, as a source."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from ghostgrid.arguments import Floats, Ints, as_choice, as_count
from ghostgrid.emulation.bins import find_bins
from ghostgrid.emulation.progress import Progress, part
from ghostgrid.emulation.report import Checks, bin_coordinates, percent, report_of
from ghostgrid.emulation.surfaces.errorbars import LEVELS
from ghostgrid.emulation.surfaces.frame import Frame
from ghostgrid.emulation.surfaces.packing import pack, unpack
from ghostgrid.emulation.surfaces.surface import Refined, Surface, in_blocks
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable
from ghostgrid.physics.parameters import Parameter
from ghostgrid.sources.evaluator import MAX_RESULT_BYTES, Evaluator, Kernel
from ghostgrid.sources.source import One, Several, Source
from ghostgrid.storage import Location, StorageOptions, load_arrays, save_arrays
from ghostgrid.tabulation.box import Box
from ghostgrid.tabulation.provenance import Provenance

if TYPE_CHECKING:
    import xarray as xr

    from ghostgrid.emulation.runs import Runs
    from ghostgrid.tabulation.table import Table

METHODS = ("pca", "gp")
MAX_SEED = 2**31 - 1
MAX_COVARIANCE_BINS = 20_000

_SUMMARISED = {"median": 50, "95th percentile": 95, "99th": 99}


@dataclasses.dataclass(frozen=True)
class Training:
    """How an emulator was trained."""

    method: str
    points: int
    seed: int
    checked_by: str


class Emulator(Source):
    """Predicts what a table holds anywhere in its box, and knows its own errors.

    >>> emulator = Emulator.fit(table)
    >>> emulator.predict("r", sfr_offset=0.1)
    """

    def __init__(
        self, surface: Surface | Refined, checks: Checks, box: Box, provenance: Provenance, training: Training
    ) -> None:
        """Use `fit` or `load`."""
        self.surface, self.checks = surface, checks
        self.box, self.provenance, self.training = box, provenance, training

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
            method: "pca" regresses principal components with a polynomial or a network, whichever does
                better on held-out points. "gp" fits Gaussian processes, which do best on few points.
            floor: The smallest value to be predicted to a relative accuracy, for all outputs or by key.
            seed: The same seed and table give the same emulator.
            progress: Called with the name of a stage and the fraction that is done.
        """
        method, seed = as_choice("method", method, METHODS), as_count("seed", seed, 0, MAX_SEED)
        from ghostgrid.emulation import training

        runs = training.runs_of(table, method)
        parts = np.hstack([values.reshape(len(values), -1) for values in runs.values.values()])
        frame, warp, grid = Frame.of_box(runs.box), training.warp_of(runs, floor), training.is_grid(table)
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
        arrays, header = load_arrays(path, "emulator", storage_options)
        surface, checks = (unpack(name, arrays, header["kinds"]) for name in ("surface", "checks"))
        provenance = Provenance.from_dict(header["provenance"])
        return cls(surface, checks, Box(header["box"]), provenance, Training(**header["training"]))

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        return MappingProxyType(self.provenance.parameters)

    @property
    def observables(self) -> Mapping[str, Observable]:
        return MappingProxyType(self.provenance.observables)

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
        if not isinstance(level, float) or level not in LEVELS:
            raise GhostgridError(
                f"level must be 0.68 or 0.95, for which errors are calibrated, not {level!r}."
            )
        return tuple(end.predict(observables, **params) for end in self._ends[LEVELS.index(level)])

    def errors(self) -> xr.Dataset:
        """The errors at points held out of training, laid out like the result of `validate`."""
        floor, method = self.surface.warp.floor, self.training.checked_by
        return report_of(self.checks, self.observables, self.box.names, floor, method=method)

    def covariance(self, observables: One | Several = None) -> xr.DataArray:
        """The mean product of the fractional errors of two bins, over the held-out points.

        For a likelihood, add `covariance * np.outer(values, values)` to the data's own.
        """
        import xarray as xr

        wanted = self.keyed(observables)
        bins = self._bins(wanted.values())
        as_count("The number of bins in a covariance", len(bins), 1, MAX_COVARIANCE_BINS)
        matrix = self.checks.second_moments(bins)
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

    def _default_vary(self) -> Iterable[str]:
        return self.box.names

    def _compile(
        self, observables: tuple[Observable, ...], vary: tuple[str, ...], fixed: Mapping[str, float]
    ) -> Surface | Refined:
        return self.surface.restricted(self._bins(observables), self.box.names, vary, fixed)

    def _bins(self, observables: Iterable[Observable]) -> Ints:
        return np.concatenate([find_bins(item, self.observables) for item in observables])

    def _floor(self, observable: Observable) -> float:
        if observable in self._floors:
            return self._floors[observable]
        return float(self.surface.warp.floor[self._bins([observable])[0]])

    @cached_property
    def _floors(self) -> dict[Observable, float]:
        floor = self.surface.warp.floor
        return {item: float(floor[self._bins([item])[0]]) for item in self.observables.values()}

    @cached_property
    def _ends(self) -> list[list[_End]]:
        return [[_End(self, level, side) for side in (0, 1)] for level in range(len(LEVELS))]

    def __repr__(self) -> str:
        return f"<Emulator of {', '.join(self.observables)} over {', '.join(self.box.names)}>"


class _End(Source):
    """One end of an emulator's intervals, as a source, so that it is checked and labelled like values."""

    def __init__(self, emulator: Emulator, level: int, side: int) -> None:
        self._emulator, self._index = emulator, (slice(None), level, side)

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        return self._emulator.parameters

    @property
    def observables(self) -> Mapping[str, Observable]:
        return self._emulator.observables

    def _compile(
        self, observables: tuple[Observable, ...], vary: tuple[str, ...], fixed: Mapping[str, float]
    ) -> Kernel:
        return partial(in_blocks, partial(self._end, self._emulator._compile(observables, vary, fixed)))

    def _end(self, surface: Surface | Refined, theta: Floats) -> Floats:
        return surface.intervals(theta)[self._index]


def _jacobian(evaluator: Evaluator, theta: ArrayLike) -> Floats:
    points = evaluator.checked(theta)
    if 8 * points.size * evaluator.size > MAX_RESULT_BYTES:
        raise GhostgridError(f"These Jacobians would exceed {MAX_RESULT_BYTES >> 30} GiB. Call in batches.")
    if points.ndim == 2 and not len(points):
        return np.empty((0, evaluator.size, points.shape[1]))
    surface = cast("Surface | Refined", evaluator.kernel)
    slopes = in_blocks(surface.slopes, np.atleast_2d(points), block=64).swapaxes(1, 2)
    return slopes if points.ndim == 2 else slopes[0]
