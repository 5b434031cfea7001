import io
from types import SimpleNamespace

import numpy as np
import pytest

import ghostgrid as gg
from ghostgrid import plotting
from ghostgrid.data import Comparison
from ghostgrid.plotting.style import unit_text

MODEL = gg.Model.from_preset("literature")
R = gg.LuminosityFunction("r", at=[-18, -22, -20])
BOX = {"sfr_offset": (-0.1, 0.1), "dustmass_offset": (-0.1, 0.1)}


def drawn(figure):
    """Its axes, after drawing it, which is when bad labels and limits raise or warn."""
    figure.savefig(io.BytesIO(), format="raw", dpi=40)
    return figure.axes


def test_units_are_typeset():
    assert unit_text("Mpc-3 mag-1") == "Mpc⁻³ mag⁻¹"
    assert unit_text("dex(solMass / yr)") == "M☉ / yr"


def test_a_curve_shows_the_prediction_in_order():
    (ax,) = drawn(plotting.plot_predictions(MODEL, R, sfr_offset=0.2))
    expected = MODEL.predict(R, sfr_offset=0.2).sortby("magnitude")
    np.testing.assert_array_equal(ax.lines[0].get_data(), [expected.magnitude, expected])
    assert (ax.get_yscale(), ax.get_ylabel()) == ("log", "Mpc⁻³ mag⁻¹")
    assert ax.get_title().split() == ["r", "luminosity", "function,", "z", "=", "0"]


def test_every_shape_of_observable_can_be_drawn():
    radio = gg.LuminosityFunction("radio", at=[21, 22])
    observables = {
        "evolving": R.replace(z=[0, 1]),
        "joint": gg.JointLuminosityFunction(R, radio),
        "number": gg.CosmicDensity("sfr"),
        "pdf": gg.ConditionalPDF("log_mstar", at=[9, 10, 11], log_mhalo=np.linspace(11, 13, 30)),
        "empty": radio.replace(population="passive"),
    }
    axes = drawn(plotting.plot_predictions(MODEL, observables))
    assert [line.get_label() for line in axes[0].lines] == ["redshift = 0", "redshift = 1"]
    np.testing.assert_array_equal(
        axes[1].collections[0].get_array().data, MODEL.predict(observables["joint"]).sortby("magnitude").T
    )
    assert len(axes[-2].lines) == 7
    assert axes[-1].get_yscale() == "linear"


def test_residuals_off_the_scale_are_marked_and_text_stays_text():
    data = gg.Measurement("mine", R, [1, 1, 1], [0.1] * 3, [0.1] * 3, r"$\notmath$ 2020")
    _, below = drawn(plotting.plot_comparisons([Comparison(data, np.array([0, 2, 100]))], r"$\nor this$"))
    marks = {line.get_marker(): line.get_xydata().tolist() for line in below.lines[1:]}
    assert marks == {"v": [[-18, -0.5]], "o": [[-22, pytest.approx(np.log10(2))]], "^": [[-20, 0.5]]}


def test_errors_are_drawn_where_they_were_measured(tmp_path):
    wanted = {"r": R, "empty": R.replace(at=[-39])}
    table = gg.tabulate(MODEL, wanted, gg.Grid({"sfr_offset": [-0.2, 0.2]}), tmp_path / "t.zarr")
    report = gg.validate(table, n=50)
    ax, empty = drawn(plotting.plot_errors(report, wanted, tolerance=0.01))
    lines = {line.get_label(): line.get_ydata() for line in ax.lines}
    np.testing.assert_array_equal(lines["95th percentile"], report.p95[[1, 2, 0]])
    assert lines["tolerance"][0] == 0.01
    assert "under the floor" in empty.texts[0].get_text()
    (ax,) = drawn(plotting.plot_worst_points(report))
    assert ax.lines[1].get_xdata() == report.points[int(report.point_error.values.argmax())].item()


