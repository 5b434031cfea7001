"""Real processes, really killed. After a rerun every file must equal that of an undisturbed build."""

import importlib
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask.array as da
import numpy as np
import psutil
import pytest
from distributed import Client

import ghostgrid as gg
from ghostgrid.tabulation.building import runners
from ghostgrid.tabulation.building.clusters import connect, queue_options
from tests.tabulation.toys import GRID, OUTPUTS, SOBOL, Toy, contents, local_cluster

ROOT = Path(__file__).parents[2]
DRIVER = [sys.executable, "-m", "tests.tabulation.driver"]


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def test_a_killed_worker_costs_nothing(client, path, clean):
    victims = list(client.run(os.getpid).values())[:1]

    def kill(done, total):
        if done >= 64 and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    gg.tabulate(Toy(pause=0.05), OUTPUTS, SOBOL, path, client, progress=kill)
    assert not victims and contents(path) == clean
    client.wait_for_workers(2)


def test_a_killed_driver_resumes(client, path, clean):
    with subprocess.Popen(
        [*DRIVER, path], cwd=ROOT, stdout=subprocess.PIPE, start_new_session=True
    ) as driver:
        next(line for line in driver.stdout if int(line) >= 64)
        driver.kill()
        os.killpg(driver.pid, signal.SIGKILL)  # as a queue would, with its workers
    with pytest.raises(gg.GhostgridError, match="unfinished"):
        gg.open(path)
    kept = {file: file.stat().st_mtime_ns for file in path.glob("total/c.*")}
    gg.tabulate(Toy(), OUTPUTS, SOBOL, path, client)
    assert contents(path) == clean
    assert len(kept) >= 8 and kept == {file: file.stat().st_mtime_ns for file in kept}


def test_a_full_disk_is_reported_and_resumes(tmp_path, clean):
    (disk := tmp_path / "disk").mkdir()
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=2m none "$0" && exec "$@"', disk]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("needs unshare to mount a small private disk")
    said = subprocess.check_output(
        [*mounted, *DRIVER, disk / "t.zarr", tmp_path / "copy"], cwd=ROOT, text=True
    )
    assert "No space left on device" in said and "unfinished" in said
    assert contents(tmp_path / "copy") == clean


def test_two_builders_at_once_give_one_table(client, path, clean):
    started = threading.Barrier(2, timeout=60)

    def build(where):
        started.wait()
        return gg.tabulate(Toy(pause=0.02), OUTPUTS, SOBOL, path, **where)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(build, [{"client": client}, {"workers": 1}]))
    assert contents(path) == clean


def test_of_two_recipes_at_once_only_one_is_stored(client, path):
    def build(scale):
        try:
            return scale, gg.tabulate(Toy(scale=scale), OUTPUTS, SOBOL, path, client)
        except gg.GhostgridError as error:
            assert "another recipe" in str(error)

    with ThreadPoolExecutor(2) as pool:
        ((scale, table),) = filter(None, pool.map(build, [1.0, 2.0]))
    np.testing.assert_array_equal(table.values("curve"), Toy(scale=scale)(SOBOL.points())["curve"])


def test_a_failure_on_a_worker_names_its_set(client, path):
    a = SOBOL.points()[99, 0]
    with pytest.raises(gg.GhostgridError, match=f"a = {a}"):
        gg.tabulate(Toy(fails_at=a), OUTPUTS, SOBOL, path, client)


