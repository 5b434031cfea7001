"""A million forecasts through an emulator, and the cost of each forecasting function."""

import os
import tempfile
import tracemalloc
from collections.abc import Iterator

import numpy as np
from scipy.optimize import curve_fit

import ghostgrid as gg
from ghostgrid.cli.recipes.forecast import ForecastRecipe
from ghostgrid.cli.recipes.job import read_forecast, read_recipe
from ghostgrid.forecasting.variance import MatterField
from ghostgrid.inference.schechter import schechter_parameters
from scripts import forecast_surveys as example
from scripts.benchmarks.harness import Row, best_time

TABLE_VARIABLE = "GHOSTGRID_FORECAST_TABLE"  # names a table to keep, since it takes minutes to build

_SETS = 10**6


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        emulator = example.train(os.environ.get(TABLE_VARIABLE, f"{scratch}/table.zarr"))
    outcome = example.run(emulator, _SETS)
    speedup = outcome.exact_seconds * _SETS / outcome.seconds
    errors = np.concatenate(list(outcome.errors.values()))
    yield Row("a forecast by quadrature", f"{outcome.exact_seconds:.2f} s")
    yield Row("bands from a million sets, by emulator", f"{outcome.seconds:.1f} s")
    yield Row("its speed over quadrature's", f"{speedup:,.0f}x", ">= 100x", speedup >= 100)
    yield Row("its median error, at 100 fresh sets", f"{np.median(errors):.3%}")
    yield Row("its worst error, above dN/dz's floor", f"{errors.max():.2%}", "< 1%", errors.max() < 0.01)
    yield Row("and under that floor, 0.001 per deg2", f"{outcome.worst_when_empty:.2%}")
    wanted, model = read_forecast(example.RECIPE), read_recipe(example.RECIPE).model
    few, many = (_peak(emulator, wanted.campaign, sets) for sets in (_SETS // 10, _SETS))
    peaks = f"{few / 1e6:.0f} MB, {many / 1e6:.0f} MB"
    yield Row("its peak memory for 100,000 and a million sets", peaks, "under 1.5x apart", many < 1.5 * few)

    for name, source in (("quadrature", model), ("emulator", emulator)):
        yield Row(f"the recipe's Fisher forecast, by {name}", f"{_fisher_seconds(source, wanted):.2f} s")
    matter, bins = MatterField(model.chain.halos.power, model.chain.cosmology), wanted.campaign.bins
    yield Row(
        "cosmic variance in 20 bins", f"{best_time(lambda: matter.covariance(bins, 5, bins, 5)) * 1e3:.0f} ms"
    )
    yield from _schechter(model)


def _peak(emulator: gg.Emulator, campaign: gg.Campaign, sets: int) -> int:
    samples = example.draw(emulator, sets, seed=1)
    tracemalloc.start()
    gg.bands(emulator, campaign, samples)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _fisher_seconds(source: gg.Source, wanted: ForecastRecipe) -> float:
    vary, priors, floor = (wanted.fisher[key] for key in ("vary", "priors", "floor"))
    return best_time(
        lambda: gg.fisher(source, wanted.campaign, vary, priors=priors, floor_dex=floor), repeats=1
    )


def _schechter(model: gg.Model) -> Iterator[Row]:
    points = gg.MassFunction(at=np.arange(9, 11.6, 0.1))
    values = model.predict(points).values * np.random.default_rng(0).lognormal(0, 0.1, (10_000, points.size))

    def ln_schechter(log_mass: np.ndarray, knee: float, alpha: float, log_phi: float) -> np.ndarray:
        return np.log(10) * (log_phi + (alpha + 1) * (log_mass - knee)) - 10 ** (log_mass - knee)

    peer = best_time(lambda: curve_fit(ln_schechter, points.at, np.log(values[0]), (10.8, -1.2, -2.5)))
    ours, binned = (
        best_time(lambda function=function: schechter_parameters(function, values), repeats=3) / len(values)
        for function in (points, points.replace(bins=np.arange(8.95, 11.6, 0.1)))
    )
    target = f"half of SciPy's curve_fit, {peer * 1e6:.0f} us"
    yield Row("a Schechter fit to 26 points, in a batch", f"{ours * 1e6:.1f} us", target, ours < peer / 2)
    yield Row("the same, averaging over bins", f"{binned * 1e6:.1f} us")
