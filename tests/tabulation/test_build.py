import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import ghostgrid as gg
from ghostgrid.storage import store
from ghostgrid.tabulation.building.estimate import estimate
from tests.tabulation.toys import GRID, OUTPUTS, RANGES, SOBOL, Toy, X, contents

PROBES = 4


def build(path, toy=None, design=SOBOL, outputs=OUTPUTS, **options):
    return gg.tabulate(toy or Toy(), outputs, design, path, workers=1, **options)


@pytest.mark.parametrize("design", [SOBOL, GRID])
@pytest.mark.parametrize("consolidated", [None, False])
def test_plain_xarray_reads_values_at_their_coordinates(path, design, consolidated):
    table = build(path, design=design, chunk=10)
    data = xr.open_zarr(path, consolidated=consolidated).load()
    xr.testing.assert_allclose(data.curve, np.exp(data.a - data.b * data.curve_x))
    assert data.curve.units == "Mpc-3" and data.a.long_name == "a"
    xr.testing.assert_equal(table.to_xarray(), data)
    np.testing.assert_array_equal(table.points(), design.points())
    np.testing.assert_array_equal(table.values(), np.column_stack([*Toy()(design.points()).values()]))


def test_a_finished_table_is_neither_recomputed_nor_touched(path):
    build(path)
    times = {file: file.stat().st_mtime_ns for file in path.rglob("*")}
    build(path, toy := Toy())
    assert toy.sets == PROBES and times == {file: file.stat().st_mtime_ns for file in path.rglob("*")}


def test_an_interrupted_build_is_refused_and_resumes(path, clean):
    def interrupt(done, total):
        if done >= 96:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build(path, progress=interrupt)
    with pytest.raises(gg.GhostgridError, match=r"unfinished, with \d+ of its"):
        gg.open(path)
    seen = []
    build(path, toy := Toy(), progress=lambda done, total: seen.append((done, total)))
    assert toy.sets == PROBES + 256 - 96 and contents(path) == clean
    assert seen == sorted(seen) and seen[-1] == (256, 256)


def flip(file):
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 4
    file.write_bytes(data)


DAMAGE = {
    "deleted": lambda file: file.unlink(),
    "emptied": lambda file: file.write_bytes(b""),
    "truncated": lambda file: file.write_bytes(file.read_bytes()[:-9]),
    "flipped": flip,
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    "key", ["curve/c.3.0", "a/c.0", "curve_x/c.0", "curve/zarr.json", "zarr.json", "_seal/zarr.json"]
)
def test_damage_is_refused_named_and_repaired(path, clean, damage, key):
    build(path)
    DAMAGE[damage](path / key)
    with pytest.raises(gg.GhostgridError, match="tabulate again"):
        gg.open(path)
    (problem,) = gg.verify(path).problems
    assert key in problem or "no seal" in problem
    build(path, toy := Toy())
    assert contents(path) == clean and toy.sets == PROBES + 8 * (key == "curve/c.3.0")


def test_a_sound_chunk_in_the_wrong_place_is_damage(path, clean):
    build(path)
    shutil.copy(path / "curve/c.1.0", path / "curve/c.2.0")
    assert "curve/c.2.0" in gg.verify(path).problems[0]
    build(path)
    assert contents(path) == clean


def test_a_large_table_checks_each_chunk_as_it_is_read(path, monkeypatch):
    monkeypatch.setattr(store, "CHECKED_ON_OPENING", 0)
    build(path, design=GRID)
    flip(path / "curve/c.0.0.0")
    table = gg.open(path)
    for read in (lambda: table.predict("curve", a=0, b=1), table.values, table.to_xarray().load):
        with pytest.raises(gg.GhostgridError, match="curve/c.0.0.0 fails its checksum"):
            read()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"design": GRID}, "design is 'sobol', not 'grid'"),
        ({"design": gg.Sobol(RANGES, 256, seed=1)}, "design.seed is 0, not 1"),
        ({"design": gg.Sobol({**RANGES, "a": (0, 2)}, 256)}, "design.ranges.a"),
        ({"design": gg.Sobol(dict(reversed(RANGES.items())), 256)}, "design.ranges"),
        ({"design": gg.Sobol(RANGES, 128)}, "not shrink"),
        ({"outputs": OUTPUTS[:1]}, "observables"),
        ({"outputs": [OUTPUTS[0].replace(at={"x": X + 1}), OUTPUTS[1]]}, "observables.curve.at.x"),
        ({"toy": Toy(scale=1.0001)}, "model was edited"),
        ({"toy": lambda theta: Toy()(theta)}, "source.function"),
    ],
)
def test_another_recipe_is_refused(path, clean, change, message):
    build(path)
    with pytest.raises(gg.GhostgridError, match=message):
        build(path, **change)
    assert contents(path) == clean


def test_a_folder_that_is_not_ours_is_left_alone(tmp_path):
    xr.Dataset({"curve": ("x", X)}).to_zarr(tmp_path / "theirs.zarr", consolidated=False)
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    for taken in (tmp_path, tmp_path / "theirs.zarr", tmp_path / "notes.txt"):
        with pytest.raises(gg.GhostgridError, match="not a ghostgrid store"):
            build(taken)
    assert contents(tmp_path) == before


