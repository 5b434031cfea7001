"""Relations that no shortcut was written for, each against dense grids."""

import dataclasses
import itertools
import math

import numpy as np
import pytest
from scipy import special, stats
from scipy.integrate import simpson

import ghostgrid as gg
from ghostgrid.integrals.nodes.cases import Cases
from ghostgrid.integrals.nodes.smoothness import Smoothness
from ghostgrid.integrals.nodes.tracers import Tracer
from ghostgrid.physics.distributions import (
    Bernoulli,
    ByPopulation,
    Delta,
    Distribution,
    Mixture,
    Normal,
    Uniform,
)
from tests.integrals.brute_force import BruteForce, call

relation = dataclasses.dataclass(frozen=True)

MODEL = (
    gg.Model.from_preset("literature")
    .replace(colours=None)
    .with_params(smhm_sigma=0.25, dust_tau0=0.2, dust_beta=0.5, dust_kappa=0.0005, dust_disk=1.5)
)
MAGNITUDES = np.array([-22.5, -20.0, -17.0])
LOG_RADIO = np.array([19.5, 21.0, 22.5])
R = gg.LuminosityFunction("r", at=MAGNITUDES)
RADIO = gg.LuminosityFunction("radio", at=LOG_RADIO)


def agree(model, observable, expected):
    np.testing.assert_allclose(model.predict(observable), expected, rtol=1e-3, atol=1e-12)


@relation
class Logistic(Distribution):
    centre: object
    scale: object

    def pdf(self, x):
        return stats.logistic.pdf(x, self.centre, self.scale)

    def cdf(self, x):
        return special.expit((x - self.centre) / self.scale)

    def sf(self, x):
        return special.expit((self.centre - x) / self.scale)

    def from_normal(self, u):
        return self.centre + self.scale * (special.log_ndtr(u) - special.log_ndtr(-u))


def mean_magnitude(log_mstar, log_sfr):
    return -20 - 2.1 * (log_mstar - 10) - 0.5 * np.log10(1 + 10 ** (log_sfr - log_mstar + 10))


@relation
class NormalMagnitudes(gg.Relation):
    sigma: float = 0.3

    def distribution(self, log_mstar, log_sfr):
        return Normal(mean_magnitude(log_mstar, log_sfr), self.sigma)


@relation
class ScatterByTypeAndMass(gg.Relation):
    def distribution(self, log_mstar, log_sfr, passive):
        return Normal(mean_magnitude(log_mstar, log_sfr), np.where(passive, 0.2, 0.3) + 0.01 * log_mstar)


@relation
class ScatterByType(gg.Relation):
    def distribution(self, log_mstar, log_sfr, passive):
        return Normal(mean_magnitude(log_mstar, log_sfr), np.where(passive, 0.2, 0.35))


@relation
class SomeOutbursts(gg.Relation):
    follows_sfr: bool = False

    def distribution(self, log_mstar, log_sfr, passive):
        mean = mean_magnitude(log_mstar, log_sfr)
        share = np.where(passive, 0.0, 0.2 * special.expit(log_sfr if self.follows_sfr else log_mstar - 10))
        return Mixture((1 - share, share), (Normal(mean, 0.25), Normal(mean - 1, 0.4)))


@relation
class LogisticMagnitudes(gg.Relation):
    def distribution(self, log_mstar, log_sfr):
        return Logistic(mean_magnitude(log_mstar, log_sfr), 0.2)


@relation
class NormalDust(gg.Relation):
    def distribution(self, log_mstar, log_sfr):
        return Normal(0.1 * (log_mstar - 5) + 0.05 * np.tanh(log_sfr), 0.15)


@relation
class DustOnlyWhereStarsForm(gg.Relation):
    def distribution(self, log_sfr, passive):
        return Uniform(0.0, np.where(passive, 0.0, 0.6 + 0.3 * np.tanh(log_sfr)))


@relation
class LogisticSequences(gg.Relation):
    def distribution(self, log_mstar):
        return ByPopulation(Logistic(0.8 * (log_mstar - 10), 0.12), Normal(log_mstar - 12, 0.5))


@relation
class TwoHaloHistories(gg.Relation):
    def distribution(self, log_mhalo):
        mean = 10.3 + np.minimum(2 * (log_mhalo - 12), 0.4 * (log_mhalo - 12))
        return Mixture((0.8, 0.2), (Normal(mean, 0.15), Normal(mean - 0.3, 0.3)))


