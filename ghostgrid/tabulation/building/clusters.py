"""A `distributed` client from plain settings, such as a recipe's [cluster] table."""

import contextlib
import inspect
import shutil
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ghostgrid.arguments import as_choice, as_count, as_flag
from ghostgrid.errors import GhostgridError


class _Queue(NamedTuple):
    cluster: str  # dask-jobqueue's class
    submit: str
    status: tuple[str, ...]  # given a job's id, prints nothing once it has ended


_QUEUES = {
    "slurm": _Queue("SLURMCluster", "sbatch", ("squeue", "--noheader", "--jobs")),
    "pbs": _Queue("PBSCluster", "qsub", ("qstat",)),
}
_POLL_SECONDS = 10


@contextlib.contextmanager
def connect(settings: Mapping[str, Any]) -> Iterator[Any]:
    """A client for `tabulate`, closed on leaving, with any jobs that were submitted for it.

    >>> connect({})                                      # None: this machine
    >>> connect({"address": "tcp://scheduler:8786"})
    >>> connect({"kind": "slurm", "jobs": 50, "cores": 20, "memory": "40GB", "walltime": "02:00:00"})

    `kind` is "slurm" or "pbs". Other keys are those of dask-jobqueue's `SLURMCluster` or `PBSCluster`.
    """
    if not isinstance(settings, Mapping):
        raise GhostgridError(f"A cluster's settings must be a dict, not a {type(settings).__name__}.")
    if not settings:
        yield None
        return
    from distributed import Client

    with contextlib.ExitStack() as stack:
        if "address" in settings:
            for key in settings:
                as_choice("setting for a running scheduler", key, ["address"])
            try:
                client = Client(str(settings["address"]), set_as_default=False)
            except (OSError, ValueError) as error:
                raise GhostgridError(
                    f"No Dask scheduler answers at address = {settings['address']!r}: {error}. "
                    "Check that it runs."
                ) from error
        else:
            cluster = _submit_jobs(settings, stack)
            client = Client(cluster, set_as_default=False)
        stack.enter_context(client)
        if "kind" in settings:
            stack.enter_context(_ending_with_jobs(client, cluster, _QUEUES[settings["kind"]]))
        yield client


def queue_options(settings: Mapping[str, Any]) -> tuple[Any, int, dict[str, Any]]:
    """dask-jobqueue's cluster class, the number of jobs, and the class's arguments."""
    options = dict(settings)
    if "kind" not in options:
        raise GhostgridError("A cluster needs either an address, or a kind: 'slurm' or 'pbs'.")
    name = _QUEUES[as_choice("kind of cluster", options.pop("kind"), _QUEUES)].cluster
    jobs = as_count("jobs", options.pop("jobs", 1), 1, 100_000)
    dask_jobqueue = _import_jobqueue()
    cluster = getattr(dask_jobqueue, name)
    classes = (cluster, cluster.job_cls, dask_jobqueue.core.Job)
    known = {key for cls in classes for key in inspect.signature(cls).parameters if "kwargs" not in key}
    for key, value in options.items():
        as_choice("cluster setting", key, sorted(known | {"kind", "jobs"}))
        if isinstance(value, str) and not value.isprintable():
            raise GhostgridError(f"{key} = {value!r} would break the job script: keep it on one line.")
    if "cores" in options:
        # Quadrature holds the GIL in part, so each core gets a process rather than a thread.
        options.setdefault("processes", as_count("cores", options["cores"], 1, 4096))
    # The queue's nodes must reach the scheduler, so by default only holders of a fresh key may.
    if isinstance(security := options.get("security", True), bool | str | int):
        security = as_flag("security", security) or None  # dask-jobqueue cannot take False
    options["security"] = security
    if not isinstance(options.get("scheduler_options", {}), Mapping):
        raise GhostgridError("scheduler_options must be a table of keys and values.")
    options["scheduler_options"] = {"dashboard_address": "127.0.0.1:0"} | options.get("scheduler_options", {})
    return cluster, jobs, options


def _import_jobqueue() -> Any:
    """Importing it makes Ctrl-C end the process with the status of success, so that is undone."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        import dask_jobqueue
    except ImportError as error:
        raise GhostgridError("SLURM and PBS need dask-jobqueue: install ghostgrid[cluster].") from error
    finally:
        if handler is not None and signal.getsignal(signal.SIGINT) != handler:
            signal.signal(signal.SIGINT, handler)
    return dask_jobqueue


def _submit_jobs(settings: Mapping[str, Any], stack: contextlib.ExitStack) -> Any:
    cluster_class, jobs, options = queue_options(settings)
    command = _QUEUES[settings["kind"]].submit
    if shutil.which(command) is None:
        raise GhostgridError(
            f"kind = {settings['kind']!r} needs {command}: run this on the cluster's login node."
        )
    if options["security"] and "shared_temp_directory" not in options:
        options["shared_temp_directory"] = _key_folder()  # dask-jobqueue removes its own files
    try:
        cluster = stack.enter_context(cluster_class(**options))
        _start(cluster, jobs)
    except (ValueError, TypeError, RuntimeError, OSError, ImportError) as error:
        raise GhostgridError(f"The {settings['kind']} jobs could not be submitted: {error}") from error
    return cluster


def _start(cluster: Any, jobs: int) -> None:
    """`cluster.scale` submits in the background, where a refusal is only logged and the build would wait."""
    from distributed.core import Status

    for _ in range(jobs):
        cluster.worker_spec.update(cluster.new_worker_spec())
    try:
        cluster.sync(cluster._correct_state)
    finally:
        for job in cluster.workers.values():
            if job.status == Status.created:  # refused, and closing the cluster would trip over it
                job.status = Status.failed


def _key_folder() -> str:
    """A private folder that the jobs can reach, and that nobody would commit or share with their results."""
    try:
        folder = Path.home() / ".cache" / "ghostgrid" / "keys"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return str(folder)
    except (OSError, RuntimeError) as error:
        raise GhostgridError(
            f"The jobs' key cannot be kept in your home folder: {error}. Set shared_temp_directory to a "
            "folder that the nodes can read."
        ) from error


@contextlib.contextmanager
def _ending_with_jobs(client: Any, cluster: Any, queue: _Queue) -> Iterator[None]:
    """Close the client once the queue has ended every job. Dask itself would wait for workers for ever."""
    jobs = [job.job_id for job in cluster.workers.values()]
    leaving, ended = threading.Event(), threading.Event()

    def queued(job: str) -> bool:
        return bool(subprocess.run([*queue.status, job], capture_output=True).stdout.strip())

    def watch() -> None:
        empty_polls = 0  # a busy controller may fail to answer once or twice
        while empty_polls < 3:
            if leaving.wait(_POLL_SECONDS):
                return
            empty_polls = 0 if cluster.scheduler.workers or any(map(queued, jobs)) else empty_polls + 1
        ended.set()
        client.close()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    except Exception as error:
        if not ended.is_set():
            raise
        raise GhostgridError(
            f"Every job has left the queue (the first was {jobs[0]}): they ran out of time, failed or were "
            "cancelled, as their logs will tell. Finished chunks are kept, and running again resumes."
        ) from error
    finally:
        leaving.set()
