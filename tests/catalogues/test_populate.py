import dataclasses

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import ghostgrid as gg
from ghostgrid.physics.distributions import Mixture, Normal, Uniform


def alike(n, z=0.0):
    return {"log_mhalo": np.full(n, 12.0), "z": z}


@pytest.mark.parametrize(("chunk", "workers"), [(65_536, 1), (16_383, 2), (50_001, 3), ((1, 0, 149_999), 2)])
def test_any_chunking_and_worker_count_gives_the_same_bits(model, halos, chunk, workers):
    lazy = {"log_mhalo": da.from_array(halos["log_mhalo"], (chunk,)), "z": da.from_array(halos["z"], 70_000)}
    with dask.config.set(num_workers=workers):
        assert gg.populate(model, lazy, seed=5).compute().equals(gg.populate(model, halos, seed=5))


def test_worker_processes_give_the_same_bits(model, halos, tmp_path):
    lazy = gg.populate(model, {name: da.from_array(values, 60_000) for name, values in halos.items()})
    with dask.config.set(scheduler="processes", num_workers=2):
        counts = gg.write_catalogue(lazy, tmp_path / "a.parquet")
    eager = gg.populate(model, halos)
    assert gg.read_catalogue(tmp_path / "a.parquet").equals(eager)
    assert counts["outside_calibration"] == eager.rows_outside_calibration > 0


def test_long_chunks_are_cut_evenly(model):
    lazy = gg.populate(model, {"log_mhalo": da.full(10**8, 12.0, chunks=10**6), "z": 1.0})
    assert set(lazy.chunks["row"][:-1]) == {2**18}


def test_a_galaxy_depends_on_neither_other_rows_nor_other_columns(model, halos):
    whole = gg.populate(model, halos, seed=5)
    head = {name: values[:1000].copy() for name, values in halos.items()}
    head["log_mhalo"][0] = -99
    some = gg.populate(model, head, seed=5, columns=["flux_870", "mag_z"])
    assert (
        some[["flux_870", "mag_z"]]
        .isel(row=slice(1, None))
        .equals(whole[["flux_870", "mag_z"]].isel(row=slice(1, 1000)))
    )
    assert (gg.populate(model, halos, seed=6, columns="log_mstar").log_mstar != whole.log_mstar).all()


def deviates(model, n):
    """The normal deviates behind star-forming galaxies, recovered through each relation's own cdf."""
    found = gg.populate(model, alike(n, z=2.0), seed=1)
    found = {name: column.values[~found.passive.values] for name, column in found.items() if column.ndim}
    chain, m, s = model.chain, found["log_mstar"], found["log_sfr"]
    quantiles = {
        "mstar": chain.smhm.distribution(12.0, 2.0).cdf(m),
        "sfr": chain.sfr.distribution(m, 2.0).star_forming.cdf(s),
        "radio": chain.radio.distribution(m, s, 2.0).cdf(found["log_l_radio"]),
        "mdust": chain.dustmass.distribution(m, s, 2.0, chain.cosmology.age(2.0)).cdf(found["log_mdust"]),
        "dust": chain.dust.distribution(6231.0, m).cdf(found["mag_r"] - found["mag_r_before_dust"]),
    }
    for band in "ugriz":
        quantiles[band] = chain.optical.distribution(band, m, s).cdf(found[f"mag_{band}_before_dust"])
    for um in (345, 870):
        quantiles[um] = chain.submm.distribution(um, m, s, found["log_mdust"], 2.0).cdf(
            np.log10(found[f"flux_{um}"])
        )
    return {name: stats.norm.ppf(values) for name, values in quantiles.items()}


def test_streams_are_normal_and_independent(model):
    found = deviates(model.replace(colours=None).with_params(passive_log_mass=13), 200_000)
    matrix = np.array(list(found.values()))
    limit = 4.5 / np.sqrt(matrix.shape[1])
    for values in (matrix, matrix**2, np.vstack([matrix[0, :-65_536], matrix[0, 65_536:]])):
        assert np.abs(np.corrcoef(values) - np.eye(len(values))).max() < limit
    assert min(stats.kstest(row, "norm").pvalue for row in matrix) > 1e-4


def test_bands_correlate_as_the_colours_slot_says(model):
    found = deviates(model, 100_000)
    for first, second, lengths in (("u", "g", (3543, 4770)), ("g", "z", (4770, 9134))):
        expected = model.chain.colours.correlation(*lengths)
        assert np.corrcoef(found[first], found[second])[0, 1] == pytest.approx(expected, abs=0.004)


