"""Ctrl-C stops every long job, and none returns or leaves an emulator."""

import signal
import threading

import numpy as np
import pytest

import ghostgrid as gg
from tests.emulation.toys import RIDGE_BOX, ridges, runs_of

RUNS = runs_of(ridges, RIDGE_BOX, 2048)
SAMPLES = np.random.default_rng(0).normal(0, 0.2, (200, 8))


class CtrlC:
    """A `progress` that sends this process the signal a moment into a stage, so that it lands within it."""

    def __init__(self, stage):
        self.stage, self.fractions = stage, []
        self.timer = threading.Timer(0.002, signal.raise_signal, [signal.SIGINT])

    def __call__(self, stage, fraction):
        self.fractions.append(fraction)
        if self.stage in stage and self.timer.ident is None:
            self.timer.start()


@pytest.mark.parametrize(
    ("stage", "job"),
    [
        ("network", lambda _, progress: gg.Emulator.fit(RUNS, progress=progress)),
        ("length scales", lambda _, progress: gg.Emulator.fit(RUNS, "gp", progress=progress)),
        (
            "network",
            lambda _, progress: gg.train(
                ridges, gg.Output("y", at={"bin": range(5)}), RIDGE_BOX, progress=progress
            ),
        ),
        ("network", lambda emulator, progress: gg.refine(emulator, SAMPLES, ridges, progress=progress)),
        ("exact", lambda emulator, progress: gg.validate(emulator, 10**6, ridges, progress=progress)),
    ],
    ids=["fit", "fit a process", "train", "refine", "validate"],
)
def test_stops_within_the_stage(stage, job, network):
    before, progress = signal.signal(signal.SIGINT, signal.default_int_handler), CtrlC(stage)
    try:
        with pytest.raises(KeyboardInterrupt):
            job(network, progress)
    finally:
        progress.timer.join()
        signal.signal(signal.SIGINT, before)
    assert progress.fractions[-1] < 0.9


def test_an_interrupted_save_leaves_nothing(polynomial, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("ghostgrid.storage.bundle.write_seal", interrupt)
    with pytest.raises(KeyboardInterrupt):
        polynomial.save(tmp_path / "emulator.zarr")
    assert not list(tmp_path.iterdir())
