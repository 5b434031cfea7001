import astropy.units as u
import dask.array as da
import numpy as np
import pytest

import ghostgrid as gg
from ghostgrid.physics.relations.submm import PUBLISHED

TABLE_2 = {  # as printed: log alpha, SFR, dust, stars, 1 + z
    345: (0.86, 0.49, 0.46, 0.19, -0.86),
    462: (0.31, 0.43, 0.53, 0.18, -0.18),
    652: (-0.29, 0.36, 0.60, 0.15, 0.36),
    870: (-0.77, 0.32, 0.65, 0.13, 0.65),
}
ONE = {"sfr": 100.0, "mstar": 5e10, "mdust": 3e8, "z": 2.0}


def equation_2(wavelength, sfr, mstar, mdust, z):
    a, b, d, g, e = TABLE_2[wavelength]
    return 10**a * (sfr / 100) ** b * (mdust / 1e8) ** d * (mstar / 1e10) ** g * (1 + z) ** e


def galaxies(n):
    rng = np.random.default_rng(1)
    logs = {"sfr": (-2, 3), "mstar": (8, 12), "mdust": (5, 9.5)}
    return {name: 10 ** rng.uniform(*ends, n) for name, ends in logs.items()} | {"z": rng.uniform(0, 8, n)}


@pytest.mark.parametrize("wavelength", TABLE_2)
@pytest.mark.parametrize("n", [0, 7, 40_000])
def test_equation_2(wavelength, n):
    given = galaxies(n)
    np.testing.assert_allclose(
        gg.submm_flux(wavelength, **given), equation_2(wavelength, **given), rtol=1e-12
    )


@pytest.mark.parametrize(
    ("name", "alpha", "beta", "gamma"),
    [("cochrane23-eq1", 0.55, 0.50, 0.51), ("hayward11", 0.65, 0.42, 0.58), ("lovell21", 0.58, 0.51, 0.49)],
)
def test_equation_1(name, alpha, beta, gamma):
    assert gg.submm_flux(870, sfr=300, mdust=2e8, relation=name) == pytest.approx(alpha * 3**beta * 2**gamma)


def test_inputs_broadcast_and_convert():
    sfr, z = np.geomspace(1, 500, 300)[:, None], np.linspace(1, 4, 100)
    found = gg.submm_flux(0.87 * u.mm, sfr=sfr * 1e9 * u.Msun / u.Gyr, mstar=10**10, mdust=1e8, z=z)
    np.testing.assert_allclose(found, equation_2(870, sfr, 1e10, 1e8, z))
    assert isinstance(gg.submm_flux(870, **ONE), float)


@pytest.mark.parametrize("name", ["sfr", "mstar", "mdust"])
def test_zero_gives_zero_whatever_the_power(name):
    odd = gg.relations.PowerLawFlux(beta=0.0, gamma=-0.2)
    for relation in ("cochrane23", odd):
        found = gg.submm_flux(870, **ONE | {name: [0, ONE[name]]}, relation=relation)
        assert found[0] == 0 < found[1]


@pytest.mark.parametrize("name", ONE)
@pytest.mark.parametrize("bad", [-99, -0.5, np.nan, np.inf])
@pytest.mark.parametrize("n", [5, 20_000])
def test_unphysical_inputs_are_named(name, bad, n):
    given = galaxies(n)
    given[name][-1] = bad
    with pytest.raises(gg.GhostgridError, match=f"{name} = {bad:g} is not allowed"):
        gg.submm_flux(870, **given)


@pytest.mark.parametrize(
    ("wavelength", "changes", "message"),
    [
        (1100, {}, "from 345 to 870"),
        (450, {"relation": "hayward11"}, "from 850 to 870"),
        (870, {"mstar": 10.7}, "mstar reaches only 10.7, which looks like a logarithm"),
        (870, galaxies(2) | {"mdust": np.array([0, 8.5])}, "mdust reaches only 8.5"),
        (870, {"z": None}, "pass z="),
        (870, {"relation": "hayward"}, "Did you mean 'hayward11'"),
        (870, {"sfr": [1, 2], "z": [1, 2, 3]}, "broadcast"),
    ],
)
def test_refusals(wavelength, changes, message):
    with pytest.raises(gg.GhostgridError, match=message):
        gg.submm_flux(wavelength, **ONE | changes)


