"""Input that could be read in two ways is refused, or flagged."""

import numpy as np
import pytest

import ghostgrid as gg

MODEL = gg.Model.from_preset()


def test_h70_is_not_taken_for_70_h():
    with pytest.raises(gg.GhostgridError, match="not a known unit"):
        gg.populate(MODEL, {"mhalo": [1e12], "z": [1]}, mass_unit="Msun/h70", h=0.7)


def test_a_stated_unit_is_never_ignored_for_a_name():
    halos = {"log_mhalo": [12.0], "z": [1]}
    converted = gg.populate(MODEL, halos, mass_unit="log Msun/h", h=0.7)
    assert converted.log_mhalo.item() == pytest.approx(12 - np.log10(0.7))
    with pytest.raises(gg.GhostgridError, match="means log Msun with no h"):
        gg.populate(MODEL, halos, mass_unit="1e10 Msun/h", h=0.7)


def test_a_log_mass_of_zero_is_missing():
    painted = gg.paint({"sfr": [10, 10], "log_mstar": [10.7, 0], "log_mdust": [8, 8], "z": [2, 2]}, 870)
    assert np.isnan(painted.flux_870).values.tolist() == [False, True]
    assert painted.flag[1]


def test_a_metallicity_column_is_not_also_the_redshift():
    galaxies = {"sfr": [10.0], "log_mstar": [10], "log_mgas": [10], "Z": [0.02]}
    with pytest.raises(gg.GhostgridError, match="redshift was not found"):
        gg.paint(galaxies, 870, metallicity="Z:fraction")


def test_a_slice_beyond_a_well_filled_cone_is_refused():
    cone = {"log_mstar": np.full(100_000, 10.5), "z": np.random.default_rng(0).uniform(1, 5, 100_000)}
    with pytest.raises(gg.GhostgridError, match="covers="):
        gg.histogram(cone, gg.MassFunction(bins=[10, 11], z=1.0), area=1, dz=0.2)


def test_one_snapshot_does_not_stand_for_several():
    with pytest.raises(gg.GhostgridError, match="one snapshot"):
        gg.histogram({"mag_r": [-21.0]}, gg.LuminosityFunction("r", bins=[-22, -20], z=[0, 1]), volume=1)


def test_a_first_row_with_no_numbers_is_a_row(tmp_path):
    (tmp_path / "halos.csv").write_text("My halos,,\nname,log_mhalo,z\na,,\nb,13.1,1.5\nc,12,1\n")
    np.testing.assert_array_equal(gg.read_catalogue(tmp_path / "halos.csv").log_mhalo, [np.nan, 13.1, 12])


def test_a_capital_z_of_small_values_is_not_assumed_to_be_the_redshift():
    with pytest.raises(gg.GhostgridError, match="may be a metallicity"):
        gg.paint({"sfr": [10.0], "log_mstar": [10], "log_mdust": [8], "Z": [0.02]}, 870)


def test_redshifts_that_scatter_are_not_snapshots():
    box = {"log_mstar": np.full(500, 9.5), "z": np.linspace(0.499, 0.501, 500)}
    with pytest.raises(gg.GhostgridError, match="not snapshots"):
        gg.histogram(box, gg.MassFunction(bins=[9, 10], z=0.5), volume=1e3)


def test_a_mock_at_another_redshift_forgets_that_of_its_halos():
    mock = gg.populate(MODEL, gg.draw_halos(MODEL, volume=1e3, min_log_mhalo=11), z=1.0, columns="log_mstar")
    with pytest.raises(gg.GhostgridError, match="no snapshot at z = 0"):
        gg.histogram(mock, gg.MassFunction(bins=[9, 10]))


def test_our_own_csv_is_read_as_it_was_written(tmp_path):
    gg.write_catalogue({"name": ["a", "mean field"], "x": np.float16([1, 2.5])}, tmp_path / "a.csv")
    found = gg.read_catalogue(tmp_path / "a.csv")
    assert (found["name"].values.tolist(), found.x.values.tolist()) == (["a", "mean field"], [1, 2.5])
