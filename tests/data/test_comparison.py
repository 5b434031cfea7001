import numpy as np
import pytest

import ghostgrid as gg

MODEL = gg.Model.from_preset("literature", tolerance=1e-5)


@pytest.fixture
def table_of(tmp_path):
    return lambda observables: gg.tabulate(
        MODEL, observables, gg.Grid({"sfr_offset": [0.0, 0.1]}), tmp_path / "table.zarr"
    )


def test_a_model_is_asked_for_the_datas_own_observable():
    data = gg.load_data("gama-r-fit")
    comparison = gg.compare(MODEL, data, sfr_offset=0.1)
    np.testing.assert_array_equal(comparison.prediction, MODEL.predict(data.observable, sfr_offset=0.1))
    assert comparison.median_offset == np.median(abs(np.log10(comparison.prediction / data.values)))


@pytest.mark.parametrize(
    ("name", "held", "left_out"),
    [
        ("gama-r-fit", gg.LuminosityFunction("r", at=np.arange(-23, -18, 0.25)), 6),
        ("stach-870", gg.NumberCounts(870, at=np.geomspace(1, 20, 12)), 0),
        ("stach-870-cumulative", gg.NumberCounts(870, at=np.geomspace(9.5, 1, 12), cumulative=True), 2),
        ("stach-870", gg.load_data("stach-870").observable, 0),
    ],
)
def test_stored_points_give_the_exact_averages_within_their_range(table_of, name, held, left_out):
    comparison = gg.compare(table_of(held), gg.load_data(name), sfr_offset=0.1)
    assert comparison.left_out == left_out
    exact = MODEL.predict(comparison.data.observable, sfr_offset=0.1)
    np.testing.assert_allclose(comparison.prediction, exact, rtol=2e-3)


@pytest.mark.parametrize("step", [0.5, 0.75])
def test_bins_between_coarse_points_are_left_out_rather_than_guessed(table_of, step):
    table = table_of(gg.LuminosityFunction("r", at=np.arange(-24, -14, step)))
    comparison = gg.compare(table, "gama-r-fit")
    assert comparison.left_out
    np.testing.assert_allclose(comparison.prediction, MODEL.predict(comparison.data.observable), rtol=0.01)


def test_the_curve_at_the_datas_redshift_is_chosen(table_of):
    at, data = np.arange(-22, -16, 0.25), gg.load_data("gama-r-fit")
    table = table_of(
        {"far": gg.LuminosityFunction("r", at=at, z=1), "near": gg.LuminosityFunction("r", at=at)}
    )
    comparison = gg.compare(table, data)
    np.testing.assert_allclose(comparison.prediction, MODEL.predict(comparison.data.observable), rtol=2e-3)


@pytest.mark.parametrize(
    ("held", "message"),
    [
        (gg.LuminosityFunction("g", at=[-20, -19]), "does not hold"),
        (gg.LuminosityFunction("r", at=[-12, -11]), "none of its bins"),
        (gg.LuminosityFunction("r", at=[-20]), "none of its bins"),
        (gg.LuminosityFunction("r", at=np.arange(-24, -14, 1.5)), "none of its bins"),
        (gg.LuminosityFunction("r", at=[-21, -19], z=1), "redshift"),
    ],
)
def test_a_source_without_the_curve_is_refused(table_of, held, message):
    with pytest.raises(gg.GhostgridError, match=message):
        gg.compare(table_of(held), gg.load_data("gama-r-fit"))


def test_a_weighted_bin_is_not_averaged_from_points(table_of):
    table = table_of(gg.PassiveFraction(at=np.arange(9, 11.6, 0.05)))
    data = gg.Measurement("mine", gg.PassiveFraction(bins=[10, 11]), [0.5], [0.1], [0.1])
    with pytest.raises(gg.GhostgridError, match="hold"):
        gg.compare(table, data)