def test_a_galaxy_with_next_to_no_dust_is_no_mistake():
    for mdust in (0.01, np.array([8.0, 1e8])):
        given = ONE | {"mdust": mdust}
        np.testing.assert_allclose(gg.submm_flux(870, **given), equation_2(870, **given))


def test_published_relations_survive_a_description(model):
    for relation in PUBLISHED.values():
        rebuilt = gg.Model.from_description(model.replace(submm=relation).describe())
        assert rebuilt.chain.submm == relation


def test_paint_flags_and_counts_but_drops_nothing():
    rows = [  # sfr, mstar, mdust, z, flag
        (100, 5e10, 1e8, 2, 0),
        (100, 5e10, 1e8, 0.3, 2),
        (900, 5e10, 3e9, 2, 2),
        (0, 5e10, 1e8, 0.3, 0),
        (-99, 5e10, 1e8, 2, 1),
        (0, np.nan, 1e8, 2, 1),
        (100, 5e10, np.inf, 2, 1),
        (100, 5e10, 1e8, -1, 1),
        (100, 5e10, 1e8, 99, 1),
    ]
    *columns, flags = np.array(rows).T
    given = dict(zip(ONE, columns, strict=True))
    painted = gg.paint(given | {"name": list("abcdefghi")}, 870, mass_unit="Msun")
    assert painted.flag.values.tolist() == flags.tolist()
    np.testing.assert_allclose(painted.flux_870[:4], equation_2(870, *(c[:4] for c in columns)))
    assert np.isnan(painted.flux_870[4:]).all()
    assert (painted.rows_missing, painted.rows_outside_calibration) == (5, 2)
    assert "".join(painted["name"].values) == "abcdefghi"


def test_sentinels_among_logarithms():
    given = {"log_sfr": [-1, -np.inf, -99, 99, 1, 1], "log_mdust": [8, 8, 8, 8, -1, -9.99]}
    painted = gg.paint(given, 870, relation="hayward11")
    assert painted.flag.values.tolist() == [0, 0, 1, 1, 1, 1]
    assert painted.flux_870[1] == 0


def test_dust_from_gas_and_metals():
    given = {"sfr": [100.0], "mstar": [5e10], "mgas": [5e10], "Zgas": [0.5], "z": [2.0]}
    painted = gg.paint(given, 870, metallicity="Zgas:Zsun", dust_to_metals=0.3, mass_unit="Msun")
    mdust = 0.3 * 0.5 * 0.0134 * 5e10
    assert 10 ** painted.log_mdust.item() == pytest.approx(mdust)
    assert painted.flux_870.item() == pytest.approx(equation_2(870, 100, 5e10, mdust, 2))
    with pytest.raises(gg.GhostgridError, match="not the metals' share"):
        gg.paint(given, 870, metallicity="Zgas:fraction", mass_unit="Msun")


def test_scatter_has_the_published_width_for_any_chunking():
    given = galaxies(100_000)
    painted = gg.paint(given, scatter=True, seed=3, mass_unit="Msun")
    for wavelength, sigma in zip(TABLE_2, (0.11, 0.087, 0.071, 0.061), strict=True):
        residuals = np.log10(painted[f"flux_{wavelength}"] / equation_2(wavelength, **given))
        assert (residuals.mean(), residuals.std()) == pytest.approx((0, sigma), abs=1.5e-3)
    lazy = {name: da.from_array(values, 33_333) for name, values in given.items()}
    assert gg.paint(lazy, scatter=True, seed=3, mass_unit="Msun").compute().equals(painted)


def test_cosmos_is_consistent_with_equation_2(samples):
    path = samples / "galaxy_catalogues/sdc2_070121_final.fits"
    found = gg.paint(path, 870, sfr="Lir_draine:1e-10 Msun/yr", mdust="MD", mass_unit="Msun")
    kept = (found.z > 1) & (found.z < 4) & (found.flux_870 > 0) & (found.DF850 > 0)
    ratio = np.log10((found.F850 / found.flux_870.where(kept))[kept & (found.F850 > 3 * found.DF850)].values)
    assert (len(ratio), round(np.median(ratio), 2), round(ratio.std(), 2)) == (218, -0.01, 0.17)