@relation
class BrokenPowerLaw(gg.Relation):
    def distribution(self, log_mhalo):
        return Normal(10.3 + np.minimum(2 * (log_mhalo - 12), 0.4 * (log_mhalo - 12)), 0.15)


@relation
class PassiveRamp(gg.Relation):
    def distribution(self, log_mstar):
        return Bernoulli(np.clip(log_mstar - 10, 0.1, 0.9))


@pytest.mark.parametrize(
    "slots",
    [
        {},
        {"optical": NormalMagnitudes()},
        {"optical": ScatterByTypeAndMass()},
        {"optical": ScatterByType()},
        {"optical": SomeOutbursts()},
        {"optical": SomeOutbursts(follows_sfr=True)},
        {"optical": LogisticMagnitudes()},
        {"dust": NormalDust()},
        {"dust": DustOnlyWhereStarsForm()},
        {"sfr": LogisticSequences()},
        {"smhm": TwoHaloHistories()},
        {"smhm": BrokenPowerLaw()},
        {"passive": PassiveRamp()},
    ],
    ids=lambda slots: "".join(type(part).__name__ for part in slots.values()) or "built-in",
)
def test_optical_functions(slots):
    model = MODEL.replace(**slots)
    grids = BruteForce(model, rates=151)
    agree(model, R, grids.optical("r", MAGNITUDES))
    agree(model, R.replace(at=[-21.0], cumulative=True), grids.optical("r", [-21.0], "cdf"))


def test_a_residual_that_varies_within_a_batch():
    model = MODEL.replace(optical=NormalMagnitudes())
    batch = model.predict(R, optical_sigma=[0.2, 0.45])
    for values, sigma in zip(batch, [0.2, 0.45], strict=True):
        expected = BruteForce(model.with_params(optical_sigma=sigma), rates=151).optical("r", MAGNITUDES)
        np.testing.assert_allclose(values, expected, rtol=1e-3)


@relation
class ExactMagnitudes(gg.Relation):
    def distribution(self, log_mstar, log_sfr):
        return Delta(-20 - 1.9 * (log_mstar - 10) - 0.5 * log_sfr)


def test_magnitudes_that_only_inclination_scatters():
    grids = BruteForce(MODEL, masses=1601)
    sfr, dust = call(MODEL.chain.sfr, **grids.given), grids.link("dust", "passive", "r")
    # Each magnitude takes an interval of SFR, between those that give it face-on and edge-on.
    low, high = (2 * (-20 - 1.9 * (grids.m - 10) + added - MAGNITUDES) for added in (dust.low, dust.high))
    density = sum(
        share * (getattr(sfr, name).cdf(high) - getattr(sfr, name).cdf(low))
        for name, share in grids.shares.items()
    )
    expected = simpson(grids.smf * density / (dust.high - dust.low), x=grids.m[:, 0], axis=0)
    agree(MODEL.replace(optical=ExactMagnitudes()), R, expected)


@relation
class CurvedRadio(gg.Relation):
    populations = ("star_forming",)
    curvature: float = 0.0

    def distribution(self, log_sfr):
        return Normal(21.2 + log_sfr + self.curvature * np.tanh(log_sfr), 0.2)


def test_a_relation_that_is_straight_only_for_some_parameters():
    model = MODEL.replace(radio=CurvedRadio())
    evaluate = model.evaluator(RADIO, vary=["radio_curvature"])
    for curvature in (0.0, 0.3, 0.0):
        grids = BruteForce(model.with_params(radio_curvature=curvature))
        radio = grids.link("radio", "star_forming")
        expected = [grids.total(grids.planes["star_forming"] * radio.pdf(x)) for x in LOG_RADIO]
        np.testing.assert_allclose(evaluate([curvature]), expected, rtol=1e-3)


@relation
class SteeperWhenFaint(gg.Relation):
    populations = ("star_forming",)

    def distribution(self, log_sfr):
        return Delta(21.2 + np.where(log_sfr < 0, 1.3 * log_sfr, log_sfr))


def test_a_curved_relation_with_no_scatter_is_a_change_of_variable():
    model = MODEL.replace(radio=SteeperWhenFaint())
    slope = np.where(LOG_RADIO < 21.2, 1.3, 1.0)
    sfr = gg.SFRFunction(at=(LOG_RADIO - 21.2) / slope, population="star_forming")
    agree(model, RADIO, model.predict(sfr).values / slope)
    agree(model, RADIO.replace(cumulative=True), model.predict(sfr.replace(cumulative=True)))
    straight = gg.JointLuminosityFunction(R, RADIO.replace(at=sfr.at + np.log10(1.812e21)))
    agree(model, gg.JointLuminosityFunction(R, RADIO), MODEL.predict(straight).values / slope)


