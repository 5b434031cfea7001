"""Times are CPU time on one thread, for the default model unless a row says otherwise.

- `submm_flux` is timed beside Eq. 2 of Cochrane et al. (2023), written as one NumPy expression on the same
  arrays. `populate` draws every column, and is timed beside NumPy drawing as many random numbers.
- Text is timed beside Arrow's CSV reader alone, on one thread, reading the same numbers with commas.
- A command's row gives its whole CPU time and peak memory, from start-up to the last byte written. Each
  reads a CSV file of six columns.
- Mocks of 10⁷ halos are counted in bins and compared with quadrature by a Poisson χ². The histograms of
  one mock are correlated.
- The COSMOS row is a consistency check, not an independent test: those galaxies' dust masses were fitted
  to the same fluxes. It gives log(observed 850 µm / Eq. 2 at 870 µm) for the 3-sigma detections at
  1 < z < 4, with SFR = 10⁻¹⁰ `Lir_draine`. It needs `sdc2_070121_final.fits`, from the repository
  `VasilyKokorev/sdc_ir_properties`, in `galaxy_catalogues/` under `GHOSTGRID_DATA`.

The rows on memory need Linux, and the last needs 25 GB of temporary disk.
"""

import functools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import dask
import numpy as np
import pyarrow
import pyarrow.csv
from scipy import stats

import ghostgrid as gg
from ghostgrid.catalogues.streams import Streams
from ghostgrid.physics.relations.submm import cochrane_coefficients
from scripts.benchmarks.harness import Row, best_time

_PEAK = """
import atexit
atexit.register(lambda: print(next(l for l in open("/proc/self/status") if "VmHWM" in l).split()[1]))
"""
_COMMAND = "from ghostgrid.cli import main; main()"
_STREAMING = """
import sys
import dask.array as da, ghostgrid as gg
rng, rows = da.random.default_rng(0), 10**8
halos = {"log_mhalo": rng.uniform(10, 14, rows, chunks=10**6), "z": rng.uniform(0, 4, rows, chunks=10**6)}
print(gg.write_catalogue(gg.populate(gg.Model.from_preset(), halos), sys.argv[1])["rows"])
"""
_RANGES = {"log_mhalo": (10, 14), "z": (1, 4), "log_sfr": (0, 2), "log_mstar": (9, 11), "log_mdust": (7, 9)}


def measure() -> Iterator[Row]:
    model = gg.Model.from_preset()
    with dask.config.set(scheduler="synchronous"):
        yield from _flux_speed()
        yield from _populate_speed(model)
        yield from _file_speed(model)
        yield from _text_speed()
        yield from _growth(model)
        yield from _agreement(model)
        yield from _refits(model)
    yield from _cosmos()
    yield from _commands()
    yield _streaming()


def _flux_speed() -> Iterator[Row]:
    log_alpha, beta, gamma, delta, eta, _ = cochrane_coefficients(870)
    rng = np.random.default_rng(0)

    def times(n: int) -> tuple[float, float]:
        sfr, mstar, mdust, z = (10 ** rng.uniform(*ends, n) for ends in ((0, 3), (9, 11), (7, 9), (0, 0.6)))
        return best_time(lambda: gg.submm_flux(870, sfr=sfr, mstar=mstar, mdust=mdust, z=z)), best_time(
            lambda: (
                10**log_alpha
                * (sfr / 100) ** beta
                * (mstar / 1e10) ** gamma
                * (mdust / 1e8) ** delta
                * (1 + z) ** eta
            )
        )

    for n in (10**7, 10**5, 10**3, 1):
        ours, plain = times(n)
        measured = f"{ours / plain:.2f}x ({ours * 1e6:,.1f} µs against {plain * 1e6:,.1f})"
        yield Row(f"submm_flux, arrays of {n:,}, over one NumPy expression", measured, "<= 1", ours <= plain)


def _random_numbers(model: gg.Model, halos: dict[str, np.ndarray]) -> list[str]:
    """The generator's method for each stream that `populate` draws from."""
    seen, original = {}, Streams._next

    def recorded(self: Streams, name: str, method: str) -> np.ndarray:
        seen[name] = method
        return original(self, name, method)

    Streams._next = recorded
    try:
        gg.populate(model, {name: values[:10] for name, values in halos.items()})
    finally:
        Streams._next = original
    return list(seen.values())


