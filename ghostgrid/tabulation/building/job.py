"""The work of a build, one chunk at a time. The same code runs in the driver and on every worker."""

import contextlib
import dataclasses
import math
import pickle
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from threadpoolctl import ThreadpoolController

import ghostgrid
from ghostgrid.arguments import Floats
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable
from ghostgrid.storage.arrays import Array, Index, extent
from ghostgrid.storage.folder import Folder
from ghostgrid.storage.records import ROOT, Stamp, stamp
from ghostgrid.tabulation.designs import Design
from ghostgrid.tabulation.subject import Batched, FailedSetError, Subject, evaluate, evaluator_of

Group = Literal["values", "points"]
Step = Literal["check", "compute"]


@dataclasses.dataclass(frozen=True)
class Outcome:
    """What became of one chunk: for each array its file's stamp and lowest value, or why there are none."""

    number: int
    stamps: tuple[Stamp, ...] = ()
    lowest: tuple[float, ...] = ()
    failure: str = ""


@dataclasses.dataclass
class Job:
    """All that a worker needs. A task owns whole files, so tasks never wait for or disturb each other."""

    subject: Subject
    outputs: Mapping[str, Observable]
    design: Design
    arrays: Mapping[Group, Sequence[Array]]
    folder: Folder
    root: Stamp

    def run(self, step: Step, group: Group, numbers: Sequence[int]) -> list[Outcome]:
        if step == "check":
            return [self._check(group, number) for number in numbers]
        with one_thread():
            return [self._compute(group, number) for number in numbers]

    def count(self, group: Group) -> int:
        return math.prod(self.arrays[group][0].grid) if self.arrays[group] else 0

    def keys(self, group: Group, number: int) -> list[str]:
        return [array.key(index) for array, index in self._chunks(group, number)]

    def sets(self, number: int) -> int:
        array, index = self._chunks("values", number)[0]
        return math.prod(extent(array.region(index))[: len(self.design.shape)])

    @cached_property
    def function(self) -> Batched:
        return evaluator_of(self.subject, self.outputs, self.design.names)

    def _chunks(self, group: Group, number: int) -> list[tuple[Array, Index]]:
        arrays, rank = self.arrays[group], len(self.design.shape)
        index: Index = ()
        for length in reversed(arrays[0].grid[:rank]):
            number, position = divmod(number, length)
            index = (position, *index)
        return [(array, index + (0,) * (len(array.shape) - rank)) for array in arrays]

    def _check(self, group: Group, number: int) -> Outcome:
        stamps, lowest = [], []
        for array, index in self._chunks(group, number):
            data = self.folder.read(array.key(index)) or b""
            values = array.decode(data, index)
            if values is None or np.isnan(values.min()):  # NaN pads the last chunk of a shorter table
                return Outcome(number)
            stamps.append(stamp(data))
            lowest.append(float(values.min()))
        return Outcome(number, tuple(stamps), tuple(lowest))

    def _compute(self, group: Group, number: int) -> Outcome:
        chunks = self._chunks(group, number)
        array, index = chunks[0]
        rank = len(self.design.shape)
        region = array.region(index)[:rank]
        flat: Floats = self.design.points(region)
        if group == "values":
            try:
                flat = evaluate(self.function, flat, self.design.names)
            except FailedSetError as error:
                return Outcome(number, failure=str(error))
        self.check_root()
        stamps, lowest, start = [], [], 0
        for array, index in chunks:
            stop = start + math.prod(array.shape[rank:])
            values = np.ascontiguousarray(flat[:, start:stop]).reshape(extent(region) + array.shape[rank:])
            data = array.encode(values)
            self.folder.write(array.key(index), data)
            stamps.append(stamp(data))
            lowest.append(float(values.min()))
            start = stop
        return Outcome(number, tuple(stamps), tuple(lowest))

    def check_root(self) -> None:
        """A worker may outlive its build, and must not write into whatever took the table's place."""
        data = self.folder.read(ROOT)
        if data is None:
            raise GhostgridError(
                f"A worker cannot see {self.folder.name}. Either it was removed, or the workers do not "
                "share that file system: use a path or URL that they all reach."
            )
        if stamp(data) != self.root:
            raise GhostgridError(
                f"Another build changed {self.folder.name} meanwhile. Let it end, and run again."
            )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "function"}


def pack(job: Job) -> bytes:
    """cloudpickle sends by value what workers cannot import, such as a relation defined in a notebook."""
    import cloudpickle

    try:
        return pickle.dumps((ghostgrid.__version__, cloudpickle.dumps(job)))
    except Exception as error:
        raise GhostgridError(
            f"The model cannot be sent to workers: {error}. Open files and locks inside the function, "
            "or build in this process with workers=1."
        ) from error


_unpacked = threading.local()  # each thread of a worker keeps its own copy of the latest job


def run_task(packed: bytes, step: Step, group: Group, numbers: Sequence[int]) -> tuple[list[Outcome], float]:
    """The outcomes, and the seconds that they took. Unpickling here turns a missing module into an error."""
    if getattr(_unpacked, "packed", None) != packed:
        _unpacked.job = _unpack(packed)
        _unpacked.packed = packed
    start = time.perf_counter()
    return _unpacked.job.run(step, group, numbers), time.perf_counter() - start


def _unpack(packed: bytes) -> Job:
    version, job = pickle.loads(packed)
    if version != ghostgrid.__version__:
        raise GhostgridError(f"A worker has ghostgrid {ghostgrid.__version__}; install {version} there too.")
    try:
        return pickle.loads(job)
    except (ImportError, AttributeError) as error:
        raise GhostgridError(
            f"A worker cannot load the model: {error}. Install that code on the workers, send it with "
            "client.upload_file, or define it in the script itself."
        ) from None


class _OneThread:
    """Holds BLAS to one thread while any task runs: workers fill the cores, and sums keep one order."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit: Any = None

    @cached_property
    def _controller(self) -> ThreadpoolController:
        import scipy.linalg  # noqa: F401  (brings a BLAS of its own, which must be loaded to be found)

        return ThreadpoolController()

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._limit = self._controller.limit(limits=1)
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limit.restore_original_limits()


one_thread = _OneThread()
