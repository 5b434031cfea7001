"""Build a table through dask-jobqueue on a one-node SLURM, and cancel its jobs midway.

    python -m scripts.clusters.slurm

The first build loses both its jobs, and must stop. The second resumes, loses one, and must finish.
Needs root, ghostgrid[cluster], and Debian's slurmctld, slurmd, slurm-client, munge and iproute2. The daemons
run from a temporary folder, in a network namespace that has only the loopback, and end with the script.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import ghostgrid as gg
from ghostgrid.tabulation.building.clusters import connect
from scripts.clusters.trial import request, require_same_as_local

SETS = 16384

CONFIGURATION = """\
ClusterName=trial
SlurmctldHost=localhost
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
SlurmUser=root
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=localhost CPUs=2 RealMemory=4000
PartitionName=main Nodes=localhost Default=YES State=UP
"""


def output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, timeout=60).stdout


@contextlib.contextmanager
def slurm(folder: Path) -> Iterator[None]:
    subprocess.run(["hostname", "localhost"], check=True)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # With no address but 127.0.0.1, the resolver takes the machine to have no IPv4.
    subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)
    (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder))
    (folder / "munge.key").write_bytes(os.urandom(128))
    (folder / "munge.key").chmod(0o600)
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    munge = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
    daemons = [["munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *munge]]
    daemons += [["slurmctld", "-D"], ["slurmd", "-D"]]
    with contextlib.ExitStack() as stack, (folder / "daemons.log").open("w") as log:
        for command in daemons:
            stack.callback(stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log)).terminate)
            time.sleep(1)
        deadline = time.monotonic() + 30
        while output("sinfo", "--noheader", "--format=%t").strip() != "idle":
            if time.monotonic() > deadline:
                raise SystemExit("SLURM did not start:\n" + (folder / "daemons.log").read_text())
            time.sleep(0.5)
        yield
        while output("squeue", "--noheader") and time.monotonic() < deadline + 600:
            time.sleep(0.5)


def build(folder: Path, cancel_at: list[float]) -> None:
    """Build on two jobs, and cancel one of them at each of these fractions of the way."""

    def cancel(done: int, total: int) -> None:
        if cancel_at and done >= cancel_at[0] * total:
            job = output("squeue", "--noheader", "--states=running", "--format=%i").split()[0]
            output("scancel", job)
            cancel_at.pop(0)
            print(f"Cancelled job {job} with {done:,} of {total:,} sets done.")

    settings = {"kind": "slurm", "jobs": 2, "cores": 1, "memory": "1500MB", "walltime": "00:10:00"}
    with connect(settings | {"interface": "lo", "log_directory": str(folder)}) as client:
        client.wait_for_workers(2, timeout=120)
        print(gg.tabulate(*request(SETS), folder / "trial.zarr", client, progress=cancel))


def trial(folder: Path) -> None:
    try:
        build(folder, cancel_at=[0.15, 0.3])
    except gg.GhostgridError as error:
        print(error)
    else:
        raise SystemExit("FAILED: the build ended before both jobs could be cancelled.")
    build(folder, cancel_at=[0.6])
    require_same_as_local(str(folder / "trial.zarr"), SETS)


def main() -> None:
    if sys.argv[1:] != ["--inside"]:
        os.execvp("unshare", ["unshare", "--net", "--uts", sys.executable, "-m", __spec__.name, "--inside"])
    with tempfile.TemporaryDirectory() as scratch, slurm(Path(scratch)):
        trial(Path(scratch))


if __name__ == "__main__":
    main()
