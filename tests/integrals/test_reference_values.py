"""Against brute-force sums that share no code with the package."""

import csv
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import ghostgrid as gg
from tests.reference import direct_sum

REFERENCE = Path(__file__).parents[1] / "reference"
CASES = json.loads((REFERENCE / "cases.json").read_text())
HALOS = gg.TabulatedHalos.from_file(REFERENCE / "halo_mass_function.csv")

CURVES = defaultdict(list)
for row in csv.DictReader((REFERENCE / "values.csv").read_text().splitlines()):
    x, value = float(row.pop("x")), float(row.pop("value"))
    CURVES[row["case"], row["preset"]].append((tuple(row.values())[2:], x, value))


def observable(kind, which, population, z, at):
    if kind.endswith("counts"):
        redshifts = tuple(map(float, z.split("-")))
        return gg.NumberCounts(float(which), at=at, z=redshifts, cumulative=kind == "cumulative_counts")
    options = {"z": float(z), "population": population}
    if kind == "mass_function":
        return gg.MassFunction(which, at=at, **options)
    band, _, log_radio = which.partition("|radio=")
    function = gg.LuminosityFunction(band, at=at, **options)
    if not log_radio:
        return function
    return gg.JointLuminosityFunction(
        function, gg.LuminosityFunction("radio", at=[float(log_radio)], **options)
    )


def errors(case, preset, tolerance):
    model = gg.Model.from_preset(preset, tolerance=tolerance).replace(halos=HALOS).with_params(**CASES[case])
    for key in dict.fromkeys(key for key, _, _ in CURVES[case, preset]):
        at, expected = np.array([(x, value) for other, x, value in CURVES[case, preset] if other == key]).T
        yield key, np.abs(model.predict(observable(*key, at)).values.ravel() / expected - 1).max()


@pytest.mark.parametrize(("case", "preset"), CURVES)
def test_default_tolerance_meets_every_row(case, preset):
    for key, error in errors(case, preset, 1e-3):
        assert error < 1e-3, key


@pytest.mark.parametrize(("case", "preset"), CURVES)
def test_tight_tolerance_reaches_the_convergence_of_the_rows(case, preset):
    for key, error in errors(case, preset, 1e-5):
        assert error < (1e-3 if key[0].endswith("counts") else 3e-5), key


def test_agrees_with_the_yardstick():
    bands = [gg.LuminosityFunction(band, at=at) for band, at in direct_sum.MAGNITUDES.items()]
    radio = gg.LuminosityFunction("radio", at=direct_sum.LOG_RADIO)
    values = gg.Model.from_preset("bull2017").replace(halos=HALOS).evaluator([*bands, radio])([])
    # The yardstick's fixed grids are good to about a per cent.
    np.testing.assert_allclose(values, direct_sum.evaluate(), rtol=0.02)
