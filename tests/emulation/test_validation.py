import numpy as np
import pytest

import ghostgrid as gg
from ghostgrid.emulation.report import by_output, describe
from tests.emulation.toys import MAGNITUDES, OUTPUTS, RIDGE_BOX, ridges, runs_of, schechter


def test_the_report_is_what_a_user_would_compute(polynomial, toy_table):
    report = gg.validate(polynomial, 300, schechter)
    points = report["points"].values
    assert not np.isin(points, toy_table.points()).any()
    exact = schechter(points)["r"]
    errors = np.where(exact >= 1e-7, np.abs(polynomial.evaluator("r")(points) / exact - 1), np.nan)[:, 3:]
    r = by_output(report, "r", OUTPUTS["r"])
    np.testing.assert_array_equal(r["magnitude"], MAGNITUDES)
    np.testing.assert_array_equal(r["counted"], (exact >= 1e-7).sum(axis=0))
    for name, rank in {"median": 50, "p95": 95, "p99": 99, "worst": 100}.items():
        np.testing.assert_allclose(r[name][3:], np.nanpercentile(errors, rank, axis=0), 1e-5)
    np.testing.assert_array_equal(report["worst_at"][3:11], points[np.nanargmax(errors, axis=0)])
    low, high = polynomial.interval("r", **dict(zip(polynomial.box.names, points.T, strict=True)))
    assert r["coverage68"][-1] == ((low <= exact) & (exact <= high))[:, -1].mean()
    assert report.attrs["speedup"] == report.attrs["exact_seconds"] / report.attrs["source_seconds"]
    assert "under the floor: r: magnitude=-26; r: magnitude=-25" in " ".join(describe(report))


def test_says_where_the_worst_errors_lie():
    def spoilt(theta):
        return np.exp(theta[:, :2]) * np.where(theta[:, 5:6] > 0.8, 1.5, 1)

    emulator = gg.Emulator.fit(runs_of(lambda theta: np.exp(theta[:, :2]), RIDGE_BOX, 64))
    assert "towards high f." in describe(gg.validate(emulator, 1000, spoilt))[1]


def test_nothing_above_the_floor_passes_no_tolerance():
    report = gg.validate(gg.Emulator.fit(runs_of(ridges, RIDGE_BOX, 32), floor=1e3), 50, ridges)
    assert report.attrs["p95"] == np.inf
    assert "Every value lies under the floor" in describe(report)[0]


def test_a_grid_tables_error_falls_with_its_step(tmp_path):
    def error(nodes):
        axes = {
            "norm": [1e-3, 1e-2],
            "knee": np.linspace(-21, -20, nodes),
            "slope": np.linspace(-1.4, -1, nodes),
        }
        table = gg.tabulate(schechter, OUTPUTS["offset"], gg.Grid(axes), tmp_path / str(nodes), workers=1)
        report = gg.validate(table, 200, schechter)
        assert "coverage68" not in report
        return report.attrs["p95"]

    assert error(13) < error(5) / 9


def test_refuses(polynomial, toy_table):
    def edited(theta):
        return {key: 1.01 * values for key, values in schechter(theta).items()}

    for arguments, message in [
        ((polynomial,), "pass it as model="),
        ((polynomial, 100, edited), "not the model that was tabulated"),
        ((polynomial, 0, schechter), "n must be"),
        ((toy_table, 100, schechter), "Emulator.fit"),
        (("emulator.zarr",), "open"),
    ]:
        with pytest.raises(gg.GhostgridError, match=message):
            gg.validate(*arguments)
