import numpy as np
import pytest

import ghostgrid as gg

SUBMM = {"log_alpha": -0.5, "beta": 0.4, "gamma": 0.1, "delta": 0.55, "eta": 0.3, "sigma": 0.08}
CROSS, C0 = (-3.0, -2.4, -1.8, -1.5, -1.3), (-27.0, -26.0, -25.0, -24.8, -24.5)
OPTICAL = {"beta": -2.3e-4, "cross_beta": -0.3, "cross_gamma": 0.33} | {
    f"{band}_{name}": value
    for band, cross, c0 in zip("ugriz", CROSS, C0, strict=True)
    for name, value in {"cross": cross, "c0": c0, "mu": -0.3, "sigma": 0.35}.items()
}


def transfer(n, seed, z=None):
    rng = np.random.default_rng(seed)
    mstar = 10 ** rng.uniform(9, 11.5, n)
    sfr, mdust = mstar * 10 ** rng.normal(-9, 0.3, n), mstar * 10 ** rng.normal(-2.5, 0.3, n)
    z = rng.uniform(1, 5, n) if z is None else z
    flux = 10**-0.5 * (sfr / 100) ** 0.4 * (mstar / 1e10) ** 0.1 * (mdust / 1e8) ** 0.55 * (1 + z) ** 0.3
    return {
        "sfr": sfr,
        "mstar": mstar,
        "mdust": mdust,
        "z": z,
        "flux_870": flux * 10 ** rng.normal(0, 0.08, n),
    }


def semi_analytic(n, seed):
    rng = np.random.default_rng(seed)
    x, sfr, shared = 10 ** rng.uniform(-0.5, 2.5, n), 10 ** rng.normal(-0.5, 0.7, n), rng.normal(size=n)
    catalogue = {"log_mstar": 9 + np.log10(x), "sfr": sfr}
    for band, cross, c0 in zip("ugriz", CROSS, C0, strict=True):
        mean = -c0 + 3876.55879 * (x**-2.3e-4 - 1.0108709) + cross * x**-0.3 * sfr**0.33
        y = np.exp(-0.3 + 0.35 * (0.8 * shared + 0.6 * rng.normal(size=n)))
        catalogue[f"mag_{band}_before_dust"] = mean + np.exp(-0.3 + 0.35**2 / 2) - y
    return catalogue


def pulls(refit, truth):
    return [(value - truth[name]) / refit.errors[name] for name, value in refit.values.items()]


def test_submm_errors_are_calibrated():
    found = np.array(
        [pulls(gg.fit_submm(transfer(300, s), 870, mass_unit="Msun"), SUBMM) for s in range(200)]
    )
    assert np.abs(found.mean(axis=0)).max() < 0.25
    np.testing.assert_allclose(found.std(axis=0), np.ones(6), atol=0.17)


def test_optical_errors_are_calibrated_with_correlated_bands():
    found = np.array([pulls(gg.fit_optical(semi_analytic(3000, s)), OPTICAL) for s in range(60)])
    assert np.abs(found.mean(axis=0)).max() < 0.5
    np.testing.assert_allclose(found.std(axis=0), np.ones(23), atol=0.3)


def test_equation_1_and_its_residuals():
    catalogue = transfer(2000, 0)
    catalogue["flux_870"][:5] = -99
    refit = gg.fit_submm(catalogue, 870, equation=1, mass_unit="Msun")
    terms = np.log10([np.full(1995, 10), catalogue["sfr"][5:] / 100, catalogue["mdust"][5:] / 1e8]).T
    best = np.linalg.lstsq(terms, np.log10(catalogue["flux_870"][5:]))[0]
    residuals = np.log10(catalogue["flux_870"][5:]) - terms @ best
    assert list(refit.values.values())[:3] == pytest.approx(best)
    assert (refit.rows, refit.left_out) == (1995, 5)
    assert refit.residuals["flux_870"]["offset"] == pytest.approx(np.median(residuals))
    assert refit.residuals["flux_870"]["scatter"] == pytest.approx(residuals.std(), rel=0.05)


