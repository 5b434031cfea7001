"""The campaign is LSST, EMU and S2CLS in 20 bins of redshift, from `tables/forecast.toml`. An emulator is
trained on 512 sets of eight parameters, and gives bands on all 720 values of the forecast from a million
sets. Its errors are against quadrature at a tolerance of 1e-4, at fresh sets.
Memory is what `bands` allocates.

The rows on growth use two other surveys, one in the radio at 144 MHz and one at 500 um, by quadrature. A
Fisher forecast needs the cosmic variance between every two bins, so that part grows with their square.
"""

import tempfile
import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.optimize import curve_fit

import ghostgrid as gg
from ghostgrid.cli.recipes.forecast import ForecastRecipe
from ghostgrid.cli.recipes.job import read_forecast, read_recipe
from ghostgrid.inference.schechter import schechter_parameters
from scripts import forecast_surveys as example
from scripts.benchmarks.harness import Row, best_time
from scripts.benchmarks.startup import cpu_seconds

_SETS = 10**6


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        emulator = example.train(f"{scratch}/table.zarr")
    outcome = example.run(emulator, _SETS)
    speedup = outcome.exact_seconds * _SETS / outcome.seconds
    errors = np.concatenate(list(outcome.errors.values()))
    yield Row("a forecast by quadrature", f"{outcome.exact_seconds:.2f} s")
    yield Row("bands from a million sets, by emulator", f"{outcome.seconds:.1f} s")
    yield Row("those bands: speed over quadrature's", f"{speedup:,.0f}x", ">= 100x", speedup >= 100)
    yield Row("the emulated forecast: median error, at 100 sets", f"{np.median(errors):.3%}")
    yield Row(
        "its worst error, where dN/dz is above 0.001 per deg2",
        f"{errors.max():.2%}",
        "< 1%",
        errors.max() < 0.01,
    )
    yield Row("its worst error in emptier bins", f"{outcome.worst_when_empty:.2%}")
    wanted, model = read_forecast(example.RECIPE), read_recipe(example.RECIPE).model
    few, many = (_peak(emulator, wanted.campaign, sets) for sets in (_SETS // 10, _SETS))
    peaks = f"{few / 1e6:.0f} MB, {many / 1e6:.0f} MB"
    yield Row(
        "peak memory of bands from 100,000 and a million sets", peaks, "under 1.5x apart", many < 1.5 * few
    )

    for name, source in (("quadrature", model), ("emulator", emulator)):
        yield Row(f"the recipe's Fisher forecast, by {name}", f"{_fisher_seconds(source, wanted):.2f} s")
    seconds = cpu_seconds(f"ghostgrid forecast {example.RECIPE.name}", str(example.RECIPE.parent))
    yield Row("`ghostgrid forecast` on the recipe, with its Fisher forecast", f"{seconds:.1f} s")
    yield from _growth(model)
    yield from _schechter(model)


def _growth(model: gg.Model) -> Iterator[Row]:
    surveys = [
        gg.Survey("radio", "radio", limit=0.4, area=5000, z=(0, 4), frequency=0.144),
        gg.Survey("far-infrared", 500, limit=20, area=600, z=(0.1, 4)),
    ]
    campaigns = [gg.Campaign(surveys, np.linspace(0.1, 3, bins + 1)) for bins in (2, 10, 100)]
    jobs = {
        "a forecast of two surveys": lambda campaign: gg.forecast(model, campaign),
        "their Fisher forecast": lambda campaign: gg.fisher(model, campaign, ["sfr_offset", "smhm_norm"]),
    }
    for name, job in jobs.items():
        seconds = [best_time(partial(job, campaign), repeats=1) for campaign in campaigns]
        yield Row(f"{name} in 2, 10 and 100 bins", ", ".join(f"{each:.2g} s" for each in seconds))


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
    target = f"half of SciPy's curve_fit, {peer * 1e6:.0f} µs"
    yield Row("a Schechter fit to 26 points, in a batch", f"{ours * 1e6:.1f} µs", target, ours < peer / 2)
    yield Row("the same, averaging over bins", f"{binned * 1e6:.1f} µs")
