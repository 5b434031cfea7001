"""Speeds are against the yardstick, at the default tolerance, for the boxes of parameters in
`tests/reference`.

The reference values come from dense grids that share no code with the package, and are converged to 2e-5. The
sweeps compare the default tolerance with one a hundred times tighter. The tests also check every observable
against a Monte Carlo of the chain, and users' relations against dense grids.
"""

import dataclasses
import functools
import itertools
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import xarray as xr

import ghostgrid as gg
from ghostgrid.arguments import Floats
from ghostgrid.tabulation.box import Box
from scripts.benchmarks.harness import Row, best_time, load_box, yardstick
from tests.integrals.test_reference_values import CURVES, errors
from tests.reference import direct_sum

LF = gg.LuminosityFunction
YARDSTICK = [
    *(LF(band, at=at) for band, at in direct_sum.MAGNITUDES.items()),
    LF("radio", at=direct_sum.LOG_RADIO),
]

_MILLION_SETS = """
import numpy as np, psutil, ghostgrid as gg
r = gg.LuminosityFunction("r", at=np.arange(-23, -15, 0.5))
f = gg.Model.from_preset("bull2017").evaluator(r, vary=["sfr_alpha"])
theta = np.random.default_rng(0).uniform(-0.3, 0.0, (1_000_000, 1))
f(theta[0])
before = psutil.Process().memory_info().rss
result = f(theta)
peak = int(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]) * 1024
print((peak - before - result.nbytes) / 1e6)
"""


def measure() -> Iterator[Row]:
    yield from speed()
    yield from accuracy()
    yield from other_observables()
    yield from users_relations()
    megabytes = float(
        subprocess.run([sys.executable, "-c", _MILLION_SETS], capture_output=True, check=True).stdout
    )
    yield Row("a million sets: memory beyond the result", f"{megabytes:.0f} MB", "< 500 MB", megabytes < 500)


def _against_yardstick(name: str, run: Callable[[], object], sets: int, target: int | None) -> Row:
    seconds, reference = best_time(run) / sets, yardstick()
    measured = f"{reference / seconds:.0f}x ({seconds * 1e6:.0f} µs)"
    return (
        Row(name, measured, f">= {target}x", reference / seconds >= target) if target else Row(name, measured)
    )


def speed() -> Iterator[Row]:
    model, wide = gg.Model.from_preset("bull2017"), Box(load_box("wide_box"))
    evaluate = model.evaluator(YARDSTICK, vary=wide.names)
    for where, theta, judged in (
        ("published values", np.tile([model.params[name] for name in wide.names], (128, 1)), True),
        ("wide box", wide.random(128, seed=11), True),
        ("whole prior", Box(load_box("priors")).random(128, seed=11), False),
    ):
        batch, singly = (lambda t=theta: evaluate(t)), (lambda t=theta: [evaluate(row) for row in t])
        yield _against_yardstick(f"43 values, {where}, batches of 128", batch, 128, 300 if judged else None)
        yield _against_yardstick(f"43 values, {where}, one set", singly, 128, 100 if judged else None)
    box = Box(load_box("counts_box"))
    counts = gg.NumberCounts(870, at=np.geomspace(0.3, 20, 20), cumulative=True)
    count, theta = (
        gg.Model.from_preset("literature").evaluator(counts, vary=box.names),
        box.random(128, seed=11),
    )
    yield _against_yardstick("counts at 20 fluxes, batches of 128", lambda: count(theta), 128, 30)
    yield _against_yardstick(
        "counts at 20 fluxes, one set", lambda: [count(row) for row in theta[:32]], 32, 30
    )


def accuracy() -> Iterator[Row]:
    worst = max(error for case in CURVES for _, error in errors(*case, 1e-3))
    yield Row("reference values: worst error", f"{worst:.1e}", "< 1e-3", worst < 1e-3)
    model, prior = gg.Model.from_preset("bull2017"), Box(load_box("priors"))
    worst = 0.0
    for seed, band in enumerate("ur"):
        function, theta = LF(band, at=np.arange(-25, -12.9, 0.5)), prior.random(2000, seed=seed)
        usual, tight = (
            m.evaluator(function, vary=prior.names)(theta) for m in (model, model.with_tolerance(1e-5))
        )
        worst = max(worst, (np.abs(usual - tight) / np.maximum(tight, function.floor)).max())
    yield Row(
        "2,000 u and 2,000 r curves over the prior: worst error", f"{worst:.1e}", "< 1e-3", worst < 1e-3
    )


def _as_users_own(relation: Any) -> gg.Relation:
    """The same formula in a class that the package does not know, and that names no kinks."""
    members = {name: getattr(type(relation), name) for name in ("distribution", "populations")}
    fields = [(name, float, value) for name, value in vars(relation).items()]
    return dataclasses.make_dataclass("Own", fields, bases=(gg.Relation,), namespace=members, frozen=True)()


