"""What every benchmark needs: a timer, the yardstick, and the reference boxes."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import ghostgrid as gg

REFERENCE = Path(__file__).parents[2] / "tests" / "reference"
# What the wide box predicts.
WIDE = {
    "r": gg.LuminosityFunction("r", at=np.linspace(-23.5, -15, 18)),
    "g": gg.LuminosityFunction("g", at=np.linspace(-22.5, -15, 16)),
    "radio": gg.LuminosityFunction("radio", at=np.linspace(20, 23.6, 10)),
}


class Row(NamedTuple):
    name: str
    measured: str | tuple[str, ...]  # several, if the topic's module names their COLUMNS
    target: str = ""
    met: bool | None = None  # None where there is no target


def best_time(function: Callable[[], object], repeats: int = 5, at_least: float = 0.05) -> float:
    """The best CPU seconds per call, after a warm-up. Each repeat lasts `at_least` seconds."""
    function()
    best = float("inf")
    for _ in range(repeats):
        calls, batch, start = 0, 1, time.process_time()
        while (elapsed := time.process_time() - start) < at_least or not calls:
            for _ in range(batch):
                function()
            calls, batch = calls + batch, calls + batch
        best = min(best, elapsed / calls)
    return best


def yardstick() -> float:
    """CPU seconds for Bull's 43 values as plain NumPy sums on fixed grids, measured now."""
    from tests.reference import direct_sum

    return direct_sum.seconds()


def load_box(name: str) -> dict[str, Any]:
    """The limits in "priors", "wide_box" or "counts_box": [low, high] or [low, high, "log"]."""
    return json.loads((REFERENCE / f"{name}.json").read_text())
