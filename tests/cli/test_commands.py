import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ghostgrid as gg
from ghostgrid.cli.options import DEFAULT_RECIPE

PNG = b"\x89PNG"


def csv_of(text):
    return pd.read_csv(io.StringIO(text))


def test_version(cli):
    assert cli("--version").out == f"ghostgrid {gg.__version__}\n"


def test_init_writes_the_default_recipe_once(cli):
    cli("init")
    assert Path("recipe.toml").read_bytes() == DEFAULT_RECIPE.read_bytes()
    assert "exists" in cli("init small.toml", status=1).err


def test_predict_gives_the_models_values_in_each_form(cli):
    r = gg.LuminosityFunction("r", at=[-22, -21], z=[0, 1], population="passive")
    exact = gg.Model.from_preset("literature").predict(r, smhm_norm=[0.03, 0.04], sfr_sigma=0.2)
    line = "predict literature r --at -22,-21 -z 0,1 --population passive"
    line += " -s smhm_norm=0.03,0.04 -s sfr_sigma=0.2"
    table = csv_of(cli(f"{line} --csv -").out)
    np.testing.assert_allclose(table.value, exact.values.ravel(), rtol=1e-12)
    row = table.query("smhm_norm == 0.04 and redshift == 1 and magnitude == -22")
    assert row.value.item() == pytest.approx(exact[1, 1, 0].item())
    np.testing.assert_allclose(
        np.loadtxt(io.StringIO(cli(line).out), skiprows=2)[:, -1], table.value, rtol=1e-5
    )
    cli(f"{line} --csv a.csv")
    assert csv_of(Path("a.csv").read_text()).equals(table)


def test_predict_averages_over_bins(cli):
    exact = gg.Model.from_preset().predict(gg.LuminosityFunction("r", bins=[-22, -21, -20]))
    table = csv_of(cli("predict fiducial r --bins -22:-20:1 --csv -").out)
    np.testing.assert_allclose(table.value, exact, rtol=1e-12)
    assert table.magnitude_low.tolist() == [-22, -21]
    cli("predict fiducial r --bins -22,-21 --at -20", status=1)


def test_info_describes_chains(cli):
    shutil.unpack_archive(Path(__file__).parents[1] / "inference" / "format1.zip", "fit")
    store = min(Path("fit").rglob("zarr.json"), key=lambda path: len(path.parts)).parent
    assert f"Chains of {gg.Chains.load(store).names[0]}" in cli(f"info {store}").out


def test_outputs_with_different_axes_share_one_csv(cli):
    table = csv_of(cli("predict fiducial radio s652 sfr_density --csv -").out).groupby("output")
    assert table.get_group("s652").flux.notna().all()
    assert table.get_group("s652").log_luminosity.isna().all()
    assert set(table.get_group("radio").units) == {"Mpc-3 dex-1"}


def test_files_are_replaced_only_on_request(cli):
    Path("a.png").write_text("mine")
    assert "--overwrite" in cli("predict small.toml --plot a.png", status=1).err
    assert Path("a.png").read_text() == "mine"
    cli("predict small.toml --plot a.png --overwrite")
    assert Path("a.png").read_bytes().startswith(PNG)


def test_compare_prints_the_chi_squared(cli):
    data = gg.load_data("stach-870")
    expected = data.chi_squared(gg.Model.from_preset().predict(data.observable, dustmass_offset=0.1), 0.05)
    out = cli(
        "compare fiducial stach-870 stach-870-cumulative -s dustmass_offset=0.1 --floor 0.05 --plot c.pdf"
    ).out
    assert f" {expected:.1f} " in out.splitlines()[1]
    assert "(correlated)" in out.splitlines()[2]
    assert Path("c.pdf").read_bytes().startswith(b"%PDF")


def test_compare_converts_the_data_to_the_sources_h(cli):
    model = gg.Model.from_preset().with_params(cosmology_h=0.8)
    expected = gg.compare(model, gg.load_data("gama-r-fit", h=0.8)).median_offset
    assert f"{expected:.3f} dex" in cli("compare fiducial gama-r-fit -s cosmology_h=0.8").out


def test_data_lists_and_prints(cli):
    states = {line.split()[0]: line.split()[1] for line in cli("data").out.splitlines()}
    assert (states["gama-r"], states["gama-r-fit"]) == ("to", "ready")
    assert "385.3" in cli("data stach-870-cumulative").out


def test_a_dry_run_writes_nothing(cli):
    Path("small.toml").write_text(
        Path("small.toml").read_text() + '[cluster]\nkind = "slurm"\njobs = 5\ncores = 4\nmemory = "8GB"'
    )
    pytest.importorskip("dask_jobqueue")
    out = cli("tabulate small.toml --dry-run").out
    assert "64, of 21 values each" in out
    assert "on 20 cores" in out
    assert not Path("small.zarr").exists()


def test_a_grid_table_from_building_to_repair(cli):
    cli("tabulate grid.toml")
    assert "grid, 7 parameter sets" in cli("info grid.zarr").out
    lookup, exact = (
        csv_of(cli(f"predict {name} smf --at 10.05 --csv -").out) for name in ("grid.zarr", "grid.toml")
    )
    np.testing.assert_allclose(lookup.value, exact.value, rtol=1e-3)
    assert "95th percentile" in cli("validate grid.zarr --points 50 --tolerance 0.01").out

    chunk = next(
        path for path in Path("grid.zarr/smf").rglob("*") if path.is_file() and path.name != "zarr.json"
    )
    chunk.unlink()
    assert "smf" in cli("verify grid.zarr", status=1).out
    cli("predict grid.zarr", status=1)
    cli("tabulate grid.toml")
    assert "sound" in cli("verify grid.toml").out


