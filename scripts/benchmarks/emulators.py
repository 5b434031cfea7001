"""Errors are measured against exact quadrature at fresh points, over values above the emulator's floor.
Predictions are timed on one thread. A ratio such as "50,000x" is to the yardstick.

| case | model | parameters | values |
|---|---|---|---|
| ready emulator | `fiducial` | 18 | all that it holds; checked at 1,000 points |
| wide box | `bull2017` | 17 | 44 of the r, g and radio luminosity functions; checked at 4,000 points |
| counts | `literature` | 10 | 48 cumulative counts, 0.3 to 20 mJy at 345, 462, 652 and 870 µm |
| GP | as the wide box | 17 | the same, by `method="gp"` |

The limits of the wide box and of the counts' box are in `tests/reference/`. Tables are built on all cores.
swiftemulator has a Gaussian process for each bin. It is trained on the same 512 points as ours, for every
third value.
"""

import contextlib
import io
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

import ghostgrid as gg
from ghostgrid.arguments import Floats
from ghostgrid.emulation.presets import PRESETS
from scripts.benchmarks.harness import REFERENCE, WIDE, Row, best_time, load_box, yardstick

COUNTS = [gg.NumberCounts(um, at=np.geomspace(0.3, 20, 12), cumulative=True) for um in (345, 462, 652, 870)]
FRESH = 4000


def measure() -> Iterator[Row]:
    yield from ready_accuracy()
    with threadpool_limits(1):
        yield from ready_speed()
    with tempfile.TemporaryDirectory() as folder:
        for case in (wide_box, counts, gaussian_process):
            yield from case(Path(folder))


def ready_accuracy() -> Iterator[Row]:
    size, opening = PRESETS["fiducial"].stat().st_size, best_time(gg.Emulator.from_preset)
    yield Row("ready emulator: size; time to open", f"{size / 1e6:.2f} MB; {opening * 1e3:.0f} ms")
    ready, model = gg.Emulator.from_preset(), gg.Model.from_preset(tolerance=1e-4)
    yield from _accuracy("ready emulator", gg.validate(ready, 1000), p95=0.003)
    between = [_r_band(28), _r_band(17, "bins"), gg.MassFunction(at=np.linspace(8.1, 11.5, 20), z=[0.3, 1.7])]
    points = ready.box.random(500, 0)
    got, exact = (source.evaluator(between, ready.box.names)(points) for source in (ready, model))
    error = np.percentile(np.abs(got / exact - 1)[exact > 1e-7], 95)
    yield Row(
        "ready emulator: p95 error between its points and in bins", f"{error:.3%}", "0.30%", error <= 0.003
    )


def ready_speed() -> Iterator[Row]:
    ready = gg.Emulator.from_preset()
    points = ready.box.random(12_800, 0)
    for name, wanted in {
        "r at its 45 points": ready.observables["r"],
        "r at 28 other points": _r_band(28),
        "r at 280 other points": _r_band(280),
        "r in 17 bins": _r_band(17, "bins"),
        "all that it holds": None,
    }.items():
        evaluate = ready.evaluator(wanted)
        one, usual, large = (best_time(partial(evaluate, points[:n]), 3) / n for n in (1, 128, len(points)))
        labelled = best_time(partial(ready.predict, wanted, sfr_sigma=0.3), 3)
        yield Row(
            f"ready emulator, {name}: a set alone, among 128, among 12,800; by predict",
            f"{one * 1e6:.0f}, {usual * 1e6:.1f}, {large * 1e6:.1f} µs; {labelled * 1e6:.0f} µs",
            "12,800 within 1.5x of 128",
            large <= 1.5 * usual,
        )
    random = np.random.default_rng(0)  # each request is new, so that none is remembered
    first = best_time(lambda: ready.evaluator(gg.LuminosityFunction("r", at=random.uniform(-23, -16, 28))))
    yield Row("ready emulator: preparing an evaluator at new points", f"{first * 1e3:.1f} ms")


def _r_band(count: int, option: str = "at") -> gg.LuminosityFunction:
    return gg.LuminosityFunction("r", **{option: np.linspace(-23.9, -15.1, count + (option == "bins"))})


def wide_box(folder: Path) -> Iterator[Row]:
    start = time.perf_counter()
    table = gg.tabulate(_model("bull2017"), WIDE, gg.Sobol(load_box("wide_box"), 2**18), folder / "wide.zarr")
    emulator = gg.Emulator.fit(table)
    yield _duration("wide box, 262,144 points", start)
    yield from _accuracy("wide box", gg.validate(emulator, FRESH), median=0.0015, p95=0.01, p99=0.005)

    evaluate, points = emulator.evaluator(), table.box.random(128, 0)
    with threadpool_limits(1):
        reference = yardstick()
        batch, single = best_time(partial(evaluate, points)) / 128, best_time(partial(evaluate, points[0]))
        jacobian = best_time(partial(emulator.jacobian(), points[0]))
        labelled = best_time(
            partial(emulator.predict, "r", **dict(zip(evaluate.vary, points[0], strict=True)))
        )
    for name, seconds, target in (("in batches of 128", batch, 40_000), ("alone", single, 3000)):
        ratio = reference / seconds
        yield Row(
            f"wide box: a set {name}",
            f"{ratio:,.0f}x, {seconds * 1e6:.2f} µs",
            f"{target:,}x",
            ratio >= target,
        )
    yield Row("wide box: one Jacobian; one predict", f"{jacobian * 1e6:.0f} µs; {labelled * 1e6:.0f} µs")
    yield _jacobian("wide box", emulator)
    emulator.save(folder / "emulator.zarr")
    size = sum(file.stat().st_size for file in (folder / "emulator.zarr").rglob("*") if file.is_file())
    yield Row("wide box: stored size", f"{size / 1e6:.2f} MB", "2 MB", size < 2e6)


