import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import zarr

import ghostgrid as gg
from ghostgrid.storage import load_arrays, read_header, save_arrays
from ghostgrid.storage.arrays import Array, assemble
from ghostgrid.storage.folder import folder_at

ARRAYS = {
    "weights": np.random.default_rng(0).normal(size=(5, 3)).astype("f4"),
    "layer/bias": np.arange(4.0),
    "count": np.array(3),
    "mask": np.array([True, False]),
    "nothing": np.zeros((0, 2)),
}


@pytest.fixture
def path(tmp_path):
    save_arrays(tmp_path / "saved.zarr", "emulator", ARRAYS, {"note": "é\n"})
    return tmp_path / "saved.zarr"


def test_arrays_and_header_come_back(path):
    arrays, header = load_arrays(path, "emulator")
    assert header["note"] == "é\n" and header["versions"]["numpy"] == np.__version__
    assert arrays.keys() == ARRAYS.keys()
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(arrays[name], array, strict=True)


@pytest.mark.parametrize("consolidated", [True, False])
def test_zarr_itself_reads_the_arrays(path, consolidated):
    group = zarr.open_group(path, mode="r", use_consolidated=consolidated)
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(group[name][...], array)


def test_no_flipped_bit_in_any_file_goes_unnoticed(path):
    rng = np.random.default_rng(1)
    for file in [file for file in path.rglob("*") if file.is_file()]:
        sound = file.read_bytes()
        for position in rng.choice(len(sound), 25):
            flipped = bytearray(sound)
            flipped[position] ^= 1 << rng.integers(8)
            file.write_bytes(flipped)
            with pytest.raises(gg.GhostgridError):
                load_arrays(path, "emulator")
        file.write_bytes(sound)
    assert gg.verify(path).ok


def test_nothing_is_overwritten(path, tmp_path):
    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis" / "draft.tex").write_text("words")
    for taken in (path, tmp_path / "thesis", tmp_path / "thesis" / "draft.tex"):
        with pytest.raises(gg.GhostgridError, match="never overwritten"):
            save_arrays(taken, "emulator", {"x": np.ones(1)}, {})
    assert (tmp_path / "thesis" / "draft.tex").read_text() == "words" and gg.verify(path).ok


@pytest.mark.parametrize("remote", [False, True])
def test_one_of_many_savers_wins(tmp_path, remote):
    path = f"memory://{tmp_path.name}" if remote else tmp_path / "race.zarr"

    def save(i):
        try:
            save_arrays(path, "emulator", {"x": np.full(1000, i)}, {})
        except gg.GhostgridError:
            return None
        return i

    with ThreadPoolExecutor(1 if remote else 8) as pool:
        (winner,) = [i for i in pool.map(save, range(8)) if i is not None]
    assert (load_arrays(path, "emulator")[0]["x"] == winner).all()
    assert not list(tmp_path.glob(".*"))


def test_a_newer_format_is_refused_by_name(path):
    root = json.loads((path / "zarr.json").read_text())
    root["attributes"]["ghostgrid_format"] = 7
    (path / "zarr.json").write_text(json.dumps(root))
    for read in (gg.open, gg.verify, read_header):
        with pytest.raises(gg.GhostgridError, match="format 7.*Upgrade"):
            read(path)


def test_other_things_are_named_for_what_they_are(path, tmp_path):
    zarr.create_group(tmp_path / "foreign.zarr")
    for wrong, message in [
        (tmp_path / "absent", "no table or emulator"),
        (tmp_path / "foreign.zarr", "not a ghostgrid store"),
        (path / "zarr.json", "not a ghostgrid store"),
        (3, "path must name"),
        ("nonsense://x", "Cannot reach"),
    ]:
        with pytest.raises(gg.GhostgridError, match=message):
            gg.open(wrong)
    with pytest.raises(gg.GhostgridError, match="'emulator', not 'table'"):
        gg.Table(path)


def test_messages_leave_out_a_password():
    assert folder_at("memory://me:secret@host/t.zarr").name == "memory://host/t.zarr"


def test_any_region_assembles_from_its_chunks():
    rng = np.random.default_rng(2)
    for _ in range(50):
        whole = rng.random(rng.integers(1, 9, size=3))
        array = Array("a", whole.shape, tuple(rng.integers(1, 6, size=3).tolist()), ("x", "y", "z"))
        files = {index: array.encode(whole[array.region(index)]) for index in array.indices()}
        region = tuple(slice(*np.sort(rng.choice(n + 1, 2, replace=False))) for n in whole.shape)
        out = np.empty_like(whole[region])
        assemble(out, region, array.chunks, lambda i, array=array, files=files: array.decode(files[i], i))
        np.testing.assert_array_equal(out, whole[region])


def test_loading_imports_no_heavy_library(path):
    code = (
        f"import sys, ghostgrid.storage as s; s.load_arrays({str(path)!r}, 'emulator');"
        "print({'dask', 'numba', 'xarray', 'zarr', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
