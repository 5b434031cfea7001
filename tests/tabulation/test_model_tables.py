import dataclasses
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import ghostgrid as gg
from ghostgrid.cli.recipes.job import read_recipe
from ghostgrid.tabulation import layout

R = gg.LuminosityFunction("r", at=np.linspace(-23, -17, 31), z=[0, 0.1, 0.2, 0.3])
RADIO = gg.LuminosityFunction("radio", at=[21, 22, 23])
GRID = gg.Grid({"sfr_offset": np.linspace(-0.1, 0.1, 5)})
SFR = np.linspace(-4, 3, 141)
OBSERVABLES = {
    "r": R,
    "binned": gg.MassFunction("stellar", bins=[9, 10, 11], population="passive"),
    "sfr": gg.SFRFunction(at=[0, 1], cumulative=True),
    "joint": gg.JointLuminosityFunction(gg.LuminosityFunction("g", at=[-21, -20]), RADIO),
    "counts": gg.NumberCounts(870, at=[1, 3]),
    "density": gg.CosmicDensity("sfr"),
    "cdf": gg.ConditionalPDF(
        "log_sfr", at=SFR, log_mstar=[9, 10], population="star_forming", cumulative=True
    ),
    "flux": gg.ConditionalPDF(870, at=np.linspace(-2, 1, 31), log_mstar=10.5, log_sfr=[1, 2], z=2),
}


@pytest.fixture(scope="module")
def model():
    return gg.Model.from_preset("literature").with_params(sfr_sigma=0.25)


@pytest.fixture(scope="module")
def table(model, tmp_path_factory):
    return gg.tabulate(model, OBSERVABLES, GRID, tmp_path_factory.mktemp("model"), workers=1)


def test_every_kind_of_observable_matches_quadrature(model, table):
    exact = model.with_tolerance(1e-5).predict(OBSERVABLES, sfr_offset=[-0.03, 0.08])
    xr.testing.assert_allclose(table.predict(sfr_offset=[-0.03, 0.08]), exact, rtol=2e-3, atol=1e-9)
    between = R.replace(at=[-21.3, -18.1], z=0.15)
    xr.testing.assert_allclose(table.predict(between), model.predict(between), rtol=5e-3)


def test_the_store_has_units_and_exports_to_netcdf(table, tmp_path):
    data = xr.open_zarr(table.path)
    assert all(data[name].attrs["long_name"] and "units" in data[name].attrs for name in [*data, *data.dims])
    assert data.binned_log_mstar_low.values.tolist() == [9, 10] and data.sfr_offset.units == "dex"
    data.to_netcdf(tmp_path / "table.nc", engine="scipy")


def test_held_values_are_recorded_and_enforced(model, table):
    assert table.params == model.params and table.provenance.model().describe() == model.describe()
    assert table.info()["fixed"]["sfr_sigma"] == 0.25
    with pytest.raises(gg.GhostgridError, match="holds it fixed"):
        table.predict("r", sfr_sigma=0.3)
    with pytest.raises(gg.GhostgridError, match="averaged over bins"):
        table.lookup("binned", log_mstar=9.5)
    for other, message in [
        (model.with_params(sfr_sigma=0.3), "sigma is 0.25"),
        (model.with_tolerance(1e-4), "tolerance"),
    ]:
        with pytest.raises(gg.GhostgridError, match=message):
            gg.tabulate(other, OBSERVABLES, GRID, table.path)


def test_a_design_must_lie_within_the_model(model, path):
    for ranges, message in [({"sfr_sigma": (-1, 1)}, "model allows"), ({"sfr_sigam": (0, 1)}, "'sfr_sigma'")]:
        with pytest.raises(gg.GhostgridError, match=message):
            gg.tabulate(model, RADIO, gg.Sobol(ranges, 8), path)


def radio_relation(slope):
    @dataclasses.dataclass(frozen=True)
    class Radio(gg.Relation):
        def distribution(self, log_sfr):
            return gg.distributions.Normal(21.3 + slope * log_sfr, 0.2)

    return Radio()


def test_an_edited_relation_is_caught_by_the_probes(model, path):
    original, edited = (model.replace(radio=radio_relation(slope)) for slope in (1.0, 1.02))
    table = gg.tabulate(original, RADIO, GRID, path, workers=1)
    np.testing.assert_allclose(table.provenance.exact(original)(table.points()), table.values(), rtol=1e-9)
    with pytest.raises(gg.GhostgridError, match="model was edited"):
        gg.tabulate(edited, RADIO, GRID, path)
    with pytest.raises(gg.GhostgridError, match="not the model that was tabulated"):
        table.provenance.exact(edited)
    with pytest.raises(gg.GhostgridError, match="model="):
        table.provenance.exact()


def test_only_a_small_sobol_table_holds_the_populations(model, path, monkeypatch):
    monkeypatch.setattr(layout, "PARTS_UP_TO", 16)
    wanted, ranges = [R.replace(z=0), RADIO], {"sfr_offset": (-0.1, 0.1)}
    table = gg.tabulate(model, wanted, gg.Sobol(ranges, 16), path, workers=1)
    assert list(table.parts) == ["r"] and list(xr.open_zarr(path)) == ["r", "radio"]
    np.testing.assert_allclose(table.part_values("r").sum(axis=0), table.values("r"), rtol=2e-3)
    longer = gg.tabulate(model, wanted, gg.Sobol(ranges, 32), path, workers=1)
    assert not longer.parts and not (path / "_parts").exists()


@pytest.mark.parametrize(
    "file", sorted(Path(__file__).parents[2].glob("tables/*.toml")), ids=lambda f: f.stem
)
def test_the_standard_recipes_evaluate_at_the_ends_of_their_designs(file):
    recipe = read_recipe(file)
    evaluate = recipe.model.evaluator(recipe.observables, recipe.design.names)
    assert (evaluate([recipe.design.box.low, recipe.design.box.high]).max(axis=1) > 0).all()


@pytest.mark.parametrize("cache", [2**16, 2**30])
def test_no_cubic_straddles_a_kink_in_redshift(model, path, cache):
    stored = gg.LuminosityFunction("radio", at=np.linspace(21, 26, 51), z=np.linspace(0.4, 1.1, 29))
    table = gg.tabulate(model, stored, GRID, path, workers=1, chunk=1).with_cache(cache)
    between = stored.replace(z=[0.49, 0.51, 0.99, 1.01])
    exact = model.predict(between).values
    pointwise = table.lookup("radio", redshift=between.z)
    np.testing.assert_allclose(table.predict(between)[:, :25], exact[:, :25], rtol=1e-3)
    np.testing.assert_allclose(pointwise, table.predict(between), rtol=1e-6, atol=1e-12)