def test_an_emulator_from_training_to_use(cli):
    cli("tabulate small.toml -o t.zarr")
    assert "sobol, 64" in cli("info t.zarr").out
    for command in ("predict", "validate"):
        assert "ghostgrid train" in cli(f"{command} t.zarr", status=1).err
    cli("train t.zarr --method gp")
    assert "gp" in cli("info emulator.zarr").out
    assert "emulator.zarr" in cli("train t.zarr", status=1).err

    table = csv_of(cli("predict emulator.zarr --csv -").out)
    assert ((table.low68 <= table.value) & (table.value <= table.high68)).all()
    assert "-22.1" in cli("predict emulator.zarr --at -22.1", status=1).err
    assert " of 15 " in cli("compare emulator.zarr gama-r-fit").out

    missed = cli("validate emulator.zarr --points 100 --tolerance 1e-8 --plot e.png --csv e.csv", status=1)
    assert "misses the tolerance" in missed.err
    assert Path("e-worst.png").read_bytes().startswith(PNG)
    np.testing.assert_allclose(
        csv_of(Path("e.csv").read_text()).p95, gg.validate(gg.open("emulator.zarr"), 100).p95
    )

    assert "smhm_norm" in cli("explore emulator.zarr --plot s.png").out
    cli("explore small.toml --sweep r --plot w.png")
    assert Path("w.png").read_bytes().startswith(PNG)


def test_training_to_a_goal_says_whether_it_got_there(cli):
    cli("train small.toml --goal 0.01 -o met.zarr")
    assert gg.validate(gg.open("met.zarr"), 100).attrs["p95"] < 0.01
    assert "--budget" in cli("train grid.toml --goal 1e-8 --budget 0 -o missed.zarr", status=1).err
    assert gg.verify("missed.zarr").ok


def test_training_on_a_users_runs(cli):
    a, b = np.random.default_rng(0).uniform(1, 2, (2, 60))
    pd.DataFrame({"a": a, "b": b, "mass": a * b**2}).to_csv("runs.csv", index=False)
    assert "cross-validated" in cli("train runs.csv --parameters a,b").out
    table = csv_of(cli("predict emulator.zarr -s a=1.5 -s b=1.2 --csv -").out)
    assert table.value.item() == pytest.approx(1.5 * 1.2**2, rel=0.01)
    assert "made from" in cli("info emulator.zarr").out
    cli("validate emulator.zarr --tolerance 0.05 --plot e.png")
    cli("explore emulator.zarr --plot s.png")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run absent.toml", "ghostgrid init"),
        ("run small.toml -o small.toml", "small.toml"),
        ("info fiducal", "Did you mean 'fiducial'"),
        ("info absent.zarr", "absent.zarr"),
        ("predict fiducial", "Name what to predict"),
        ("predict fiducial raido", "Did you mean 'radio'"),
        ("predict fiducial s1100", "1100"),
        ("predict fiducial r -s sfr_sgima=0.2", "Did you mean 'sfr_sigma'"),
        ("predict fiducial r -s sfr_sigma", "NAME=VALUE"),
        ("predict fiducial r -s sfr_sigma=nan", "sfr_sigma"),
        ("predict fiducial r -s sfr_sigma=0.2 -s sfr_sigma=0.3", "twice"),
        ("predict fiducial r -s sfr_sigma=0.2,0.3 --plot a.png", "one number"),
        ("predict fiducial r --plot a.doc", "must end in"),
        ("predict fiducial r --csv small.toml/a.csv", "Cannot write"),
        ("predict fiducial r g -s sfr_offset=0:0.9:0.00001", "limit is 2,000,000"),
        ("predict bull2017 r -z 1", "z = "),
        ("compare fiducial gama-x", "Did you mean"),
        ("compare fiducial gama-r", "GHOSTGRID_DATA"),
        ("compare fiducial gama-r-fit -s cosmology_h=0.6,0.7", "one number"),
        ("explore fiducial", "no ranges"),
        ("explore small.toml --sweep r", "--plot"),
        ("predict fiducial r -s sfr_sigma=0.2,0.3 -s smhm_sigma=0.1,0.2,0.3", "advance together"),
        ("train small.toml -o small.toml/e.zarr", "is not a folder"),
        ("train runs.csv", "--parameters"),
        ("train small.toml --budget 5", "--goal"),
        ("train runs.csv --parameters a --goal 0.01", "new points"),
        ("train small.toml --parameters a", "for a CSV"),
        ("train small.toml --method GP", "Did you mean 'gp'"),
        ("tabulate small.toml --workers 0", "workers"),
        ("validate a.zarr --tolerance 5", "fraction"),
        ("init a.txt", ".toml"),
    ],
)
def test_a_mistake_gets_one_message(cli, line, message):
    result = cli(line, status=1)
    assert message in result.err.partition("Error: ")[2]
    assert not result.out
