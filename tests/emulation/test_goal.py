import pickle

import numpy as np
import pytest

import ghostgrid as gg
from tests.emulation.toys import RIDGE_BOX, ridges, schechter

Y = gg.Output("y", at={"bin": range(5)})


def test_adds_points_until_the_tolerance_is_met():
    emulator = gg.train(ridges, Y, RIDGE_BOX, tolerance=0.005)
    assert emulator.training.points > 256
    assert gg.validate(emulator, model=ridges, seed=99).attrs["p95"] < 0.005


def test_says_when_it_falls_short_and_starts_again_from_its_table(tmp_path):
    gg.tabulate(ridges, Y, gg.Sobol(RIDGE_BOX, 80), tmp_path, workers=1)
    with pytest.raises(
        gg.GoalNotMet, match=r"0.01% was not met within the budget of 0 s.* with 80"
    ) as caught:
        gg.train(ridges, Y, RIDGE_BOX, tolerance=1e-4, budget=0, method="gp", path=tmp_path)
    assert pickle.loads(pickle.dumps(caught.value)).emulator.training.points == 80


def test_refinement_helps_near_the_samples_and_changes_nothing_far_away(polynomial, refined):
    random = np.random.default_rng(1)
    near = polynomial.box.from_unit(random.uniform(0.45, 0.55, (300, 3)))
    exact = schechter(near)["r"][:, 3:]
    before, after = (np.abs(e.evaluator("r")(near)[:, 3:] / exact - 1).max() for e in (polynomial, refined))
    assert after < before / 10
    far = polynomial.box.from_unit(random.uniform(0.7, 1, (50, 3)))
    np.testing.assert_array_equal(refined.evaluator()(far), polynomial.evaluator()(far))
    low, high = refined.interval("r", level=0.95, **dict(zip(refined.box.names, near.T, strict=True)))
    assert ((low[:, 3:] <= exact) & (exact <= high[:, 3:])).mean() > 0.9


def test_refinement_refuses(polynomial):
    samples = polynomial.box.random(100, 0)
    for given, n, message in [
        (samples, 20, "already"),
        (samples[:4], 100, "at least 15"),
        (samples * 2, 100, "outside"),
        ({"norm": samples[:, 0]}, 100, "has no knee"),
    ]:
        with pytest.raises(gg.GhostgridError, match=message):
            gg.refine(polynomial, given, schechter, n=n)