def test_a_builder_stops_if_another_table_takes_its_place(path):
    def replace(done, total):
        if done == 8:
            shutil.rmtree(path)
            build(path, Toy(scale=2))

    with pytest.raises(gg.GhostgridError, match="Another build changed"):
        build(path, progress=replace)
    np.testing.assert_array_equal(gg.open(path).values("curve"), Toy(scale=2)(SOBOL.points())["curve"])


def test_a_failing_set_is_reported_and_the_rest_is_kept(path, clean):
    a, b = SOBOL.points()[77].tolist()
    with pytest.raises(gg.GhostgridError, match=f"a = {a}, b = {b}: ArithmeticError: no convergence"):
        build(path, Toy(fails_at=a))
    build(path, toy := Toy())
    assert toy.sets == PROBES + 8 and contents(path) == clean


def test_nan_is_a_failure(path):
    def function(theta):
        return np.where((theta == (1, 3)).all(axis=1), np.nan, 1.0)

    with pytest.raises(gg.GhostgridError, match="nan for a = 1.0, b = 3.0"):
        build(path, function, GRID, gg.Output("y"))


def test_a_sobol_table_grows_into_the_one_built_at_once(path, clean):
    build(path, design=gg.Sobol(RANGES, 100), chunk=8)
    build(path, toy := Toy())
    assert toy.sets == PROBES + 256 - 96 and contents(path) == clean


def test_an_extension_can_be_given_up(path):
    first = build(path, design=gg.Sobol(RANGES, 100), chunk=8).values()
    with pytest.raises(gg.GhostgridError, match="no convergence"):
        build(path, Toy(fails_at=SOBOL.points()[200, 0]))
    with pytest.raises(gg.GhostgridError, match="unfinished"):
        gg.open(path)
    np.testing.assert_array_equal(build(path, design=gg.Sobol(RANGES, 100)).values(), first)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"outputs": gg.Output("y", at={"x": np.arange(9e4)}), "design": gg.Sobol(RANGES, 2**30)}, "TiB"),
        ({"design": gg.Sobol(RANGES, 2**22), "chunk": 1}, "files"),
        ({"toy": lambda theta: theta[0], "outputs": gg.Output("y")}, "one in each row"),
        ({"toy": lambda theta: {"curve": theta}}, "without 'total'"),
        ({"toy": "fiducial"}, "a Model or a function"),
        ({"outputs": ["curve"]}, "Label what the function returns"),
        ({"outputs": {"../y": OUTPUTS[1]}}, "cannot name an array"),
        ({"outputs": {"A": OUTPUTS[1]}}, "used twice"),
        ({"outputs": {"p": OUTPUTS[1], "q": OUTPUTS[1]}}, "same label"),
        ({"design": RANGES}, "a Grid or a Sobol"),
        ({"client": "tcp://127.0.0.1:1"}, "distributed.Client"),
    ],
)
def test_bad_requests_write_nothing(path, change, message):
    with pytest.raises(gg.GhostgridError, match=message):
        build(path, **change)
    assert not path.exists()


def test_a_table_larger_than_the_disk_is_refused(path, monkeypatch):
    usage = shutil.disk_usage(path.parent)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(gg.GhostgridError, match="GB free"):
        build(path)


def test_an_fsspec_store_holds_the_same_table(tmp_path):
    url = f"memory://{tmp_path.name}/table.zarr"
    build(url)
    assert gg.verify(url).ok
    np.testing.assert_array_equal(gg.open(url).values("total")[:, 0], Toy()(SOBOL.points())["total"])


def test_an_estimate_gives_the_size_and_chunks_of_the_real_build(path):
    expected = estimate(Toy(pause=0.01), OUTPUTS, SOBOL)
    assert expected.bytes == build(path).to_xarray().nbytes
    assert expected.chunks == len(list(path.glob("curve/c.*"))) == 256 / expected.chunk_sets
    assert expected.core_seconds >= 0.01 * expected.chunks
    assert expected.seconds(1000) == expected.core_seconds / expected.chunks


def test_a_sobol_table_points_to_the_emulator(path):
    table = build(path)
    for ask in (lambda: table.predict("curve"), lambda: table.lookup("curve", a=0.5, b=2)):
        with pytest.raises(gg.GhostgridError, match="Emulator.fit"):
            ask()


def test_a_data_frame_is_read_by_the_names_of_its_columns(path):
    def function(theta):
        return pd.DataFrame({"b_": theta[:, 1], "a_": theta[:, 0]})

    table = build(path, function, outputs=[gg.Output("a_"), gg.Output("b_")])
    np.testing.assert_array_equal(table.values(), SOBOL.points())


def test_a_function_may_return_the_same_array_every_time(path):
    scratch = np.empty(512)

    def function(theta):
        return np.add(*theta.T, out=scratch[: len(theta)])

    table = build(path, function, GRID, gg.Output("y"))
    assert gg.validate(table, 300, function).attrs["worst"] < 1e-3


def test_a_progress_that_cannot_be_called_is_refused_before_writing(path):
    with pytest.raises(gg.GhostgridError, match="progress must be a function"):
        build(path, progress=True)
    assert not path.exists()
