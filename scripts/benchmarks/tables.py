"""The accuracy and speed of a table's lookups, and the cost of building one.

**Accuracy.** The wide box is 44 real g, r and radio values on a 17^3 grid in `smhm_norm`, `sfr_alpha` and
`sfr_sigma`, across the limits in `tests/reference/wide_box.json`. Its error is against quadrature at a
tolerance of 1e-6, on 2,000 points. The errors of the standard tables are those of values above the floor, at
random parameters and halfway between the nodes of every other axis. In pdfs the large ones lie in the tails.

**Lookups** are of a million random points on 17^3 and 9^5 grids, in CPU time for each point. A ratio says how
many times faster ghostgrid is than the quicker of interpn and scipy's `RegularGridInterpolator`. ghostgrid's
times include checking the bounds and taking the exponential; the peers' do not. In five dimensions scipy's
cubic is the bare `NdBSpline` that `RegularGridInterpolator` would call. One such lookup sums 393 kB of nodes,
which takes half of its time.

**Builds** are of the wide box's 44 values over 17 parameters. Two workers are timed by the wall clock, and
need two idle cores. `python -m scripts.benchmarks.tables builds` runs one part alone.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import interpn
import numpy as np
from scipy.interpolate import NdBSpline, RegularGridInterpolator, make_interp_spline
from threadpoolctl import threadpool_limits

import ghostgrid as gg
from ghostgrid.cli.recipes.job import read_recipe
from ghostgrid.tabulation.answering.between import halfway
from ghostgrid.tabulation.box import Box
from scripts.benchmarks.harness import REFERENCE, WIDE, Row, best_time, load_box

POINTS = 1_000_000
PEER_POINTS = 50_000  # the peers' time is in proportion, and would run to minutes
X = np.linspace(0, 1, 44)


def measure(*names: str) -> Iterator[Row]:
    parts = {p.__name__: p for p in (accuracy, standard_tables, lookups, pointwise, builds, memory, cluster)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in names or parts:
            yield from parts[name](Path(scratch))


def wide_model() -> tuple[gg.Model, Box]:
    box = Box(load_box("wide_box"))
    halos = gg.TabulatedHalos.from_file(REFERENCE / "halo_mass_function.csv")
    centre = dict(zip(box.names, box.from_unit(np.full(len(box.names), 0.5)), strict=True))
    return gg.Model.from_preset("bull2017").replace(halos=halos).with_params(**centre), box


def accuracy(folder: Path) -> Iterator[Row]:
    model, box = wide_model()
    ranges = {name: box.ranges[name] for name in ("smhm_norm", "sfr_alpha", "sfr_sigma")}
    grid = gg.Grid(
        {n: (np.geomspace if r.log else np.linspace)(r.low, r.high, 17) for n, r in ranges.items()}
    )
    table = gg.tabulate(model, WIDE, grid, folder / "wide.zarr")
    points = grid.box.random(2000, seed=0)
    exact = model.with_tolerance(1e-6).evaluator(WIDE, grid.names)(points)
    for method in ("cubic", "linear"):
        evaluate = table.with_interpolation(method).evaluator()
        error = np.percentile(np.abs(evaluate(points) / exact - 1), 99)
        target = ("under 0.01%", bool(error < 1e-4)) if method == "cubic" else ()
        yield Row(f"wide box on 17^3, {method}: 99th-percentile error", f"{100 * error:.2g}%", *target)
        each = best_time(partial(evaluate, grid.box.random(POINTS, seed=1)), 3) / POINTS
        logs = np.log(table.values()).reshape(*grid.shape, -1)
        peer = RegularGridInterpolator(list(grid.axes.values()), logs, method=method)
        theirs = best_time(partial(peer, grid.box.random(PEER_POINTS, seed=1)), 3) / PEER_POINTS
        yield _ratio("the same table, 44 values", each, "scipy", theirs, 3)


def standard_tables(folder: Path) -> Iterator[Row]:
    """Errors above the floor, at random parameters and halfway between the nodes of every other axis."""
    for file in sorted(Path(__file__).parents[2].glob("tables/*.toml")):
        recipe = read_recipe(file)
        if not isinstance(recipe.design, gg.Grid):
            continue
        path = folder / f"{file.stem}.zarr"
        seconds, _ = _seconds(
            partial(gg.tabulate, recipe.model, recipe.observables, recipe.design, path, workers=1)
        )
        table, errors = gg.open(path), []
        points = table.box.random(8, seed=0)
        for between in map(halfway, recipe.observables.values()):
            exact = recipe.model.with_tolerance(1e-4).evaluator(between, table.design.names)(points)
            valid = exact > between.floor
            errors.append(np.abs(table.evaluator(between)(points)[valid] / exact[valid] - 1))
        median, high = 100 * np.percentile(np.concatenate(errors), [50, 95])
        size = f"{table.info()['bytes'] / 1e6:.1f} MB in {seconds:.0f} s"
        yield Row(f"{file.name}: median and 95th-percentile error", f"{median:.2g}%, {high:.2g}%; {size}")


def smooth(theta: np.ndarray) -> dict[str, np.ndarray]:
    wave = np.sin(theta.sum(axis=1))
    return {"curve": np.exp(-5 * X * wave[:, None]), "scalar": np.exp(3 * wave)}


def lookups(folder: Path) -> Iterator[Row]:
    """Ours checks bounds and takes the exponential. The peers are given logarithms, and do neither."""
    for d, length in ((3, 17), (5, 9)):
        nodes = np.linspace(0, 1, length)
        grid = gg.Grid({f"p{i}": nodes for i in range(d)})
        table = gg.tabulate(
            smooth, [gg.Output("curve", at={"x": X}), gg.Output("scalar")], grid, folder / f"{d}.zarr"
        )
        points = grid.box.random(POINTS, seed=0)
        for method in ("linear", "cubic"):
            yield from _against_peers(table.with_interpolation(method, logarithm=True), nodes, points)


def _against_peers(table: gg.Table, nodes: np.ndarray, points: np.ndarray) -> Iterator[Row]:
    shape, name = table.design.shape, f"{points.shape[1]}-D {table.method}"
    kind = interpn.MulticubicRegular if table.method == "cubic" else interpn.MultilinearRegular
    corner, steps = np.zeros(len(shape)), np.full(len(shape), nodes[1])
    *by_column, scalar = (kind.new(list(shape), corner, steps, x.copy()) for x in np.log(table.values()).T)
    scipy = _scipy(nodes, np.log(table.values("curve")).reshape(*shape, -1), table.method)
    columns = list(points.T.copy())
    some = [column[:PEER_POINTS] for column in columns]
    peers = {
        "interpn": best_time(lambda: [peer.eval(some) for peer in by_column], 1) / PEER_POINTS,
        "scipy": best_time(lambda: scipy(points[:PEER_POINTS]), 3) / PEER_POINTS,
    }
    curve, best = table.evaluator("curve"), min(peers, key=peers.__getitem__)
    each = best_time(lambda: curve(points), 2) / POINTS
    yield _ratio(f"{name}, 44 values a point", each, best, peers[best], 3)
    evaluate = table.evaluator("scalar")
    each, theirs = (
        best_time(f, 2) / POINTS for f in (lambda: evaluate(points), lambda: scalar.eval(columns))
    )
    yield _ratio(f"{name}, one value a point", each, "interpn", theirs, 1)
    if name == "3-D linear":
        same = best_time(lambda: (scalar.check_bounds(columns, 0.0), np.exp(scalar.eval(columns)))) / POINTS
        yield _ratio(
            "the same, if interpn too checks bounds and takes the exponential", each, "interpn", same, 0
        )
    once, bare = best_time(lambda: curve(points[0])), isinstance(scipy, NdBSpline)
    yield _ratio(
        f"{name}, one call for 44 values",
        once,
        "`NdBSpline`" if bare else "scipy",
        best_time(lambda: scipy(points[0])),
        0 if bare else 5,
    )
    if bare:
        whole = RegularGridInterpolator([nodes] * len(shape), scipy.c)
        whole.method, whole._spline = "cubic", scipy  # as its own solve would leave it
        theirs = best_time(lambda: whole(points[0]))
        yield _ratio(
            "the same, with that spline called through RegularGridInterpolator", once, "scipy", theirs, 5
        )


def _scipy(nodes: np.ndarray, values: np.ndarray, method: str) -> Callable[[np.ndarray], np.ndarray]:
    d = values.ndim - 1
    if method == "linear" or d == 3:
        return RegularGridInterpolator([nodes] * d, values, method=method)
    # The spline that RegularGridInterpolator would evaluate, without its very slow solve in five dimensions.
    for axis in range(d):
        spline = make_interp_spline(nodes, values, axis=axis)
        values = np.moveaxis(spline.c, 0, axis)
    return NdBSpline((spline.t,) * d, np.ascontiguousarray(values), 3)


def _ratio(name: str, ours: float, peer: str, theirs: float, wanted: float) -> Row:
    target = (f"at least {wanted}x", theirs / ours >= wanted) if wanted else ()
    return Row(name, f"{_spelt(ours)}, {theirs / ours:.2f}x {peer}", *target)


def _spelt(seconds: float) -> str:
    return f"{seconds * 1e9:.3g} ns" if seconds < 999e-9 else f"{seconds * 1e6:.3g} µs"


def pointwise(folder: Path) -> Iterator[Row]:
    """Each point has its own parameter and coordinates."""
    cdf = gg.ConditionalPDF(
        "log_mstar", at=np.linspace(6, 14, 161), log_mhalo=np.linspace(11.5, 14, 26), cumulative=True
    )
    band = gg.LuminosityFunction("K", at=np.linspace(-25, -17, 37), z=np.linspace(0, 2, 9))
    grid = gg.Grid({"smhm_sigma": np.linspace(0.15, 0.3, 5)})
    table = gg.tabulate(
        gg.Model.from_preset("literature"), {"cdf": cdf, "K": band}, grid, folder / "cdf.zarr"
    )
    box = Box({"smhm_sigma": (0.15, 0.3), "redshift": (0, 2), "magnitude": (-25, -17), "halo": (11.5, 14)})
    calls = {
        "`lookup` at its own scatter, redshift and magnitude": lambda sigma, z, magnitude, _: table.lookup(
            "K", smhm_sigma=sigma, redshift=z, magnitude=magnitude
        ),
        "`draw` from a cdf of 161 points, for its own halo": lambda *columns: table.draw(
            "cdf", log_mhalo=columns[-1], smhm_sigma=0.2
        ),
    }
    for name, call in calls.items():
        sizes = (1, POINTS // 10, POINTS)
        times = [_spelt(best_time(partial(call, *box.random(n, seed=0).T.copy()), 2) / n) for n in sizes]
        yield Row(f"{name}: for each of 1, 1e5 and 1e6 points", ", ".join(times))


def builds(folder: Path) -> Iterator[Row]:
    model, box = wide_model()
    design = gg.Sobol(box, 2**18)
    evaluate, points = model.evaluator(WIDE, box.names), design.points()
    evaluate(points[:2048])
    bare, _ = _seconds(lambda: evaluate(points))
    one, wall_one = _seconds(lambda: gg.tabulate(model, WIDE, design, folder / "one.zarr", workers=1))
    _, wall_two = _seconds(lambda: gg.tabulate(model, WIDE, design, folder / "two.zarr", workers=2))
    name = f"a build of {design.size:,} sets ({one:.0f} s) over bare evaluation"
    yield Row(name, f"{one / bare:.2f}x", "at most 1.15x", one / bare <= 1.15)
    gain = wall_one / wall_two
    yield Row(
        "the same build on 2 local workers over one, start included",
        f"{gain:.2f}x faster",
        "at least 1.7x",
        gain >= 1.7,
    )


def _seconds(function: Callable[[], object]) -> tuple[float, float]:
    cpu, wall = time.process_time(), time.perf_counter()
    function()
    return time.process_time() - cpu, time.perf_counter() - wall


TEN_MILLION = """
import sys, ghostgrid as gg
design = gg.Sobol({name: (0, 1) for name in "abcde"}, 10**7)
gg.tabulate(lambda theta: theta**2, gg.Output("y", at={"x": range(5)}), design, sys.argv[1], workers=1)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def memory(folder: Path) -> Iterator[Row]:
    peak = int(subprocess.check_output([sys.executable, "-c", TEN_MILLION, folder / "many.zarr"])) / 1024
    yield Row(
        "peak memory of a driver that builds 1e7 sets itself", f"{peak:.0f} MB", "under 500 MB", peak < 500
    )


def cluster(folder: Path) -> Iterator[Row]:
    """The scheduler runs in the driver's process, so this process's CPU time is all the serial work."""
    from distributed import Client

    from ghostgrid.tabulation.building import runners
    from tests.tabulation.toys import local_cluster

    design = gg.Sobol({"a": (0, 1)}, 2000)
    seconds, runners.TASK_SECONDS = runners.TASK_SECONDS, 0.0  # one chunk in each task
    try:
        with local_cluster(1) as workers, Client(workers) as client:
            build = partial(gg.tabulate, np.square, gg.Output("y"), client=client, chunk=1)
            build(gg.Sobol({"a": (0, 1)}, 8), folder / "warm.zarr")
            each = _seconds(lambda: build(design, folder / "tasks.zarr"))[0] / design.size
    finally:
        runners.TASK_SECONDS = seconds
    yield Row("on a cluster, the CPU time of driver and scheduler for each task", f"{each * 1e3:.1f} ms")


if __name__ == "__main__":
    with threadpool_limits(1):
        for row in measure(*sys.argv[1:]):
            print(*row, sep=" | ", flush=True)
