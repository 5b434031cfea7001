import astropy.units as u
import numpy as np
import pytest
import xarray as xr

import ghostgrid as gg
from ghostgrid.catalogues.columns.units import parse_unit

MASSES = np.array([3e11, 1e12, 4e13, 2e12, 7e11])


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Msun", "M_sun", "solMass", "MSOL", r"M_\odot", "solar masses"], ("mass", 1, 0, False)),
        (["Msun/h", "h^-1 Msun", "solMass / littleh", "Msun h-1", "h^{-1}Msun"], ("mass", 1, -1, False)),
        (["1e10 Msun/h", "10^10 Msun/h", "1e+10 solMass / h", "10**10 Msun/h"], ("mass", 1e10, -1, False)),
        (["log Msun", "log10(Msun)", "dex(solMass)", "logMsun"], ("mass", 1, 0, True)),
        (["Msun/yr", "Msol_per_yr", "solMass yr-1", "solMass.yr-1"], ("rate", 1, 0, False)),
        (["Msun/Gyr"], ("rate", 1e-9, 0, False)),
        (["Jy"], ("flux", 1e3, 0, False)),
        (["solMass / (Gyr littleh)", "Msun/(h*Gyr)", "(Msun/h)/Gyr"], ("rate", 1e-9, -1, False)),
        (["erg/s", "ergs s^-1", "erg s-1", "erg.s-1"], ("luminosity", 1e-7, 0, False)),
        (["erg/s/Hz", "erg / (Hz s)"], ("spectral luminosity", 1e-7, 0, False)),
    ],
)
def test_spellings(texts, expected):
    for text in texts:
        unit = parse_unit(text)
        assert (unit.kind, pytest.approx(unit.factor), unit.h_power, unit.logarithmic) == expected, text


@pytest.mark.parametrize(
    "text",
    ["", "stone", "MJy", "ln Msun", "Msun/Mpc", "log", "0 Msun", "Msun^2", "(Msun/h)^2", "Msun/(yr/h)"],
)
def test_unknown_units(text):
    assert parse_unit(text) is None


@pytest.mark.parametrize(
    ("halos", "options"),
    [
        ({"Log_Mhalo": np.log10(MASSES)}, {}),
        ({"mvir": MASSES}, {"mass_unit": "Msun"}),
        ({"mvir": MASSES * u.Msun}, {"mass_unit": "Msun/h"}),
        ({"Mvir [Msun/h]": MASSES * 0.7}, {"h": 0.7}),
        ({"m": MASSES * 0.7e-10}, {"mhalo": "m:1e10 Msun/h", "h": 0.7}),
        ({"m": np.log10(MASSES * 0.7)}, {"mhalo": "m:log Msun/h", "h": 0.7}),
        ({"log_mhalo": xr.DataArray(np.log10(MASSES * 0.7), attrs={"units": "Msun/h"})}, {"h": 0.7}),
    ],
)
def test_stated_and_declared_units(model, halos, options):
    found = gg.populate(model, halos, z=0, columns=[], **options)
    (name,) = (name for name in found if str(name).lower() == "log_mhalo")
    np.testing.assert_allclose(found[name], np.log10(MASSES))


@pytest.mark.parametrize(
    ("halos", "options", "message"),
    [
        ({"mhalo": MASSES}, {}, "whether it carries h"),
        ({"logMhalo": np.log10(MASSES)}, {}, "whether it carries h"),
        ({"mvir": MASSES}, {"mass_unit": "Msun/h"}, "Give the simulation's"),
        ({"mvir": MASSES}, {"mass_unit": "Msun/h", "h": 68}, "from 0.2 to 1.5"),
        ({"mvir": MASSES}, {"mass_unit": "Msun/yr"}, "not a known unit of halo mass"),
        ({"log_mhalo": MASSES}, {}, "not a logarithm"),
        ({"mvir": np.log10(MASSES)}, {"mass_unit": "Msun"}, "looks like a logarithm"),
        ({"mvir": MASSES, "m200b": MASSES}, {"mass_unit": "Msun"}, "could be m200b or mvir"),
        ({"weight": MASSES}, {}, "The columns are: weight"),
        ({"log_mhalo": [12.0], "x": [1.0], "y": [1.0], "z": [1.0]}, {"z": None}, "z may be a position"),
        ({"log_mhalo": [12.0]}, {"z": None}, "or give a number"),
        ({"log_mhalo": [12.0, 13.0], "id": [1]}, {}, "one length"),
        (MASSES, {}, "A catalogue is a path"),
    ],
)
def test_nothing_is_guessed(model, halos, options, message):
    with pytest.raises(gg.GhostgridError, match=message):
        gg.populate(model, halos, **{"z": 0} | options)


def test_logarithmic_rates_under_a_linear_name_are_refused():
    with pytest.raises(gg.GhostgridError, match="looks like a logarithm"):
        gg.paint({"sfr": np.linspace(-1, 2, 50), "log_mdust": 8.0}, relation="lovell21")


class WithUnits(np.ndarray):
    """As the arrays of unyt and pint."""

    units = "Msun/Gyr"


RATES = np.array([1e9, 2e9])


@pytest.mark.parametrize(
    "galaxies",
    [
        {"sfr": RATES.view(WithUnits), "log_mdust": [8, 8]},
        {"sfr": xr.DataArray(RATES * u.Msun / u.Gyr), "log_mdust": [8, 8]},
        xr.Dataset({"sfr": ("galaxy", RATES * u.Msun / u.Gyr), "log_mdust": ("galaxy", [8, 8])}),
    ],
    ids=["units", "DataArray", "Dataset"],
)
def test_the_unit_of_an_array_is_never_stripped(galaxies):
    expected = gg.submm_flux(870, sfr=[1, 2], mdust=1e8, relation="lovell21")
    np.testing.assert_allclose(gg.paint(galaxies, 870, relation="lovell21").flux_870, expected)
