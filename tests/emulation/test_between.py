"""Answers between the trained points, and over bins."""

import pickle

import numpy as np
import pytest
from scipy.interpolate import BarycentricInterpolator

import ghostgrid as gg
from ghostgrid.emulation.answering import weights
from tests.emulation.toys import runs_of

BOX = {"sfr_offset": (-0.5, -0.2), "smhm_sigma": (0.2, 0.3)}
G = gg.LuminosityFunction("g", at=np.linspace(-22.5, -19, 15))
RADIO = gg.LuminosityFunction("radio", at=np.linspace(21, 22.5, 13))
HELD = {
    "r": gg.LuminosityFunction("r", at=np.random.default_rng(0).permutation(np.linspace(-23.5, -17, 27))),
    "smf": gg.MassFunction(at=np.linspace(9, 11.5, 21), z=np.linspace(0, 1, 9)),
    "counts": gg.NumberCounts(870, at=np.geomspace(0.5, 10, 15)),
    "joint": gg.JointLuminosityFunction(G.replace(at=G.at[4:12]), RADIO.replace(at=RADIO.at[:9])),
    "binned": gg.MassFunction("hi", bins=[8, 9, 10]),
    "passive": gg.PassiveFraction(at=np.linspace(9, 11, 17)),
    "sparse": gg.LuminosityFunction("i", at=np.arange(-24, -17, 1.5), z=[0, 1]),
    "kinked": RADIO.replace(at=[22], z=np.linspace(0, 2, 9)),  # the SFR has kinks at z = 0.5 and 1
}
ASKED = {
    "points": HELD["r"].replace(at=[-17, -23.4, -20.1, -20.1, -21]),
    "bins": HELD["r"].replace(bins=[(-23.5, -23), (-22.87, -20.1), (-21, -20.99), (-18, -17)]),
    "redshift": HELD["smf"].replace(z=0.31),
    "both": HELD["smf"].replace(bins=[9.1, 10.2, 11.3], z=[0.9, 0.2]),
    "fluxes": HELD["counts"].replace(at=[0.6, 3, 9]),
    "flux_bins": HELD["counts"].replace(bins=[0.5, 2, 10]),
    "joint": gg.JointLuminosityFunction(
        G.replace(bins=[-21.2, -20.7, -20.3]), RADIO.replace(at=[21.45, 21.6])
    ),
    "fraction": HELD["passive"].replace(at=[10.3]),
    "binned": HELD["binned"],
}


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    model = gg.Model.from_preset()
    return gg.Emulator.fit(
        gg.tabulate(model, HELD, gg.Sobol(BOX, 64), tmp_path_factory.mktemp("t"), workers=1)
    )


def test_matches_quadrature_at_untrained_points(chain):
    params = dict(zip(BOX, chain.box.random(6, 1).T, strict=True))
    got, exact = (s.predict(ASKED, **params) for s in (chain, gg.Model.from_preset(tolerance=1e-4)))
    assert got.coords.equals(exact.coords)
    for key in ASKED:
        np.testing.assert_allclose(got[key], exact[key], 2e-3, err_msg=key)


def test_the_trained_points_keep_their_values_among_others(chain):
    mixed, point = HELD["r"].replace(at=[-21, -20.1]), {"sfr_offset": -0.3}
    trained = mixed.replace(at=[-21])
    assert chain.predict(mixed, **point)[0] == pytest.approx(chain.predict(trained, **point).item(), 1e-12)
    np.testing.assert_allclose(
        np.array(chain.interval(mixed, **point))[:, :1], chain.interval(trained, **point)
    )
    np.testing.assert_allclose(chain.covariance(mixed)[0, 0], chain.covariance(trained)[0, 0], 1e-5)


def test_jacobians_batches_and_pickles_follow(chain):
    evaluate, points = chain.evaluator(ASKED), chain.box.from_unit(np.linspace([0.1, 0.9], [0.9, 0.2], 700))
    values, slopes = evaluate(points), chain.jacobian(ASKED)(points)
    for column, step in enumerate(1e-6 * np.eye(2)):
        change = (evaluate(points + step) - evaluate(points - step)) / 2e-6
        np.testing.assert_allclose(slopes[..., column] / values, change / values, atol=1e-6)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(evaluate))(points[-1]), values[-1], 1e-10)