def test_code_that_workers_lack_is_an_error_not_a_hang(client, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("def first(theta):\n    return theta[:, 0]\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(gg.GhostgridError, match="cannot load the model.*only_here"):
        gg.tabulate(
            importlib.import_module("only_here").first, OUTPUTS[1], SOBOL, tmp_path / "t.zarr", client
        )


def test_a_scheduler_address_builds_and_looks_up(client, path):
    a = np.linspace(0, 1, 100)
    with connect({"address": client.scheduler.address}) as second:
        table = gg.tabulate(Toy(), OUTPUTS, GRID, path, second)
        found = second.compute(table.lookup("total", a=da.from_array(a, 30), b=2)).result()
    np.testing.assert_allclose(found, a - 2)


def test_local_processes_give_the_same_files(path, clean, monkeypatch):
    monkeypatch.setattr(runners, "POOL_SECONDS", 0.1)
    gg.tabulate(toy := Toy(pause=0.02), OUTPUTS, SOBOL, path, workers=3)
    assert toy.sets < 128 and contents(path) == clean


UNGUARDED = """
import dataclasses, os, sys, time
import ghostgrid as gg

@dataclasses.dataclass(frozen=True)
class Radio(gg.Relation):
    norm: float = gg.parameter(21.3, (20, 23))

    def distribution(self, log_sfr):
        if os.getpid() != driver:
            print(os.getpid(), flush=True)
            time.sleep(float(sys.argv[2]))
        return gg.distributions.Normal(self.norm + log_sfr, 0.2)

import ghostgrid.tabulation.building.runners as runners
runners.POOL_SECONDS, driver = 0, os.getpid()
model = gg.Model.from_preset("bull2017").replace(radio=Radio())
radio = gg.LuminosityFunction("radio", at=[21, 22])
table = gg.tabulate(model, radio, gg.Sobol({"radio_norm": (21, 22)}, 16), sys.argv[1], workers=2, chunk=4)
assert abs(table.values() / model.evaluator(radio, ["radio_norm"])(table.points()) - 1).max() < 1e-9
"""


def test_a_script_needs_no_main_guard_for_its_own_relation(path, tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED)
    done = subprocess.run([sys.executable, tmp_path / "script.py", path, "0"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "") and done.stdout


def test_local_workers_end_with_a_killed_driver(path):
    command = [sys.executable, "-c", UNGUARDED, path, "100"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as driver:
        worker = psutil.Process(int(driver.stdout.readline()))
        driver.kill()
        psutil.wait_procs([worker], timeout=1)
        driver.stdout.read()  # ends once no process holds the pipe
    assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(("kind", "line"), [("slurm", "#SBATCH -p short"), ("pbs", "#PBS -q short")])
def test_queue_settings_reach_the_job_script(kind, line):
    pytest.importorskip("dask_jobqueue")
    cluster, jobs, options = queue_options(
        {"kind": kind, "jobs": 3, "cores": 4, "memory": "8GB", "queue": "short"}
    )
    assert options.pop("security") is True
    assert options.pop("scheduler_options")["dashboard_address"].startswith("127.0.0.1")
    script = cluster.job_cls("tcp://127.0.0.1:1", **options).job_script()
    assert jobs == 3 and line in script and "--nthreads 1" in script and "--nworkers 4" in script


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kind": "slrum"}, "Did you mean 'slurm'"),
        ({"cores": 2}, "an address, or a kind"),
        ({"kind": "slurm", "waltime": "1:00"}, "Did you mean 'walltime'"),
        ({"kind": "pbs", "security": "no"}, "True or False"),
        ({"kind": "pbs", "scheduler_options": 3}, "a table of keys"),
        ({"kind": "pbs", "queue": "a\nb"}, "one line"),
        ({"address": "tcp://127.0.0.1:1", "jobs": 2}, "'jobs'"),
    ],
)
def test_bad_cluster_settings_are_refused(settings, message):
    pytest.importorskip("dask_jobqueue")
    with pytest.raises(gg.GhostgridError, match=message), connect(settings):
        pass


def test_a_refused_job_is_explained_and_leaves_no_key_behind(tmp_path):
    pytest.importorskip("dask_jobqueue")
    pytest.importorskip("cryptography")
    for name in ("home", "work", "bin"):
        (tmp_path / name).mkdir()
    (sbatch := tmp_path / "bin" / "sbatch").write_text(
        '#!/bin/sh\nfind "$HOME" . -name "*.key.*" > "$HOME"/seen\necho no such queue >&2\nexit 1\n'
    )
    sbatch.chmod(0o755)
    settings = {"kind": "slurm", "cores": 1, "memory": "1GB", "scheduler_options": {"host": "127.0.0.1"}}
    done = subprocess.run(
        [sys.executable, "-c", f"from {connect.__module__} import connect; connect({settings}).__enter__()"],
        cwd=tmp_path / "work",
        env=os.environ | {"HOME": str(tmp_path / "home"), "PATH": f"{sbatch.parent}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    said = done.stderr.rpartition("GhostgridError: ")[2]
    assert said.startswith("The slurm jobs could not be submitted") and "no such queue" in said
    assert "AssertionError" not in done.stderr and "ERROR" not in done.stderr
    (key,) = (tmp_path / "home" / "seen").read_text().split()
    assert ".cache/ghostgrid/keys/" in key and not Path(key).exists()
    assert "Exception ignored" not in done.stderr
