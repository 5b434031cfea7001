import dataclasses

import numpy as np
import pytest
from astropy import units
from scipy import stats
from scipy.integrate import cumulative_simpson

import ghostgrid as gg
from ghostgrid.physics.blends import Blend
from ghostgrid.physics.distributions import Mixture, Normal, ShiftedLogNormal, Uniform
from ghostgrid.physics.parameters import parameters_of, with_values
from ghostgrid.physics.presets import PRESETS
from ghostgrid.physics.slots import PARENTS, parents
from ghostgrid.physics.sums import add
from tests.integrals.brute_force import call

SKEWED = ShiftedLogNormal(0.3, -0.05, 0.28)
LITERATURE = PRESETS["literature"]()


@pytest.mark.parametrize(
    "distribution",
    [
        Normal(1.0, 0.4),
        SKEWED,
        Mixture((0.7, 0.3), (Normal(0.0, 0.3), SKEWED)),
        Blend(0.5, SKEWED, Normal(0.0, 0.5), 0.3, 0.8),
    ],
    ids=lambda distribution: type(distribution).__name__,
)
def test_pdf_cdf_and_quantiles_agree(distribution):
    u, x = np.linspace(-6, 6, 25), np.linspace(-8, 6, 4001)
    np.testing.assert_allclose(distribution.cdf(distribution.from_normal(u)), stats.norm.cdf(u), rtol=1e-3)
    np.testing.assert_allclose(distribution.sf(distribution.from_normal(u)), stats.norm.sf(u), rtol=1e-3)
    np.testing.assert_allclose(
        cumulative_simpson(distribution.pdf(x), x=x, initial=0), distribution.cdf(x), atol=1e-6
    )


def test_the_shifted_log_normal_is_scipys_reflected():
    x, peer = np.linspace(-3, 1.2, 30), stats.lognorm(0.28, scale=np.exp(-0.05))
    np.testing.assert_allclose(SKEWED.pdf(x), peer.pdf(0.3 + peer.mean() - x))


@pytest.mark.parametrize("correlation", [0.0, 0.95])
@pytest.mark.parametrize("weight", [0.0, 0.3, 1.0])
def test_a_blend_is_the_weighted_sum_of_its_draws(weight, correlation):
    first, second = ShiftedLogNormal(0.0, 0.0, 0.3), Normal(0.0, 0.5)
    u = np.random.default_rng(0).multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], 200_000).T
    draws = (1 - weight) * first.from_normal(u[0]) + weight * second.from_normal(u[1])
    assert stats.kstest(draws, Blend(0.0, first, second, weight, correlation).cdf).pvalue > 1e-3


@pytest.mark.parametrize("width", [0.0, 1e-7, 0.5, 30.0])
@pytest.mark.parametrize("base", [SKEWED, Normal(0.0, 0.3)])
def test_a_uniform_spread_is_averaged_over(base, width):
    x, shifts = np.linspace(-3, 3, 13)[:, None], 0.2 + width * (np.arange(20_000) + 0.5) / 20_000
    total = add(base, Uniform(0.2, 0.2 + width))
    np.testing.assert_allclose(total.pdf(x[:, 0]), base.pdf(x - shifts).mean(axis=1), rtol=1e-3, atol=1e-11)
    np.testing.assert_allclose(total.cdf(x[:, 0]), base.cdf(x - shifts).mean(axis=1), rtol=1e-3, atol=1e-11)


def test_cochranes_table_of_simulated_galaxies():
    # Cochrane et al. (2023), Table 1, at z = 3: log M*, log Mdust, SFR and the 870 um flux.
    log_mstar, log_mdust, sfr, flux = np.array(
        [
            [10.98, 11.09, 10.29, 9.90, 10.64, 11.52, 11.66, 11.36],
            [8.04, 8.41, 7.70, 7.50, 7.78, 8.16, 7.76, 8.33],
            [133, 57, 61, 55, 46, 261, 382, 358],
            [0.65, 0.95, 0.23, 0.16, 0.32, 1.19, 0.80, 1.60],
        ]
    )
    given = {
        "log_mstar": log_mstar,
        "log_sfr": np.log10(sfr),
        "log_mdust": log_mdust,
        "z": 3.0,
        "wavelength": 870.0,
    }
    np.testing.assert_allclose(call(LITERATURE.submm, **given).mean, np.log10(flux), atol=0.06)


def test_spot_values_at_redshift_two():
    given = {"log_mstar": 10.7, "log_sfr": 1.873, "z": 2.0, "age": LITERATURE.cosmology.age(2.0)}
    assert 1 - call(LITERATURE.passive, **given).probability == pytest.approx(0.824, abs=1e-3)
    assert call(LITERATURE.sfr, **given).star_forming.components[0].mean - np.log10(0.87) == pytest.approx(
        1.873, abs=1e-3
    )
    assert call(LITERATURE.dustmass, **given).mean == pytest.approx(8.58, abs=0.005)


