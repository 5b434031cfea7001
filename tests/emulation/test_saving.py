import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import zarr

import ghostgrid as gg


def test_a_saved_emulator_is_the_same(emulator, tmp_path):
    emulator.save(tmp_path / "emulator.zarr")
    loaded, points = gg.open(tmp_path / "emulator.zarr"), emulator.box.random(100, 0)
    params = dict(zip(emulator.box.names, points.T, strict=True))
    xr.testing.assert_identical(loaded.predict(**params), emulator.predict(**params))
    xr.testing.assert_identical(loaded.interval(**params)[1], emulator.interval(**params)[1])
    xr.testing.assert_identical(loaded.errors(), emulator.errors())
    assert loaded.summary() == emulator.summary()


def test_a_new_process_predicts_the_same_with_numpy_alone(network, process, tmp_path):
    script = """
import sys, numpy as np, ghostgrid as gg
emulator = gg.open(sys.argv[1])
points = emulator.box.random(100, 0)
np.save(sys.argv[2], emulator.evaluator()(points))
emulator.jacobian()(points)
assert not {"sklearn", "scipy", "numba", "dask", "xarray"} & set(sys.modules)
emulator.interval(**dict(zip(emulator.box.names, points.T)))
assert not {"sklearn", "numba", "distributed"} & set(sys.modules)
"""
    for name, emulator in {"network": network, "process": process}.items():
        emulator.save(tmp_path / name)
        subprocess.run([sys.executable, "-c", script, tmp_path / name, tmp_path / "values.npy"], check=True)
        expected = emulator.evaluator()(emulator.box.random(100, 0))
        np.testing.assert_allclose(np.load(tmp_path / "values.npy"), expected, 1e-12)


def test_the_documented_arrays_give_the_predictions(network, tmp_path):
    network.save(tmp_path)
    stored = {
        name.removeprefix("surface."): a[...] for name, a in zarr.open_group(tmp_path, mode="r").arrays()
    }
    point = network.box.random(1, 0)[0]
    units = point @ stored["frame.matrix"] + stored["frame.offset"]
    for weights in (stored["regressor.first"], *stored["regressor.hidden"]):
        units = np.tanh(np.r_[1, units] @ weights)
    targets = (
        np.r_[1, units] @ stored["regressor.readout"] @ stored["regressor.basis"] + stored["regressor.mean"]
    )
    np.testing.assert_allclose(np.exp(targets) - stored["warp.floor"] / 10, network.evaluator()(point), 1e-12)


def test_never_overwrites(polynomial, toy_table):
    with pytest.raises(gg.GhostgridError, match="already exists"):
        polynomial.save(toy_table.path)
    with pytest.raises(gg.GhostgridError, match="table"):
        gg.Emulator.load(toy_table.path)


@pytest.mark.parametrize("kind", ["network", "process", "refined"])
def test_stores_written_by_the_first_release_still_give_their_values(kind, tmp_path):
    """format1.zip must never be written again: it stands for the emulators that users have saved."""
    shutil.unpack_archive(Path(__file__).with_name("format1.zip"), tmp_path)
    emulator = gg.open(tmp_path / kind)
    with np.load(tmp_path / f"{kind}.npz") as then:
        np.testing.assert_allclose(emulator.evaluator()(then["points"]), then["values"], 1e-6, 1e-15)
        _, high = emulator.interval(
            level=0.95, **dict(zip(emulator.box.names, then["points"].T, strict=True))
        )
        np.testing.assert_allclose(np.hstack(list(high.values())), then["high"], 1e-4)
