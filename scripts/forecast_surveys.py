"""LSST x EMU x S2CLS in 20 bins, for a million parameter sets: `python -m scripts.forecast_surveys`.

It tabulates tables/forecast.toml, trains an emulator, turns the sets into bands, and then checks the
speed and the accuracy against quadrature. The table is kept, so a second run starts from it.
"""

import argparse
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

import ghostgrid as gg
from ghostgrid.arguments import Floats
from ghostgrid.cli.recipes.job import read_forecast, read_recipe
from ghostgrid.plotting import plot_forecast

RECIPE = Path(__file__).parents[1] / "tables" / "forecast.toml"


class Outcome(NamedTuple):
    bands: xr.Dataset
    seconds: float  # of CPU, for all the sets
    exact_seconds: float  # for one set, by quadrature at the default tolerance
    errors: dict[str, Floats]  # of each quantity, at fresh sets, where dN/dz is above its floor
    worst_when_empty: float  # in the other bins, which have only an absolute accuracy


def train(table: str | Path) -> gg.Emulator:
    recipe = read_recipe(RECIPE)
    built = gg.tabulate(recipe.model, recipe.observables, recipe.design, table)
    # S2CLS sees almost nothing nearby. The lowest floor keeps those bins accurate too.
    return gg.Emulator.fit(built, floor=gg.RedshiftDistribution.floor)


def draw(emulator: gg.Emulator, n: int, seed: int) -> dict[str, Floats]:
    """Uniform in the emulator's box. A fit's `chains.draw(n)` would serve as well."""
    box, random = emulator.box, np.random.default_rng(seed)
    return {
        name: random.uniform(low, high, n)
        for name, low, high in zip(box.names, box.low, box.high, strict=True)
    }


def run(emulator: gg.Emulator, sets: int = 10**6, checked: int = 100) -> Outcome:
    model, campaign = read_recipe(RECIPE).model, read_forecast(RECIPE).campaign
    samples = draw(emulator, sets, seed=1)
    start = time.process_time()
    bands = gg.bands(emulator, campaign, samples)
    seconds = time.process_time() - start

    fresh = draw(emulator, checked, seed=2)
    gg.forecast(model, campaign)  # so that compiling is not timed
    start = time.process_time()
    gg.forecast(model, campaign, **{name: values[:20] for name, values in fresh.items()})
    exact_seconds = (time.process_time() - start) / min(checked, 20)
    exact = gg.forecast(model.with_tolerance(1e-4), campaign, **fresh)
    errors = abs(gg.forecast(emulator, campaign, **fresh) / exact - 1)
    floor = gg.RedshiftDistribution.floor
    filled = {"survey": exact.dndz.values >= floor, "pair": exact.overlap_dndz.values >= floor}
    above = {str(name): error.values[filled[error.dims[1]]] for name, error in errors.items()}
    below = np.concatenate([error.values[~filled[error.dims[1]]] for error in errors.values()])
    return Outcome(bands, seconds, exact_seconds, above, np.nanmax(below, initial=0.0))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.forecast_surveys", description=__doc__)
    parser.add_argument("--sets", type=int, default=10**6)
    parser.add_argument("--table", default=RECIPE.with_suffix(".zarr"), help="where to keep the table")
    parser.add_argument("--plot", type=Path, help="save a figure here")
    options = parser.parse_args()
    outcome = run(train(options.table), options.sets)
    totals = outcome.bands[["counts", "overlap"]].sel(quantile=0.5).sum("redshift")
    for name, dim in (("counts", "survey"), ("overlap", "pair")):
        for sample, total in zip(totals[dim].values, totals[name].values, strict=True):
            print(f"{sample:14} {total:10.3g} galaxies")
    each = outcome.seconds / options.sets
    print(f"\n{options.sets:,} sets in {outcome.seconds:.1f} s of CPU: {each * 1e6:.1f} us a set")
    exact = outcome.exact_seconds
    print(f"Quadrature takes {exact:.2f} s a set, {exact / each:,.0f} times as long\n")
    print(f"{'error':18}{'median':>8}{'worst':>8}")
    for name, errors in outcome.errors.items():
        print(f"{name:18}{np.median(errors):8.3%}{np.max(errors):8.3%}")
    print(f"Where dN/dz is under 0.001 per deg2, the worst is {outcome.worst_when_empty:.2%}")
    if options.plot:
        plot_forecast(outcome.bands).savefig(options.plot)


if __name__ == "__main__":
    try:
        main()
    except gg.GhostgridError as error:
        raise SystemExit(f"Error: {error}") from None
