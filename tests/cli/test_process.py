"""The command as a real process: Ctrl-C at awkward moments, and streams that fail."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import ghostgrid as gg

pytestmark = pytest.mark.skipif(os.name != "posix", reason="signals a process group")

COMMAND = [sys.executable, "-m", "ghostgrid"]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def interrupt(command, ready):
    """Press Ctrl-C once `ready(process)`. It must end quietly, with all that it started."""
    with psutil.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    ) as process:
        try:
            wait_until(lambda: process.poll() is not None or ready(process))
            assert process.poll() is None, process.stderr.read()
            children = process.children(recursive=True)
            os.killpg(process.pid, signal.SIGINT)
            out, errors = process.communicate(timeout=60)
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
    said = [line for line in errors.splitlines() if line and not line.endswith(("...", " s"))]
    assert (process.returncode, [line.split(".")[0] for line in said]) == (130, ["Interrupted"]), errors
    wait_until(lambda: not any(map(is_alive, children)))
    return out


def chunks():
    return {file: file.stat().st_mtime_ns for file in Path("small.zarr/r").glob("c*")}


def test_a_build_survives_ctrl_c_as_its_workers_start_and_as_they_work(cli):
    recipe = Path("small.toml")
    recipe.write_text(recipe.read_text().replace("n = 64", "n = 1000000\n[table]\nchunk = 256"))
    command = [*COMMAND, "tabulate", "small.toml", "--workers", "2"]

    def importing(process):
        workers = [child for child in process.children() if "LokyProcess" in " ".join(child.cmdline())]
        return any(sum(worker.cpu_times()[:2]) > 0.1 for worker in workers)

    interrupt(command, importing)
    kept = chunks()
    interrupt(command, lambda process: len(chunks()) > len(kept) + 60)
    assert kept and kept.items() < chunks().items()
    assert "tabulate again" in cli("verify small.toml", status=1).err


def test_a_run_resumes_after_ctrl_c_in_its_validation(cli):
    interrupt([*COMMAND, "run", "small.toml", "-o", "out"], lambda _: Path("out/emulator.zarr").exists())
    assert gg.verify("out/emulator.zarr").ok
    assert "Reusing" in cli("run small.toml -o out").err
    assert Path("out/report.html").exists()


AWKWARD = """
import ctypes, hashlib, pathlib, time
from ghostgrid.cli import process

def wait():
    pathlib.Path("ready").touch()
    time.sleep(600)

with process.taken_over():
{}
"""


@pytest.mark.parametrize(
    ("body", "printed"),
    [
        (" ctypes.CFUNCTYPE(None)(wait)(); time.sleep(600)", ""),
        (" pathlib.Path('ready').touch(); hashlib.pbkdf2_hmac('sha256', b'', b'', 2**31 - 1)", ""),
        (" try: wait()\n except BaseException: raise ImportError", ""),
        (" exec('wait()')", ""),
        (" with process.patiently():\n  try: wait()\n  finally: time.sleep(1.5); print('tidy')", "tidy\n"),
    ],
    ids=["lost in a callback", "in compiled code", "disguised", "in exec", "slow to tidy up"],
)
def test_ctrl_c_ends_a_command_wherever_it_falls(cli, body, printed):
    command = [sys.executable, "-c", AWKWARD.format(body)]
    assert interrupt(command, lambda _: Path("ready").exists()) == printed


@pytest.mark.parametrize("line", ["--version", "--help", "predict fiducial-emulator r -s sfr_sigma=0.3"])
def test_a_closed_pipe_is_quiet(line):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *line.split()], stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_output_that_cannot_be_written_is_one_message():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, "--version"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "Error: [Errno 28] No space left on device\n")


def test_ctrl_c_cancels_a_clusters_jobs(cli, monkeypatch):
    pytest.importorskip("dask_jobqueue")
    Path("bin").mkdir()
    queue = {"sbatch": "echo 77", "squeue": "echo 77", "scancel": 'sleep 1.5; echo "$1" > ended'}
    for name, script in queue.items():
        Path("bin", name).write_text(f"#!/bin/sh\n{script}\n")
        Path("bin", name).chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").resolve()), prepend=os.pathsep)
    with Path("small.toml").open("a") as recipe:
        recipe.write('[cluster]\nkind = "slurm"\ncores = 1\nmemory = "1GB"\nsecurity = false\n')
        recipe.write('scheduler_options = { host = "127.0.0.1" }\n')
    interrupt([*COMMAND, "tabulate", "small.toml"], lambda _: Path("small.zarr/zarr.json").exists())
    assert Path("ended").read_text() == "77\n"
