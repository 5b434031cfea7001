import numpy as np
import pytest
import xarray as xr
from astropy.cosmology import FlatLambdaCDM
from astropy.stats import poisson_conf_interval
from scipy import stats

import ghostgrid as gg
from ghostgrid.physics.options import StrongLensing, TinkerWetzel10Subhalos

EDGES = np.array([9, 9.5, 10, 11, 12, 13.0])
FLAT = FlatLambdaCDM(67, 0.32)


def agrees(model, galaxies, observable, **options):
    """The counts are a Poisson draw from the prediction, and numerous enough to tell."""
    found, predicted = gg.histogram(galaxies, observable, **options), model.predict(observable).values
    full = found.counts >= 20
    pulls = (found.values - predicted)[full] / (found.error_high + found.error_low)[full] * 2
    assert found.counts.sum() > 1000
    assert stats.chi2.sf(pulls @ pulls, full.sum()) > 1e-4, (observable, pulls)


def test_a_box_with_gehrels_intervals():
    masses = np.append(np.random.default_rng(0).uniform(8.5, 11.1, 200), [np.nan, -99])
    found = gg.histogram(
        {"M": 10**masses}, gg.MassFunction(bins=EDGES), volume=50, columns={"log_mstar": "M:Msun"}
    )
    counts = np.histogram(masses[:200], EDGES)[0]
    np.testing.assert_array_equal(found.counts, counts)
    limits = poisson_conf_interval(counts, "frequentist-confidence") / (50 * np.diff(EDGES))
    np.testing.assert_allclose([found.values - found.error_low, found.values + found.error_high], limits)
    assert len(found.measurement()) == np.count_nonzero(counts) == 4


def test_cumulative_curves_count_the_brighter_side():
    given = {"mag_r": [-22, -20, np.inf, -99], "flux_870": [0, 2, 5, np.nan], "z": 1.0}
    bright = gg.LuminosityFunction("r", at=[-19, -21], cumulative=True, z=1)
    assert gg.histogram(given, bright, volume=1).counts.tolist() == [2, 1]
    counts = gg.NumberCounts(870, at=[1, 3], cumulative=True)
    assert gg.histogram(given, counts, area=2, covers=(0, 6)).values.tolist() == [1, 0.5]


def test_snapshots_and_slices_take_astropys_volumes():
    def per_degree(low, high):
        return np.diff(FLAT.comoving_volume([low, high]).value)[0] / 41252.96

    given = {"flux_870": 2.0, "log_mstar": 10.5, "z": [1.0, 1.0, 2.0, 4.0]}
    counts = gg.histogram(given, gg.NumberCounts(870, at=1, cumulative=True, z=(1, 4)), volume=1e6)
    assert counts.values[0] * 1e6 == pytest.approx(
        2 * per_degree(1, 1.5) + per_degree(1.5, 3) + per_degree(3, 4)
    )
    density = gg.histogram(given, gg.MassFunction(bins=[10, 11], z=2), area=3, dz=0.2)
    assert density.values[0] == pytest.approx(1 / (3 * per_degree(1.9, 2.1)))


def test_a_mock_box_matches_quadrature(model):
    halos = gg.draw_halos(model, volume=1.5e6, min_log_mhalo=9.7, seed=1)
    galaxies, magnitudes = gg.populate(model, halos, seed=1), np.arange(-24, -17.9, 0.5)
    radio = gg.LuminosityFunction("radio", bins=np.arange(20.6, 24, 0.3))
    masses = np.arange(9, 12, 0.25)
    for observable in (
        *(gg.MassFunction(bins=masses, population=kind) for kind in ("all", "passive")),
        *(gg.LuminosityFunction(band, bins=magnitudes) for band in "ugrizK"),
        gg.LuminosityFunction("fuv", bins=magnitudes + 2),
        gg.LuminosityFunction("u", bins=magnitudes, dust=False, population="star_forming"),
        gg.LuminosityFunction("halpha", bins=np.arange(40.5, 43, 0.25), dust=False),
        gg.LuminosityFunction("ir", bins=np.arange(9, 12, 0.25)),
        gg.MassFunction("hi", bins=masses + 0.5),
        gg.MassFunction("dust", bins=masses - 2.5),
        gg.SFRFunction(bins=np.arange(-1, 2, 0.25)),
        radio,
        gg.JointLuminosityFunction(gg.LuminosityFunction("r", bins=magnitudes), radio),
        gg.JointLuminosityFunction(*(gg.LuminosityFunction(band, bins=magnitudes) for band in "ur")),
    ):
        agrees(model, galaxies, observable)
    predicted, found = model.predict(radio), gg.histogram(galaxies.chunk(100_000), radio)
    xr.testing.assert_identical(found.to_xarray().value.coords.to_dataset(), predicted.coords.to_dataset())
    assert gg.compare(model, found.measurement()).median_offset < 0.05


