import pickle

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from scipy.interpolate import RegularGridInterpolator

import ghostgrid as gg
from tests.tabulation.toys import GRID, OUTPUTS, Toy, X

MAGS, REDSHIFTS = np.linspace(-24, -16, 17), np.array([0, 0.3, 1, 1.5, 2.5])
R = gg.LuminosityFunction("r", at=MAGS, z=REDSHIFTS)


def log_phi(a, b, z, m):
    """Cubic in everything, so that interpolating the logarithm is exact."""
    return -5 + a**3 - a * b - 0.1 * z**3 + 0.2 * z * (m + 20) + 0.02 * b * (m + 20) ** 3


def phi(theta):
    return np.exp(log_phi(*theta.T[:, :, None, None], REDSHIFTS[:, None], MAGS))


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return gg.tabulate(phi, R, GRID, tmp_path_factory.mktemp("lookup"), chunk=6)


@pytest.mark.parametrize("seed", range(12))
def test_random_grids_agree_with_scipy_and_reproduce_polynomials(path, seed):
    rng = np.random.default_rng(seed)
    d, columns = 1 + seed % 4, [1, 3, 44, 1, 83][seed % 5]
    axes = [
        np.sort(rng.uniform(-1, 1, n)) if rng.random() < 0.5 else np.linspace(-1, 1, n)
        for n in rng.integers(2, 7, d)
    ]
    coefficients = [rng.normal(size=(min(4, len(x)), columns)) for x in axes]

    def polynomial(theta):
        return np.prod([np.vander(x, len(c)) @ c for x, c in zip(theta.T, coefficients, strict=True)], axis=0)

    grid = gg.Grid({f"p{i}": x for i, x in enumerate(axes)})
    table = gg.tabulate(polynomial, gg.Output("y", at={"x": np.arange(columns)}), grid, path, chunk=40)
    points = np.vstack([grid.box.random(300, seed), grid.points()])
    linear = RegularGridInterpolator(axes, table.values().reshape(*grid.shape, -1))(points)
    for method, expected in [("linear", linear), ("cubic", polynomial(points))]:
        found = table.with_interpolation(method, logarithm=False).evaluator()(points)
        np.testing.assert_allclose(found, expected, atol=1e-9)


def test_a_large_batch_keeps_its_order(path):
    def function(theta):
        return np.exp(theta[:, :1] ** 3 - theta[:, 1:2] * theta[:, 2:] * X)

    grid = gg.Grid({name: np.linspace(0, 1, 14) for name in "abc"})
    points = grid.box.random(70_000, seed=0)
    found = gg.tabulate(function, OUTPUTS[0], grid, path).evaluator()(points)
    np.testing.assert_allclose(found, function(points), rtol=1e-12)


def test_other_redshifts_and_magnitudes(table):
    z, m = np.array([0.7, 0.1]), np.array([-17.3, -23.9, -20.0])
    found = table.predict(gg.LuminosityFunction("r", at=m, z=z), a=0.33, b=1.9)
    np.testing.assert_allclose(np.log(found), log_phi(0.33, 1.9, z[:, None], m))
    assert table.predict(R.replace(z=0.5), a=[0.1, 0.2], b=2).dims == ("sample", "magnitude")


def test_parameters_in_another_order_or_held(table):
    theta = GRID.box.random(5, seed=1)
    np.testing.assert_allclose(table.evaluator("r", ["b", "a"])(theta[:, ::-1]), phi(theta).reshape(5, -1))
    np.testing.assert_allclose(table.evaluator("r", b=theta[0, 1])(theta[0, :1]), phi(theta)[0].ravel())
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(table.evaluator()))(theta), table.evaluator()(theta)
    )


@pytest.mark.parametrize("n", [0, 1, 5000])
@pytest.mark.parametrize("shared", [True, False])
def test_pointwise_lookups(table, n, shared):
    a, z, m = np.random.default_rng(0).uniform([0, 0, -24], [1, 2.5, -16], (n, 3)).T
    a = 0.4 if shared else a
    np.testing.assert_allclose(
        np.log(table.lookup("r", magnitude=m, a=a, b=1.2, redshift=z)), log_phi(a, 1.2, z, m)
    )
    over_redshift = table.lookup("r", a=a, b=1.2, magnitude=m)
    np.testing.assert_allclose(np.log(over_redshift).T, log_phi(a, 1.2, REDSHIFTS[:, None], m))


