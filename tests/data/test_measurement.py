import dataclasses

import numpy as np
import pytest

import ghostgrid as gg


@pytest.fixture
def data():
    function = gg.LuminosityFunction("r", bins=[-22, -21, -20, -19])
    return gg.Measurement("mine", function, [1.0, 10.0, 100.0], [0.1, 1.0, 10.0], [0.2, 4.0, 50.0], "Us 2020")


def test_each_side_uses_its_own_error(data):
    np.testing.assert_allclose(data.residuals([1.4, 7.0, 100.0]), [2, -3, 0])
    np.testing.assert_allclose(data.chi_squared([[1.4, 7.0, 100.0], [0.9, 14.0, 50.0]]), [13, 27])


def test_a_floor_alone_makes_that_many_dex_one_sigma():
    fit = gg.load_data("gama-r-fit")
    for sign in (1, -1):
        np.testing.assert_allclose(fit.residuals(fit.values * 10 ** (sign * 0.1), floor_dex=0.1), sign)


def test_a_floor_adds_in_quadrature(data):
    low, high = data.errors(floor_dex=np.log10(1.15))
    assert high[0] == pytest.approx(0.25)
    assert low[0] == pytest.approx(np.hypot(0.1, 1 - 1 / 1.15))


def test_a_fit_has_no_chi_squared_without_a_floor():
    fit = gg.load_data("gama-r-fit")
    with pytest.raises(gg.GhostgridError, match="error floor"):
        fit.chi_squared(fit.values)


def test_offsets_are_in_dex(data):
    np.testing.assert_allclose(data.offsets([10.0, 1.0, 0.0]), [1, -1, -np.inf])


def test_it_is_immutable(data):
    with pytest.raises(dataclasses.FrozenInstanceError):
        data.values = np.ones(3)
    with pytest.raises(ValueError, match="read-only"):
        data.error_low[0] = 1


def test_select_keeps_bins_and_values_together(data):
    chosen = data.select(data.values > 5)
    assert chosen.observable == gg.LuminosityFunction("r", bins=[-21, -20, -19])
    assert chosen.error_high.tolist() == [4, 50]
    history = gg.Measurement("sfr", gg.CosmicDensity("sfr", z=[0, 1]), [1, 2], [1, 1], [1, 1])
    assert history.select(1).observable.z.tolist() == [1]


def test_xarray_has_the_observables_labels(data):
    labelled = data.to_xarray()
    assert labelled.value.sel(magnitude=-20.5) == 10
    assert labelled.error_high.attrs["units"] == "Mpc-3 mag-1"
    assert labelled.attrs["citation"] == "Us 2020"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: data.chi_squared([1.0, 2.0]), "3 bins"),
        (lambda data: data.chi_squared([1.0, np.nan, 2.0]), "prediction = nan"),
        (lambda data: data.chi_squared(data.values, floor_dex=-1), "floor_dex = -1"),
        (lambda data: data.select([7]), "3 bins"),
        (lambda data: data.select([False] * 3), "none"),
        (lambda data: dataclasses.replace(data, error_low=[1, -1, 1]), "error_low = -1"),
        (lambda data: dataclasses.replace(data, values=[1, 0, 1]), "empty bins"),
        (lambda data: dataclasses.replace(data, values=[1, 2]), "3 values"),
        (lambda data: dataclasses.replace(data, observable="r"), "one axis"),
    ],
)
def test_mistakes_are_named(data, call, message):
    with pytest.raises(gg.GhostgridError, match=message):
        call(data)
