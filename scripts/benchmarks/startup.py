"""The fixed cost of starting: each row is a new Python process, from its start to its exit.

Times are CPU seconds, the best of five, with bytecode and kernels already compiled. The rows take turns, so
that a busy spell slows them all. The emulator is the one that ships with ghostgrid.
"""

import compileall
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import ghostgrid as gg
from scripts.benchmarks.harness import Row

_ROUNDS = 5

_XARRAY, _WITH_ZARR = "import xarray", "import xarray, zarr"
_PREDICT = "import ghostgrid as gg; gg.open('emulator.zarr').predict('r')"
_TARGETS = {  # what is run; what it is measured against; the largest ratio allowed
    "`import ghostgrid`": ("import ghostgrid", _XARRAY, 1.0),
    "`ghostgrid --help`": ("ghostgrid --help", _XARRAY, 1.0),
    "opening an emulator and predicting once, in Python": (_PREDICT, _WITH_ZARR, 1.5),
}
_COMMANDS = (
    "ghostgrid predict emulator.zarr r",
    "ghostgrid predict fiducial-emulator r",
    "ghostgrid predict fiducial r",
    "ghostgrid compare fiducial gama-r-fit",
    "ghostgrid info fiducial",
    "ghostgrid verify emulator.zarr",
)


def measure() -> Iterator[Row]:
    compileall.compile_dir(Path(gg.__file__).parent, quiet=1)
    lines = [_XARRAY, _WITH_ZARR, *(line for line, _, _ in _TARGETS.values()), *_COMMANDS]
    with tempfile.TemporaryDirectory() as folder:
        gg.Emulator.from_preset().save(Path(folder, "emulator.zarr"))
        rounds = [[cpu_seconds(line, folder) for line in lines] for _ in range(_ROUNDS)]
    best = dict(zip(lines, map(min, zip(*rounds, strict=True)), strict=True))
    for name, (line, other, allowed) in _TARGETS.items():
        ratio = best[line] / best[other]
        measured = f"{best[line]:.2f} s, {ratio:.2f}x `{other}`"
        yield Row(name, measured, f"at most {allowed:g}x", ratio <= allowed)
    for line in _COMMANDS:
        yield Row(f"`{line}`", f"{best[line]:.2f} s")


def cpu_seconds(line: str, folder: str) -> float:
    """Of a `ghostgrid` command, or of a line of Python."""
    arguments = ["-m", *line.split()] if line.startswith("ghostgrid ") else ["-c", line]
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    options = {"cwd": folder, "env": os.environ | one_thread, "stdout": subprocess.DEVNULL}
    before = os.times()
    subprocess.run([sys.executable, *arguments], check=True, **options)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system
