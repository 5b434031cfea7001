import numpy as np
import pytest
import xarray as xr
from astropy.cosmology import FlatLambdaCDM

import ghostgrid as gg
from ghostgrid.forecasting.variance import MatterField
from ghostgrid.physics.power import EisensteinHu98
from scripts.benchmarks.harness import REFERENCE

BINS = [0.5, 1.0, 1.5, 2.0, 2.5]


@pytest.fixture(scope="module")
def result(model):
    return gg.forecast(model, ["emu", "euclid"], BINS)


def test_it_agrees_with_each_observable_asked_alone(model, result):
    emu = result.sel(survey="emu")
    np.testing.assert_allclose(
        emu.number_density, model.predict(gg.NumberDensity("emu", bins=BINS)), rtol=2e-3
    )
    np.testing.assert_allclose(emu.bias, model.predict(gg.Bias("emu", bins=BINS)), rtol=2e-3)
    counts = gg.NumberCounts("radio", at=[0.1], cumulative=True, frequency=0.944, z=(0.5, 2.5))
    assert emu.counts.sum() == pytest.approx(20_000 * model.predict(counts).item(), rel=2e-3)
    np.testing.assert_allclose(emu.poisson**-2, emu.counts)


def test_noise_follows_from_astropys_volumes(result):
    volumes = np.diff(FlatLambdaCDM(67, 0.32).comoving_volume(BINS).value) * 20_000 / 41_252.96
    emu, bins = result.sel(survey="emu"), np.column_stack([BINS[:-1], BINS[1:]])
    np.testing.assert_allclose(emu.shot_noise, volumes / emu.counts, rtol=1e-5)
    variance = MatterField(EisensteinHu98(), gg.Cosmology()).covariance(bins, 20_000, bins, 20_000)
    np.testing.assert_allclose(emu.cosmic_variance, emu.bias * np.sqrt(variance))


def test_bins_are_cut_to_a_surveys_range(model, result):
    euclid, own = result.sel(survey="euclid"), [0.9, 1.0, 1.5, 1.8]
    np.testing.assert_allclose(euclid.covered, [0.2, 1, 0.6, 0])
    density = model.predict(gg.NumberDensity("euclid", bins=own))
    np.testing.assert_allclose(euclid.number_density, [*density.values, 0], rtol=2e-3)
    whole = model.predict(gg.RedshiftDistribution("euclid")).item()
    assert euclid.counts.sum() == pytest.approx(whole * 0.9 * 14_500, rel=2e-3)
    for name in ("bias", "shot_noise", "poisson", "cosmic_variance"):
        assert np.isnan(euclid[name]).values.tolist() == [False, False, False, True]


def test_a_pair_is_counted_in_its_common_area(model, result):
    pair, where = result.sel(pair="emu x euclid", redshift=1.25), {"bins": [1, 1.5]}
    both, emu, euclid = (
        model.predict(gg.NumberDensity(*surveys, **where)).item()
        for surveys in (("emu", "euclid"), ("emu",), ("euclid",))
    )
    assert pair.cross_shot_noise == pytest.approx(both / (emu * euclid), rel=3e-3)
    assert pair.first_matched == pytest.approx(both / emu, rel=3e-3)
    assert pair.second_matched == pytest.approx(both / euclid, rel=3e-3)
    assert pair.overlap == pytest.approx(pair.overlap_dndz.item() * 0.5 * 14_500)


def test_the_cross_shot_noise_of_nested_samples_is_the_deeper_ones_own(model, campaign):
    result = gg.forecast(model, campaign).isel(redshift=[0, 1], pair=0)
    np.testing.assert_allclose(result.cross_shot_noise, result.shot_noise.sel(survey="deep"), rtol=2e-3)


def test_surveys_with_no_redshift_in_common_share_nothing(model):
    near = gg.Survey.from_preset("emu").replace(z=(0, 0.9))
    result = gg.forecast(model, [near, "euclid"], [0.5, 1.3])
    assert result.counts.min() > 0
    assert result.overlap.item() == result.cross_shot_noise.item() == 0


def test_bins_beyond_a_shallow_surveys_reach_are_empty_and_stop_nothing(model):
    shallow, bins = gg.Survey("shallow", "radio", limit=30, area=100, z=(0, 6)), [0.01, 0.1, 0.5, 5, 6]
    result = gg.forecast(model, [shallow, "s2cls"], bins, sfr_offset=[0.0, 0.5]).sel(survey="shallow")
    assert np.isnan(result.bias).values.tolist() == (result.dndz < 1e-3).values.tolist()
    assert np.isnan(result.bias[:, -1]).all()
    near = model.predict(gg.Bias(shallow, bins=bins[:2]), sfr_offset=[0.0, 0.5])
    np.testing.assert_allclose(result.bias[:, 0], near[:, 0], rtol=2e-3)


