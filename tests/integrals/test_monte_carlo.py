"""Every observable against random galaxies drawn from the chain."""

import functools
import itertools

import numpy as np
import pytest

import ghostgrid as gg
from tests.integrals.monte_carlo import MonteCarlo, within

MODEL = gg.Model.from_preset()
WITH_SUBHALOS = MODEL.replace(subhalos=gg.TinkerWetzel10Subhalos())
LF = gg.LuminosityFunction


@functools.cache
def galaxies(z, subhalos=False):
    return MonteCarlo(WITH_SUBHALOS if subhalos else MODEL, z)


BINS = {
    "fuv": [-20, -18, -16],
    "u": [-21, -19, -17],
    "r": [-23, -21, -18],
    "K": [-24, -22, -19],
    "radio": [20, 21.5, 23],
    "halpha": [39.5, 40.5, 42],
    "ir": [8.5, 10, 11.5],
}


@pytest.mark.parametrize("z", [0.0, 1.5])
@pytest.mark.parametrize("band", BINS)
def test_luminosity_functions(band, z):
    sample, edges = galaxies(z), BINS[band]
    sample.check(MODEL.predict(LF(band, bins=edges, z=z)), within(sample.values[band], edges))
    forming = np.where(sample.passive, np.nan, sample.before_dust[band])
    sample.check(
        MODEL.predict(LF(band, bins=edges, z=z, dust=False, population="star_forming")),
        within(forming, edges),
    )


@pytest.mark.parametrize(
    ("component", "name", "edges"),
    [
        ("stellar", "log_mstar", [9, 10, 11.5]),
        ("hi", "log_mhi", [8.5, 9.5, 10.5]),
        ("molecular", "log_mmol", [8, 9, 10]),
        ("dust", "log_mdust", [6, 7, 8]),
    ],
)
def test_mass_functions_and_densities(component, name, edges):
    sample = galaxies(0.0)
    sample.check(MODEL.predict(gg.MassFunction(component, bins=edges)), within(sample.values[name], edges))
    density = gg.CosmicDensity(component, min_log_mstar=8)
    sample.check(MODEL.predict(density), [10 ** sample.values[name] * (sample.log_mstar > 8)])


def test_star_formation():
    sample, z = galaxies(1.5), 1.5
    sample.check(MODEL.predict(gg.CosmicDensity("sfr", z=z)), [10**sample.log_sfr])
    sample.check(
        MODEL.predict(gg.SFRFunction(at=[0, 2], cumulative=True, z=z)),
        [sample.log_sfr > 0, sample.log_sfr > 2],
    )
    edges = [9, 10.5, 11.5]
    sample.check(
        MODEL.predict(gg.PassiveFraction(bins=edges, z=z)),
        [sample.passive] * 2,
        within(sample.log_mstar, edges),
    )
    plane = gg.MassSFRPlane(
        log_mstar=np.linspace(10.05, 10.95, 10), log_sfr=np.linspace(1.025, 1.475, 10), z=z
    )
    box = within(sample.log_mstar, [10, 11])[0] * within(sample.log_sfr, [1, 1.5])[0]
    sample.check(MODEL.predict(plane).mean(), [box])


@pytest.mark.parametrize(
    ("first", "second"), [("r", "radio"), ("u", "r"), ("K", "fuv"), ("ir", "halpha"), ("radio", "K")]
)
def test_joint_functions_and_cross_matches(first, second):
    sample = galaxies(0.0)
    edges = {band: BINS[band][::2] for band in (first, second)}
    joint = gg.JointLuminosityFunction(*(LF(band, bins=edges[band]) for band in edges))
    sample.check(
        MODEL.predict(joint),
        [np.prod([within(sample.values[band], edges[band])[0] for band in edges], axis=0)],
    )

    def brighter(band):
        sign = -1 if BINS[band][0] < 0 else 1
        return sign * sample.values[band] > sign * BINS[band][1]

    limits = [LF(band, at=BINS[band][1], cumulative=True) for band in edges]
    sample.check(MODEL.predict(gg.JointLuminosityFunction(*limits)), [brighter(first) & brighter(second)])
    sample.check(MODEL.predict(gg.CrossMatchFraction(*limits)), [brighter(second)], [brighter(first)])


def test_colour_magnitude_distribution():
    sample = galaxies(0.0)
    diagram = gg.ColourMagnitude(
        "g", "r", magnitude=np.arange(-21.9, -19, 0.2), colour=np.arange(0.31, 0.9, 0.02)
    )
    predicted = MODEL.predict(diagram).mean("magnitude").coarsen(colour=10).mean()
    colours = within(sample.values["g"] - sample.values["r"], [0.3, 0.5, 0.7, 0.9])
    sample.check(predicted, [colour * within(sample.values["r"], [-22, -19])[0] for colour in colours])


