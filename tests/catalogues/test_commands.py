import shlex

import numpy as np
import pandas as pd
import pytest

import ghostgrid as gg
from ghostgrid.cli import main


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(line))
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return out + err

    return run


def test_mock_of_a_file_is_what_python_gives(cli, tmp_path, model):
    (tmp_path / "halos.csv").write_text("id,M\n1,70\n2,-99\n3,700\n")
    out = cli("mock halos.csv -o a.fits --mhalo 'M:1e10 Msun/h' --h 0.7 -z 2 --seed 4 -s sfr_offset=0.1")
    assert "3 rows" in out
    assert "1 have a missing" in out
    expected = gg.populate(model.with_params(sfr_offset=0.1), {"log_mhalo": [12, np.nan, 13], "z": 2}, seed=4)
    np.testing.assert_allclose(gg.read_catalogue("a.fits").log_sfr, expected.log_sfr)
    assert "never overwritten" in cli("mock halos.csv -o a.fits", 1)
    assert "--mhalo 'M:Msun'" in cli("mock halos.csv -o b.fits --mhalo M -z 0", 1)
    assert "does not apply to a file" in cli("mock halos.csv -o b.fits --volume 1", 1)


def test_from_a_cone_to_refits_named_in_a_recipe(cli, tmp_path, model):
    cli("mock --area 0.05 -z 1,3 --min-log-mhalo 11 -o cone.parquet")
    assert "log_alpha" in cli("refit submm cone.parquet -o fits/submm.json")
    assert "cdf_gap" in cli("refit optical cone.parquet -o fits/optical.json")
    (tmp_path / "fits/mine.toml").write_text(
        '[model]\nsubmm = "submm.json"\noptical = "optical.json"\n[model.parameters]\nsubmm_sigma = 0.2\n'
    )
    cli("mock -m fits/mine.toml --volume 1e3 --min-log-mhalo 11 -o box.zarr")
    used = gg.read_catalogue("box.zarr").attrs["model"]
    assert str(gg.Refit.load("fits/submm.json").values["beta"]) in used
    assert str(gg.Refit.load("fits/optical.json").values["r_c0"]) in used
    (tmp_path / "wrong.toml").write_text('[model]\noptical = "fits/submm.json"\n')
    assert "not of optical" in cli("mock -m wrong.toml --volume 1 --min-log-mhalo 11 -o c.csv", 1)

    cli("paint cone.parquet -o painted.csv --relation fits/submm.json")
    painted = pd.read_csv("painted.csv", comment="#").query("flux_870 > 0")
    assert np.log10(painted.input_flux_870 / painted.flux_870).std() == pytest.approx(0.061, rel=0.05)

    cli("count cone.parquet s870 -z 1,3 --bins 0.2,0.5,1 --csv counts.csv --plot counts.png")
    counts = pd.read_csv("counts.csv")
    assert (abs(counts.value - counts.model) < 4 * counts.error_high).all()
    assert (tmp_path / "counts.png").stat().st_size > 5000


def test_count_compares_a_mock_with_the_model_that_made_it(cli, tmp_path):
    cli("mock --volume 1e4 --min-log-mhalo 11 -z 0 -m literature -s sfr_offset=0.3 -o box.parquet")
    cli("count box.parquet radio --bins 21,22,23 --csv counted.csv")
    model = gg.Model.from_preset("literature").with_params(sfr_offset=0.3)
    expected = model.predict(gg.LuminosityFunction("radio", bins=[21, 22, 23]))
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "counted.csv", comment="#")["model"], expected, rtol=1e-3
    )


def test_count_takes_the_redshift_of_a_single_snapshot(cli):
    cli("mock --volume 1e3 --min-log-mhalo 11 -z 0.5 -o box.fits")
    assert cli("count box.fits r --bins=-21,-19") == cli("count box.fits r --bins=-21,-19 -z 0.5")
