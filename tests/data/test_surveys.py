import math

import numpy as np
import pytest
from astropy.stats import poisson_conf_interval
from scipy.special import gamma, gammaincc

import ghostgrid as gg
from ghostgrid.data import DATASETS, is_available
from ghostgrid.data.conventions import Conventions
from ghostgrid.data.measurement import poisson_limits


def centres(data):
    return data.observable.axes[0].values


def test_a_mistyped_name_gets_the_nearest():
    with pytest.raises(gg.GhostgridError, match="Did you mean 'gama-r'"):
        gg.load_data("GAMA_r")


def test_hubble_constant_in_km_per_second_is_refused():
    with pytest.raises(gg.GhostgridError, match="h = 67"):
        gg.load_data("gama-r-fit", h=67)


def test_the_schechter_fit_integrates_to_its_closed_form():
    fit = gg.load_data("gama-r-fit", h=1)
    bright, faint = 10 ** (0.4 * (-20.86 - np.array([-22.5, -15.0])))

    def upper_gamma(x, a=-0.12):  # by recurrence, since scipy wants a > 0
        return (gamma(a + 1) * gammaincc(a + 1, x) - x**a * np.exp(-x)) / a

    assert fit.values.sum() * 0.5 == pytest.approx(0.0124 * (upper_gamma(faint) - upper_gamma(bright)))


def test_halving_h_doubles_distances():
    near, far = (gg.load_data("gama-g-fit", h=h) for h in (1.0, 0.5))
    np.testing.assert_allclose(centres(far) - centres(near), -2.5 * math.log10(4))
    np.testing.assert_allclose(far.values, near.values / 8)
    near, far = (gg.load_data("mauch-radio-fit", h=h) for h in (1.0, 0.5))
    np.testing.assert_allclose(centres(far) - centres(near), math.log10(4))
    near, far = (gg.load_data("stach-870", h=h) for h in (1.0, 0.5))
    assert near.observable == far.observable
    np.testing.assert_array_equal(near.values, far.values)


def test_a_cosmic_density_converts_as_the_sum_over_its_mass_function():
    function = gg.Measurement("f", gg.MassFunction(at=[10.0]), [2.0], [1.0], [1.0])
    total = gg.Measurement("t", gg.CosmicDensity("stellar", z=[0.0]), [2e10], [1.0], [1.0])
    function, total = (Conventions(h=0.9).convert(data, h=0.6) for data in (function, total))
    assert total.values == pytest.approx(function.values * 10 ** centres(function))


def test_stachs_differences_add_up_to_the_cumulative_counts():
    above, bins = gg.load_data("stach-870-cumulative"), gg.load_data("stach-870")
    in_bins = bins.values * np.diff(bins.observable.bins).ravel()
    np.testing.assert_allclose(np.cumsum(in_bins[::-1])[::-1] + 2.1, above.values[:-1])
    assert bins.error_low[0] == pytest.approx(math.sqrt(168.6 / 0.96), rel=0.01)
    assert bins.error_low[-1] == pytest.approx(math.sqrt(8.4 / 0.96) / 2, rel=0.05)


def test_poisson_limits_are_astropys():
    n = np.array([1, 2, 7, 300])
    np.testing.assert_allclose(poisson_limits(n), poisson_conf_interval(n, "frequentist-confidence"))


@pytest.mark.usefixtures("real_files")
class TestRealFiles:
    @pytest.mark.parametrize("name", [name for name, survey in DATASETS.items() if survey.file])
    def test_every_name_loads_with_errors_in_order(self, name):
        assert is_available(name)
        data = gg.load_data(name)
        assert data.has_errors
        assert (np.diff(centres(data)) > 0).all()

    @pytest.mark.parametrize(("band", "bins"), [("u", 17), ("g", 17), ("r", 17), ("i", 17), ("z", 16)])
    def test_gama_is_per_magnitude_like_its_own_schechter_fit(self, band, bins):
        data, fit = gg.load_data(f"gama-{band}"), gg.load_data(f"gama-{band}-fit")
        assert len(data) == bins
        assert centres(data)[-1] == pytest.approx(centres(fit)[-1])
        assert abs(np.median(data.select(slice(-12, None)).offsets(fit.values[-12:]))) < 0.06

    def test_the_radio_function_is_per_dex(self):
        data = gg.load_data("mauch-radio", h=0.7)
        assert data.values[5] == pytest.approx(2.5 * 10**-3.31)
        assert 1 + data.error_high[0] / data.values[0] == pytest.approx(10**0.20)
        assert 1 - data.error_low[0] / data.values[0] == pytest.approx(10**-0.39)
        assert np.median(abs(data.offsets(gg.load_data("mauch-radio-fit", h=0.7).values))) < 0.06

    @pytest.mark.parametrize("name", ["moustakas-smf", "muzzin-smf-z0.5-1.0"])
    def test_populations_add_up_and_dwarfs_form_stars(self, name):
        total, forming, passive = (
            gg.load_data(name + suffix).values[:20] for suffix in ("", "-star-forming", "-passive")
        )
        np.testing.assert_allclose(forming + passive, total, rtol=0.02)
        assert forming[0] > 2 * passive[0]

    def test_muzzins_masses_move_to_chabriers_imf(self):
        data = gg.load_data("muzzin-smf-z0.2-0.5", h=0.7)
        assert centres(data)[0] == pytest.approx(8.420 - 0.04)
        assert data.observable.z == 0.35

    def test_the_stellar_density_is_the_sum_over_another_surveys_mass_function(self):
        function, density = gg.load_data("moustakas-smf"), gg.load_data("driver-stellar-density")
        total = 0.1 * function.values @ 10 ** centres(function)
        assert abs(math.log10(total / density.values[1])) < 0.2

    def test_the_sfr_density_peaks_at_cosmic_noon(self):
        density = gg.load_data("driver-sfr-density", h=0.7)
        assert centres(density)[density.values.argmax()] == pytest.approx(1.6)
        assert density.values.max() == pytest.approx(10**-1.17)

    def test_counts(self):
        geach = gg.load_data("geach-850")
        assert (geach.error_high > geach.error_low).all()
        assert len(gg.load_data("karim-870")) == 5
        assert centres(gg.load_data("karim-870-cumulative"))[0] == 4.2