def test_a_mock_cone_matches_quadrature(model):
    halos = gg.draw_halos(model, area=1.5, z=(0.2, 6), min_log_mhalo=10.8, seed=2)
    galaxies = gg.populate(model, halos, seed=2)
    for observable in (
        *(gg.NumberCounts(um, bins=np.geomspace(0.5, 20, 12)) for um in (345, 870)),
        gg.RedshiftDistribution(
            gg.Survey("deep", 870, limit=1, area=1, z=(0.2, 6)), bins=np.arange(0.5, 6, 0.5)
        ),
        gg.NumberDensity(gg.Survey("deep", 870, limit=1, area=1, z=(0.2, 6)), bins=[1, 2, 3]),
    ):
        agrees(model, galaxies, observable)
    agrees(model, galaxies, gg.MassFunction(bins=np.arange(10, 12, 0.25), z=[1, 2]), dz=0.1)


def test_surveys_of_a_mock_cone_match_quadrature(model):
    model = model.with_params(radio_spectral_index=-0.3)
    galaxies = gg.populate(
        model, gg.draw_halos(model, area=2, z=(0.3, 2), min_log_mhalo=10.5, seed=5), seed=5
    )
    optical = gg.Survey("optical", "i", limit=23.5, area=1, z=(0.3, 2))
    for observable in (
        gg.NumberCounts("r", bins=np.arange(18, 23.6, 0.5), z=(0.3, 2)),
        gg.NumberCounts("radio", bins=np.geomspace(0.005, 1, 10), z=(0.3, 2), frequency=0.9),
        gg.RedshiftDistribution("euclid", bins=[0.9, 1.2, 1.5, 1.8]),
        gg.RedshiftDistribution(optical, "mightee", bins=[0.3, 0.6, 1, 1.5, 2]),
    ):
        agrees(model, galaxies, observable)


def test_a_catalogues_own_apparent_magnitudes_are_used():
    counts, given = gg.NumberCounts("r", bins=[20, 22, 24], z=(0, 1)), {"m": [21, 23, 23, 99], "z": 0.5}
    found = gg.histogram(given, counts, area=2, covers=(0, 1), columns={"apparent_r": "m"})
    assert found.values.tolist() == [0.25, 0.5]


def test_snapshots_match_quadrature(model):
    halos = gg.draw_halos(model, volume=6e5, z=np.arange(1, 3.01, 0.1), min_log_mhalo=11, seed=3)
    galaxies = gg.populate(model, halos, seed=3, columns=["flux_870", "log_mstar"])
    agrees(model, galaxies, gg.NumberCounts(870, bins=np.geomspace(0.5, 10, 8), z=(1, 3)))
    agrees(model, galaxies, gg.MassFunction(bins=np.arange(10.25, 12, 0.25), z=[1, 2]))


def test_subhalos_and_lensing_match_quadrature(model):
    model = model.replace(subhalos=TinkerWetzel10Subhalos(), lensing=StrongLensing(distance=16))
    halos = gg.draw_halos(model, area=4, z=(2, 4), min_log_mhalo=11, seed=4)
    galaxies = gg.populate(model, halos, seed=4, columns=["flux_870", "magnification"])
    assert 0.02 < galaxies.subhalo.mean() < 0.3
    assert (galaxies.magnification > 1).mean() > 0.005
    agrees(model, galaxies, gg.NumberCounts(870, bins=np.geomspace(1, 60, 12), z=(2, 4)))


def test_drawn_halos_do_not_depend_on_chunking(model, monkeypatch):
    options = {"area": 0.3, "z": (0, 2), "min_log_mhalo": 10.5}
    eager = gg.draw_halos(model, **options)
    monkeypatch.setattr("ghostgrid.catalogues.rows.EAGER_ROWS", 0)
    monkeypatch.setattr("ghostgrid.catalogues.rows.CHUNK_ROWS", 30_001)
    lazy = gg.draw_halos(model, **options)
    assert len(lazy.chunks["row"]) > 2
    assert lazy.compute().identical(eager)
    assert not gg.draw_halos(model, volume=1e-3, min_log_mhalo=15).sizes["row"]


@pytest.mark.parametrize(
    ("observable", "options", "message"),
    [
        (gg.MassFunction(at=[10], z=1), {"volume": 1}, "bins="),
        (gg.MassFunction(bins=EDGES), {}, "either volume"),
        (gg.MassFunction(bins=EDGES), {"volume": 1}, "no snapshot at z = 0"),
        (gg.MassFunction(bins=EDGES, z=1.5), {"area": 1}, "dz="),
        (gg.MassFunction(bins=EDGES, z=1, population="passive"), {"volume": 1}, "column 'passive'"),
        (
            gg.MassFunction(bins=EDGES, z=1),
            {"volume": 1, "columns": {"mstar": "M"}},
            "Did you mean 'log_mstar'",
        ),
        (gg.NumberCounts(870, bins=[1, 2]), {"area": 1}, "covers 0.95 to 2.05"),
        (gg.NumberCounts(870, bins=[1, 2]), {"volume": 1}, "covers 0.5 to 2.5"),
        (gg.CosmicDensity("sfr", z=1), {"volume": 1}, "A catalogue gives"),
    ],
)
def test_refusals(observable, options, message):
    with pytest.raises(gg.GhostgridError, match=message):
        gg.histogram({"log_mstar": 10.0, "flux_870": 1.0, "z": [1.0, 2.0]}, observable, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "either volume"), ({"area": 1, "z": 1}, "range of redshift"), ({"volume": 1e12}, "the limit is")],
)
def test_draws_that_are_refused(model, options, message):
    with pytest.raises(gg.GhostgridError, match=message):
        gg.draw_halos(model, min_log_mhalo=9, **options)
