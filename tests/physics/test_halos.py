import dataclasses
from pathlib import Path

import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM
from colossus.cosmology import cosmology as colossus
from colossus.lss import bias, mass_function

import ghostgrid as gg
from ghostgrid.physics.distributions import Normal

REFERENCE = Path(__file__).parents[1] / "reference"
TABLE = gg.TabulatedHalos.from_file(REFERENCE / "halo_mass_function.csv")
POWER = gg.TabulatedPower.from_file(REFERENCE / "camb_matterpower_z0.dat")
COSMOLOGIES = [gg.Cosmology(), gg.Cosmology(h=0.75, omega_m=0.25, omega_b=0.04, n_s=1.0, sigma8=0.7)]
MASSES = np.arange(7, 14.1, 0.5)


def set_colossus(c):
    options = {"H0": 100 * c.h, "Om0": c.omega_m, "Ob0": c.omega_b, "sigma8": c.sigma8, "ns": c.n_s}
    colossus.setCosmology("test", flat=True, relspecies=False, persistence="", **options)


def colossus_halos(cosmology, log_mhalo, z):
    set_colossus(cosmology)
    per_ln = mass_function.massFunction(
        10**log_mhalo * cosmology.h, z, mdef="200m", model="tinker08", q_out="dndlnM"
    )
    return per_ln * np.log(10) * cosmology.h**3


@pytest.mark.parametrize("cosmology", COSMOLOGIES)
def test_background_agrees_with_astropy(cosmology):
    z, peer = np.array([0.01, 0.5, 2, 6]), FlatLambdaCDM(100 * cosmology.h, cosmology.omega_m)
    np.testing.assert_allclose(cosmology.age(z), peer.age(z).value, rtol=1e-7)
    np.testing.assert_allclose(cosmology.comoving_distance(z), peer.comoving_distance(z).value, rtol=1e-7)
    np.testing.assert_allclose(
        cosmology.volume_element(z), peer.differential_comoving_volume(z).to_value("Mpc3/deg2")
    )


@pytest.mark.parametrize("cosmology", COSMOLOGIES)
@pytest.mark.parametrize("z", [0.0, 1.5])
def test_mass_function_agrees_with_colossus(cosmology, z):
    ours = 10 ** gg.Tinker08().log_density(MASSES, z, cosmology)
    np.testing.assert_allclose(ours, colossus_halos(cosmology, MASSES, z), rtol=0.01)


@dataclasses.dataclass(frozen=True)
class HaloMassAsLight(gg.Relation):
    def distribution(self, log_mhalo):
        return Normal(log_mhalo - 2, 0.005)


@dataclasses.dataclass(frozen=True)
class MassAsLuminosity(gg.Relation):
    def distribution(self, log_mstar):
        return Normal(log_mstar + 31, 0.005)


@pytest.mark.parametrize(
    ("relation", "name"), [(gg.Tinker10Bias(), "tinker10"), (gg.ShethTormen99Bias(), "sheth99")]
)
def test_bias_of_a_sharp_mass_cut_agrees_with_colossus(relation, name):
    cosmology, z, cut = gg.Cosmology(), 1.0, 12.5
    model = gg.Model.from_preset().replace(smhm=HaloMassAsLight(), halpha=MassAsLuminosity(), bias=relation)
    distance = FlatLambdaCDM(67, 0.32).luminosity_distance(z).to_value("cm")
    survey = gg.Survey("cut", "halpha", limit=10 ** (cut + 29) / (4 * np.pi * distance**2), area=1, z=(0, 2))
    log_mhalo = np.linspace(cut, 16, 700)
    halos = colossus_halos(cosmology, log_mhalo, z)
    mass = 10**log_mhalo * cosmology.h
    if name == "tinker10":
        peer = bias.haloBias(mass, z, mdef="200m", model=name)
    else:  # the peak-background split of Colossus's Sheth-Tormen mass function
        sigma = colossus.getCurrent().sigma(
            (mass / (4 / 3 * np.pi * 1e9 * colossus.getCurrent().rho_m(0))) ** (1 / 3), z
        )
        higher, lower = (
            np.log(mass_function.massFunction(sigma * f, 0.0, q_in="sigma", model=name))
            for f in (0.999, 1.001)
        )
        peer = 1 - (higher - lower) / 0.002 / 1.68647
    expected = np.trapezoid(halos * peer, log_mhalo) / np.trapezoid(halos, log_mhalo)
    assert model.predict(gg.Bias(survey, at=[z])).item() == pytest.approx(expected, rel=0.005)
    assert model.predict(gg.NumberDensity(survey, at=[z])).item() == pytest.approx(
        np.trapezoid(halos, log_mhalo), rel=0.005
    )


