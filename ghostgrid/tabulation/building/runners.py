"""Where a job's chunks run: on this machine, or on a `distributed` cluster."""

import contextlib
import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ghostgrid.arguments import as_count
from ghostgrid.errors import GhostgridError
from ghostgrid.tabulation.building.job import Group, Job, Outcome, Step, pack, run_task
from ghostgrid.tabulation.building.workers import end_pool, new_pool, run_adopted, start_workers

Collect = Callable[[list[Outcome]], None]

TASK_SECONDS = 0.4  # Dask spends a few milliseconds on each task
POOL_SECONDS = 3.0  # less work than this is done before new processes could help
_MOST_LOCAL_TASKS = 20_000

_RESUME = "Finished chunks are kept, and running again resumes."


class LocalRunner:
    """Dask's local scheduler on a pool of processes, started only if the work is long enough."""

    def __init__(self, job: Job, workers: int) -> None:
        self._job = job
        self._workers = workers if job.folder.shared else 1
        self._pool: Any = None
        self._started = 0
        self._busy = False

    def run(self, step: Step, group: Group, numbers: Sequence[int], guess: float, collect: Collect) -> None:
        """`guess` is a high estimate of the seconds for one chunk."""
        done, each, start = 0, guess, time.perf_counter()
        while done < len(numbers):
            left = len(numbers) - done
            timed = time.perf_counter() - start > TASK_SECONDS / 4 or guess > POOL_SECONDS
            if self._workers > 1 and left > 1 and timed and each * left > POOL_SECONDS:
                self._in_pool(step, group, numbers[done:], each, collect)
                return
            collect(self._job.run(step, group, numbers[done : done + 1]))
            done += 1
            each = (time.perf_counter() - start) / done

    def close(self) -> None:
        if self._pool is not None:
            end_pool(self._pool, kill=self._busy)

    def _in_pool(
        self, step: Step, group: Group, numbers: Sequence[int], each: float, collect: Collect
    ) -> None:
        from joblib.externals import loky

        workers = min(self._workers, len(numbers))
        if workers > self._started:  # an earlier step may have had work for fewer
            self.close()
            self._pool, self._started, self._busy = new_pool(self._job, workers), workers, True
            start_workers(self._pool)  # they load while Dask does
        from dask.local import get_async

        size = max(1, int(TASK_SECONDS / 2 / each), len(numbers) // _MOST_LOCAL_TASKS)
        graph = {
            (group, start): (partial(run_adopted, step, group, numbers[start : start + size]),)
            for start in range(0, len(numbers), size)
        }
        after_task = (None, None, None, lambda key, outcomes, *state: collect(outcomes), None)
        self._busy = True
        try:
            get_async(self._pool.submit, 2 * workers, graph, list(graph), callbacks=[after_task], chunksize=1)
            self._busy = False
        except loky.BrokenProcessPool as error:
            raise GhostgridError(
                f"A worker process died, perhaps for want of memory. {_RESUME} "
                "If it dies again, use fewer workers."
            ) from error


class ClusterRunner:
    """Keeps a bounded window of tasks on a cluster, sized by how long the earlier ones took."""

    def __init__(self, job: Job, client: Any) -> None:
        self._job = job
        self._client = client
        self._packed: Any = None

    def run(self, step: Step, group: Group, numbers: Sequence[int], guess: float, collect: Collect) -> None:
        from concurrent.futures import CancelledError

        from distributed import KilledWorker
        from distributed.client import ClosedClientError

        try:
            if numbers:
                self._run(step, group, numbers, collect)
        except KilledWorker as error:
            raise GhostgridError(
                f"Several workers died on one task. Give them more memory or time. {_RESUME}"
            ) from error
        except (CancelledError, ClosedClientError, OSError) as error:
            raise GhostgridError(f"The connection to the cluster was lost: {error}. {_RESUME}") from error

    def close(self) -> None:
        self._packed = None

    def _run(self, step: Step, group: Group, numbers: Sequence[int], collect: Collect) -> None:
        from distributed import as_completed

        submit = partial(self._client.submit, pure=False)
        if self._packed is None:
            self._require_ghostgrid()
            # A task, unlike scattered data, is made again when the workers that held it die.
            self._packed = submit(bytes, pack(self._job))
        running = as_completed(loop=self._client.loop)
        pending: set[Any] = set()
        sent, size, threads, counted = 0, 1, 1, -math.inf
        try:
            while sent < len(numbers) or pending:
                if time.monotonic() - counted > 2:  # a queue grants workers as it goes
                    threads, counted = max(1, sum(self._client.nthreads().values())), time.monotonic()
                while sent < len(numbers) and len(pending) < 3 * threads:
                    batch = numbers[sent : sent + max(1, min(size, (len(numbers) - sent) // (4 * threads)))]
                    pending.add(future := submit(run_task, self._packed, step, group, batch))
                    running.add(future)
                    sent += len(batch)
                finished = running.next_batch()
                pending.difference_update(finished)
                for outcomes, seconds in self._client.gather(finished):
                    collect(outcomes)
                    size = max(1, min(4 * size, math.ceil(TASK_SECONDS * len(outcomes) / max(seconds, 1e-6))))
        finally:
            if pending:
                with contextlib.suppress(Exception):  # the first error is the one to report
                    self._client.cancel(list(pending))

    def _require_ghostgrid(self) -> None:
        """A task whose function cannot be imported may hang, so first ask with one that can."""
        from importlib.util import find_spec

        if self._client.submit(find_spec, "ghostgrid", pure=False).result() is None:
            raise GhostgridError("The cluster's workers cannot import ghostgrid. Install it there.")


def check_placement(client: Any, workers: int | None) -> int:
    """The number of local processes to use."""
    if client is not None:
        if not all(hasattr(client, name) for name in ("submit", "gather", "nthreads")):
            raise GhostgridError(
                f"client must be a distributed.Client, as in Client(cluster), not {client!r}."
            )
        if workers is not None:
            raise GhostgridError("workers counts local processes: give either it or a client.")
    if workers is None:
        from dask.system import CPU_COUNT

        return CPU_COUNT
    return as_count("workers", workers, 1, 4096)
