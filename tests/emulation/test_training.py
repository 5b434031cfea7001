import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, RationalQuadratic

import ghostgrid as gg
from ghostgrid.emulation.fitting.likelihood import MetricKernel, log_posterior
from ghostgrid.emulation.fitting.network import Plan, fit_network
from ghostgrid.emulation.fitting.soap import Soap
from ghostgrid.emulation.progress import part
from ghostgrid.emulation.regressors import Process
from ghostgrid.emulation.surfaces.warp import Warp
from tests.emulation.toys import BOX, OUTPUTS, RIDGE_BOX, ridges, runs_of, schechter

SQUARE = {"a": (-1.0, 1.0), "b": (1.0, 3.0)}


def test_a_cubic_is_recovered_exactly_and_costs_no_network():
    def cubic(theta):
        return theta[:, :1] ** 3 - np.outer(theta[:, 0] * theta[:, 1], [1, 2])

    stages = []
    emulator = gg.Emulator.fit(runs_of(cubic, SQUARE, 512), progress=lambda stage, _: stages.append(stage))
    points = emulator.box.random(50, 0)
    np.testing.assert_allclose(emulator.evaluator()(points), cubic(points), atol=1e-8)
    assert "degree 3" in emulator.summary()["method"]
    assert not any("network" in stage for stage in stages)


def test_sharp_bends_get_a_network(network):
    assert "network" in network.summary()["method"]
    assert gg.validate(network, model=ridges).attrs["p95"] < 0.005


@pytest.mark.parametrize(("method", "n"), [("pca", 256), ("gp", 48)])
def test_training_is_seeded_and_reports_progress(method, n):
    runs, fractions = runs_of(ridges, RIDGE_BOX, n), []
    points = runs.box.random(5, 0)
    first, again, other = (
        gg.Emulator.fit(runs, method, seed=seed, progress=lambda _, done: fractions.append(done))
        for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first.evaluator()(points), again.evaluator()(points))
    assert not np.array_equal(first.checks.error, other.checks.error)
    one_fit = fractions[: fractions.index(1.0) + 1]
    assert len(one_fit) > 10 and (np.diff(one_fit) > -1e-12).all()


@pytest.mark.parametrize(("method", "n"), [("pca", 2048), ("gp", 200)])
def test_intervals_cover_what_they_claim(method, n):
    report = gg.validate(gg.Emulator.fit(runs_of(ridges, RIDGE_BOX, n), method), model=ridges)
    assert 0.63 < report.attrs["coverage68"] < 0.75
    assert 0.92 < report.attrs["coverage95"] < 0.98


@pytest.mark.parametrize("method", ["pca", "gp"])
@pytest.mark.parametrize("value", [0.0, 2.5, -1.0])
def test_constant_outputs(method, value):
    emulator = gg.Emulator.fit(runs_of(lambda theta: np.full((len(theta), 2), value), SQUARE, 20), method)
    np.testing.assert_allclose(emulator.predict("y", a=0, b=2), value, atol=1e-12)
    np.testing.assert_allclose(emulator.interval("y", a=0, b=2), value, atol=1e-9)


@pytest.mark.parametrize("method", ["pca", "gp"])
def test_a_grid_is_not_flattered_by_its_own_nodes(method, tmp_path):
    nodes = {"norm": np.geomspace(1e-3, 1e-2, 6), "knee": np.linspace(-21, -20, 4), "slope": [-1.4, -1.2, -1]}
    emulator = gg.Emulator.fit(gg.tabulate(schechter, OUTPUTS, gg.Grid(nodes), tmp_path, workers=1), method)
    assert gg.validate(emulator, 500, schechter).attrs["p95"] < emulator.errors().attrs["p95"]