def _populate_speed(fiducial: gg.Model) -> Iterator[Row]:
    rng, n = np.random.default_rng(0), 10**6

    def row(name: str, model: gg.Model, z: np.ndarray) -> Row:
        halos = {"log_mhalo": rng.uniform(10, 14, n), "z": z}
        methods = _random_numbers(model, halos)
        ours = best_time(lambda: gg.populate(model, halos))
        drawing = best_time(lambda: [getattr(rng, method)(n) for method in methods])
        measured = f"{ours / drawing:.2f}x ({ours / n * 1e9:.0f} ns a halo, {len(methods)} random numbers)"
        return Row(f"populate, {name}, over NumPy's draws alone", measured, "<= 3", ours <= 3 * drawing)

    yield row("fiducial, 0 < z < 4", fiducial, rng.uniform(0, 4, n))
    yield row("literature, 0 < z < 4", gg.Model.from_preset("literature"), rng.uniform(0, 4, n))
    yield row("bull2017", gg.Model.from_preset("bull2017"), np.zeros(n))
    few = {"log_mhalo": rng.uniform(10, 14, 100), "z": 1.0}
    yield Row("populate, 100 halos", f"{best_time(lambda: gg.populate(fiducial, few)) * 1e3:.1f} ms")


def _file_speed(model: gg.Model) -> Iterator[Row]:
    galaxies = gg.populate(model, {"log_mhalo": np.linspace(10, 14, 10**6), "z": np.linspace(0, 4, 10**6)})
    for suffix in ("zarr", "parquet", "fits", "csv"):
        with tempfile.TemporaryDirectory() as folder:
            path, start = Path(folder) / f"mock.{suffix}", time.process_time()
            gg.write_catalogue(galaxies, path)
            written = time.process_time()
            gg.read_catalogue(path)
            measured = f"{written - start:.2f} s, {time.process_time() - written:.2f} s"
        yield Row(f"write and read 1e6 rows of {len(galaxies.data_vars)} columns, {suffix}", measured)


def _write_galaxies(path: Path, rows: int, separator: str = ",") -> Path:
    rng, ranges = np.random.default_rng(0), _RANGES | {"flux_870": (0.1, 3)}
    block = pyarrow.table(
        {name: rng.uniform(*ends, min(rows, 10**6)).round(5) for name, ends in ranges.items()}
    )
    with path.open("wb") as file:
        file.write(f"{separator.join(ranges)}\n".encode())
        for _ in range(rows // len(block)):
            pyarrow.csv.write_csv(
                block, file, pyarrow.csv.WriteOptions(include_header=False, delimiter=separator)
            )
    return path


def _text_speed() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        commas = _write_galaxies(Path(folder) / "commas.csv", 10**6)
        spaces = _write_galaxies(Path(folder) / "spaces.txt", 10**6, " ")
        arrow = best_time(lambda: pyarrow.csv.read_csv(commas, pyarrow.csv.ReadOptions(use_threads=False)), 3)
        for path in (commas, spaces):
            ours = best_time(functools.partial(gg.read_catalogue, path), 3)
            measured = f"{ours / arrow:.1f}x ({path.stat().st_size / ours / 1e6:.0f} MB/s)"
            yield Row(f"read 1e6 rows of text with {path.stem}, over Arrow alone", measured)


def _growth(model: gg.Model) -> Iterator[Row]:
    rng, r = np.random.default_rng(0), gg.LuminosityFunction("r", bins=np.arange(-24, -17, 0.25), z=1)
    most = gg.populate(model, {"log_mhalo": rng.uniform(10, 14, 10**6), "z": 1.0})
    calls = {
        "paint, four wavelengths": gg.paint,
        "histogram": lambda galaxies: gg.histogram(galaxies, r, volume=1e6),
        "fit_submm": lambda galaxies: gg.fit_submm(galaxies, 870),
        "fit_optical": gg.fit_optical,
    }
    for name, call in calls.items():
        times = [best_time(functools.partial(call, most.head(row=n)), 1) for n in (10**3, 10**5, 10**6)]
        yield Row(f"{name}: 1e3, 1e5 and 1e6 galaxies", ", ".join(f"{t * 1e3:,.1f}" for t in times) + " ms")


def _child(code: str, *arguments: object) -> tuple[list[str], float, float]:
    """What it prints, its CPU seconds and its peak memory in GB."""
    before = sum(os.times()[2:4])
    command = [sys.executable, "-c", _PEAK + code, *map(str, arguments)]
    *words, kilobytes = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).split()
    return words, sum(os.times()[2:4]) - before, int(kilobytes) * 1024 / 1e9