@pytest.mark.parametrize("method", ["pca", "gp"])
@pytest.mark.parametrize("shift", [3.0, 0.0], ids=["logarithmic", "signed"])
def test_intervals_and_covariance_describe_fresh_errors(method, shift):
    def wave(theta, x):
        return shift + np.sin(x + 2 * theta[:, :1] * theta[:, 1:]) * np.cos(3 * theta[:, :1] + x / 2) / 2

    def with_gaps(theta):
        values = wave(theta, np.arange(12) / 6)
        values[:5, 3] = np.nan
        return values

    emulator = gg.Emulator.fit(runs_of(with_gaps, dict.fromkeys("ab", (-1, 1)), 60), method)
    wanted, points = gg.Output("y", at={"bin": np.arange(0.5, 11)}), emulator.box.random(500, 0)
    exact = wave(points, wanted.at["bin"] / 6)
    low, high = (end.evaluator(wanted)(points) for end in emulator.interval_sources(0.95))
    assert ((low <= exact) & (exact <= high)).mean() > 0.9
    # Between two bins the errors are much like theirs.
    variances, at_nodes = (
        emulator.covariance(wanted).values.diagonal(),
        emulator.covariance().values.diagonal(),
    )
    assert np.median(variances / (at_nodes[1:] + at_nodes[:-1]) * 2) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        (HELD["r"].replace(at=[-20, -16.9]), "magnitude = -16.9 is outside the emulator.* -23.5 to -17"),
        (HELD["r"].replace(bins=[-23.6, -23]), "magnitude = -23.6 is outside"),
        (HELD["smf"].replace(z=1.01), "redshift = 1.01 is outside"),
        (HELD["sparse"].replace(at=[-22]), "too far apart near magnitude = -22: .* own error"),
        (HELD["sparse"].replace(bins=[-22.5, -21]), "too far apart near magnitude = -21.75"),
        (HELD["sparse"].replace(z=0.5), "only at redshift = 0 and 1"),
        (HELD["kinked"].replace(z=0.6), "too far apart near redshift = 0.6"),
        (HELD["binned"].replace(bins=[8.5, 9.5]), "does not hold"),
        (
            HELD["smf"].replace(bins=[9, 10], population="passive"),
            r"hold MassFunction\(bins.* nearest is smf",
        ),
        (HELD["passive"].replace(bins=[10, 10.5]), "does not hold"),  # a bin weighs it by the mass function
        (HELD["r"].replace(bins=np.linspace(-23, -17, 50_000)), "limit is 4,194,304"),
    ],
)
def test_refuses(chain, wanted, message):
    with pytest.raises(gg.GhostgridError, match=message):
        chain.predict(wanted)


def test_sparse_points_cannot_pass_a_value_off_as_under_the_floor(polynomial):
    with pytest.raises(gg.GhostgridError, match="too far apart"):
        polynomial.evaluator(gg.LuminosityFunction("r", at=[-23.9]))


@pytest.mark.parametrize("count", [3, 4, 6, 7, 20])
def test_weights_on_uneven_nodes(count):
    random = np.random.default_rng(count)
    nodes, coefficients = random.uniform(0.5, 1, count).cumsum(), random.normal(size=min(count, 6))
    wanted, curve = random.uniform(nodes[0], nodes[-1], 50), np.polynomial.Polynomial(coefficients)
    matrix = weights.interpolating(nodes, wanted)
    np.testing.assert_allclose(curve(nodes) @ matrix, curve(wanted), 1e-9, 1e-9)
    near = matrix[:, 0] != 0
    peer = BarycentricInterpolator(nodes[near], np.sin(nodes[near]))
    assert np.sin(nodes) @ matrix[:, 0] == pytest.approx(peer(wanted[0]))

    estimates = np.abs([np.sin(nodes / 2) @ each for each in weights.error_estimates(nodes, wanted)])
    assert (np.abs(np.sin(nodes / 2) @ matrix - np.sin(wanted / 2)) <= estimates.max(axis=0)).all()

    edges = np.sort(wanted.reshape(-1, 2))
    points, shares = weights.averaging(nodes, edges)
    means = np.diff(curve.integ()(edges)) / np.diff(edges)
    np.testing.assert_allclose(curve(points) @ shares, means[:, 0], 1e-8, 1e-9)