def test_one_inclination_serves_all_bands(model):
    found = gg.populate(model, alike(100))
    ratio = (found.mag_u - found.mag_u_before_dust) / (found.mag_z - found.mag_z_before_dust)
    np.testing.assert_allclose(ratio, np.exp(model.params["dust_kappa"] * (9134 - 3543)))


def test_passive_galaxies_have_no_radio_dust_or_flux(model):
    found = gg.populate(model, alike(1000))
    passive = found.passive.values
    assert 100 < passive.sum() < 900
    np.testing.assert_array_equal(found.log_l_radio == -np.inf, passive)
    np.testing.assert_array_equal(found.flux_870 == 0, passive)
    np.testing.assert_array_equal(found.flag, np.where(passive, 0, 2))


def test_flags(model):
    found = gg.populate(
        model, {"log_mhalo": [12, -99, np.nan, 0, 12, 16.5, 7.5, 12], "z": [2, 2, 2, 2, -1, 2, 2, 9]}
    )
    assert (found.flag.values & 5).tolist() == [0, 1, 1, 1, 1, 4, 4, 4]
    np.testing.assert_array_equal(np.isnan(found.flux_870), found.flag == 1)
    np.testing.assert_array_equal(np.isnan(found.log_mstar), found.flag == 1)
    assert (found.rows_missing, found.rows_outside_chain) == (4, 3)


def test_local_relations_are_not_carried_to_other_redshifts(model):
    assert {"log_mhi", "log_vmax"} <= set(gg.populate(model, alike(3))) - set(
        gg.populate(model, alike(3, z=1.0))
    )
    with pytest.raises(gg.GhostgridError, match="log_mhi is defined up to z = 0"):
        gg.populate(model, alike(3, z=1.0), columns=["log_mhi"])
    with pytest.raises(gg.GhostgridError, match="only at z = 0"):
        gg.populate(gg.Model.from_preset("bull2017"), alike(3, z=1.0))


def test_every_kind_of_table_keeps_its_own_columns(model):
    frame = pd.DataFrame({"log_mhalo": [11.0, 12.0], "z": 1.0, "Flag": [7, 8], "name": ["a", "b"]})
    expected = gg.populate(model, {"log_mhalo": [11, 12], "z": 1})
    tables = (frame, frame.set_index("name"), frame.to_records(), dd.from_pandas(frame, 2), frame.to_xarray())
    for table in tables:
        found = gg.populate(model, table).compute()
        np.testing.assert_array_equal(found.mag_r, expected.mag_r)
        assert (found.input_Flag.values.tolist(), found["name"].values.tolist()) == ([7, 8], ["a", "b"])
    given = xr.Dataset({"log_mhalo": ("halo", [11.0, 12.0])}, {"redshift": 1.0})
    np.testing.assert_array_equal(gg.populate(model, given).mag_r, expected.mag_r)
    assert list(given) == ["log_mhalo"]
    assert not given.attrs
    assert not given.log_mhalo.attrs
    assert gg.populate(model, alike(0)).mag_r.shape == (0,)


@dataclasses.dataclass(frozen=True)
class TwoModes(gg.Relation):
    share: float = 0.3

    def distribution(self, log_sfr, passive):
        log_sfr.max()  # which fails for an empty block
        quiet = Mixture((0.5, 0.5), (Normal(19.0, 0.1), Uniform(20.0, 21.0)))
        return Mixture((1 - self.share, self.share), (quiet, Normal(23.0, 0.5)))


@dataclasses.dataclass(frozen=True)
class Undefined(gg.Relation):
    def distribution(self, log_sfr):
        return Normal(np.sqrt(log_sfr), 0.1)


def test_a_users_relation_is_drawn_from(model):
    lazy = {"log_mhalo": da.full(50_000, 12.0), "z": 0.0}
    found = gg.populate(model.replace(radio=TwoModes()), lazy, columns="log_l_radio")
    assert stats.kstest(found.log_l_radio.values, TwoModes().distribution(np.zeros(1), 0).cdf).pvalue > 1e-3
    with pytest.raises(gg.GhostgridError, match="Undefined, gives no number for log_l_radio"):
        gg.populate(model.replace(radio=Undefined()), alike(1000))