@pytest.mark.parametrize("z", [0.0, 2.35, 6.0])
def test_a_power_spectrum_gives_the_table_that_was_made_from_it(z):
    masses = MASSES[MASSES < 12.6]
    ours, theirs = (halos.log_density(masses, z, gg.Cosmology()) for halos in (gg.Tinker08(POWER), TABLE))
    np.testing.assert_allclose(ours, theirs, atol=2e-4)


def test_a_short_power_spectrum_is_extended():
    keep = (POWER.k > 0.004) & (POWER.k < 1.1)
    short = gg.Tinker08(gg.TabulatedPower(POWER.k[keep], POWER.power[keep]))
    np.testing.assert_allclose(
        *(10 ** h.log_density(MASSES, 0.0, gg.Cosmology()) for h in (short, TABLE)), rtol=0.025
    )


def write_power(path, header, k=POWER.k, power=POWER.power):
    np.savetxt(path, np.column_stack([k, power]), header=header)
    return path


CLASS_HEADER = (
    "Matter power spectrum P(k) at redshift z={}\nfor k=1e-4 to 10 h/Mpc,\n   1:k (h/Mpc)    2:P (Mpc/h)^3"
)


def test_reads_the_format_of_class(tmp_path):
    read = gg.TabulatedPower.from_file(write_power(tmp_path / "pk.dat", CLASS_HEADER.format(0)))
    np.testing.assert_allclose(read.power, POWER.power)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"header": CLASS_HEADER.format(1.5)}, "at z = 1.5"),
        ({"header": "k [1/Mpc]  P"}, "1/Mpc"),
        ({"header": "k[/Mpc] P[Mpc^3]"}, "1/Mpc"),
        ({"header": "Redshift: 1"}, "at z = 1"),
        ({"header": "", "k": POWER.k[POWER.k < 0.5], "power": POWER.power[POWER.k < 0.5]}, "too little"),
        ({"header": "", "power": POWER.power * (1 + 6 * POWER.k**1.2)}, "non-linear"),
        ({"header": "", "power": -POWER.power}, "power"),
    ],
)
def test_an_unusable_power_spectrum_is_refused(tmp_path, options, message):
    with pytest.raises(gg.GhostgridError, match=message):
        gg.TabulatedPower.from_file(write_power(tmp_path / "pk.dat", **options))


def halo_rows(masses=TABLE.log_mhalo):
    return [
        (z, m, phi)
        for z in (0.0, 1.0)
        for m, phi in zip(masses, TABLE.log_density(masses, z, None), strict=True)
    ]


def test_a_table_in_any_order_and_case(tmp_path):
    path = tmp_path / "halos.csv"
    path.write_text(
        "My halos\n\nLog Phi;Redshift;LOG_MHALO\n"
        + "".join(f"{p};{z};{m}\n" for z, m, p in halo_rows()[::-1])
    )
    np.testing.assert_allclose(gg.TabulatedHalos.from_file(path).log_phi, TABLE.log_phi[[0, 10]])


