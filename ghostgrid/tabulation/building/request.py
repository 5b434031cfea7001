"""A request for a table, checked and probed before anything is written."""

import math
import time
from functools import cached_property
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.errors import GhostgridError
from ghostgrid.physics.parameters import Parameter
from ghostgrid.sources.source import Source
from ghostgrid.storage.records import Header, as_json, versions
from ghostgrid.tabulation.building.job import one_thread
from ghostgrid.tabulation.designs import Design
from ghostgrid.tabulation.layout import Layout, choose_chunks, parts_of
from ghostgrid.tabulation.provenance import Provenance, first_difference
from ghostgrid.tabulation.subject import Subject, evaluate, evaluator_of, keyed_observables

_PROBE_BYTES = 2**26


class Request:
    """A model or function, its observables and a design."""

    def __init__(self, subject: Subject, observables: Any, design: Design, chunk: int | None) -> None:
        if not isinstance(design, Design):
            raise GhostgridError(f"design must be a Grid or a Sobol, not {design!r}.")
        self.subject, self.design = subject, design
        self.observables = keyed_observables(subject, observables)
        for key in self.observables:
            if not isinstance(key, str):
                raise GhostgridError(f"The keys of observables must be names, not {key!r}.")
        self._is_model = isinstance(subject, Source) and hasattr(subject, "tolerance")
        self._function = evaluator_of(subject, self.observables, design.names)
        if isinstance(subject, Source):
            for name, (low, high) in design.limits.items():
                allowed = subject.parameters[name]
                if low < allowed.low or high > allowed.high:
                    raise GhostgridError(
                        f"The design runs {name} from {low:g} to {high:g}, but the model allows "
                        f"{allowed.low:g} to {allowed.high:g}. Narrow the design."
                    )
        self._chunks = choose_chunks(design, self.observables, self._is_model, chunk)
        self.layout().check_size()
        self.seconds_per_set = math.inf  # a high estimate, once the probes have run

    def layout(self, header: Header | None = None) -> Layout:
        """The arrays of a new table, or of the stored one that `header` describes."""
        chunks = self._chunks if header is None else tuple(header.content["chunks"])
        parts = parts_of(self.design, self.observables) if self._is_model else {}
        known = self.subject.parameters if isinstance(self.subject, Source) else {}
        parameters = {name: known.get(name, Parameter(math.nan)) for name in self.design.names}
        return Layout(self.design, self.observables, parameters, chunks, parts)

    @cached_property
    def provenance(self) -> Provenance:
        size = sum(observable.size for observable in self.observables.values())
        count = min(16 if self._is_model else 4, max(2, _PROBE_BYTES // (8 * size)))
        # As many rows as columns would hide a function that reads its argument the wrong way round.
        points = self.design.probes(count + (count - 1 == len(self.design.names)))
        return Provenance.record(self.subject, self.observables, self.design, points, self._probe(points))

    def header(self, stored: Header | None = None) -> Header:
        """The header of a new table, or that of a stored one with this design's length."""
        own = {"design": self.design.to_dict(), "parts": list(self.layout().parts)}
        if stored is not None:
            return Header("table", as_json(stored.content | own))
        rest = {"chunks": self._chunks, "provenance": self.provenance.to_dict(), "versions": versions()}
        kinks = getattr(getattr(self.subject, "chain", None), "redshift_kinks", ())
        return Header("table", as_json(own | rest | {"redshift_kinks": sorted(kinks)}))

    def conflict(self, stored: Header) -> str:
        """Words for how a stored table differs from this one, apart from a Sobol design's length."""
        if stored.kind != "table":
            return f"it is a store of the kind {stored.kind!r}"
        recorded = Provenance.from_dict(stored.content["provenance"])
        theirs, ours = as_json(recorded.to_dict()), as_json(self.provenance.to_dict())
        old, new = ({**design, "n": None} for design in (stored.content["design"], self.design.to_dict()))
        pairs = [("design", old["kind"], new["kind"]), ("design", old, new)]
        pairs += [(name, theirs[name], ours[name]) for name in ("observables", "tolerance", "source")]
        for name, there, here in pairs:
            if difference := first_difference(there, here, [name]):
                return difference
        same_sets = np.array_equal(recorded.probe_points, self.provenance.probe_points)
        shared = min(len(recorded.probe_points), len(self.provenance.probe_points))
        if not np.allclose(recorded.probe_points[:shared], self.provenance.probe_points[:shared], 1e-12, 0):
            return "the installed scipy draws other Sobol points from this seed"
        changed = recorded.changed_probe(self._probed if same_sets else self._probe(recorded.probe_points))
        return changed and f"{changed}, so the model was edited or upgraded, or draws unseeded numbers"

    def _probe(self, points: Floats) -> Floats:
        with one_thread():
            values = [evaluate(self._function, points[:1], self.design.names)]  # compiles and warms up
            start = time.perf_counter()
            if len(points) > 1:
                values.append(evaluate(self._function, points[1:], self.design.names))
        self.seconds_per_set = (time.perf_counter() - start) / max(1, len(points) - 1)
        self._probed = np.vstack(values)
        return self._probed
