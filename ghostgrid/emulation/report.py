"""Errors at checked points, and the Dataset that reports them."""

from __future__ import annotations

import dataclasses
import itertools
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ghostgrid.arguments import Floats, Ints, as_choice
from ghostgrid.emulation.surfaces.errorbars import FEWEST_CHECKS, LEVELS, interval_end
from ghostgrid.emulation.surfaces.warp import Warp
from ghostgrid.observables import Observable

if TYPE_CHECKING:
    import xarray as xr

STATISTICS = {"median": 50, "p95": 95, "p99": 99, "worst": 100}
# How a table's axes were checked.
HALFWAY = "halfway between nodes"
LEFT_OUT = "at every other node, left out"

_COVERAGES = [f"coverage{100 * level:.0f}" for level in LEVELS]


@dataclasses.dataclass(frozen=True, eq=False)
class Checks:
    """How far a source was from exact values at points that it had not seen."""

    points: Floats  # (n, d)
    error: Floats  # (n, bins), signed, as `Warp.errors` gives it; NaN where a run lacks the bin
    counted: NDArray[np.bool_]  # (n, bins): above the floor
    covered: NDArray[np.bool_]  # (n, levels, bins): within each interval; no levels for a table

    @classmethod
    def of(
        cls, points: Floats, predicted: Floats, exact: Floats, warp: Warp, half_widths: Floats | None = None
    ) -> Checks:
        """`half_widths` is (n, levels, bins), for a source that has intervals."""
        error, counted = warp.errors(predicted, exact)
        levels = () if half_widths is None else half_widths.swapaxes(0, 1)
        covered = np.empty((len(points), len(levels), exact.shape[1]), bool)
        for index, halves in enumerate(levels):
            low, high = (interval_end(predicted, halves, warp, high) for high in (False, True))
            covered[:, index] = (low <= exact) & (exact <= high)
        return cls(points, error.astype(np.float32), counted, covered)

    def percentile(self, rank: float) -> float:
        """Of the errors that count. With none, nothing has been shown to be accurate: it is infinite."""
        return float(np.percentile(np.abs(self.error[self.counted]), rank)) if self.counted.any() else np.inf

    def first(self, count: int) -> Checks:
        return Checks(self.points[:count], self.error[:count], self.counted[:count], self.covered[:count])

    def selected(self, bins: Ints) -> Checks:
        return Checks(self.points, self.error[:, bins], self.counted[:, bins], self.covered[..., bins])


def second_moments(error: Floats, counted: NDArray[np.bool_]) -> Floats:
    """Of (n, bins) errors about zero, so that a bias counts too. An unchecked bin has infinite variance."""
    counts = counted.sum(axis=0)
    checked = counts >= FEWEST_CHECKS
    # Scaling each column, not each pair, keeps the matrix positive semi-definite.
    scaled = np.where(counted & checked, error, 0) / np.sqrt(counts.clip(1))
    moments = scaled.T @ scaled
    moments[~checked, ~checked] = np.inf
    return moments


def bin_coordinates(observables: Mapping[str, Observable]) -> dict[str, tuple[str, Any]]:
    """The output, label and place on the last axis of every bin, in an evaluator's order."""
    rows = []
    for key, observable in observables.items():
        for place in itertools.product(*(axis.values.tolist() for axis in observable.axes)):
            where = ", ".join(f"{a.name}={value:g}" for a, value in zip(observable.axes, place, strict=True))
            rows.append((key, f"{key}: {where}" if place else key, place[-1] if place else 0.0))
    names = ("output", "label", "position")
    return {name: ("bin", list(column)) for name, column in zip(names, zip(*rows, strict=True), strict=True)}