def test_sensitivity_and_sweeps_show_that_dust_mass_leaves_the_r_band_alone():
    ax = drawn(plotting.plot_sensitivity(gg.sensitivity(MODEL, R, BOX, n=64), R))[0]
    assert [label.get_text() for label in ax.get_yticklabels()] == list(BOX)
    np.testing.assert_allclose(ax.collections[0].get_array(), [[1] * 3, [0] * 3], atol=0.15)
    sweep = gg.sweep(MODEL, R, BOX, steps=3)
    moving, still = (
        np.ptp([line.get_ydata() for line in ax.lines], axis=0) for ax in drawn(plotting.plot_sweep(sweep, R))
    )
    assert moving.min() > 1e3 * still.max()


def test_a_comparison_is_drawn_in_order():
    data = gg.Measurement("mine", R, [3, 1, 2], [0.1] * 3, [0.1] * 3)
    above, _ = drawn(plotting.plot_comparisons(Comparison(data, np.array([30.0, 10, 20]))))
    assert above.lines[0].get_xydata().tolist() == [[-22, 10], [-20, 20], [-18, 30]]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    table = gg.tabulate(
        MODEL, R, gg.Grid({"sfr_offset": [-0.2, 0.2]}), tmp_path_factory.mktemp("t") / "t.zarr"
    )
    return SimpleNamespace(
        report=gg.validate(table, n=50),
        indices=gg.sensitivity(MODEL, R, BOX, n=16),
        sweep=gg.sweep(MODEL, R, BOX, steps=2),
    )


MOVED = R.replace(at=[-18, -22, -21])
REFUSED = [
    ("120 panels", lambda _: plotting.plot_predictions(MODEL, {f"r{i}": R for i in range(121)})),
    ("must be a Model", lambda _: plotting.plot_predictions(MODEL.predict(R))),
    ("at least one observable", lambda _: plotting.plot_predictions(MODEL)),
    ("one number", lambda _: plotting.plot_predictions(MODEL, R, sfr_offset=[0, 0.1])),
    ("finite", lambda _: plotting.plot_predictions(MODEL, R, sfr_offset=np.nan)),
    ("result of compare", lambda _: plotting.plot_comparisons([])),
    ("same name", lambda _: plotting.inputs.keyed([gg.MassFunction(at=[10], z=z) for z in (0, 1)])),
    ("result of compare", lambda _: plotting.plot_comparisons(None)),
    ("result of compare", lambda _: plotting.plot_comparisons(gg.load_data("stach-870"))),
    ("validate returns", lambda made: plotting.plot_errors(made.sweep, R)),
    ("validate returns", lambda made: plotting.plot_worst_points(made.report.isel(sample=[]))),
    ("an observable", lambda made: plotting.plot_errors(made.report, "r")),
    ("an observable", lambda made: plotting.plot_errors(made.report, {})),
    ("Unknown output 'g'", lambda made: plotting.plot_errors(made.report, {"g": R})),
    ("other points", lambda made: plotting.plot_errors(made.report, MOVED)),
    ("tolerance = -1", lambda made: plotting.plot_errors(made.report, R, -1)),
    ("sensitivity returns", lambda made: plotting.plot_sensitivity(made.indices.sel(order="total"), R)),
    ("other points", lambda made: plotting.plot_sensitivity(made.indices, MOVED)),
    ("sweep returns", lambda made: plotting.plot_sweep(made.indices, R)),
    ("Unknown output 'g'", lambda made: plotting.plot_sweep(made.sweep, {"g": R})),
    ("these are 2", lambda made: plotting.plot_sweep(made.sweep, {"r": R, "again": R})),
    ("2 axes", lambda made: plotting.plot_sweep(made.sweep, {"r": R.replace(z=[0, 1])})),
]


@pytest.mark.parametrize(("message", "call"), REFUSED)
def test_wrong_input_is_refused(message, call, made):
    with pytest.raises(gg.GhostgridError, match=message):
        call(made)
