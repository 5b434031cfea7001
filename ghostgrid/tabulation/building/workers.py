"""The processes of a local build: how they start, take up their job, and end."""

import atexit
import contextlib
import gc
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from multiprocessing import resource_tracker
from typing import Any

from numcodecs import blosc

from ghostgrid.tabulation.building.job import Group, Job, Outcome, Step, pack, run_task

_FEEDER_SECONDS = 0.5
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

_adopted = b""  # in a process of the pool, its one job


def new_pool(job: Job, workers: int) -> Any:
    """loky's pool, which needs no `__main__` guard and listens on no port."""
    from joblib.externals import loky

    arguments = (pack(job), os.getpid())
    return loky.ProcessPoolExecutor(workers, initializer=_adopt, initargs=arguments, env=_ONE_THREAD)


def end_pool(pool: Any, kill: bool) -> None:
    """Also wait for the daemon thread that feeds it. That frees semaphores as it ends, and if Python exits
    meanwhile, loky warns that they leaked."""
    feeder = getattr(getattr(pool, "_call_queue", None), "_thread", None)
    pool.shutdown(kill_workers=kill)
    if feeder is not None:
        feeder.join(_FEEDER_SECONDS)


def start_workers(pool: Any) -> None:
    """Start the processes now, rather than with the first real task."""
    with _deaf_children():
        pool.submit(int)


@contextlib.contextmanager
def _deaf_children() -> Iterator[None]:
    """Processes started here inherit a blocked SIGINT, so that Ctrl-C cannot catch them still importing."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # would unblock it, if left to start with them
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual)


def _adopt(packed: bytes, driver: int) -> None:
    global _adopted
    _adopted = packed
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the driver's to handle
    _lock_blosc_anonymously()
    atexit.register(gc.freeze)  # the driver would wait while every library's objects were collected

    def end_with_driver() -> None:
        while os.getppid() == driver:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=end_with_driver, daemon=True).start()


def _lock_blosc_anonymously() -> None:
    """numcodecs makes a lock on first use. Only under "fork" has it no name to leak if we are killed."""
    if "fork" in multiprocessing.get_all_start_methods():
        method = multiprocessing.get_start_method(allow_none=True)
        multiprocessing.set_start_method("fork", force=True)
        blosc.compress(b"any", b"zstd", 1)
        multiprocessing.set_start_method(method, force=True)


def run_adopted(step: Step, group: Group, numbers: Sequence[int]) -> list[Outcome]:
    return run_task(_adopted, step, group, numbers)[0]
