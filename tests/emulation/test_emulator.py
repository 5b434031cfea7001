import pickle

import numpy as np
import pytest

import ghostgrid as gg
from tests.emulation.toys import MAGNITUDES, OUTPUTS, RIDGE_BOX, flat, ridges, runs_of, schechter

CENTRE = {"norm": 3e-3, "knee": -20.5, "slope": -1.2}


def spread_out(emulator, n):
    """Points at every distance from the centre, so that some lie in each zone of a refined emulator."""
    unit = np.random.default_rng(5).uniform(-0.49, 0.49, (n, len(emulator.box.names)))
    return emulator.box.from_unit(0.5 + unit * np.linspace(0.05, 1, n)[:, None])


@pytest.mark.parametrize("kind", ["polynomial", "process"])
def test_matches_the_closed_form(kind, request):
    emulator = request.getfixturevalue(kind)
    points = emulator.box.random(500, 1)
    got, exact = emulator.evaluator()(points), flat(points)
    lf = np.s_[:, : len(MAGNITUDES)]
    assert np.percentile(np.abs(got[lf] / exact[lf] - 1)[exact[lf] > 1e-7], 95) < 0.03
    assert np.abs(got[lf] - exact[lf])[exact[lf] < 1e-7].max() < 1e-7
    assert got[lf].min() >= 0
    np.testing.assert_allclose(got[:, -3:], exact[:, -3:], atol=0.01)


def test_single_sets_small_batches_and_large_batches_agree(emulator):
    evaluate, points = emulator.evaluator(), spread_out(emulator, 1200)
    batch = evaluate(points)
    np.testing.assert_allclose([evaluate(point) for point in points[::60]], batch[::60], 2e-5, 1e-13)
    np.testing.assert_allclose(evaluate(points[::60]), batch[::60], 2e-5, 1e-13)
    assert evaluate(points[:0]).shape == emulator.jacobian()(points[:0]).shape[:2] == (0, evaluate.size)


def test_jacobian_matches_finite_differences(emulator):
    evaluate, points = emulator.evaluator(), spread_out(emulator, 60)
    jacobian = emulator.jacobian()(points)
    width = emulator.box.high - emulator.box.low
    scale = np.abs(jacobian * width).max(axis=(0, 2)) + 1e-8
    for column, step in enumerate(np.diag(1e-4 * width)):
        change = (evaluate(points + step) - evaluate(points - step)) / 2e-4
        np.testing.assert_allclose(jacobian[..., column] * width[column] / scale, change / scale, atol=1e-4)
    np.testing.assert_allclose(emulator.jacobian()(points[3]), jacobian[3], 1e-4, 1e-9)


def test_an_optimisers_tiny_steps_see_the_networks_slope(network):
    evaluate, point = network.evaluator(), np.full(8, 0.1)
    slope = (evaluate(point + 1e-8 * np.eye(8)[2]) - evaluate(point)) / 1e-8
    np.testing.assert_allclose(slope, network.jacobian()(point)[:, 2], 1e-4)


@pytest.mark.parametrize("kind", ["polynomial", "process", "refined"])
def test_any_subset_of_bins_and_parameters_in_any_order(kind, request):
    emulator, point = request.getfixturevalue(kind), np.array(list(CENTRE.values()))
    request = ["offset", gg.LuminosityFunction("r", at=[-17, -22])], ["slope", "norm"]
    bins = [11, 12, 13, 9, 4]
    got = emulator.evaluator(*request, knee=-20.5)([-1.2, 3e-3])
    np.testing.assert_allclose(got, emulator.evaluator()(point)[bins], 1e-6)
    slopes = emulator.jacobian(*request, knee=-20.5)([-1.2, 3e-3])
    np.testing.assert_allclose(slopes, emulator.jacobian()(point)[bins][:, [2, 0]], 1e-4, 1e-6)
    np.testing.assert_allclose(emulator.evaluator(request[0], [], **CENTRE)([]), got, 1e-6)


def test_values_under_the_floor_are_marked_and_get_only_a_limit(polynomial):
    values = polynomial.predict("r", **CENTRE)
    low, high = polynomial.interval("r", level=0.95, **CENTRE)
    exact = schechter(np.array([list(CENTRE.values())]))["r"][0]
    assert values.attrs["floor"] == 1e-7
    assert values.attrs["below_floor"] == np.count_nonzero(exact < 1e-7) == 4
    assert (low[:4] == 0).all() and (high[:4] >= 1e-7).all()
    assert (low[4:] < values[4:]).all() and (values[4:] < high[4:]).all()
    assert polynomial.predict(**CENTRE)["r"].attrs["below_floor"] == 4
    assert polynomial.errors()["counted"][0] == 0
    assert polynomial.covariance()[0, 0] == np.inf


def test_the_floor_can_be_moved(toy_table):
    lower = gg.Emulator.fit(toy_table, floor={"r": 1e-9}).errors()
    assert lower["counted"].sum() > gg.Emulator.fit(toy_table).errors()["counted"].sum()


def test_covariance_describes_fresh_errors(network):
    points = network.box.random(4000, 2)
    errors = network.evaluator()(points) / ridges(points) - 1
    fresh, stored = errors.T @ errors / len(errors), network.covariance().values
    np.testing.assert_allclose(stored, fresh, atol=0.5 * fresh.max())
    assert np.linalg.eigvalsh(stored).min() > 0


def test_a_process_doubts_least_at_its_training_points():
    runs = runs_of(ridges, RIDGE_BOX, 100)
    process = gg.Emulator.fit(runs, "gp")

    def width(points):
        low, high = process.interval("y", **dict(zip(RIDGE_BOX, points.T, strict=True)))
        return float((high - low).mean())

    assert width(runs.points) < 0.7 * width(process.box.random(200, 3))


def test_pickles(emulator):
    evaluate, points = emulator.evaluator(), spread_out(emulator, 5)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(evaluate))(points), evaluate(points))
    emulator.interval(**dict(zip(emulator.box.names, points[0], strict=True)))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(emulator)).evaluator()(points), evaluate(points))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda e: e.predict("r", **CENTRE | {"knee": -19.9}), "knee = -19.9 is outside"),
        (lambda e: e.predict("r", norm=3e-3, knee=-20.5), "Give a value for slope"),
        (lambda e: e.predict(gg.LuminosityFunction("g", at=[-20]), **CENTRE), "emulator does not hold"),
        (lambda e: e.predict(OUTPUTS["r"].replace(z=1), **CENTRE), "redshift = 1"),
        (
            lambda e: e.predict(OUTPUTS["r"].replace(at=[-20.4]), **CENTRE),
            "too far apart near magnitude = -20.4",
        ),
        (lambda e: e.interval("r", level=0.9, **CENTRE), "0.68 or 0.95"),
        (lambda e: e.jacobian()([1, 2, 3]), "outside"),
    ],
)
def test_refuses(polynomial, call, message):
    with pytest.raises(gg.GhostgridError, match=message):
        call(polynomial)