def _commands() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        files = [_write_galaxies(Path(folder) / f"{n}.csv", n) for n in (100, 10**6, 10**7)]
        for name in ("mock", "paint", "count"):
            costs = []
            for path in files:
                output = ("-o", path.with_suffix(f".{name}.parquet"))
                options = ("s870", "--area", 1, "-z", "1.5,3.5") if name == "count" else output
                costs.append(_child(_COMMAND, name, path, *options)[1:])
            measured = "; ".join(f"{seconds:.1f} s, {memory:.2f} GB" for seconds, memory in costs)
            linear = all(large <= 10 * usual for usual, large in zip(*costs[1:], strict=True))
            yield Row(
                f"ghostgrid {name}: 100, 1e6 and 1e7 rows", measured, "grows no faster than the rows", linear
            )


def _agreement(model: gg.Model) -> Iterator[Row]:
    r = gg.LuminosityFunction("r", bins=np.arange(-24.5, -16.9, 0.25))
    radio = gg.LuminosityFunction("radio", bins=np.arange(20.4, 24.5, 0.2))
    box = [
        gg.MassFunction(bins=np.arange(8.5, 12.3, 0.1)),
        *(r.replace(band=band) for band in "ugriz"),
        radio,
    ]
    cone = [gg.NumberCounts(um, bins=np.geomspace(0.3, 30, 21)) for um in (345, 462, 652, 870)]
    for observables, geometry in (
        ([*box, gg.JointLuminosityFunction(r, radio)], {"volume": 3.0e7, "min_log_mhalo": 9.5}),
        (cone, {"area": 7.7, "z": (0.2, 6), "min_log_mhalo": 10.6}),
    ):
        galaxies = gg.populate(model, gg.draw_halos(model, seed=1, **geometry), seed=1).compute()
        for observable in observables:
            found = gg.histogram(galaxies, observable)
            predicted = model.with_tolerance(1e-5).predict(observable).values
            full = found.counts > 0
            expected = predicted[full] * found.counts[full] / found.values[full]
            pulls = ((found.counts[full] - expected) / np.sqrt(expected))[expected > 10]
            chance = stats.chi2.sf(pulls @ pulls, len(pulls))
            measured = f"chi2 = {pulls @ pulls:.0f} in {len(pulls)} bins, p = {chance:.2f}"
            name = f"{observable.long_name}, {galaxies.sizes['row']:.2g} halos against quadrature"
            yield Row(name, measured, "p > 0.001", chance > 1e-3)


def _refits(model: gg.Model) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    submm = gg.relations.PowerLawFlux(-0.5, 0.4, 0.1, 0.55, 0.3, 0.08)
    model, pulls = model.replace(submm=submm), {"submm": [], "optical": []}
    for seed in range(100):
        halos = {"log_mhalo": rng.uniform(11, 13.5, 10_000), "z": rng.uniform(0, 4, 10_000)}
        galaxies = gg.populate(model, halos, seed=seed)
        for refit in (gg.fit_submm(galaxies, 870), gg.fit_optical(galaxies)):
            truth = getattr(model.chain, refit.slot)
            pulls[refit.slot] += [
                (v - getattr(truth, name)) / refit.errors[name] for name, v in refit.values.items()
            ]
    for slot, values in pulls.items():
        one, two = (np.mean(np.abs(values) < limit) for limit in (1, 2))
        name = f"{slot} refits of 100 mocks: true values within 1 and 2 errors"
        yield Row(
            name, f"{one:.0%}, {two:.0%}", "68%, 95%", abs(one - 0.683) < 0.07 and abs(two - 0.954) < 0.035
        )


def _cosmos() -> Iterator[Row]:
    path = Path(os.environ.get("GHOSTGRID_DATA", ".")) / "galaxy_catalogues" / "sdc2_070121_final.fits"
    if not path.exists():
        yield Row("COSMOS against Eq. 2", f"not measured: needs {path.name} under GHOSTGRID_DATA")
        return
    found = gg.paint(path, 870, sfr="Lir_draine:1e-10 Msun/yr", mdust="MD", mass_unit="Msun").to_dataframe()
    found = found.query("1 < z < 4 and flux_870 > 0 and F850 > 3 * DF850 > 0")
    ratio = np.log10(found.F850 / found.flux_870)
    measured, target = f"{len(ratio)}, {ratio.median():.2f}, {ratio.std():.2f}", "218, -0.01, 0.17"
    yield Row(
        "COSMOS against Eq. 2: galaxies, median and scatter in dex", measured, target, measured == target
    )


def _streaming() -> Row:
    with tempfile.TemporaryDirectory() as folder:
        (rows,), seconds, memory = _child(_STREAMING, f"{folder}/mock.zarr")
    name = f"{int(rows):.0e} halos through Dask to zarr, every column"
    return Row(name, f"{memory:.2f} GB, {seconds:.0f} s", "< 2 GB", memory < 2)
