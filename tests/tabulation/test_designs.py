import itertools
import json
import math

import numpy as np
import pytest
from scipy.stats import qmc

import ghostgrid as gg
from ghostgrid.tabulation.box import Box
from ghostgrid.tabulation.designs import design_from_dict

RANGES = {"a": (-1, 2), "b": [0.02, 0.05, "log"], "c": gg.Uniform(3, 4)}


@pytest.mark.parametrize("n", [1, 2, 777, 1024])
def test_any_stretch_of_a_sobol_design_is_scipys(n):
    design, expected = gg.Sobol(RANGES, n, seed=5), qmc.Sobol(3, rng=5).random(1024)[:n]
    np.testing.assert_allclose(design.box.to_unit(design.points()), expected, atol=1e-14)
    for start in np.random.default_rng(0).integers(n, size=10).tolist():
        np.testing.assert_array_equal(design.points((slice(start, n),)), design.points()[start:])


def test_a_box_is_uniform_in_the_logarithm_where_asked_and_keeps_its_limits():
    box = Box(RANGES)
    np.testing.assert_allclose(box.from_unit([0.5, 0.5, 0.5]), [0.5, math.sqrt(0.001), 3.5])
    assert (box.from_unit(np.ones(3)) <= box.high).all() and (box.from_unit(np.zeros(3)) >= box.low).all()
    assert np.median(box.random(20_000, seed=1)[:, 1]) == pytest.approx(math.sqrt(0.001), rel=0.01)


def test_a_grid_is_every_combination_in_order():
    grid = gg.Grid({"a": [3, 1, 2], "b": np.geomspace(1, 100, 3)})
    np.testing.assert_allclose(grid.points(), list(itertools.product([1, 2, 3], [1, 10, 100])))
    assert grid.box.log.tolist() == [False, True]


@pytest.mark.parametrize("design", [gg.Sobol(RANGES, 10, seed=3), gg.Grid({"b": [1, 2], "a": [0.1, 0.7]})])
def test_designs_survive_json(design):
    assert design_from_dict(json.loads(json.dumps(design.to_dict()))) == design


def test_chunks_never_exceed_what_was_asked():
    rng = np.random.default_rng(3)
    for _ in range(100):
        shape, sets = rng.integers(2, 40, size=rng.integers(1, 5)), int(rng.integers(1, 3000))
        grid = gg.Grid({f"p{i}": np.arange(n) for i, n in enumerate(shape)})
        assert 1 <= math.prod(grid.chunk_shape(sets)) <= sets


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gg.Sobol({"a": (1, 1)}, 8), "range of a.*low < high"),
        (lambda: gg.Sobol({"a": (0, 1, "log")}, 8), "positive"),
        (lambda: gg.Sobol({"a": (0, 1, 5)}, 8), r"must be \(low, high\)"),
        (lambda: gg.Sobol({"a": (0, math.inf)}, 8), "finite"),
        (lambda: gg.Sobol({"a": (0, 1)}, 0), "n must be"),
        (lambda: gg.Sobol({}, 8), "Give a dict"),
        (lambda: gg.Grid({"a": [1]}), "two or more"),
        (lambda: gg.Grid({"a": [1, 2, 1]}), "a = 1 twice"),
        (lambda: gg.Grid({"a": [1, math.nan]}), "finite"),
        (lambda: gg.Grid({"a/b": [1, 2]}), "cannot name"),
        (lambda: gg.Grid({f"p{i}": np.arange(17) for i in range(17)}), "Sobol design"),
    ],
)
def test_bad_designs_are_refused(make, message):
    with pytest.raises(gg.GhostgridError, match=message):
        make()
