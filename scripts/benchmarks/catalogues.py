"""Mocks against quadrature, refits against known values, and the speed and memory of catalogues."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import dask
import numpy as np
from scipy import stats

import ghostgrid as gg
from ghostgrid.catalogues.streams import Streams
from ghostgrid.physics.relations.submm import cochrane_coefficients
from scripts.benchmarks.harness import Row, best_time

_STREAMING = """
import sys
import dask.array as da, ghostgrid as gg
rng, rows = da.random.default_rng(0), 10**8
halos = {"log_mhalo": rng.uniform(10, 14, rows, chunks=10**6), "z": rng.uniform(0, 4, rows, chunks=10**6)}
galaxies = gg.populate(gg.Model.from_preset(), halos)
written = gg.write_catalogue(galaxies, sys.argv[1])["rows"]
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
print(written, len(galaxies.data_vars), peak)
"""


def measure() -> Iterator[Row]:
    model = gg.Model.from_preset()
    with dask.config.set(scheduler="synchronous"):
        yield from _flux_speed()
        yield from _populate_speed(model)
        yield from _file_speed(model)
        yield from _agreement(model)
        yield from _refits(model)
    yield from _cosmos()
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

    for n in (10**7, 10**6, 10**5, 10**4, 10**3, 1):
        ours, plain = times(n)
        measured = f"{ours / plain:.2f}x ({ours * 1e6:,.0f} us against {plain * 1e6:,.0f})"
        yield Row(f"submm_flux on {n:,} galaxies, over one NumPy expression", measured, "<= 1", ours <= plain)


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
            found, predicted = (
                gg.histogram(galaxies, observable),
                model.with_tolerance(1e-5).predict(observable).values,
            )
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
    """Needs Linux, and 25 GB of temporary disk."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.monotonic()
        command = [sys.executable, "-c", _STREAMING, f"{folder}/mock.zarr"]
        rows, columns, kilobytes = map(int, subprocess.check_output(command).split())
        measured = f"{kilobytes * 1024 / 1e9:.2f} GB, {time.monotonic() - start:.0f} s"
    return Row(
        f"{rows:.0e} halos through Dask to zarr, {columns} columns",
        measured,
        "< 2 GB",
        kilobytes * 1024 < 2e9,
    )
