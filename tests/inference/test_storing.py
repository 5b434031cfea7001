import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ghostgrid as gg
from tests.inference.toys import Toy, linear_problem

OPTIONS = {"method": "emulated", "starts": 2, "samples": 600, "chains": 16}

KILLED = f"""
import os, sys
import ghostgrid as gg
from ghostgrid.inference import fitting
from tests.inference.toys import linear_problem

fitting.CHECKPOINT_SECONDS = 0
gg.fit(linear_problem()[0], sys.argv[1], progress=lambda _, done: done > 0.65 and os._exit(9), **{OPTIONS})
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    path = tmp_path_factory.mktemp("fit") / "chains.zarr"
    return path, gg.fit(linear_problem()[0], path, **OPTIONS)


def test_a_killed_fit_resumes_to_the_same_samples(tmp_path, finished):
    path, root = tmp_path / "chains.zarr", Path(__file__).parents[2]
    assert subprocess.run([sys.executable, "-c", KILLED, path], cwd=root).returncode == 9
    stages = []
    resumed = gg.fit(linear_problem()[0], path, progress=lambda stage, _: stages.append(stage), **OPTIONS)
    assert set(stages) == {"sampling", "done"}
    np.testing.assert_allclose(resumed.samples, finished[1].samples, rtol=1e-9)
    assert [entry.name for entry in tmp_path.iterdir()] == ["chains.zarr"]


@pytest.mark.parametrize("stage", ["training the emulator", "warming up at temperature 1", "sampling"])
def test_an_interrupted_fit_keeps_every_whole_turn(stage, tmp_path, finished):
    def interrupt(now, _):
        if now.startswith(stage):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gg.fit(linear_problem()[0], tmp_path / "c.zarr", progress=interrupt, **OPTIONS)
    with pytest.raises(gg.GhostgridError, match="holds another fit: its data.*sha256"):
        gg.fit(linear_problem(seed=1)[0], tmp_path / "c.zarr", **OPTIONS)
    stages = []
    resumed = gg.fit(
        linear_problem()[0], tmp_path / "c.zarr", progress=lambda s, _: stages.append(s), **OPTIONS
    )
    assert "searching for modes" not in stages
    assert resumed.record["exact_calls"] == finished[1].record["exact_calls"]
    np.testing.assert_allclose(resumed.samples, finished[1].samples, rtol=1e-9)


def test_a_finished_fit_is_returned_and_never_replaced(finished):
    path, chains = finished
    posterior = linear_problem()[0]
    assert gg.fit(posterior, path, **OPTIONS).record == chains.record
    assert gg.verify(path).ok
    edited = Toy(lambda theta, x: 1.1 * posterior.source.function(theta, x), "abc")
    attempts = {
        "its seed is 0, not 1": lambda: gg.fit(posterior, path, seed=1, **OPTIONS),
        "lower goals": lambda: gg.fit(posterior, path, **OPTIONS | {"samples": 10**5}),
        "gave other values": lambda: gg.fit(
            gg.Posterior(edited, posterior.likelihoods, posterior.prior.each), path, **OPTIONS
        ),
        "never overwritten": lambda: chains.save(path),
        "Chains.load": lambda: gg.open(path),
    }
    for message, attempt in attempts.items():
        with pytest.raises(gg.GhostgridError, match=message):
            attempt()
    np.testing.assert_array_equal(gg.Chains.load(path).samples, chains.samples)


def test_chains_stored_in_format_1_still_open(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format1.zip"), tmp_path)
    chains = gg.Chains.load(tmp_path / "chains.zarr")
    assert chains.names == ("sfr_offset", "smhm_norm")
    assert chains.describe()[0].startswith("Converged")
    assert chains.summary()["mean"].values == pytest.approx(chains.best, rel=0.1)
    result = gg.check(chains, "mauch-radio-fit", n=50)
    assert result.fitted
    assert result.likelihood.floor == 0.15
    model = gg.Model.from_description(chains.setup["model"])
    rebuilt = gg.Posterior(model, result.likelihood, chains.setup["priors"])
    assert rebuilt(chains.samples[0]) == pytest.approx(chains.log_probability[0], rel=0.01)
