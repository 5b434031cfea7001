"""The exact model through each interface, away from the cases that its speed was tuned on.

Each row varies three parameters of `fiducial` at random, by up to 0.3 dex. The usual batch lasts about 0.1 s.
The column "ten times" repeats it ten times, and "fine axis" has one set at ten times the points. The
command is `ghostgrid predict` for the usual batch, as CSV, by the clock and with its start-up. Growth is the
larger ratio of either ten-fold job to its usual one, in time or in peak memory.
"""

import functools
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Iterator
from typing import Any

import numpy as np

import ghostgrid as gg
from ghostgrid.arguments import Floats
from scripts.benchmarks.harness import Row, best_time

COLUMNS = ("one set", "`predict`", "a set in a batch", "ten times", "fine axis", "command", "growth")

_VARIED = ("sfr_offset", "smhm_log_m1", "passive_log_mass")
_MOST_GROWTH = 12  # ten, and the noise of timing


def _cases(n: int) -> dict[str, tuple[gg.Observable, str]]:
    """Each observable with `n` points, and how the command line asks for the same, if it can."""

    def span(low: float, high: float, count: int = n) -> Floats:
        return np.linspace(low, high, count)

    function, counts = gg.LuminosityFunction, gg.NumberCounts
    r, radio = function("r", at=span(-24, -15)), function("radio", at=span(19, 24, 20))
    deep = gg.Survey("deep", "K", limit=23, area=10, z=(0, 4))
    return {
        "u luminosity function, z = 3": (function("u", at=span(-24, -15), z=3), "u -z 3"),
        "r, down to the faintest galaxies": (function("r", at=span(-24, -5)), "r"),
        "infrared, z = 2": (function("ir", at=span(9, 13), z=2), "ir -z 2"),
        "stellar mass, z = 0 to 4": (gg.MassFunction(at=span(8, 12), z=range(5)), "stellar_mass -z 0:4:1"),
        "SFR density": (gg.CosmicDensity("sfr", z=span(0, 6)), ""),
        "450 µm counts": (counts(450, at=span(1, 40)), "s450"),
        "radio counts": (counts("radio", at=span(0.01, 2)), "radio_counts"),
        "i counts, to z = 3.9": (counts("i", at=span(16, 27)), "i_counts"),
        "joint r and radio function": (gg.JointLuminosityFunction(r, radio), ""),
        "colour-magnitude diagram": (
            gg.ColourMagnitude("g", "r", magnitude=span(-23, -16), colour=span(0, 1.2, 20)),
            "",
        ),
        "LSST dN/dz": (gg.RedshiftDistribution("lsst", at=span(0.1, 3)), "lsst_dndz"),
        "EMU bias, in bins": (gg.Bias("emu", bins=span(0.1, 3, n + 1)), ""),
        "LSST and EMU in common": (gg.RedshiftDistribution("lsst", "emu", bins=span(0.1, 3, n + 1)), ""),
        "two optical surveys in common": (
            gg.RedshiftDistribution("lsst", deep, bins=span(0.1, 3, n + 1)),
            "",
        ),
    }


def measure() -> Iterator[Row]:
    model, fine = gg.Model.from_preset(), _cases(200)
    for name, (observable, words) in _cases(20).items():
        yield _row(name, model, observable, fine[name][0], words)


def _row(name: str, model: gg.Model, observable: Any, fine: gg.Observable, words: str) -> Row:
    evaluate, finely = (model.evaluator(each, vary=_VARIED) for each in (observable, fine))
    centre = np.array([model.params[name] for name in _VARIED])
    theta = centre + np.random.default_rng(0).uniform(-0.3, 0.3, (2000, len(_VARIED)))
    point = dict(zip(_VARIED, theta[0], strict=True))
    alone, labelled = (
        best_time(lambda: evaluate(theta[0])),
        best_time(lambda: model.predict(observable, **point)),
    )
    sets = int(np.clip(0.4 / best_time(lambda: evaluate(theta[:4]), 1), 1, len(theta)))
    jobs = [(evaluate, theta[0]), (evaluate, theta[:sets]), (evaluate, np.tile(theta[:sets], (10, 1)))]
    jobs.append((finely, theta[0]))
    # They take turns, so that a busy spell slows them all.
    rounds = [[best_time(functools.partial(*job), 1) for job in jobs] for _ in range(3)]
    one, usual, tenfold, finer = np.column_stack([np.min(rounds, axis=0), [_peak(*job) for job in jobs]])
    growth = max(*(tenfold / usual), *(finer / one))
    times = (alone, labelled, usual[0] / sets, tenfold[0] / (10 * sets), finer[0])
    command = f"{_command(words, observable.at, theta[:sets]):.1f} s" if words else ""
    measured = (*(f"{seconds * 1e3:.3g} ms" for seconds in times), command, f"{growth:.1f}x")
    return Row(name, measured, f"<= {_MOST_GROWTH}x", growth <= _MOST_GROWTH)


def _peak(evaluate: gg.Evaluator, theta: Floats) -> int:
    """The most bytes that its arrays hold."""
    tracemalloc.start()
    evaluate(theta)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _command(words: str, at: Floats, theta: Floats) -> float:
    def listed(values: Floats) -> str:
        return ",".join(f"{value:.5g}" for value in values)

    arguments = [sys.executable, "-m", "ghostgrid", "predict", "fiducial", *words.split(), "--csv", "-"]
    arguments += [f"--at={listed(at)}"]
    arguments += [f"--set={name}={listed(column)}" for name, column in zip(_VARIED, theta.T, strict=True)]
    start = time.perf_counter()
    subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start