def report_of(
    checks: Checks, observables: Mapping[str, Observable], names: Sequence[str], floor: Floats, **attrs: Any
) -> xr.Dataset:
    import xarray as xr

    error = np.where(checks.counted, checks.error, np.nan).astype(float)
    counted = checks.counted.sum(axis=0)
    sizes = np.where(checks.counted, np.abs(error), 0.0)
    hits = (checks.covered & checks.counted[:, None]).sum(axis=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a bin with nothing counted is NaN
        per_bin = _percentiles(abs(error), counted)
        per_bin |= dict(zip(_COVERAGES, hits / counted, strict=False))
        coverages = dict(zip(_COVERAGES, (hits.sum(axis=1) / counted.sum()).tolist(), strict=False))
    worst_at = np.where(counted[:, None] > 0, checks.points[sizes.argmax(axis=0)], np.nan)
    below = ~checks.counted & ~np.isnan(checks.error)
    return xr.Dataset(
        {name: ("bin", values) for name, values in (per_bin | {"counted": counted, "floor": floor}).items()}
        | {
            "worst_at": (("bin", "parameter"), worst_at),
            "points": (("sample", "parameter"), checks.points),
            "point_error": ("sample", sizes.max(axis=1)),
            "error": (("sample", "bin"), error),
        },
        coords=bin_coordinates(observables) | {"parameter": list(names)},
        attrs={name: checks.percentile(rank) for name, rank in STATISTICS.items()}
        | coverages
        | {
            "n": len(error),
            "below_floor": float(below.mean()),
            "worst_below_floor": float(np.abs(checks.error[below]).max(initial=0)),
        }
        | attrs,
    ).copy(deep=True)


def _percentiles(sizes: Floats, counted: Ints) -> dict[str, Floats]:
    """Of each column, without its NaNs. `np.nanpercentile` loops in Python, and a table has many bins."""
    ordered, last, bins = np.sort(sizes, axis=0), (counted - 1).clip(0), np.arange(len(counted))
    found = {}
    for name, rank in STATISTICS.items():
        row, remainder = np.divmod(last * rank, 100)
        low, high = ordered[row, bins], ordered[np.minimum(row + 1, last), bins]
        found[name] = low + (high - low) * remainder / 100
    return found


def bins_of(report: xr.Dataset, key: str) -> xr.Dataset:
    outputs = report["output"].values
    return report.isel(bin=outputs == as_choice("output", key, dict.fromkeys(outputs.tolist())))


def by_output(report: xr.Dataset, key: str, observable: Observable) -> xr.Dataset:
    """One output's statistics for each bin, on its own axes."""
    import xarray as xr

    from ghostgrid.observables.labels import label

    return xr.Dataset(
        {
            name: label(observable, array.values, str(name)).drop_attrs(deep=False)
            for name, array in bins_of(report, key).data_vars.items()
            if array.dims == ("bin",)
        }
    )


def percent(fraction: float) -> str:
    return f"{100 * fraction:.0f}%" if fraction >= 0.1 else f"{100 * fraction:.2g}%"


def describe(report: xr.Dataset) -> list[str]:
    """The report in a few sentences."""
    attrs, labels = report.attrs, report["label"].values
    if not report["counted"].any():
        return ["Every value lies under the floor, so nothing here is predicted to any relative accuracy."]
    basis = f"{attrs['n']:,} {attrs['method'].replace('cross-validation', 'cross-validated points')}"
    worst = int(np.nanargmax(report["worst"].values))
    lines = [
        f"On {basis} the error is {percent(attrs['median'])} at the median, {percent(attrs['p95'])} at the "
        f"95th percentile and {percent(attrs['p99'])} at the 99th.",
        f"The worst is {percent(attrs['worst'])}, in {labels[worst]}. {_where_the_worst_lie(report)}",
    ]
    if _COVERAGES[0] in attrs:
        inner, outer = (percent(attrs[name]) for name in _COVERAGES)
        lines.append(f"The 68% and 95% intervals cover {inner} and {outer} of the values.")
    if attrs["below_floor"]:
        lines.append(
            f"{percent(attrs['below_floor'])} of the values lie under the floor and are not counted. "
            f"Their error is at most {attrs['worst_below_floor']:.2g} times the floor."
        )
    if len(unchecked := labels[report["counted"].values < min(FEWEST_CHECKS, attrs["n"])]):
        more = f" and {len(unchecked) - 5} more" if len(unchecked) > 5 else ""
        lines.append(f"Not predicted, being nearly always under the floor: {'; '.join(unchecked[:5])}{more}.")
    if "axis_method" in attrs:
        overstated = ", which overstates it" if attrs["axis_method"] == LEFT_OUT else ""
        lines.append(
            f"That is at the stored redshifts and axis values. Checked {attrs['axis_method']}{overstated}, "
            "the error at the median, the 95th percentile and the worst is:"
        )
        columns = (report[name].values for name in ("axis", "axis_median", "axis_p95", "axis_worst"))
        lines += [f"  {axis}: {', '.join(map(percent, row))}" for axis, *row in zip(*columns, strict=True)]
    if "speedup" in attrs:
        lines.append(
            f"A parameter set takes {1e6 * attrs['source_seconds']:,.1f} us, against "
            f"{1e6 * attrs['exact_seconds']:,.1f} us exactly: {attrs['speedup']:,.1f} times faster."
        )
    return lines


def _where_the_worst_lie(report: xr.Dataset) -> str:
    """Names the parameters in which the worst twentieth of the points stand out by over 3 sigma."""
    points, errors = report["points"].values, report["point_error"].values
    ranks = (points.argsort(axis=0).argsort(axis=0) + 0.5) / len(points) - 0.5
    worst = ranks[errors.argsort()[-max(1, len(points) // 20) :]]
    sideways = worst.mean(axis=0) * np.sqrt(12 * len(worst))
    outwards = (np.abs(worst).mean(axis=0) - 0.25) * np.sqrt(48 * len(worst))
    strength = np.maximum(np.abs(sideways), outwards)
    places = [
        f"{'high' if sideways[i] > 3 else 'low' if sideways[i] < -3 else 'both ends of'} "
        f"{report['parameter'].values[i]}"
        for i in np.argsort(-strength)[:3]
        if strength[i] > 3
    ]
    if not places:
        return "The worst points favour no part of the box."
    return f"The worst points lie towards {', '.join(places)}."