def test_one_survey_has_no_pairs(model):
    assert "pair" not in gg.forecast(model, "s2cls", [1, 2]).dims


@pytest.mark.parametrize("name", ["table", "emulator"])
def test_stored_sources_agree_with_the_model_however_surveys_are_listed(request, name, model, campaign):
    surveys = [campaign.surveys[1], campaign.surveys[0].replace(name="wider", area=500)]
    params = {"smhm_log_m1": [11.55, 11.63], "submm_offset": 0.02}
    stored, exact = (
        gg.forecast(s, surveys, campaign.bins, **params) for s in (request.getfixturevalue(name), model)
    )
    assert stored.bias.dims == ("sample", "survey", "redshift")
    xr.testing.assert_allclose(stored, exact, rtol=3e-3)


def test_cosmology_changes_volumes_and_variance_set_by_set(model, campaign):
    together = gg.forecast(model, campaign, cosmology_omega_m=[0.36, 0.28], cosmology_sigma8=0.8)
    for sample, omega_m in enumerate((0.36, 0.28)):
        alone = gg.forecast(model.with_params(cosmology_omega_m=omega_m, cosmology_sigma8=0.8), campaign)
        xr.testing.assert_allclose(together.isel(sample=sample, drop=True), alone, rtol=2e-3)


def test_many_cosmologies_are_fitted_rather_than_each_integrated(model, campaign, tmp_path, monkeypatch):
    grid = gg.Grid(
        {"cosmology_omega_m": np.linspace(0.28, 0.36, 4), "cosmology_h": np.linspace(0.64, 0.72, 4)}
    )
    table = gg.tabulate(model, campaign.observables, grid, tmp_path / "t.zarr")
    samples = dict(
        zip(
            grid.names, np.random.default_rng(0).uniform([0.28, 0.64], [0.36, 0.72], (2000, 2)).T, strict=True
        )
    )
    calls, original = [], MatterField.__init__
    monkeypatch.setattr(MatterField, "__init__", lambda *arguments: calls.append(original(*arguments)))
    many = gg.forecast(table, campaign, **samples)
    assert len(calls) < 60
    few = gg.forecast(table, campaign, **{name: values[:5] for name, values in samples.items()})
    np.testing.assert_allclose(many.cosmic_variance[:5], few.cosmic_variance, rtol=1e-3)


def test_a_table_keeps_its_models_own_power_spectrum(model, tmp_path):
    camb = gg.TabulatedPower.from_file(REFERENCE / "camb_matterpower_z0.dat")
    campaign, ratios = gg.Campaign("s2cls", [1, 2]), []
    for scale in (1, 4):
        own = model.replace(halos=gg.Tinker08(gg.TabulatedPower(camb.k, scale * camb.power)))
        table = gg.tabulate(
            own, campaign.observables, gg.Grid({"sfr_offset": [0, 0.1]}), tmp_path / f"{scale}.zarr"
        )
        result = gg.forecast(table, campaign)
        ratios.append((result.cosmic_variance / result.bias).item())
    assert ratios[1] == pytest.approx(2 * ratios[0])


@pytest.mark.parametrize(
    ("arguments", "params", "message"),
    [
        ((["emu"],), {}, "surveys and their bins"),
        (([], BINS), {}, "1 to 16 surveys"),
        ((["emo"], BINS), {}, "Did you mean 'emu'"),
        ((["emu", "emu"], BINS), {}, "distinct names"),
        ((["euclid"], [2, 3]), {}, "which no bin reaches"),
        ((["emu"], [[0, 2], [1, 3]]), {}, "without overlapping"),
        ((["emu"], BINS), {"sfr_sigma": [0.3, -1]}, "sfr_sigma = -1 in row 1"),
        ((["emu"], BINS), {"sfr_sigma": [0.3], "sfr_offset": [0, 0]}, "of one length"),
    ],
)
def test_bad_arguments(model, arguments, params, message):
    with pytest.raises(gg.GhostgridError, match=message):
        gg.forecast(model, *arguments, **params)


def test_a_bare_halo_table_is_refused(model):
    bare = model.replace(halos=gg.TabulatedHalos.from_file(REFERENCE / "halo_mass_function.csv"))
    with pytest.raises(gg.GhostgridError, match="need a power spectrum"):
        gg.forecast(bare, "emu", BINS)