def test_a_narrow_table_needs_consent_and_then_has_no_other_halos():
    masses = np.linspace(11, 15, 41)
    values = [0.0], masses, TABLE.log_density(masses, 0.0, None)
    with pytest.raises(gg.GhostgridError, match="truncate=True"):
        gg.TabulatedHalos(*values)
    model = gg.Model.from_preset().replace(halos=gg.TabulatedHalos(*values, truncate=True))
    galaxies = model.predict(gg.MassFunction(at=[6], cumulative=True)).item()
    fine = np.linspace(11, 15, 2001)
    assert galaxies == pytest.approx(np.trapezoid(10 ** TABLE.log_density(fine, 0.0, None), fine), rel=1e-3)
    with pytest.raises(gg.GhostgridError, match="halo table is defined only at z = 0"):
        model.predict(gg.MassFunction(at=[10], z=1))


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("z,mass,phi", halo_rows(), "needs a header"),
        ("z,log_mhalo,log_phi", halo_rows()[:-1], "one row for each"),
        ("z,log_mhalo,log_phi", [(z, m, 10**p) for z, m, p in halo_rows()], "not a logarithm"),
        ("z,log_mhalo,log_phi", [(z, 10**m, p) for z, m, p in halo_rows()], "log_mhalo"),
        ("z,log_mhalo,log_phi", [(0, 6.9, np.nan), *halo_rows()], "line 2"),
    ],
)
def test_an_unusable_table_is_refused(tmp_path, header, rows, message):
    np.savetxt(tmp_path / "halos.csv", rows, delimiter=",", header=header, comments="")
    with pytest.raises(gg.GhostgridError, match=message):
        gg.TabulatedHalos.from_file(tmp_path / "halos.csv")


@pytest.mark.parametrize("halos", [TABLE, gg.Tinker08(POWER)])
def test_files_refuse_a_varied_cosmology(halos):
    model = gg.Model.from_preset().replace(halos=halos)
    with pytest.raises(gg.GhostgridError, match="cosmology_sigma8 cannot be varied"):
        model.with_params(cosmology_sigma8=0.7)
    with pytest.raises(gg.GhostgridError, match="cosmology_h cannot be varied"):
        model.evaluator(gg.MassFunction(at=[10]), vary=["cosmology_h"])


def test_a_bare_table_refuses_bias():
    with pytest.raises(gg.GhostgridError, match="no power spectrum"):
        gg.Model.from_preset().replace(halos=TABLE).predict(gg.Bias("emu"))


@pytest.mark.parametrize("placeholder", [-999, -99, 0])
def test_placeholders_for_empty_bins_are_refused(placeholder):
    with pytest.raises(gg.GhostgridError, match="log_phi jumps near"):
        gg.TabulatedHalos(TABLE.z, TABLE.log_mhalo, np.where(TABLE.log_phi < -8, placeholder, TABLE.log_phi))


def test_redshifts_must_be_close_enough_to_interpolate():
    masses = np.arange(7, 12.1)
    whole_numbers = gg.TabulatedHalos(TABLE.z[::10], TABLE.log_mhalo[::5], TABLE.log_phi[::10, ::5])
    np.testing.assert_allclose(
        *(halos.log_density(masses, 2.5, None) for halos in (whole_numbers, TABLE)), atol=0.003
    )
    ends = gg.TabulatedHalos(TABLE.z[::60], TABLE.log_mhalo, TABLE.log_phi[::60])
    np.testing.assert_allclose(*(halos.log_density(masses, 6.0, None) for halos in (ends, TABLE)))
    with pytest.raises(gg.GhostgridError, match="nothing between z = 0 and 6"):
        ends.log_density(masses, 2.0, None)


@pytest.mark.parametrize("unit", ["h/Mpc", "h*Mpc^-1", "h Mpc$^{-1}$", "Mpc^-1 h", "h / Mpc"])
def test_ways_to_write_h_over_mpc(tmp_path, unit):
    assert len(gg.TabulatedPower.from_file(write_power(tmp_path / "pk.dat", f"k [{unit}]  P")).k) == len(
        POWER.k
    )
