"""What a build would cost, measured without writing anything."""

import dataclasses
import math
import time
from typing import Any

from ghostgrid.tabulation.building.job import one_thread
from ghostgrid.tabulation.building.request import Request
from ghostgrid.tabulation.designs import Design
from ghostgrid.tabulation.subject import Subject, evaluate, evaluator_of

_TIMING_SECONDS = 1.0


@dataclasses.dataclass(frozen=True)
class Estimate:
    sets: int
    values: int  # for each set
    bytes: int  # before compression
    chunks: int
    chunk_sets: int
    core_seconds: float  # to evaluate and compress everything on one core of this machine

    def seconds(self, workers: int) -> float:
        """The time on that many cores, which cannot share a chunk."""
        return self.core_seconds * math.ceil(self.chunks / workers) / self.chunks


def estimate(model: Subject, observables: Any, design: Design, chunk: int | None = None) -> Estimate:
    """Check a request as `tabulate` would, and time the model for about a second across the design."""
    request = Request(model, observables, design, chunk)
    layout = request.layout()
    chunk_sets = math.prod(layout.chunks)
    request.provenance  # noqa: B018  (runs and times the probes)
    each = request.seconds_per_set
    count = min(chunk_sets, int(_TIMING_SECONDS / max(each, 1e-9)))
    if count > 1:  # else one set takes so long that the probes have told all
        function, points = evaluator_of(model, layout.outputs, design.names), design.probes(count)
        times: list[float] = []
        with one_thread():
            while len(times) < 5 and sum(times) < _TIMING_SECONDS / 2:
                start = time.perf_counter()
                values = evaluate(function, points, design.names)
                dataclasses.replace(layout.values[0], chunks=values.shape).encode(values)
                times.append(time.perf_counter() - start)
        each = min(times) / len(points)
    size = sum(observable.size for observable in request.observables.values())
    chunks = math.prod(layout.values[0].grid)
    return Estimate(design.size, size, layout.nbytes, chunks, chunk_sets, each * design.size)
