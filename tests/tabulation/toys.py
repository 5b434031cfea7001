"""A small table that the tests build, break and rebuild."""

import time
from pathlib import Path

import numpy as np

import ghostgrid as gg

X = np.linspace(0, 1, 30)
OUTPUTS = [gg.Output("curve", at={"x": X}, unit="Mpc-3"), gg.Output("total")]
RANGES = {"a": (0.0, 1.0), "b": gg.LogUniform(1.0, 3.0)}
SOBOL = gg.Sobol(RANGES, n=256)
GRID = gg.Grid({"a": np.linspace(0, 1, 9), "b": np.linspace(1, 3, 7)})


class Toy:
    """Counts its sets, and can be slow or fail at one value of `a`."""

    def __init__(self, pause=0.0, fails_at=None, scale=1.0):
        self.pause, self.fails_at, self.scale, self.sets = pause, fails_at, scale, 0

    def __call__(self, theta):
        time.sleep(self.pause)
        self.sets += len(theta)
        a, b = theta.T
        if self.fails_at in a.tolist():
            raise ArithmeticError("no convergence")
        return {"curve": self.scale * np.exp(-b[:, None] * X + a[:, None]), "total": a - b}


def contents(path):
    return {str(f.relative_to(path)): f.read_bytes() for f in Path(path).rglob("*") if f.is_file()}


def local_cluster(workers):
    from distributed import LocalCluster

    quiet = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    return LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", scheduler_kwargs=quiet, silence_logs=50
    )