def test_one_snapshot_holds_the_evolution_and_flags_other_redshifts():
    catalogue = transfer(500, 0, z=2.0)
    refit = gg.fit_submm(catalogue, 870, mass_unit="Msun")
    assert "eta" not in refit.names
    for z, flagged in ((2.0, 0), (3.0, 500)):
        assert gg.paint(catalogue, relation=refit, z=z, mass_unit="Msun").rows_outside_calibration == flagged


def test_one_band_leaves_the_others_alone():
    fitted = gg.fit_optical(semi_analytic(1000, 0), {"r": "mag_r_before_dust"})
    assert fitted.names == ("r_cross", "r_c0", "r_mu", "r_sigma")
    assert fitted.relation.beta == gg.relations.Bull17Magnitudes().beta


def test_a_refit_is_saved_and_drops_into_a_model(tmp_path, model):
    refit = gg.fit_submm(transfer(200, 0), 870, mass_unit="Msun")
    refit.save(tmp_path / "a.json")
    loaded = gg.Refit.load(tmp_path / "a.json")
    assert (loaded.relation, loaded.errors, loaded.residuals) == (
        refit.relation,
        refit.errors,
        refit.residuals,
    )
    samples = loaded.samples(20_000)
    np.testing.assert_allclose(
        np.corrcoef(list(samples.values())),
        refit.covariance / np.outer(*[list(refit.errors.values())] * 2),
        atol=0.03,
    )
    counts = model.replace(submm=loaded.relation).predict(gg.NumberCounts(870, at=[2]), **loaded.samples(8))
    assert 0 < counts.std() < 0.2 * counts.mean()
    with pytest.raises(gg.GhostgridError, match="never overwritten"):
        refit.save(tmp_path / "a.json")
    with pytest.raises(gg.GhostgridError, match="only at 870"):
        model.replace(submm=loaded.relation).predict(gg.NumberCounts(450, at=[2]))


def test_format_1_stays_readable(tmp_path):
    (tmp_path / "a.json").write_text(
        '{"kind": "ghostgrid refit", "format": 1, "relation": "SFRAndDustFlux", "fields": {'
        '"wavelengths": [850], "calibrated_redshifts": [1, 3], "calibrated_fluxes": [0.1, 5],'
        '"log_alpha": 0, "beta": 0.5, "gamma": 0.5, "sigma": 0.1},'
        '"names": ["beta"], "covariance": [[0.01]], "residuals": {}, "rows": 20, "left_out": 0}'
    )
    assert gg.submm_flux(850, sfr=400, mdust=9e8, relation=tmp_path / "a.json") == pytest.approx(6)


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"format": 2}', '{"format": 1, "relation": "os.system"}'])
def test_other_files_are_refused(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(gg.GhostgridError, match="not a refit"):
        gg.Refit.load(tmp_path / "a.json")


def test_fits_that_cannot_succeed_say_why():
    catalogue = transfer(100, 0)
    with pytest.raises(gg.GhostgridError, match="cannot tell.*gamma from delta"):
        gg.fit_submm(catalogue | {"mdust": catalogue["mstar"] / 300}, 870, mass_unit="Msun")
    with pytest.raises(gg.GhostgridError, match="at least 20"):
        gg.fit_submm(transfer(10, 0), 870, mass_unit="Msun")
    with pytest.raises(gg.GhostgridError, match="cannot tell|relation allows"):
        gg.fit_optical(semi_analytic(300, 0) | {"sfr": 1.0, "log_mstar": 10.0})


def test_a_long_optical_fit_ends_where_a_search_of_every_galaxy_does(model, monkeypatch):
    galaxies = gg.populate(model, {"log_mhalo": np.linspace(10.5, 14, 10_000), "z": 0.5})
    searched = gg.fit_optical(galaxies)
    monkeypatch.setattr("ghostgrid.catalogues.refits.optical._MOST_IN_A_SEARCH", 500)
    for name, value in gg.fit_optical(galaxies).values.items():
        assert value == pytest.approx(searched.values[name], abs=0.02 * searched.errors[name])