def test_subhalos_and_their_hosts():
    sample, edges = galaxies(0.0, subhalos=True), [9.5, 10.5, 11.5]
    masses = within(sample.log_mstar, edges)
    sample.check(WITH_SUBHALOS.predict(gg.MassFunction(bins=edges)), masses)
    inside = (sample.log_mhost > 12.5) & (sample.log_mhost < 14)
    grid = np.linspace(12.5, 14, 400)
    hosts = np.trapezoid(10 ** MODEL.chain.halos.log_density(grid, 0.0, MODEL.chain.cosmology), grid)
    for members, chosen in {"central": ~sample.satellite, "satellite": sample.satellite, "all": True}.items():
        function = gg.ConditionalMassFunction(bins=edges, log_mhalo=(12.5, 14), members=members)
        sample.check(WITH_SUBHALOS.predict(function), [mass * inside * chosen / hosts for mass in masses])


def test_tully_fisher_relation():
    sample, edges = galaxies(0.0), [9, 10, 11, 12]
    log_vmax = np.log10(0.028 * (0.67 * 10**sample.log_mhalo) ** 0.316)
    means = MODEL.predict(gg.TullyFisher(bins=edges)).values
    sample.check(means, [log_vmax] * 3, within(sample.log_mstar, edges))
    scatter = MODEL.predict(gg.TullyFisher(bins=edges, statistic="scatter"))
    sample.check(scatter**2, [(log_vmax - mean) ** 2 for mean in means], within(sample.log_mstar, edges))


SHELL = (0.9, 1.8)


@pytest.mark.parametrize(
    ("band", "edges"),
    [
        ("g", [22, 24, 26]),
        ("z", [21, 23, 25]),
        ("K", [19, 21, 23]),
        ("radio", [0.003, 0.03, 0.3]),
        ("halpha", [2e-17, 2e-16, 2e-15]),
        (462, [0.3, 3, 20]),
    ],
)
def test_counts(band, edges):
    sample = galaxies(SHELL)
    sample.check(
        MODEL.predict(gg.NumberCounts(band, bins=edges, z=SHELL)), within(sample.apparent(band), edges)
    )


SURVEYS = {name: gg.Survey.from_preset(name) for name in ("euclid", "emu", "mightee")} | {
    "i": gg.Survey.from_preset("lsst").replace(limit=23.5),
    "K": gg.Survey("K", "K", limit=21.5, area=1, z=SHELL),
    "submm": gg.Survey.from_preset("s2cls").replace(limit=1.0),
    "short": gg.Survey("short", 345, limit=8.0, area=1, z=SHELL),
}


@pytest.mark.parametrize(
    "names",
    [
        *((name,) for name in SURVEYS),
        *itertools.combinations(["i", "euclid", "emu", "submm"], 2),
        ("i", "K"),
        ("emu", "mightee"),
        ("submm", "short"),
    ],
    ids="-".join,
)
def test_surveys_and_their_overlaps(names):
    sample, surveys = galaxies(SHELL, subhalos=True), [SURVEYS[name] for name in names]
    seen = np.all([sample.sees(survey) for survey in surveys], axis=0)
    sample.check(WITH_SUBHALOS.predict(gg.RedshiftDistribution(*surveys, bins=SHELL)), [seen / 0.9])
    volume = np.radians(1) ** 2 / 3 * np.ptp(np.polyval(np.polyfit(sample.z, sample.comoving, 4), SHELL) ** 3)
    sample.check(WITH_SUBHALOS.predict(gg.NumberDensity(*surveys, bins=SHELL)), [seen / volume])
    sample.check(
        WITH_SUBHALOS.predict(gg.Bias(*surveys, bins=SHELL)),
        [MODEL.chain.bias.bias(sample.peak_height)],
        [seen],
    )


def test_lensing():
    # Far more lenses than in nature, so that they matter.
    model, sample = MODEL.replace(lensing=gg.StrongLensing(distance=15)), galaxies((3.0, 5.0))
    chance = 4 * (sample.comoving * 0.67 / 15e3) ** 3 * (2.0**-2 - 30.0**-2)
    magnification = sample.rng.uniform(30.0**-2, 2.0**-2, sample.n) ** -0.5
    flux, limits = sample.apparent(870), [2.0, 8.0]
    counts = gg.NumberCounts(870, at=limits, cumulative=True, z=(3, 5))
    gain = model.predict(counts) - MODEL.predict(counts)
    sample.check(gain, [chance * ((flux * magnification > limit) & (flux <= limit)) for limit in limits])
