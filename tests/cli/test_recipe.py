from pathlib import Path

import numpy as np
import pytest

import ghostgrid as gg
from ghostgrid.cli.inputs.ranges import expand, parse_numbers
from ghostgrid.cli.options import DEFAULT_RECIPE
from ghostgrid.cli.recipes.job import read_recipe

REFERENCE = Path(__file__).parents[1] / "reference"


@pytest.fixture
def edited(tmp_path, recipes):
    def read(old, new, name="small"):
        assert old in recipes[name]
        (tmp_path / "a.toml").write_text(recipes[name].replace(old, new, 1), encoding="utf-8")
        return read_recipe(tmp_path / "a.toml")

    return read


def test_each_default_parameter_moves_some_output_by_30_percent():
    recipe = read_recipe(DEFAULT_RECIPE)
    names, box = recipe.design.names, recipe.design.box
    assert len(names) >= 8
    evaluate = recipe.model.evaluator(recipe.observables, names)
    centre = np.array([recipe.model.params[name] for name in names])
    assert (box.low < centre).all()
    assert (centre < box.high).all()
    usual = evaluate(centre)
    # Only values that a survey could measure count: the far tails move with anything.
    measurable = usual > np.concatenate([np.full(o.size, 1e3 * o.floor) for o in recipe.observables.values()])
    for column, name in enumerate(names):
        ends = np.where(np.arange(len(names)) == column, [box.low, box.high], centre)
        assert np.abs(evaluate(ends) / usual - 1)[:, measurable].max() > 0.3, name


def test_relative_ranges_follow_the_recipes_own_values(edited):
    recipe = edited("[observables.r]", "parameters = { smhm_norm = 0.044 }\n[observables.r]")
    assert recipe.design.box.to_dict()["smhm_norm"] == [pytest.approx(0.04), pytest.approx(0.0484), "log"]
    grid = edited("factor = 1.2, n = 7", "plus_minus = 0.01, n = 3", "grid")
    np.testing.assert_allclose(
        grid.design.axes["smhm_norm"] - grid.model.params["smhm_norm"], [-0.01, 0, 0.01], atol=1e-14
    )


def test_paths_start_at_the_recipe(edited, tmp_path):
    (tmp_path / "hmf.csv").write_bytes((REFERENCE / "halo_mass_function.csv").read_bytes())
    recipe = edited("[model]", '[model]\nhalos = "hmf.csv"\ntolerance = 1e-4')
    assert isinstance(recipe.model.chain.halos, gg.TabulatedHalos)
    assert recipe.model.tolerance == 1e-4
    assert recipe.table == str(tmp_path / "a.zarr")


def test_a_power_spectrum_replaces_the_built_in_one(edited):
    recipe = edited("[model]", f"[model]\npower = '{REFERENCE / 'camb_matterpower_z0.dat'}'")
    assert isinstance(recipe.model.chain.halos.power, gg.TabulatedPower)


def test_short_forms_work_inside_a_joint_function(edited):
    joint = """[observables.both]
    kind = "joint_luminosity_function"
    first = { kind = "luminosity_function", band = "g", at = { start = -22, stop = -20, n = 3 } }
    second = { kind = "luminosity_function", band = "radio", at = [21, 22] }
    [design]"""
    assert edited("[design]", joint).observables["both"].first == gg.LuminosityFunction(
        "g", at=[-22, -21, -20]
    )


def test_recipes_as_windows_saves_them(tmp_path, recipes):
    path, text = tmp_path / "a.toml", recipes["small"].replace("\n", "\r\n")
    path.write_bytes(text.encode("utf-8-sig"))
    assert read_recipe(path).design.size == 64
    path.write_bytes(text.encode("utf-16"))
    with pytest.raises(gg.GhostgridError, match="not text in UTF-8"):
        read_recipe(path)


