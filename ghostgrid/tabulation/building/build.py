"""`tabulate`: claim a store, keep the chunks that are sound, compute the others, and seal it."""

import contextlib
import math
from collections.abc import Callable, Mapping
from typing import Any

from ghostgrid.errors import GhostgridError
from ghostgrid.storage.folder import Folder, Location, StorageOptions, folder_at, is_partial
from ghostgrid.storage.records import ROOT, Header, Seal, Stamp, metadata_files, stamp, write_seal
from ghostgrid.storage.store import find_records
from ghostgrid.tabulation.building.job import Group, Job, Outcome
from ghostgrid.tabulation.building.request import Request
from ghostgrid.tabulation.building.runners import ClusterRunner, LocalRunner, check_placement
from ghostgrid.tabulation.designs import Design
from ghostgrid.tabulation.layout import Layout
from ghostgrid.tabulation.subject import Subject
from ghostgrid.tabulation.table import Table

Progress = Callable[[int, int], object]

_MOST_FAILURES = 20  # chunks; past this the fault is unlikely to lie in one corner


def tabulate(
    model: Subject,
    observables: Any,
    design: Design,
    path: Location,
    client: Any = None,
    *,
    workers: int | None = None,
    chunk: int | None = None,
    progress: Progress | None = None,
    storage_options: StorageOptions = None,
) -> Table:
    """Evaluate `observables` at every parameter set of `design`, into a zarr store at `path`.

    Running it again resumes, repairs damage, or extends a Sobol table to a larger `n`. Anything else
    at `path` is left alone and refused.

    Args:
        model: A `Model`, or a function from an (n, d) array of the design's parameters to (n, values)
            or to a dict of arrays by key. Label a function's results with `Output`.
        observables: One, a list, or a dict by key.
        design: A `Grid`, to interpolate, or a `Sobol`, to train an emulator.
        path: A folder, or an fsspec URL such as "s3://bucket/table.zarr".
        client: A `distributed.Client`. Without one the build uses this machine.
        workers: The number of local processes; by default one for each core.
        chunk: The most parameter sets in a chunk of a new table, which is the unit of work and of loss.
        progress: Called with the number of sets that are done, and the total.
        storage_options: Passed to fsspec, and never stored.

    Returns:
        The finished `Table`.
    """
    processes = check_placement(client, workers)
    if progress is not None and not callable(progress):
        raise GhostgridError(
            f"progress must be a function of (done, total), such as print, not {progress!r}."
        )
    folder = folder_at(path, storage_options)
    request = Request(model, observables, design, chunk)
    header, old_seal = _claim(folder, request)
    layout = request.layout(header)
    small = _write_small_files(folder, header, layout)
    arrays: Mapping[Group, Any] = {"values": layout.values, "points": layout.points}
    job = Job(model, layout.outputs, design, arrays, folder, small[ROOT])
    ledger = _Ledger(job, old_seal, progress)
    runner = LocalRunner(job, processes) if client is None else ClusterRunner(job, client)
    with contextlib.closing(runner):
        ledger.complete(runner, "points", 0.0)
        ledger.complete(runner, "values", request.seconds_per_set * math.prod(layout.chunks))
    seal = Seal(header, small | ledger.stamps, {"lowest": dict(sorted(ledger.lowest.items()))})
    job.check_root()
    write_seal(folder, seal)
    for key in folder.sizes():
        if is_partial(key) or (key.startswith("_parts/") and not layout.parts):
            folder.delete(key)
    return Table(path, storage_options)


