"""Every argument of every public function refuses what is of no use to it, with a GhostgridError."""

import astropy.units as u
import numpy as np
import pandas as pd
import pytest

import ghostgrid as gg
from tests.emulation.toys import BOX, OUTPUTS, schechter

JUNK = [np.nan, np.inf, -1.5, "junk", np.ones((2, 2)), 3 * u.m, {1: 2}, pd.Series(["a", "b"]), True, object()]
X = np.linspace(0, 1, 30)


def calls(table, emulator, csv):
    """Each function, with good values of its arguments."""
    point = {"norm": 3e-3, "knee": -20.5, "slope": -1.2}
    job = {"model": schechter, "seed": 0, "progress": None}
    return [
        (gg.Emulator.fit, {"table": table, "method": "pca", "floor": None, "seed": 0, "progress": None}),
        (gg.Emulator.from_preset, {"name": "fiducial"}),
        (gg.Emulator.load, {"path": None}),
        (lambda wanted, **given: emulator.interval(wanted, **given), {"wanted": "r", "level": 0.68, **point}),
        (emulator.covariance, {"observables": "r"}),
        (emulator.jacobian, {"observables": "r", "vary": None}),
        (emulator.jacobian(), {"theta": None}),
        (gg.validate, {"source": emulator, "n": 10, **job}),
        (gg.refine, {"emulator": emulator, "samples": emulator.box.random(50, 0), "n": 64, **job}),
        (
            gg.train,
            {"observables": OUTPUTS, "box": BOX, "tolerance": 0.1, "budget": 1, "method": "gp", **job},
        ),
        (gg.sensitivity, {"source": emulator, "observables": "r", "box": None, "n": 16, "seed": 0}),
        (gg.sweep, {"source": emulator, "observables": "r", "box": None, "steps": 3}),
        (gg.Runs.from_arrays, {"parameters": {"a": X}, "outputs": {"y": X}, "box": None}),
        (lambda a, y: gg.Runs.from_arrays({"a": a}, {"y": y}), {"a": X, "y": X}),
        (gg.Runs.from_dataset, {"dataset": pd.DataFrame({"a": X, "y": X}).to_xarray(), "parameters": ["a"]}),
        (gg.Runs.from_csv, {"path": csv, "parameters": ["a"], "outputs": None, "box": None}),
    ]


@pytest.mark.parametrize("junk", JUNK, ids=lambda junk: type(junk).__name__)
def test_junk_in_any_argument(junk, toy_table, polynomial, tmp_path):
    pd.DataFrame({"a": X, "y": X}).to_csv(csv := tmp_path / "runs.csv", index=False)
    for function, good in calls(toy_table, polynomial, csv):
        for name in good:
            with pytest.raises(gg.GhostgridError):
                function(**good | {name: junk})
                pytest.fail(f"{function} took {name}={junk!r}")