def interrupt(*_):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("update", "error"), [(interrupt, KeyboardInterrupt), (lambda *_: None, gg.GhostgridError)]
)
def test_the_network_stops_at_ctrl_c_or_if_its_update_rule_is_unused(monkeypatch, update, error):
    monkeypatch.setattr(Soap, "update_params", update)
    inputs = np.random.default_rng(0).uniform(-1, 1, (300, 8))
    with pytest.raises(error):
        fit_network(inputs, ridges(inputs), Plan(15, 2, 200, 0.0), 0, part(None))


def test_likelihood_gradient_matches_finite_differences():
    random = np.random.default_rng(0)
    inputs, targets = random.uniform(-1, 1, (30, 3)), random.normal(size=(30, 2))
    values = np.concatenate([[-3.0], random.normal(0, 0.5, 9)])
    numerical = approx_fprime(values, lambda v: log_posterior(MetricKernel(v, 3), inputs, targets)[0], 1e-7)
    np.testing.assert_allclose(
        log_posterior(MetricKernel(values, 3), inputs, targets)[1], numerical, atol=1e-5
    )


def test_process_matches_scikit_learns_own_kernels():
    random = np.random.default_rng(0)
    inputs, targets, fresh = (
        random.uniform(-1, 1, (40, 3)),
        random.normal(size=40),
        random.normal(size=(7, 3)),
    )
    kernel = RationalQuadratic(0.5, 0.5) + DotProduct(1.0)
    peer = GaussianProcessRegressor(kernel, alpha=1e-3, optimizer=None).fit(inputs, targets)
    mean, deviation = peer.predict(fresh, return_std=True)
    of_group = (4 * np.eye(3)[None], np.array([1e-3]), np.ones((1, 40), bool))
    ours = Process(inputs, *of_group, np.zeros(1, int), peer.alpha_[:, None], np.ones(1), np.zeros(1))
    np.testing.assert_allclose(ours(fresh)[:, 0], mean, 1e-8)
    np.testing.assert_allclose(ours.deviation(fresh)[:, 0] ** 2, deviation**2 + 1e-3, 1e-8)


def test_populations_are_summed_into_their_bins():
    warp = Warp.of([(1e-7, 0.0), (0.0, 3.0)], sizes=[2, 1], parts=[2, 1])
    parts = np.array([[1.0, 2.0, 0.0, 1e-9, -6.0]])
    np.testing.assert_allclose(warp.values(warp.targets(parts)), [[3.0, 1e-9, -6.0]])
    chosen, targets = warp.select(np.array([2, 0]))
    np.testing.assert_allclose(chosen.values(warp.targets(parts)[:, targets]), [[-6.0, 3.0]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda table: gg.Emulator.fit(table, "GP"), "Did you mean 'gp'"),
        (lambda table: gg.Emulator.fit(table, seed=-1), "seed"),
        (lambda table: gg.Emulator.fit(table, floor={"g": 1e-5}), "Unknown output"),
        (lambda table: gg.Emulator.fit(table, floor={"r": 0}), "floor of r"),
        (lambda table: gg.Emulator.fit(table, floor=1e-5), "offset has negative values"),
        (lambda table: gg.Emulator.fit(table.path), "open"),
        (lambda _: gg.Emulator.fit(runs_of(np.exp, BOX, 8)), "too few"),
        (lambda _: gg.Emulator.fit(runs_of(np.exp, BOX, 8192), "gp"), "at most 4,096"),
    ],
)
def test_refuses(toy_table, call, message):
    with pytest.raises(gg.GhostgridError, match=message):
        call(toy_table)


def test_a_positive_output_that_is_not_smooth_in_its_logarithm():
    def bowl(theta):
        return np.column_stack([theta[:, 0] ** 2, theta[:, 1] - 1])

    emulator = gg.Emulator.fit(runs_of(bowl, SQUARE, 64))
    report = gg.validate(emulator, 200, bowl)
    assert report.attrs["p95"] < 1e-6
    assert report["floor"].min() > 0 and emulator.evaluator()([0, 1]).min() >= 0
    np.testing.assert_allclose(emulator.jacobian()([0.5, 2]), np.eye(2), atol=1e-8)