def test_sfr_function_and_density_of_a_distribution_that_is_not_normal():
    model = MODEL.replace(sfr=LogisticSequences())
    grids = BruteForce(model, rates=301)
    plane = sum(grids.planes.values())
    columns = [120, 200, 240]
    agree(model, gg.SFRFunction(at=grids.s[columns]), simpson(plane, x=grids.m[:, 0], axis=0)[columns])
    agree(model, gg.CosmicDensity("sfr"), grids.total(plane * 10**grids.s))


@relation
class SaturatingFlux(gg.Relation):
    def distribution(self, log_sfr, log_mdust):
        return Normal(0.4 * log_sfr - 0.8 + np.tanh(0.5 * (log_mdust - 8)), 0.15)


def test_a_flux_that_is_curved_in_its_latent_variable():
    model, z, width = MODEL.replace(submm=SaturatingFlux()), 2.0, 1e-4
    grids = BruteForce(model, z, rates=151)
    dust = grids.link("dustmass", "star_forming")

    def above(log_flux):
        fraction = grids.over_latent(
            lambda v: grids.link("submm", "star_forming", log_mdust=dust.from_normal(v)).sf(log_flux)
        )
        return (
            grids.total(grids.planes["star_forming"] * fraction)
            * model.chain.cosmology.volume_element(z)
            * width
        )

    counts = gg.NumberCounts(870, at=[0.1, 1.0], cumulative=True, z=(z - width / 2, z + width / 2))
    agree(model, counts, [above(-1.0), above(0.0)])


@relation
class SomeLoud(gg.Relation):
    populations = ("star_forming",)

    def distribution(self, log_sfr):
        return Mixture((0.9, 0.1), (Normal(21.2 + log_sfr, 0.2), Normal(22 + log_sfr, 0.5)))


@pytest.mark.parametrize(
    "radio",
    [gg.relations.Delvecchio21Radio(), CurvedRadio(0.3), SomeLoud()],
    ids=["straight", "curved", "mixed"],
)
def test_joint_function_with_radio_scatter(radio):
    model = MODEL.replace(radio=radio)
    grids = BruteForce(model, rates=151)
    pdfs = [
        grids.over_latent(lambda v, x=x: grids.magnitude("r", "star_forming", "pdf", x, v))
        for x in MAGNITUDES
    ]
    power = grids.link("radio", "star_forming")
    for method, function in (("pdf", RADIO), ("sf", RADIO.replace(cumulative=True))):
        weights = [grids.planes["star_forming"] * getattr(power, method)(x) for x in LOG_RADIO]
        expected = np.array([[grids.total(weight * pdf) for weight in weights] for pdf in pdfs])
        agree(model, gg.JointLuminosityFunction(R, function), expected)
        agree(model, gg.JointLuminosityFunction(function, R), expected.T)


def test_two_optical_bands_share_one_inclination():
    grids = BruteForce(MODEL, rates=151)
    at_u, at_r = [-19.0, -17.5], [-21.0, -19.0]

    def joint(u, r):
        return sum(
            grids.total(
                plane
                * grids.over_latent(
                    lambda v, n=name: (
                        grids.magnitude("u", n, "pdf", u, v) * grids.magnitude("r", n, "pdf", r, v)
                    )
                )
            )
            for name, plane in grids.planes.items()
        )

    observable = gg.JointLuminosityFunction(
        gg.LuminosityFunction("u", at=at_u), gg.LuminosityFunction("r", at=at_r)
    )
    agree(MODEL, observable, [[joint(u, r) for r in at_r] for u in at_u])


@relation
class PassiveAbove(gg.Relation):
    log_mass: float = 10.437

    def distribution(self, log_mstar):
        return Bernoulli(np.where(log_mstar > self.log_mass, 1.0, 0.0))


def test_a_step_is_resolved_or_refused():
    model = MODEL.replace(passive=PassiveAbove())
    passive = gg.SFRFunction(at=[-19.0], cumulative=True, population="passive")
    agree(model, passive, MODEL.predict(gg.MassFunction(at=[10.437], cumulative=True)))
    with pytest.raises(
        gg.GhostgridError, match="cannot meet the tolerance 1e-06 for passive_log_mass = 10.2"
    ):
        model.with_tolerance(1e-6).predict(passive, passive_log_mass=10.2)


