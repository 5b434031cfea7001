"""Each row asks for more than a stated limit allows, and gives the CPU time until the refusal."""

import re
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import ghostgrid as gg
from scripts.benchmarks.harness import Row

_NAMES_A_LIMIT = re.compile(r"(limit (is|of)|at most|up to|\d to) \d")
_COLUMNS = {"x": "magnitude", "width": 0, "y": "phi", "error": "error"}
_CONVENTIONS = {"log_y": False, "h": 0.7, "per": "mag", "magnitudes": "AB"}


def _requests(folder: Path) -> dict[str, Callable[[], object]]:
    model, emulator = gg.Model.from_preset(), gg.Emulator.from_preset()
    r, fine = (gg.LuminosityFunction("r", at=np.linspace(-23, -16, n)) for n in (20, 100_000))
    box, many = {"sfr_sigma": (0.2, 0.4)}, np.full(10**6, 0.3)
    x = np.linspace(0, 1, 5000)
    runs = gg.Runs.from_arrays({"a": x}, {"y": x**2})
    wide = gg.Measurement("wide", r.replace(at=x - 20), x + 1, x + 0.1, x + 0.1)
    posterior = gg.Posterior(model, gg.Likelihood("stach-870"), box)
    galaxies = {"log_sfr": np.zeros(10**7 + 1)}
    galaxies |= dict.fromkeys(("log_mstar", "log_mdust", "z", "flux_870"), galaxies["log_sfr"])
    (folder / "long.csv").write_text("magnitude,phi,error\n" + "-20,0.001,0.0001\n" * 10**6)
    return {
        "an axis of a million points": lambda: r.replace(at=-20 * many),
        "an observable of 1e8 values": lambda: fine.replace(z=np.linspace(0, 1, 1000)),
        "a model's result of 800 GB": lambda: model.predict(fine, sfr_sigma=many),
        "an emulator at 100,000 points of one axis": lambda: emulator.predict(fine, sfr_sigma=many),
        "a design of 1e10 sets": lambda: gg.Sobol(box, n=10**10),
        "a table of 800 TB": lambda: gg.tabulate(model, fine, gg.Sobol(box, n=2**30), folder / "table.zarr"),
        "a Gaussian process on 5,000 runs": lambda: gg.Emulator.fit(runs, method="gp"),
        "validation at 1e8 points": lambda: gg.validate(emulator, n=10**8),
        "a fit to 1e8 effective samples": lambda: gg.fit(posterior, samples=10**8),
        "a Fisher forecast of 5,000 values": lambda: gg.fisher(model, wide, vary=list(box)),
        "a box of 1e13 halos": lambda: gg.draw_halos(model, volume=1e12, min_log_mhalo=8),
        "a refit to over 1e7 galaxies": lambda: gg.fit_submm(galaxies, 870),
        "a measurement of a million rows": lambda: gg.read_data(
            folder / "long.csv", "luminosity_function", band="r", z=0, **_COLUMNS, **_CONVENTIONS
        ),
    }


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for name, request in _requests(Path(folder)).items():
            start = time.process_time()
            try:
                request()
            except gg.GhostgridError as error:
                if not _NAMES_A_LIMIT.search(str(error)):
                    raise
                seconds = time.process_time() - start
                yield Row(name, f"{seconds:.2f} s", "under 1 s", seconds < 1)
            else:
                yield Row(name, "not refused", "under 1 s", False)