def test_scalar_lazy_and_labelled_lookups(table):
    assert isinstance(table.lookup("r", a=0, b=1, redshift=1, magnitude=-20), float)
    a, z = np.linspace(0, 1, 50), np.linspace(0, 2, 7)
    expected = np.exp(log_phi(a[:, None, None], 2, z[:, None], MAGS))
    lazy = table.lookup("r", a=da.from_array(a[:, None], 20), b=2, redshift=z)
    assert lazy.chunks[0] == (20, 20, 10)
    np.testing.assert_allclose(lazy.compute(scheduler="threads"), expected)
    labelled = table.lookup(
        "r", a=xr.DataArray(a, dims="i").chunk(20), b=2, redshift=xr.DataArray(z, dims="j")
    )
    assert labelled.dims == ("i", "j", "magnitude") and labelled.chunks
    np.testing.assert_allclose(labelled.compute(scheduler="threads"), expected)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda t: t.predict("r", a=1.0001, b=2), "a = 1.0001 is outside"),
        (lambda t: t.predict("r", a=1), "Give a value for b"),
        (lambda t: t.predict(R.replace(z=2.6), a=1, b=2), "redshift = 2.6 is outside"),
        (lambda t: t.predict(R.replace(at=[-25]), a=1, b=2), "magnitude from -24 to -16"),
        (lambda t: t.predict(R.replace(band="g"), a=1, b=2), "does not hold"),
        (lambda t: t.predict(R.replace(bins=[-21, -20]), a=1, b=2), "does not hold"),
        (lambda t: t.lookup("r", a=[0, np.nan], b=2), "not a finite number"),
        (lambda t: t.lookup("r", a=1), "Give a value for b"),
        (lambda t: t.lookup("r", a=1, b=2, magnitude=[-20, np.nan]), "magnitude = nan"),
        (lambda t: t.lookup("r", a=1, b=2, redshfit=1), "Did you mean 'redshift'"),
        (lambda t: t.lookup("r", a=[0, 1], b=[1, 2, 3]), "broadcast"),
        (lambda t: t.lookup("r", a=da.full(3, 2.0), b=2).compute(scheduler="sync"), "a = 2 is outside"),
        (lambda t: t.draw("r", a=1, b=2), "need a ConditionalPDF"),
        (lambda t: t.with_interpolation("quintic"), "cubic, linear"),
    ],
)
def test_nothing_is_extrapolated_or_guessed(table, ask, message):
    with pytest.raises(gg.GhostgridError, match=message):
        ask(table)


def test_geometric_axes_and_fluxes_are_interpolated_in_their_logarithm(path):
    counts = gg.NumberCounts(870, at=[20, 7, 2, 1])
    grid = gg.Grid({"a": np.geomspace(1, 1000, 4)})
    table = gg.tabulate(lambda a: 1e3 * a**1.5 * counts.at**-2.5, counts, grid, path).with_interpolation(
        "linear"
    )
    assert table.predict(counts.replace(at=[3]), a=37).item() == pytest.approx(1e3 * 37**1.5 * 3**-2.5)


def test_a_users_output_gets_the_scale_that_suits_it(path):
    def function(theta):
        return {"steep": np.exp(-30 * theta[:, 0]), "square": theta[:, 0] ** 2, "signed": theta[:, 0] - 0.5}

    outputs = [gg.Output(name) for name in ("steep", "square", "signed")]
    table = gg.tabulate(function, outputs, gg.Grid({"a": np.linspace(0, 1, 33)}), path)
    a = np.array([[0.01], [0.47], [0.99]])
    np.testing.assert_allclose(table.evaluator()(a), np.column_stack([*function(a).values()]), rtol=1e-10)
    with pytest.raises(gg.GhostgridError, match="falls to -0.5"):
        table.with_interpolation("cubic", logarithm=True).evaluator()


def bell(theta):
    return 1e-2 * np.exp(-((MAGS + 20 + 2 * theta[:, :1] - theta[:, 1:2]) ** 2) * 2)


@pytest.mark.parametrize("under_floor", ["zero", "noisy"])
def test_values_under_the_floor_do_not_spoil_those_above(path, under_floor):
    def spoilt(theta):
        values = bell(theta)
        noise = 1e-12 * np.sin(1e4 * (MAGS + theta[:, :1] * theta[:, 1:])) * (under_floor == "noisy")
        return np.where(values < 1e-12, np.maximum(noise, 0), values)

    grid = gg.Grid({"a": np.linspace(0, 1, 17), "b": np.linspace(1, 3, 17)})
    table = gg.tabulate(spoilt, R.replace(z=0), grid, path)
    points = grid.box.random(3000, seed=0)
    found, exact = table.evaluator()(points), bell(points)
    assert (found >= 0).all() and (exact < 1e-12).mean() > 0.1
    error = np.where(exact > 1e-9, np.abs(found / exact - 1), 0)
    # In the outermost cells there may be too few good nodes for a parabola.
    inner = (np.abs(grid.box.to_unit(points) - 0.5) < 7 / 16).all(axis=1)
    assert error[inner].max() < 1e-6 and error.max() < 0.02
    assert found[exact < 1e-9].max() < 1.01e-9
    np.testing.assert_allclose(table.evaluator()(grid.points()), table.values(), rtol=1e-10)