@relation
class Faulty(gg.Relation):
    value: float = 1.0

    def distribution(self, log_mstar):
        return Normal(20 + np.sqrt(self.value + 1) + 0 * log_mstar, self.value)


@relation
class TooLikely(gg.Relation):
    def distribution(self, log_mstar):
        return Bernoulli(log_mstar / 11)


@relation
class NotADistribution(gg.Relation):
    def distribution(self, log_sfr):
        return log_sfr + 21


@relation
class Humped(gg.Relation):
    def distribution(self, log_sfr):
        return Delta(22 - log_sfr**2)


@pytest.mark.parametrize(
    ("slots", "observable", "params", "message"),
    [
        ({"radio": Faulty()}, RADIO, {"radio_value": [1, -2]}, "mean is not finite for radio_value = -2"),
        ({"radio": Faulty()}, RADIO, {"radio_value": -0.5}, "negative sigma"),
        ({"optical": Faulty()}, R, {"optical_value": -0.5}, "negative sigma"),
        ({"passive": TooLikely()}, RADIO, {}, "probability above 1"),
        ({"passive": TooLikely()}, R, {}, "probability above 1"),
        ({"radio": NotADistribution()}, RADIO, {}, "must return a distributions.Distribution"),
        ({"radio": Humped()}, RADIO, {}, "steadily rise or fall"),
        ({}, R.replace(z=6), {"smhm_norm": 0.01}, "smhm relation, Moster13, .* smhm_norm = 0.01"),
    ],
)
def test_a_faulty_relation_is_named(slots, observable, params, message):
    with pytest.raises(gg.GhostgridError, match=message):
        MODEL.replace(**slots).predict(observable, **params)


@relation
class InPlace(gg.Relation):
    def distribution(self, log_mstar):
        log_mstar -= 10.5
        return Bernoulli(special.expit(2 * log_mstar))


def test_a_relation_may_change_its_arguments():
    masses = gg.MassFunction(at=[10.5], population="passive")
    before = MODEL.predict(R)
    agree(MODEL.replace(passive=InPlace()), masses, MODEL.predict(masses.replace(population="all")) / 2)
    assert MODEL.replace(passive=InPlace()).predict(R).all()
    assert MODEL.predict(R).identical(before)


@dataclasses.dataclass(frozen=True, slots=True)
class Derived(gg.Relation):
    power: float = 2e21
    terms: int = 2
    log_power: float = dataclasses.field(init=False)

    def __post_init__(self):
        object.__setattr__(self, "log_power", np.log10(self.power))

    def distribution(self, log_sfr):
        return Normal(self.log_power + sum(log_sfr / self.terms for _ in range(self.terms)), 0.2)


def test_derived_fields_follow_their_parameters():
    model = MODEL.replace(radio=Derived())
    assert [name for name in model.params if name.startswith("radio")] == ["radio_power"]
    batch = model.predict(RADIO, radio_power=[2e21, 2e22])
    np.testing.assert_allclose(batch[1], model.predict(RADIO.replace(at=LOG_RADIO - 1)), rtol=1e-3)


@relation
class BrighterEarly(gg.Relation):
    redshift: float

    def distribution(self, log_sfr, z):
        return Normal(21.3 + log_sfr + np.where(z > self.redshift, 0.5, 0.0), 0.2)


@pytest.mark.parametrize("step", [0.7, 1.01, 2.7, 3.3])
def test_a_step_in_redshift(step):
    model, counts = (
        MODEL.replace(radio=BrighterEarly(step)),
        gg.NumberCounts("radio", at=0.03, cumulative=True),
    )
    agree(model, counts, sum(model.predict(counts.replace(z=z)) for z in ((0, step), (step, 6))))


def test_a_step_that_moves_within_a_batch():
    counts, steps = gg.NumberCounts("radio", at=0.03, cumulative=True), [1.4, 1.403, 2.0, 7.0]
    batch = MODEL.replace(radio=BrighterEarly(1.4)).predict(counts, radio_redshift=steps)
    for step, values in zip(steps, batch, strict=True):
        agree(MODEL.replace(radio=BrighterEarly(step)), counts, values)


@relation
class Burst(gg.Relation):
    shape: object
    redshift: float = 1.0

    def distribution(self, log_sfr, z):
        return Normal(21.3 + log_sfr + 0.4 * self.shape(z - self.redshift), 0.2)


