"""Each tracer's table, in the product's units, against a different survey of the same galaxies."""

import math

import numpy as np
import pytest

import ghostgrid as gg

pytestmark = pytest.mark.usefixtures("real_files")


def centres(data):
    return data.observable.axes[0].values


def widths(data):
    return np.diff(data.observable.bins).ravel()


def log_total(data):
    """The mass or luminosity in a Mpc^3."""
    return math.log10((data.values * widths(data)) @ 10 ** centres(data))


@pytest.mark.parametrize("other", ["gama-K-fit", "henriques-K"])
def test_k_band_functions_agree_about_the_knee(other):
    gama, other = gg.load_data("gama-K"), gg.load_data(other)
    at = np.arange(-23.0, -19.9, 0.5)
    first, second = (np.interp(at, centres(data), np.log10(data.values)) for data in (gama, other))
    assert abs(first - second).max() < 0.15


def test_zwaans_table_follows_its_fit_and_adds_up_to_the_hi_density():
    data, fit = gg.load_data("zwaan-hi"), gg.load_data("zwaan-hi-fit")
    np.testing.assert_allclose(data.observable.bins, fit.observable.bins)
    assert np.median(abs(data.offsets(fit.values))) < 0.06
    assert (data.error_low < 0.7 * data.values).all()
    assert log_total(data) == pytest.approx(math.log10(gg.load_data("rhee-hi-density").values[0]), abs=0.05)


def test_halpha_holds_all_star_formation_so_is_corrected_for_dust():
    data = gg.load_data("gunawardhana-halpha")
    local = np.log10(gg.load_data("driver-sfr-density").values[:2]).mean()
    assert log_total(data) - 41.27 == pytest.approx(local, abs=0.1)
    assert not data.observable.dust


def test_one_halpha_galaxy_weighs_one_over_the_sdss_volume():
    data = gg.load_data("gunawardhana-halpha", h=0.7).select(slice(-4, -1))
    volume = 4 / 3 * math.pi * 418**3 * 8000 / 41253  # to z = 0.1
    np.testing.assert_allclose(
        data.error_low**2 / data.values * widths(data) * volume, 1, atol=0.2
    )  # 0.43 if per dex


def test_the_infrared_holds_most_star_formation():
    log_sfr = log_total(gg.load_data("sanders-ir")) + math.log10(3.828e33) - 43.41
    assert log_sfr == pytest.approx(math.log10(gg.load_data("driver-sfr-density").values[0]), abs=0.25)
    assert gg.load_data("sanders-ir", h=0.75).values[5] == pytest.approx(2.5 * 17.0e-4)


@pytest.mark.parametrize("band", "ugriK")
def test_spliced_counts_rise_in_bins_that_do_not_overlap(band):
    data = gg.load_data(f"driver-{band}-counts")
    edges = data.observable.bins
    assert (edges[1:, 0] >= edges[:-1, 1]).all()
    assert (np.diff(data.values) > 0).all()
    assert (data.error_low > 0.05 * data.values).all()


def test_counts_are_per_magnitude_like_the_sdss_main_sample():
    data = gg.load_data("driver-r-counts")  # which has about 90 galaxies a deg^2 to r = 17.77
    assert (data.values * widths(data))[centres(data) < 17.75].sum() == pytest.approx(90, rel=0.1)


def test_as2uds_redshifts_add_up_to_its_counts():
    data = gg.load_data("as2uds-redshifts")
    assert data.values @ widths(data) == pytest.approx(
        gg.load_data("stach-870-cumulative").values[1], rel=0.2
    )
    assert data.select(slice(2, 5)).observable.bins[0].tolist() == [1.4, 1.6]


def test_a_stored_redshift_distribution_is_averaged_over_the_datas_bins(tmp_path):
    model, data = gg.Model.from_preset("literature"), gg.load_data("as2uds-redshifts")
    wider = gg.RedshiftDistribution(data.observable.survey.replace(z=(0.5, 6)), at=np.linspace(0.9, 6, 103))
    table = gg.tabulate(model, wider, gg.Grid({"sfr_offset": [0, 0.1]}), tmp_path / "t.zarr")
    stored = gg.compare(table, data)
    assert len(stored.data) > 20
    np.testing.assert_allclose(stored.prediction, gg.compare(model, stored.data).prediction, rtol=0.01)