def users_relations() -> Iterator[Row]:
    model = gg.Model.from_preset()
    r, radio = LF("r", at=np.linspace(-24, -15, 20)), LF("radio", at=np.linspace(19, 24, 20))
    counts = gg.NumberCounts(870, at=np.geomspace(0.3, 20, 20), cumulative=True)
    survey = gg.RedshiftDistribution("emu", bins=np.linspace(0.1, 3, 21))
    ratios = []
    for name, observables in {
        "smhm_beta": (r, counts),
        "passive_log_mass": (r, counts),
        "sfr_offset": (r, radio, counts, survey),
        "optical_r_c0": (r,),
        "dust_tau0": (r,),
        "radio_offset": (radio, survey),
        "dustmass_offset": (counts,),
        "submm_offset": (counts,),
    }.items():
        slot = name.partition("_")[0]
        own = model.replace(**{slot: _as_users_own(getattr(model.chain, slot))})
        theta = model.params[name] + np.linspace(-0.02, 0.02, 32)[:, None]
        for observable, sets in itertools.product(observables, (theta[0], theta)):
            theirs, ours = (
                best_time(functools.partial(source.evaluator(observable, vary=name), sets), 3)
                for source in (own, model)
            )
            ratios.append((theirs / ours, f"`{slot}`, {observable.long_name}"))
    ratio, case = max(ratios)
    what = "a user's relation over the built-in one: the worst of 8 slots, alone or in batches"
    yield Row(what, f"{ratio:.2f}x ({case})", "<= 1.5x", ratio <= 1.5)


def other_observables() -> Iterator[Row]:
    model = gg.Model.from_preset()
    theta = model.params["sfr_offset"] + np.linspace(-0.1, 0.1, 64)[:, None]

    def cost(observable: gg.Observable, sets: int = 64) -> float:
        evaluate = model.evaluator(observable, vary=["sfr_offset"])
        return best_time(lambda: evaluate(theta[:sets]), 3) / sets

    def points(low: float, high: float) -> Floats:
        return np.linspace(low, high, 20)

    r = LF("r", at=points(-24, -15))
    curves = [
        *(LF(band, at=points(-24, -15)) for band in ("fuv", "u", "K")),
        LF("radio", at=points(19, 24)),
        LF("halpha", at=points(38, 43)),
        LF("ir", at=points(8, 12.5)),
        *(
            gg.MassFunction(component, at=points(7, 11.5))
            for component in ("stellar", "hi", "molecular", "dust")
        ),
        gg.SFRFunction(at=points(-3, 2)),
        gg.PassiveFraction(at=points(8, 12)),
        gg.TullyFisher(at=points(8, 12)),
        gg.TullyFisher(at=points(8, 12), statistic="scatter"),
        gg.ConditionalMassFunction(at=points(8, 12), log_mhalo=(13, 14)),
    ]
    forms = [{}, {"cumulative": True}]
    variants = [
        curve.replace(**form)
        for curve in curves
        for form in (*forms, {"bins": np.append(curve.at, curve.at[-1] + 0.25)})
    ]
    for sets in (64, 1):
        unit = cost(r, sets=sets)
        ratio, name = max((cost(variant, sets=sets) / unit, variant.long_name) for variant in variants)
        what = f"dearest 1-D observable at z = 0 over the r band, {'one set' if sets == 1 else 'batches'}"
        yield Row(what, f"{ratio:.1f}x ({name})", "<= 3x", ratio <= 3)
    yield Row("fiducial r band at 20 points, batches", f"{cost(r) * 1e6:.0f} µs")

    ratio = max(_labelling(model, r, offsets) for offsets in (theta[0, 0], theta[:4, 0]))
    yield Row("`predict` beyond the evaluator, in DataArrays built", f"{ratio:.1f}", "<= 2", ratio <= 2)

    hubble, rng = model.evaluator(r, vary=["cosmology_h"]), np.random.default_rng(0)
    seconds = best_time(lambda: hubble(rng.uniform(0.6, 0.75, (32, 1))), 3) / 32
    yield Row("r band in a new cosmology", f"{seconds * 1e6:.0f} µs")
    counts = model.evaluator(gg.NumberCounts(870, at=points(1, 15)), vary=["cosmology_h"])
    seconds = best_time(lambda: counts(rng.uniform(0.6, 0.75, (8, 1))), 3) / 8
    yield Row("870 µm counts in a new cosmology", f"{seconds * 1e3:.1f} ms")


def _labelling(model: gg.Model, observable: gg.Observable, offsets: Floats) -> float:
    evaluate, result = (
        model.evaluator(observable, vary="sfr_offset"),
        model.predict(observable, sfr_offset=offsets),
    )
    coords = {name: (coordinate.dims, coordinate.values) for name, coordinate in result.coords.items()}
    building = best_time(lambda: xr.DataArray(result.values, coords, result.dims, attrs=result.attrs))
    labelled = best_time(lambda: model.predict(observable, sfr_offset=offsets))
    return (labelled - best_time(lambda: evaluate(offsets[..., None]))) / building