def test_secrets_stay_out_of_a_recipes_repr(edited):
    recipe = edited(
        "[model]", '[table]\npath = "s3://b/t.zarr"\nstorage_options = { secret = "hush" }\n[model]'
    )
    assert (recipe.table, recipe.storage_options) == ("s3://b/t.zarr", {"secret": "hush"})
    assert "hush" not in repr(recipe)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[design]", "[desing]", "Did you mean 'design'"),
        ("[design]", "[priors]", "for `ghostgrid fit`"),
        ("preset", "presett", "Did you mean 'preset'"),
        ("literature", "litterature", "Did you mean 'literature'"),
        ('"r"', '"R"', r"\[observables.r\].*Did you mean 'r'"),
        ("band", "bnad", "Did you mean 'band'"),
        ("luminosity_function", "luminosity", "Did you mean 'luminosity_function'"),
        ("sfr_offset", "sfr_ofset", "Did you mean 'sfr_offset'"),
        ("[model]", "[model]\nparameters = { sfr_sgima = 0.2 }", "Did you mean 'sfr_sigma'"),
        ("step", "stepp", "Did you mean 'step'"),
        ("factor", "facter", "smhm_norm.*Did you mean 'factor'"),
        ("gama-r", "gamma-r", "Did you mean 'gama-r'"),
        ("0.25", "0.3", "miss -17"),
        ("0.25", "1e9", "miss -17"),
        ("0.25", "0", "step = 0"),
        ("0.25", "1e-12", "more than 100,000"),
        ("[-0.1, 0.1]", "[-9, 0.1]", "sfr_offset = -9"),
        ("[-0.1, 0.1]", "[0.1, -0.1]", "low < high"),
        ("[-0.1, 0.1]", "0.1", "sfr_offset"),
        ("[-0.1, 0.1]", "{ factor = 2 }", "Use plus_minus"),
        ("n = 64", "n = 6.4", "whole number"),
        ("n = 64", 'n = 64\nkind = "grid"', "grid"),
        ("n = 64", "n = ", "not valid TOML.*line 11"),
        ("n = 64", "n = 4,096", "line 11.*n = 4096"),
        ("n = 64", "n = 64\nn = 32", "each key once"),
        ("n = 64", "n =\N{NO-BREAK SPACE}64", "line 11.*NO-BREAK SPACE"),
        ('"r"', "\N{LEFT DOUBLE QUOTATION MARK}r\N{RIGHT DOUBLE QUOTATION MARK}", "LEFT DOUBLE QUOTATION"),
        ("[model]", "```toml\n[model]", "backticks"),
        ("[model]", '[model]\nhalos = "C:\\Users\\hmf.csv"', "single quotes"),
        ("[model]", '[table]\npath = "out\\table.zarr"\n[model]', "control character.*single quotes"),
        ("[model]", '[table]\npath = "~no-such-user/t.zarr"\n[model]', "home folder"),
        ("[model]", "emulator = 3\n[model]", "must be a table"),
        ("[model]", "[emulator]\ntolerance = 1\n[model]", "tolerance = 1"),
        ("[model]", "[model]\nhalos = 3", "path in quotes"),
        ("[model]", '[model]\nhalos = "none.csv"', "none.csv"),
        ("[model]", '[model]\nhalos = "a"\npower = "b"', "not both"),
        ("[observables.r]", '[observables."<r>"]', "letters, digits"),
    ],
)
def test_mistakes_are_named(edited, old, new, message):
    with pytest.raises(gg.GhostgridError, match=f"a.toml.*{message}"):
        edited(old, new)


def test_stepped_arrays_hold_the_numbers_that_one_would_type():
    rng = np.random.default_rng(0)
    for start, step, n in rng.integers([-3000, 1, 2], [3000, 50, 200], (200, 3)).tolist():
        typed = [(start + i * step) / 100 for i in range(n)]
        assert expand({"start": typed[0], "stop": typed[-1], "step": step / 100}).tolist() == typed


def test_numbers_on_the_command_line():
    assert parse_numbers("--at", "-21") == -21
    assert parse_numbers("--at", "1, 2,5") == [1, 2, 5]
    assert parse_numbers("--at", "-20:-22:1").tolist() == [-20, -21, -22]
    for text in ("", "1:2", "a", "1;2"):
        with pytest.raises(gg.GhostgridError, match="--at takes"):
            parse_numbers("--at", text)