@pytest.mark.parametrize("method", ["linear", "cubic"])
def test_true_zeros_stay_zero_and_do_not_ring(path, method):
    def step(theta):
        return np.where(theta[:, 0] < 0.55, np.exp(-9 * theta[:, 0]), 0)

    table = gg.tabulate(step, gg.Output("y"), gg.Grid({"a": np.linspace(0, 1, 11)}), path)
    a = np.linspace(0, 1, 201)
    found = table.with_interpolation(method).lookup("y", a=a)
    np.testing.assert_allclose(found[a <= 0.5], np.exp(-9 * a[a <= 0.5]))
    assert (found[a >= 0.6] == 0).all() and (np.diff(found) <= 0).all()
    assert found[110] == pytest.approx(np.exp(-4.5) / 2)


@pytest.mark.parametrize("method", ["linear", "cubic"])
def test_a_table_larger_than_its_cache_gives_the_same_answers(path, method):
    grid = gg.Grid({"a": np.linspace(0, 1, 60) ** 1.5, "b": np.linspace(1, 3, 50)})
    whole = gg.tabulate(bell, R.replace(z=0), grid, path, chunk=64).with_interpolation(method)
    small = whole.with_cache(2**16)
    points = np.vstack([grid.box.random(400, seed=0), grid.box.low, grid.box.high])
    np.testing.assert_allclose(small.evaluator()(points), whole.evaluator()(points), rtol=1e-11)
    where = {"a": points[:, 0], "b": points[:, 1], "magnitude": np.linspace(-24, -16, len(points))}
    np.testing.assert_allclose(small.lookup("r", **where), whole.lookup("r", **where), rtol=1e-11)
    assert 0 < small._lookup._cache._items.currsize <= 2**16 < whole.values().nbytes / 4


def test_one_lookup_in_a_large_table_reads_few_chunks(path):
    grid = gg.Grid({"a": np.linspace(0, 1, 60), "b": np.linspace(1, 3, 50)})
    table = (
        gg.tabulate(Toy(), OUTPUTS, grid, path, chunk=64)
        .with_cache(2**17)
        .with_interpolation("cubic", logarithm=True)
    )
    (path / "curve/c.0.0.0").unlink()
    np.testing.assert_allclose(table.predict("curve", a=0.9, b=2.9), np.exp(0.9 - 2.9 * X))
    with pytest.raises(gg.GhostgridError, match="curve/c.0.0.0 is missing"):
        table.predict("curve", a=0, b=1)


@pytest.mark.parametrize("d", [1, 2, 3])
def test_one_linear_value_on_even_axes_agrees_with_scipy(path, d):
    axes = [np.linspace(-1, 2, 5), np.geomspace(1, 30, 4), np.linspace(0, 1, 2)][:d]
    grid = gg.Grid(dict(zip("abc", axes, strict=False)))
    table = gg.tabulate(lambda theta: np.sin(theta @ [1, 2, 3][:d]), gg.Output("y"), grid, path)
    points = np.vstack([grid.box.random(200, seed=0), grid.points()])
    peer = RegularGridInterpolator(
        [np.linspace(0, 1, n) for n in grid.shape], table.values().reshape(grid.shape)
    )
    found = table.with_interpolation("linear").evaluator()(points)[:, 0]
    np.testing.assert_allclose(found, peer(grid.box.to_unit(points).clip(0, 1)), atol=1e-12)


def test_an_output_that_starts_from_zero_does_not_ring_below_it(path):
    def ramp(theta):
        return np.maximum(theta - 0.5, 0)

    table = gg.tabulate(ramp, gg.Output("y"), gg.Grid({"a": np.linspace(0, 1, 11)}), path)
    a = np.linspace(0, 1, 201)
    np.testing.assert_allclose(table.lookup("y", a=a), ramp(a), atol=1e-12)


def test_a_share_never_exceeds_one(path):
    share = gg.PassiveFraction(at=[9, 10, 11, 12, 13])
    table = gg.tabulate(lambda a: 0 * a + [0.1, 0.6, 1, 1, 1], share, gg.Grid({"a": [0, 1]}), path)
    at = np.linspace(9, 13, 101)
    assert table.lookup(share.key, a=0.5, log_mstar=at).max() == 1
    assert table.predict(share.replace(at=at), a=0.5).max() == 1
