"""What `validate` says of interpolation over redshift and an observable's own axes."""

import numpy as np
import pytest

import ghostgrid as gg
from ghostgrid.emulation import validation
from ghostgrid.emulation.report import describe
from ghostgrid.tabulation.answering.between import halfway

LF = gg.LuminosityFunction
Z = [0, 0.2]


@pytest.mark.parametrize(
    "observable",
    [
        LF("K", at=[-20, -22, -21], z=Z),
        gg.MassFunction("hi", bins=[8, 9, 10], z=Z),
        gg.CosmicDensity("sfr", z=Z),
        gg.NumberCounts("r", at=[18, 20], z=(0, 3)),
        gg.JointLuminosityFunction(LF("g", at=[-21, -20], z=Z), LF("r", at=[-22, -21, -19], z=Z)),
        gg.CrossMatchFraction(LF("r", bins=[-22, -21]), LF("radio", at=[21, 22], cumulative=True)),
        gg.ColourMagnitude("g", "r", magnitude=[-21, -20], colour=[0.4, 0.8], z=Z),
        gg.ConditionalPDF("r", at=[-21, -20], log_mstar=[9, 10], log_sfr=0, z=Z),
        gg.Bias("lsst", at=[0.5, 1]),
        gg.RedshiftDistribution("lsst", "emu", bins=[0.5, 1, 2]),
        gg.Output("y", at={"u": [1, 2], "v": [3, 5, 9]}),
    ],
    ids=lambda observable: observable.key,
)
def test_halfway_moves_every_axis_of_points_and_nothing_else(observable):
    moved = halfway(observable)
    assert moved.identity == observable.identity
    for old, new in zip(observable.axes, moved.axes, strict=True):
        x = np.sort(old.values)
        np.testing.assert_array_equal(new.values, x if old.edges is not None else x[:-1] + np.diff(x) / 2)


def test_a_coarse_axis_is_exposed_though_the_parameters_are_fine(path):
    model, r = gg.Model.from_preset("literature"), LF("r", at=[-23, -21, -19], z=[0, 0.02, 0.04, 0.06])
    table = gg.tabulate(model, r, gg.Grid({"sfr_offset": np.linspace(0, 0.01, 4)}), path)
    report = gg.validate(table, n=8)
    between = r.replace(at=[-22, -20])
    worst = float(abs(table.predict(between) / model.predict(between) - 1).max())
    assert report.attrs["worst"] < 2e-3 and report.axis_worst.sel(axis="r: redshift") < 2e-3
    assert worst > 0.1 and report.axis_worst.sel(axis="r: magnitude") == pytest.approx(worst, rel=0.05)
    expected = np.nanpercentile(abs(report.error), [50, 95, 99, 100], axis=0)
    np.testing.assert_allclose([report[name] for name in ("median", "p95", "p99", "worst")], expected)
    assert any(line.startswith("  r: magnitude: ") for line in describe(report))


def test_a_functions_axes_are_checked_by_leaving_nodes_out(path, monkeypatch):
    x = np.linspace(-1, 1, 9)

    def function(theta):  # cubic in u; in v the left-out node is 2, and a line gives 1
        return (theta[:, :, None] * 0 + 3 + x[:, None] ** 3) * [-1, -2, -1]

    output = gg.Output("y", at={"u": x, "v": [0, 1, 2]})
    table = gg.tabulate(function, output, gg.Grid({"a": [0, 1]}), path)
    monkeypatch.setattr(validation, "MAX_VALUES", 4 * 270)
    report = gg.validate(table, model=function)
    assert report.attrs["n"] == 10 and "left out" in report.attrs["axis_method"]
    assert report.axis_worst.sel(axis="y: u") < 1e-12
    assert report.axis_worst.sel(axis="y: v") == pytest.approx(4 / (2 * x**3).std())