@pytest.mark.parametrize("shape", [lambda dz: np.exp(-0.5 * (dz / 0.012) ** 2), lambda dz: abs(dz) < 0.03])
def test_a_short_burst_that_moves_within_a_batch(shape):
    model, epochs = MODEL.replace(radio=Burst(shape)), np.linspace(0.4, 2.3, 12)
    counts = gg.NumberCounts("radio", at=0.05, cumulative=True, z=(0.2, 2.6))
    survey = gg.Survey("deep", "radio", limit=0.05, area=1, z=counts.z)
    slices = gg.RedshiftDistribution(survey, bins=np.linspace(*counts.z, 121))
    expected = 0.02 * model.predict(slices, radio_redshift=epochs).values
    np.testing.assert_allclose(model.predict(counts, radio_redshift=epochs)[:, 0], expected.sum(1), rtol=1e-3)
    wide = 0.8 * model.predict(slices.replace(bins=np.linspace(*counts.z, 4)), radio_redshift=epochs)
    np.testing.assert_allclose(wide, expected.reshape(12, 3, -1).sum(2), rtol=1e-3)


@relation
class Evolving(gg.Relation):
    shift: object

    def distribution(self, log_mstar, log_sfr, z):
        return Normal(21.3 + log_sfr + self.shift(log_mstar, z), 0.2)


@pytest.mark.parametrize(
    ("shift", "kinks", "smooth"),
    [
        (lambda m, z: np.log10(1 + z), [], True),
        (lambda m, z: np.interp(z, [0.3, 1.7, 4], [0, 0.4, 0.1]), [0.3, 1.7, 4], True),
        (lambda m, z: 0.2 * ((z > 2.2) & (m > 10.8)), [2.2], True),
        (lambda m, z: 0.3 * np.maximum(m - 9 - z, 0), [], True),
        (lambda m, z: 0.1 * np.floor(5 * z), [], False),
    ],
)
def test_kinks_in_redshift_are_found(shift, kinks, smooth):
    model, counts = MODEL.replace(radio=Evolving(shift)), gg.NumberCounts("radio", at=[0.01, 0.3])
    found = Smoothness(model.chain, [Tracer.of(model.chain, "radio", counts.z)], counts.z)
    assert sorted(found.kinks - MODEL.chain.redshift_kinks) == pytest.approx(kinks, abs=2e-8)
    assert found.apart(lambda cases: cases.settings["smooth"], Cases.unvaried(model.chain)) == smooth
    slices = np.round(np.arange(0, 6.01, 0.1), 1)
    agree(model, counts, sum(model.predict(counts.replace(z=z)) for z in itertools.pairwise(slices)))


@relation
class TakesNoArrays(gg.Relation):
    power: float = 2e21

    def distribution(self, log_sfr):
        return Normal(math.log10(self.power) + log_sfr, 0.2)


@relation
class Overweight(gg.Relation):
    def distribution(self, log_sfr):
        return Mixture((9, 1), (Normal(21 + log_sfr, 0.2), Normal(22 + log_sfr, 0.2)))


@relation
class Linear(gg.Relation):
    def distribution(self, log_sfr):
        return Normal(1e21 * 10**log_sfr, 0.2)


def test_other_slips_are_explained():
    with pytest.raises(gg.GhostgridError, match="Linear gives 1e\\+21 .* needs a logarithm"):
        MODEL.replace(radio=Linear())
    with pytest.raises(gg.GhostgridError, match="TakesNoArrays raised TypeError.*NumPy that broadcasts"):
        MODEL.replace(radio=TakesNoArrays()).predict(RADIO, radio_power=[1e21, 2e21])
    with pytest.raises(gg.GhostgridError, match="add up to 1"):
        MODEL.replace(radio=Overweight()).predict(RADIO)
    with pytest.raises(gg.GhostgridError, match="weights first"):
        Mixture((Normal(21, 0.2), Normal(22, 0.2)), (0.9, 0.1))


@relation
class PolynomialHalos(gg.Halos):
    coefficients: np.ndarray
    log_mhalo_range = (11.0, 15.0)

    def log_density(self, log_mhalo, z, cosmology):
        return np.polyval(self.coefficients, log_mhalo - 11)


def test_a_users_own_halos():
    model = MODEL.replace(halos=PolynomialHalos(np.array([-1.0, -2.0])))
    agree(model, gg.MassFunction(at=[6], cumulative=True), 0.01 * (1 - 1e-4) / np.log(10))
