"""The default `ghostgrid run` as a new user meets it, and the start-up time of the other commands."""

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

_SURVEYS = (*(f"gama-{band}" for band in "ugriz"), "mauch-radio")


def measure() -> Iterator[Row]:
    compileall.compile_dir(Path(gg.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        # Empty folders for the data and the caches: offline, with no kernel compiled yet.
        empty = {
            name: f"{scratch}/{name}" for name in ("GHOSTGRID_DATA", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR")
        }
        command = _Command(scratch, os.environ | empty)
        seconds, peak = command.watch("run")
        yield Row("first run, compiling its kernels", f"{seconds:.0f} s", "< 180 s", seconds < 180)
        yield Row("its peak memory, all processes", f"{peak / 1e9:.2f} GB", "< 2 GB", peak < 2e9)
        yield Row("a later run, into a new folder", f"{command.watch('run -o again')[0]:.0f} s")
        yield Row("a rerun that reuses the stores", f"{command.watch('run')[0]:.0f} s")

        path = f"{scratch}/ghostgrid-default/emulator.zarr"
        error = gg.validate(gg.open(path), seed=1).attrs["p95"]
        yield Row("the emulator's 95th-percentile error", f"{error:.3%}", "< 1%", error < 0.01)
        yield from _against_data()

        xarray, usage = command.best("-c", "import xarray"), command.best("-m", "ghostgrid", "--help")
        yield Row("`--help`", f"{usage:.2f} s", f"< `import xarray`, {xarray:.2f} s", usage < xarray)
        for name, source in (("an emulator", path), ("a preset", "fiducial")):
            yield Row(
                f"`predict` from {name}", f"{command.best('-m', 'ghostgrid', 'predict', source, 'r'):.2f} s"
            )
        sweep = ("predict", path, "r", "--set", "smhm_norm={}:{}:{}".format(*_range(path)), "--csv", "-")
        yield Row("the same for 10,001 sets, as CSV", f"{command.best('-m', 'ghostgrid', *sweep):.2f} s")


def _range(path: str) -> tuple[float, float, float]:
    parameter = gg.open(path).parameters["smhm_norm"]
    return parameter.value, 1.1 * parameter.value, 1e-5 * parameter.value


def _against_data() -> Iterator[Row]:
    model = gg.Model.from_preset()
    for name in _SURVEYS:
        used = name if is_available(name) else f"{name}-fit"
        offset = gg.compare(model, gg.load_data(used)).median_offset
        yield Row(f"median offset from {used}", f"{offset:.3f} dex", "< 0.06 dex", offset < 0.06)


class _Command:
    def __init__(self, folder: str, environment: dict[str, str]) -> None:
        self._options = {"cwd": folder, "env": environment, "stdout": subprocess.DEVNULL}

    def watch(self, line: str) -> tuple[float, int]:
        """Wall-clock seconds, and the largest sum of resident bytes over the command and its workers."""
        start, peak = time.perf_counter(), 0
        arguments = [sys.executable, "-m", "ghostgrid", *line.split()]
        with (
            tempfile.TemporaryFile("w+") as log,
            psutil.Popen(arguments, stderr=log, **self._options) as process,
        ):
            while process.poll() is None:
                with contextlib.suppress(psutil.Error):  # one of them has just ended
                    peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children(True))))
                time.sleep(0.1)
            if process.returncode:
                log.seek(0)
                raise RuntimeError(f"ghostgrid {line} failed:\n{log.read()}")
        return time.perf_counter() - start, peak

    def best(self, *arguments: str) -> float:
        """The shortest wall-clock time of three runs of Python."""
        times = []
        for _ in range(3):
            start = time.perf_counter()
            subprocess.run([sys.executable, *arguments], check=True, **self._options)
            times.append(time.perf_counter() - start)
        return min(times)
