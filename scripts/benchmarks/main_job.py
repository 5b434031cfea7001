"""`ghostgrid run` with the default recipe: 4,096 sets of ten parameters, and 246 values for each.

It runs as a new user's does: offline, on every core, and at first with no kernel compiled. Its times are by
the wall clock. An offset is the median of |log(model / data)|, from the binned measurements if they are on
the machine and otherwise from the papers' fits. The times of `predict` are CPU seconds, start included.
"""

import compileall
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

import ghostgrid as gg
from ghostgrid.data import is_available
from scripts.benchmarks.harness import Row
from scripts.benchmarks.startup import cpu_seconds

_SURVEYS = (*(f"gama-{band}" for band in "ugriz"), "mauch-radio")


def measure() -> Iterator[Row]:
    compileall.compile_dir(Path(gg.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        seconds, peak = _watch("run", scratch)
        yield Row(
            "the first run, which compiles the kernels", f"{seconds:.0f} s", "under 180 s", seconds < 180
        )
        yield Row("its peak memory, over all processes", f"{peak / 1e9:.2f} GB", "under 2 GB", peak < 2e9)
        yield Row("a later run, into a new folder", f"{_watch('run -o again', scratch)[0]:.0f} s")
        yield Row("a rerun that finds everything up to date", f"{_watch('run', scratch)[0]:.1f} s")

        path = f"{scratch}/ghostgrid-default/emulator.zarr"
        error = gg.validate(gg.open(path), seed=1).attrs["p95"]
        yield Row("the emulator's 95th-percentile error", f"{error:.3%}", "under 1%", error < 0.01)
        yield from _against_data()

        for sets in (100, 1000, 10_000):
            line = f"ghostgrid predict {path} r --set smhm_norm={_steps(path, sets)} --csv -"
            seconds = min(cpu_seconds(line, scratch) for _ in range(2))
            yield Row(
                f"`predict` of 37 values from its emulator for {sets:,} sets, as CSV", f"{seconds:.2f} s"
            )


def _steps(path: str, sets: int) -> str:
    value = gg.open(path).params["smhm_norm"]
    return f"{value}:{1.1 * value}:{0.1 * value / (sets - 1)}"


def _against_data() -> Iterator[Row]:
    model = gg.Model.from_preset()
    for name in _SURVEYS:
        used = name if is_available(name) else f"{name}-fit"
        offset = gg.compare(model, gg.load_data(used)).median_offset
        yield Row(f"median offset from {used}", f"{offset:.3f} dex", "under 0.06 dex", offset < 0.06)


def _watch(line: str, folder: str) -> tuple[float, int]:
    """Wall-clock seconds, and the largest sum of resident bytes over the command and its workers."""
    # Folders of its own for the data and the caches: offline, and at first with no kernel compiled.
    own = {name: f"{folder}/{name}" for name in ("GHOSTGRID_DATA", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR")}
    options = {"cwd": folder, "env": os.environ | own, "stdout": subprocess.DEVNULL}
    start, peak = time.perf_counter(), 0
    arguments = [sys.executable, "-m", "ghostgrid", *line.split()]
    with tempfile.TemporaryFile("w+") as log, psutil.Popen(arguments, stderr=log, **options) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):  # one of them has just ended
                peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children(True))))
            time.sleep(0.1)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"ghostgrid {line} failed:\n{log.read()}")
    return time.perf_counter() - start, peak
