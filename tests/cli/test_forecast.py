import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ghostgrid as gg
from ghostgrid.cli.recipes.job import read_model

RECIPE = """
[model]
preset = "literature"

[forecast]
surveys = [
    { preset = "s2cls", limit = 2, z = [1, 3] },
    { name = "=deep", band = 850, limit = 0.5, area = 1, z = [1.5, 4] },
]
bins = { start = 1, stop = 4, step = 1 }
"""
FISHER = '[forecast.fisher]\nvary = ["smhm_log_m1", "submm_offset"]\npriors = { smhm_log_m1 = 0.1 }\n'
DESIGN = '[design]\nkind = "grid"\nparameters = { submm_offset = { plus_minus = 0.1, n = 5 } }\n'
S2CLS = gg.Survey.from_preset("s2cls").replace(limit=2, z=(1, 3))


@pytest.fixture
def recipes():
    return {"plain": RECIPE, "fisher": RECIPE + FISHER, "grid": RECIPE + DESIGN}


def table_of(result):
    return pd.read_csv(io.StringIO(result.out))


def test_the_csv_holds_the_forecast_and_keeps_names_inert(cli):
    table = table_of(cli("forecast plain.toml --set sfr_offset=0.1 --csv -"))
    expected = gg.forecast(gg.Model.from_preset("literature"), S2CLS, [1, 2, 3, 4], sfr_offset=0.1)
    assert table["sample"].unique().tolist() == ["s2cls", "'=deep", "s2cls x =deep"]
    for name in expected:
        np.testing.assert_allclose(table[name][:3], expected[name][0], rtol=2e-3)


def test_text_and_plots_and_nothing_is_overwritten(cli):
    text = cli("forecast fisher.toml --plot f.png --csv f.csv").out
    assert all(words in text for words in ("# s2cls x =deep, over 1 deg2", "1-2 (part)", "conditional_sigma"))
    assert "nan" not in text
    Path("f.png").unlink()
    assert "f-fisher.png exists" in cli("forecast fisher.toml --plot f.png", status=1).err


def test_the_recipe_tabulates_and_its_table_gives_bands(cli):
    cli("tabulate grid.toml --workers 1")
    Path("sets.csv").write_text("Submm Offset\n" + "\n".join(map(str, np.linspace(-0.1, 0.1, 101))))
    bands = table_of(cli("forecast grid.toml --source grid.zarr --samples sets.csv --csv - --plot b.png"))
    exact = table_of(cli("forecast grid.toml --csv -"))
    np.testing.assert_allclose(bands[bands["quantile"] == 0.5].dndz, exact.dndz, rtol=3e-3)
    assert (bands.dndz[2] > bands.dndz[1] > bands.dndz[0]) and Path("b.png").exists()
    assert "%" in cli("forecast grid.toml --source grid.zarr --samples sets.csv").out


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("[model]", "", "Give surveys and bins"),
        (RECIPE + "fisher = true", "", "needs the parameters to vary"),
        (RECIPE + "bin = 3", "", "Did you mean 'bins'"),
        (RECIPE.replace("limit = 0.5, ", ""), "", "needs a value for 'limit'"),
        (RECIPE, "--set sfr_offset=0,1", "use --samples"),
        (RECIPE, "--samples plain.toml", "no rows of numbers"),
    ],
)
def test_mistakes(cli, text, options, message):
    Path("bad.toml").write_text(text)
    assert message in cli(f"forecast bad.toml {options}", status=1).err


def test_chains_bring_their_own_model_and_refuse_another(cli):
    model = gg.Model.from_preset("literature")
    posterior = gg.Posterior(model, "stach-870", {"submm_offset": (-0.3, 0.3)}, {"sfr_sigma": 0.25})
    gg.Chains(np.full((2, 4, 1), 0.1), *np.zeros((2, 2, 4)), np.zeros(1), posterior.describe(), {}).save(
        "c.zarr"
    )
    Path("bare.toml").write_text(RECIPE.partition('"literature"')[2])
    expected = gg.forecast(model, S2CLS, [1, 2, 3], sfr_sigma=0.25, submm_offset=0.1).dndz[0, 0].item()
    for line in ("bare.toml", "plain.toml --set sfr_sigma=0.25"):
        table = table_of(cli(f"forecast {line} --samples c.zarr --draws 4 --csv -"))
        assert table.dndz[0] == pytest.approx(expected, rel=2e-3)
    assert "sfr.sigma is 0.25, not 0.3" in cli("forecast plain.toml --samples c.zarr", status=1).err
    assert "another model" in cli("forecast bare.toml --samples c.zarr --source fiducial", status=1).err


def test_samples_that_pandas_saved_lose_their_row_numbers(cli):
    for name, index in (("plain", False), ("indexed", True)):
        pd.DataFrame({"sfr_offset": [0, 0.1], "sfr_sigma": [0.3, 0.2]}).to_csv(f"{name}.csv", index=index)
    plain, indexed = (cli(f"forecast plain.toml --samples {name}.csv").out for name in ("plain", "indexed"))
    assert plain == indexed


def test_a_missing_sample_is_named_by_its_line(cli):
    Path("sets.csv").write_text("sfr_offset,sfr_sigma\n0,0.3\n,0.2\n")
    assert (
        "line 3: the value of sfr_offset is missing"
        in cli("forecast plain.toml --samples sets.csv", status=1).err
    )


def test_a_recipes_observable_takes_a_survey_of_its_own(cli):
    observable = '[observables.b]\nkind = "bias"\nsurvey = { preset = "s2cls", limit = 2 }\nat = [2]\n'
    Path("own.toml").write_text(observable + DESIGN)
    expected = gg.Model.from_preset().predict(gg.Bias(S2CLS, at=[2])).item()
    assert table_of(cli("predict own.toml --csv -")).value.item() == pytest.approx(expected)


def test_a_recipe_switches_the_models_options(cli):
    Path("options.toml").write_text('[model]\nsubhalos = true\nlensing = true\nbias = "sheth_tormen99"\n')
    options = {
        "subhalos": gg.TinkerWetzel10Subhalos(),
        "lensing": gg.StrongLensing(),
        "bias": gg.ShethTormen99Bias(),
    }
    assert read_model("options.toml").describe() == gg.Model.from_preset().replace(**options).describe()


def test_every_short_name_of_predict_is_answered_and_drawn(cli):
    names = cli("predict fiducial", status=1).err.partition("Choose from: ")[2].strip(".\n").split(", ")
    assert {"K", "hi_mass", "tully_fisher", "r_counts", "euclid_bias"} < set(names)
    table = table_of(cli(f"predict fiducial {' '.join(names)} --csv -"))
    assert (table.groupby("output").value.max() > 0).sum() == len(names)
    cli("predict fiducial mass_sfr_plane tully_fisher emu_bias hi_density --plot some.png")
    assert Path("some.png").exists()