def counts(folder: Path) -> Iterator[Row]:
    start = time.perf_counter()
    design = gg.Sobol(load_box("counts_box"), 2**14)
    emulator = gg.Emulator.fit(gg.tabulate(_model("literature"), COUNTS, design, folder / "counts.zarr"))
    yield _duration("counts, 16,384 points", start)
    yield from _accuracy("counts", gg.validate(emulator, FRESH), p95=0.003)


def gaussian_process(folder: Path) -> Iterator[Row]:
    start = time.perf_counter()
    table = gg.tabulate(_model("bull2017"), WIDE, gg.Sobol(load_box("wide_box"), 512), folder / "small.zarr")
    emulator = gg.Emulator.fit(table, "gp")
    yield _duration("GP, 512 points", start)
    report = gg.validate(emulator, FRESH)
    yield from _accuracy("GP", report, p95=0.06)
    yield _jacobian("GP", emulator)
    if find_spec("swiftemulator"):
        yield from _against_swiftemulator(table, emulator, report)
    else:
        yield Row("GP: against swiftemulator", "not measured: pip install swiftemulator", "20x", False)


def _against_swiftemulator(table: gg.Table, emulator: gg.Emulator, report: xr.Dataset) -> Iterator[Row]:
    """A process for each bin of the logarithm. It trains slowly, so both predict every third value."""
    from swiftemulator import ModelParameters, ModelSpecification, ModelValues
    from swiftemulator.emulators.gaussian_process_bins import GaussianProcessEmulatorBins

    names, bins = list(table.box.names), np.arange(15.0)

    def named(points: Floats) -> list[dict[str, float]]:
        return [dict(zip(names, row, strict=True)) for row in table.box.to_unit(points)]

    logs = np.log10(table.values()[:, ::3] + 1e-8)
    values = [{"independent": bins, "dependent": y, "dependent_error": np.full(15, 1e-3)} for y in logs]
    peer, points = GaussianProcessEmulatorBins(), report["points"].values[:500]
    with threadpool_limits(1), contextlib.redirect_stdout(io.StringIO()):
        peer.fit_model(
            ModelSpecification(len(names), names, [[0, 1]] * len(names)),
            ModelParameters(dict(enumerate(named(table.points())))),
            ModelValues(dict(enumerate(values))),
        )
        predicted = 10 ** np.array([peer.predict_values_no_error(bins, p) for p in named(points)]) - 1e-8
        theirs = best_time(partial(peer.predict_values_no_error, bins, named(points)[0]))
        thirds = [
            item.replace(at=item.at[first::3]) for item, first in zip(WIDE.values(), (0, 0, 2), strict=True)
        ]
        ours, whole = (best_time(partial(emulator.evaluator(wanted), points[0])) for wanted in (thirds, None))
    exact = table.provenance.exact()(points)[:, ::3]
    errors = [
        np.abs(got / exact - 1)[exact > 1e-7] for got in (emulator.evaluator(thirds)(points), predicted)
    ]
    yield Row(
        "GP and swiftemulator: p95 of 15 values", ", ".join(f"{np.percentile(e, 95):.1%}" for e in errors)
    )
    measured = f"{theirs / ours:.0f}x: {ours * 1e6:.0f} µs, {theirs * 1e6:.0f} µs"
    yield Row("GP and swiftemulator: one set of 15 values", measured, "20x", theirs >= 20 * ours)
    yield Row("GP: one set of 44 values", f"{whole * 1e6:.0f} µs")


def _model(preset: str) -> gg.Model:
    halos = gg.TabulatedHalos.from_file(REFERENCE / "halo_mass_function.csv")
    return gg.Model.from_preset(preset).replace(halos=halos)


def _duration(name: str, start: float) -> Row:
    seconds = time.perf_counter() - start
    return Row(f"{name}: table and training", f"{seconds:.0f} s", "600 s", seconds <= 600)


def _accuracy(name: str, report: xr.Dataset, **targets: float) -> Iterator[Row]:
    for statistic in ("median", "p95", "p99", "worst"):
        error, target = report.attrs[statistic], targets.get(statistic)
        judged = () if target is None else (f"{target:.2%}", error <= target)
        yield Row(f"{name}: {statistic} error", f"{error:.3%}", *judged)
    for level, low, high in ((68, 0.63, 0.75), (95, 0.92, 0.98)):
        share = report.attrs[f"coverage{level}"]
        yield Row(
            f"{name}: {level}% intervals cover",
            f"{share:.1%}",
            f"{low:.0%} to {high:.0%}",
            low <= share <= high,
        )


def _jacobian(name: str, emulator: gg.Emulator) -> Row:
    """The largest difference, as a share of the value, for a step across the whole box."""
    box, evaluate = emulator.box, emulator.evaluator()
    points, width = box.from_unit(0.01 + 0.98 * box.to_unit(box.random(50, 1))), box.high - box.low
    steps = [(evaluate(points + step) - evaluate(points - step)) / 2e-5 for step in np.diag(1e-5 * width)]
    differences = np.abs(emulator.jacobian()(points) * width - np.stack(steps, axis=2))
    worst = (differences / (evaluate(points)[..., None] + 1e-7)).max()
    return Row(f"{name}: Jacobian against finite differences", f"{worst:.0e}", "1e-03", worst < 1e-3)