def test_young_stars_light_is_split_between_ultraviolet_and_infrared():
    given = {"log_mstar": np.array([8.0, 9.5, 11.0]), "log_sfr": 0.0, "attenuated": True}
    magnitude = call(LITERATURE.uvir, band="fuv", **given).mean * units.ABmag
    power = (
        magnitude.to("erg / (s cm2 Hz)")
        * 4
        * np.pi
        * (10 * units.pc) ** 2
        * (1550 * units.AA).to("Hz", units.spectral())
    )
    infrared = (10 ** call(LITERATURE.uvir, band="ir", **given).mean * units.solLum).to_value("erg/s")
    np.testing.assert_allclose(power.to_value("erg/s") / 10**43.35 + infrared / 10**43.41, 1, rtol=1e-5)
    assert (np.diff(infrared) > 0).all()


def test_halpha_attenuation_is_held_outside_its_range():
    given = {"log_mstar": np.array([7.0, 8.66, 10.0, 11.96, 13.0]), "log_sfr": 0.0, "attenuated": True}
    attenuation = 2.5 * (41.27 - call(LITERATURE.halpha, **given).mean)
    np.testing.assert_allclose(attenuation, [0.292, 0.292, 0.91, 2.164, 2.164], atol=1e-3)


def fields_of(distribution):
    if dataclasses.is_dataclass(distribution):
        return fields_of(
            tuple(getattr(distribution, field.name) for field in dataclasses.fields(distribution))
        )
    return (
        [array for part in distribution for array in fields_of(part)]
        if isinstance(distribution, tuple)
        else [distribution]
    )


BUILT_IN = {
    type(part).__name__: (slot, part)
    for preset in PRESETS.values()
    for slot, part in preset().components.items()
    if slot in PARENTS
}


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_relation_documents_and_broadcasts_its_parameters(name):
    slot, relation = BUILT_IN[name]
    given = {
        "log_mhalo": 12.2,
        "log_mstar": 10.3,
        "log_sfr": 0.4,
        "log_mdust": 8.0,
        "z": 0.7,
        "age": 7.0,
        "h": 0.67,
    }
    given |= {"passive": True, "attenuated": True, "band": "fuv" if slot == "uvir" else "g"}
    given["wavelength"] = 500.0 if slot == "submm" else 4770.0
    assert set(parents(type(relation))) <= set(PARENTS[slot])
    for field, parameter in parameters_of(relation).items():
        assert parameter.help
        assert parameter.low <= parameter.value <= parameter.high < np.inf
        values = parameter.value + np.array([0.0, 0.01]) * (parameter.high - parameter.value)
        batch = fields_of(call(with_values(relation, {field: values}), **given))
        one = fields_of(call(dataclasses.replace(relation, **{field: values[1]}), **given))
        np.testing.assert_allclose([np.broadcast_to(array, 2)[1] for array in batch], one)


@dataclasses.dataclass(frozen=True)
class NeedsHaloMass(gg.Relation):
    def distribution(self, log_mhalo): ...


@dataclasses.dataclass
class Mutable(gg.Relation):
    def distribution(self, log_sfr): ...


def radio_with(**attributes):
    members = {"distribution": lambda self, log_sfr: None} | attributes
    return dataclasses.dataclass(frozen=True)(type("Radio", (gg.Relation,), members))()


@pytest.mark.parametrize(
    ("slots", "message"),
    [
        ({"radio": NeedsHaloMass()}, "depends on 'log_mhalo'"),
        ({"radio": Mutable()}, "frozen=True"),
        ({"radio": NeedsHaloMass}, r"needs an instance.*Write NeedsHaloMass\(\)"),
        ({"radio": radio_with(population="star_forming")}, "Name it populations"),
        ({"radio": radio_with(populations="star_forming")}, r"as in \('star_forming',\)"),
        ({"radio": radio_with(redshift_kinks=1.5)}, r"as in \(1.5,\)"),
        ({"sfr_sigma": 0.3}, "Use with_params"),
        ({"raido": None}, "Did you mean 'radio'"),
        ({"smhm": None}, "needs an instance"),
        ({"dustmass": None}, "cannot be empty"),
        ({"subhalos": True}, "abundance"),
        ({"smhm": gg.relations.Moster13(sigma=0.0)}, "smhm_sigma = 0 is not allowed"),
    ],
)
def test_other_graphs_are_refused_at_construction(slots, message):
    with pytest.raises(gg.GhostgridError, match=message):
        gg.Model.from_preset().replace(**slots)