def _claim(folder: Folder, request: Request) -> tuple[Header, Seal | None]:
    """The header to build under. Only an empty place, or this recipe's own store, is accepted."""
    if folder.is_vacant():
        layout = request.layout()
        _require_space(folder, layout)
        header = request.header()
        if folder.claim(ROOT, metadata_files(header, layout.arrays)[ROOT]):
            return header, None
    stored, seal = find_records(folder)
    conflict = request.conflict(stored)
    # An extension that was never finished may be given up for the length that was sealed.
    held = (seal.header if seal else stored).content.get("design", {}).get("n", 0)
    if not conflict and held > request.design.size:
        conflict = (
            f"it has n = {held:,} points, and a table can grow but not shrink to {request.design.size:,}"
        )
    if conflict:
        raise GhostgridError(
            f"{folder.name} was made from another recipe: {conflict}. It has been left as it is; choose "
            "another path, or remove it."
        )
    header = request.header(stored)
    if header != stored:
        request.layout(header).check_size()
        _require_space(folder, request.layout(header))
    return header, seal


def _require_space(folder: Folder, layout: Layout) -> None:
    free = folder.free_bytes()
    if free is None or layout.nbytes <= free:
        return
    needed = layout.nbytes - sum(folder.sizes().values())
    if needed > free:
        raise GhostgridError(
            f"This table needs up to {needed / 1e9:,.3g} GB, and {folder.name} has "
            f"{free / 1e9:,.3g} GB free. Use a smaller design or another disk."
        )


def _write_small_files(folder: Folder, header: Header, layout: Layout) -> dict[str, Stamp]:
    files = metadata_files(header, layout.arrays)
    files |= {array.key((0,)): array.encode(values) for array, values in layout.axes}
    for key, data in files.items():
        if folder.read(key) != data:
            folder.write(key, data)
    return {key: stamp(data) for key, data in files.items()}


class _Ledger:
    """The driver's record of which chunks are sound. It never holds their values."""

    def __init__(self, job: Job, old_seal: Seal | None, progress: Progress | None) -> None:
        self.stamps: dict[str, Stamp] = {}
        self.lowest: dict[str, float] = {}
        self._job = job
        self._sealed = old_seal.files if old_seal else {}
        self._present = job.folder.sizes().keys()
        self._progress = progress or (lambda done, total: None)
        self._sets = 0
        self._failures: dict[int, str] = {}

    def complete(self, runner: LocalRunner | ClusterRunner, group: Group, guess: float) -> None:
        job, missing = self._job, set(range(self._job.count(group)))

        def keep(outcomes: list[Outcome]) -> None:
            # A chunk that is sound in itself may still be another's, copied here. The seal knows.
            for outcome in filter(lambda outcome: outcome.stamps, outcomes):
                found = zip(job.keys(group, outcome.number), outcome.stamps, strict=True)
                if all(self._sealed.get(key, value) == value for key, value in found):
                    missing.remove(outcome.number)
                    self._record(group, [outcome])

        written = [n for n in sorted(missing) if all(key in self._present for key in job.keys(group, n))]
        self._progress(self._sets, job.design.size)
        runner.run("check", group, written, 0.0, keep)
        runner.run("compute", group, sorted(missing), guess, lambda outcomes: self._record(group, outcomes))
        if self._failures:
            raise self._failed()

    def _record(self, group: Group, outcomes: list[Outcome]) -> None:
        for outcome in outcomes:
            if outcome.failure:
                self._failures[outcome.number] = outcome.failure
                continue
            self.stamps.update(zip(self._job.keys(group, outcome.number), outcome.stamps, strict=True))
            if group == "values":
                self._sets += self._job.sets(outcome.number)
                for name, value in zip(self._job.outputs, outcome.lowest, strict=True):
                    self.lowest[name] = min(value + 0.0, self.lowest.get(name, math.inf))
        if len(self._failures) >= _MOST_FAILURES:
            raise self._failed()
        self._progress(self._sets, self._job.design.size)

    def _failed(self) -> GhostgridError:
        first = [self._failures[number] for number in sorted(self._failures)[:3]]
        return GhostgridError(
            "\n".join(first) + f"\n{len(self._failures)} of the chunks failed; {self._sets:,} of "
            f"{self._job.design.size:,} sets are stored in {self._job.folder.name}. Mend the model and run "
            "again to resume, or narrow the design."
        )
