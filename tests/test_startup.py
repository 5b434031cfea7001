"""What a new process loads and compiles, also where it can write to neither its install nor a home."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ghostgrid as gg
from ghostgrid import scratch

HEAVY = {
    "numpy",
    "scipy",
    "pandas",
    "xarray",
    "dask",
    "distributed",
    "sklearn",
    "numba",
    "matplotlib",
    "rich",
}

COUNTING_COMPILATIONS = """
from numba.core import event
import ghostgrid as gg

with event.install_recorder("numba:compile") as compiled:
    {}
print(gg.__file__, len(compiled.buffer))
"""


def python(*arguments, says="", **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert (done.returncode, done.stderr) == (0, says)
    return done.stdout


@pytest.mark.parametrize(
    ("code", "allowed"),
    [
        ("gg.__version__", set()),
        ("main(['--help'])", set()),
        ("main(['predict', 'fiducial-emulator', 'r', '-s', 'sfr_sigma=0.3'])", {"numpy"}),
        ("gg.Emulator.from_preset().predict('r')", {"numpy", "pandas", "xarray"}),
        ("gg.Emulator.from_preset().predict(sfr_sigma=[0.3, 0.31])", {"numpy", "pandas", "xarray"}),
        ("main(['predict', 'fiducial', 'r'])", {"numpy", "scipy", "numba"}),
    ],
)
def test_only_what_is_needed_is_loaded(code, allowed):
    prelude = "import atexit, sys, ghostgrid as gg; from ghostgrid.cli import main"
    out = python("-c", f"{prelude}; atexit.register(lambda: print(*sys.modules)); {code}")
    assert HEAVY.intersection(out.splitlines()[-1].split()) == allowed


def test_a_second_process_compiles_nothing(tmp_path):
    work = (
        "r = gg.LuminosityFunction('r', at=[-21, -20]); model = gg.Model.from_preset(); "
        "model.predict([r, gg.NumberCounts(870, at=[1, 2]), gg.MassFunction('hi', at=[9])]); "
        "grid = gg.Grid({'sfr_sigma': [0.2, 0.3]}); "
        f"gg.tabulate(model, {{'r': r}}, grid, {str(tmp_path / 't.zarr')!r}).predict('r', sfr_sigma=0.25)"
    )
    exec(work, {"gg": gg})
    assert python("-c", COUNTING_COMPILATIONS.format(work)).split()[-1] == "0"


@pytest.mark.skipif(os.name != "posix", reason="a private temporary folder needs user ids")
def test_a_read_only_install_without_a_home_works_and_keeps_its_kernels(tmp_path):
    # A file where a folder is wanted stops even root from writing.
    install = tmp_path / "site" / "ghostgrid"
    shutil.copytree(Path(gg.__file__).parent, install, ignore=shutil.ignore_patterns("__pycache__"))
    for module in list(install.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    (tmp_path / "file").touch()
    (tmp_path / "tmp").mkdir()
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "MPL", "NUMBA_", "GHOSTGRID_"))}
    places = {"HOME": tmp_path / "file" / "home", "TMPDIR": tmp_path / "tmp", "PYTHONPATH": install.parent}
    options = {"cwd": tmp_path, "env": kept | {name: str(path) for name, path in places.items()}}

    command = ("-m", "ghostgrid", "compare", "fiducial", "mauch-radio-fit", "--plot", "a.png")
    out = python(*command, says="Wrote a.png\n", **options)
    assert "dex" in out and (tmp_path / "a.png").exists()
    again = "gg.compare(gg.Model.from_preset(), gg.load_data('mauch-radio-fit'))"
    assert python("-c", COUNTING_COMPILATIONS.format(again), **options) == f"{install / '__init__.py'} 0\n"
    assert list((tmp_path / "tmp").rglob("*.nbc"))


@pytest.mark.skipif(os.name != "posix", reason="a private temporary folder needs user ids")
def test_caches_are_not_kept_where_others_could_write(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    parent = Path(scratch.private_folder("numba")).parent
    parent.chmod(0o777)
    assert scratch.private_folder("numba") is None
    parent.rmdir()
    (tmp_path / "elsewhere").mkdir(mode=0o700)
    parent.symlink_to(tmp_path / "elsewhere")
    assert scratch.private_folder("numba") is None
