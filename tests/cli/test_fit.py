from pathlib import Path

import numpy as np
import pytest

import ghostgrid as gg

RECIPE = """
[model]
preset = "literature"

[priors]
smhm_norm = { factor = 1.5 }
smhm_log_m1 = { mean = 11.6, sigma = 0.3 }

[data.mine]
file = "smf.csv"
kind = "mass_function"
z = 0
x = "log_m"
width = 0.2
y = "phi"
error = "error"
log_y = false
h = 0.67
per = "dex"
imf = "chabrier"
range = [9.2, 12]

[data.gama-r-fit]
fit = false
floor = 0.02

[fit]
samples = 200
starts = 2
"""


@pytest.fixture
def recipes():
    return {"smf": RECIPE}


@pytest.fixture(autouse=True)
def table(tmp_path):
    smf = gg.MassFunction(bins=np.linspace(9, 11.4, 13))
    phi = gg.Model.from_preset("literature").predict(smf, smhm_norm=0.04).values
    rows = np.column_stack([smf.axis.values, phi, 0.05 * phi])
    np.savetxt(tmp_path / "smf.csv", rows, delimiter=",", header="log_m,phi,error")


def test_fit_then_check(cli):
    assert "Run `ghostgrid fit`" in cli("check smf.toml", 1).err
    assert "Run it again" in cli("fit smf.toml --budget 0", 1).err
    out = cli("fit smf.toml").out
    assert "Converged" in out
    assert "follow the exact posterior" in out
    assert float(out.splitlines()[1].split()[1]) == pytest.approx(0.04, rel=0.01)
    written = {path.name for path in Path("smf-results").glob("[!.]*")}
    assert written == {"chains.zarr", "summary.csv", "corner.png", "trace.png", "data.png"}

    mine, optical = cli("check smf.toml --draws 200 --plot check.png").out.splitlines()[1:3]
    assert mine.split()[:3] == ["mine", "fitted", "11"]
    assert "rejected" not in mine
    assert optical.split()[1] == "predicted"
    assert "rejected" in optical
    assert Path("check.png").exists()
    assert Path("check-schechter.png").exists()
    assert "mauch-radio-fit" in cli("check smf-results mauch-radio-fit --floor 0.1 --draws 50").out
    assert "Give the recipe" in cli("check smf-results", 1).err

    Path("smf-results/summary.csv").write_text("my notes")
    assert "has been edited since" in cli("fit smf.toml", 1).err
    assert Path("smf-results/summary.csv").read_text() == "my notes"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('imf = "chabrier"', "", "[data.mine]: Declare the conventions of smf.csv: imf"),
        ("smhm_norm =", "smhm_nrom =", "[priors]: Unknown parameter 'smhm_nrom'"),
        ("floor = 0.02", "flor = 0.02", "Did you mean 'floor'"),
        ("data.gama-r-fit", "data.muzzin-smf-z0.2-0.5", "Put a name that has a dot in quotes"),
        ("samples = 200", "samples = 0.5", "samples must be a whole number"),
        ("range = [9.2, 12]", "range = [1, 2]", "holds none of its bins"),
        ("[priors]", "[design]", "Unknown section 'design'"),
    ],
)
def test_mistakes_in_a_recipe(cli, old, new, message):
    Path("smf.toml").write_text(RECIPE.replace(old, new))
    assert message in cli("fit smf.toml", 1).err
    assert not Path("smf-results").exists()


def test_the_example_recipe_needs_no_download(cli):
    from ghostgrid.cli.recipes.fit import read_fit_recipe

    assert "ghostgrid fit recipe.toml" in cli("init --fit").out
    posterior = read_fit_recipe("recipe.toml").posterior
    assert gg.maximise(posterior, 2)[0].chi_squared < 2 * posterior.size


def test_the_ready_emulator_serves_as_the_source(cli):
    ready = RECIPE.replace('preset = "literature"', 'source = "fiducial-emulator"')
    Path("ready.toml").write_text(ready.replace("factor = 1.5", "factor = 1.2").replace("smhm_log_m1 =", "#"))
    Path("exact.toml").write_text(Path("ready.toml").read_text().replace("source =", "#"))
    emulated, exact = (cli(f"fit {name}.toml").out.splitlines()[1].split() for name in ("ready", "exact"))
    assert float(emulated[1]) == pytest.approx(float(exact[1]), rel=1e-3)
    assert "mine" in cli("check ready.toml --draws 50").out


def test_check_refuses_a_model_or_recipe_that_changed_since_the_fit(cli):
    cli("fit smf.toml")
    chains, model = gg.Chains.load("smf-results/chains.zarr"), gg.Model.from_preset("literature")
    data = gg.Likelihood(gg.load_data("gama-r-fit"), floor=0.1)
    assert not gg.check(chains, data, model, n=50).fitted
    with pytest.raises(gg.GhostgridError, match="a parameter or a relation has changed"):
        gg.check(chains, data, model.with_params(smhm_sigma=0.4))
    Path("smf.toml").write_text(RECIPE.replace('"literature"', '"fiducial"'))
    assert "holds another fit" in cli("check smf.toml", 1).err
