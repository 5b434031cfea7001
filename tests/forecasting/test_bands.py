import tracemalloc

import numpy as np
import pytest
import xarray as xr
from scipy.special import ndtri

import ghostgrid as gg
from ghostgrid.forecasting import propagation
from ghostgrid.physics.parameters import Parameter


class Exponential(gg.Source):
    """exp(a x), whose quantiles follow from those of a."""

    parameters = property(lambda _: {"a": Parameter(0.0)})

    def _compile(self, observables, vary, fixed):
        return lambda theta: np.exp(theta * observables[0].at)


def test_few_sets_give_numpys_quantiles(model):
    function = gg.LuminosityFunction("r", at=[-22, -20], z=[0, 1])
    samples = {"sfr_offset": np.random.default_rng(0).normal(0, 0.1, 300), "sfr_sigma": 0.25}
    result = gg.bands(model, function, samples)
    expected = model.predict(function, **samples).quantile(
        propagation.QUANTILES, "sample", method="median_unbiased"
    )
    xr.testing.assert_allclose(result, expected.assign_coords(result.coords), rtol=1e-3)
    assert result.units == function.units


def test_many_sorted_sets_stay_in_bounded_memory_and_close_to_the_truth(monkeypatch):
    monkeypatch.setattr(propagation, "_BLOCK_VALUES", 2**16)
    function, n = gg.SFRFunction(at=np.linspace(0.1, 3, 100)), 200_000
    samples = {"a": ndtri((np.arange(n) + 0.5) / n)}
    gg.bands(Exponential(), function, {"a": [0.0]})
    tracemalloc.start()
    result = gg.bands(Exponential(), {"f": function}, samples)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * n * function.size / 15
    np.testing.assert_allclose(
        (np.log(result.f) / function.at).T - ndtri(propagation.QUANTILES), 0, atol=0.01
    )


def test_a_campaign_gives_bands_on_all_of_a_forecast(emulator, campaign):
    samples = {"submm_offset": np.random.default_rng(1).uniform(-0.1, 0.1, 600)}
    seen = []
    result = gg.bands(emulator, campaign, samples, [0.1, 0.9], progress=lambda _, done: seen.append(done))
    every = gg.forecast(emulator, campaign, **samples)
    expected = every.quantile([0.1, 0.9], "sample", method="median_unbiased", skipna=False)
    for name in every:
        np.testing.assert_allclose(result[name], expected[name])
    assert seen == sorted(seen)
    assert seen[-1] == 1


@pytest.mark.parametrize(
    ("samples", "quantiles", "message"),
    [
        ({"a": 1.0}, [0.5], "an array of values"),
        ({"a": []}, [0.5], "above 0"),
        (np.zeros((3, 1)), [0.5], "Give samples as"),
        ({"b": [1.0]}, [0.5], "Unknown parameter 'b'"),
        ({"a": [np.nan]}, [0.5], "not a finite number"),
        ({"a": [1.0]}, [16, 84], "quantiles = 16"),
        ({"a": np.zeros(10**5)}, [1e-5], "less extreme"),
    ],
)
def test_bad_arguments(samples, quantiles, message):
    with pytest.raises(gg.GhostgridError, match=message):
        gg.bands(Exponential(), gg.SFRFunction(at=np.linspace(0, 1, 5000)), samples, quantiles)
