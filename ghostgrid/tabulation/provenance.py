"""What a table or an emulator was made from, and how to tell whether a model is still that one."""

import dataclasses
import math
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable, from_dict, to_dict
from ghostgrid.physics.parameters import Parameter
from ghostgrid.sources.source import Source
from ghostgrid.storage.records import as_json
from ghostgrid.tabulation.box import Box
from ghostgrid.tabulation.designs import Design
from ghostgrid.tabulation.subject import Subject, describe_set, evaluate, evaluator_of

_PROBED_VALUES = 64  # of each observable
_ROUNDING = 1e-7  # leaves room for another processor's rounding


@dataclasses.dataclass(frozen=True, eq=False)
class Provenance:
    """The model, what was varied and held, and its answers at a few probe sets.

    A description cannot show that the code of a relation was edited; the probe values do.
    """

    source: dict[str, Any]
    parameters: dict[str, Parameter]
    names: tuple[str, ...]
    observables: dict[str, Observable]
    tolerance: float | None
    probe_points: Floats
    probe_values: Floats

    @classmethod
    def record(
        cls,
        subject: Subject,
        observables: Mapping[str, Observable],
        design: Design,
        points: Floats,
        values: Floats,
    ) -> Self:
        known = subject.parameters if isinstance(subject, Source) else {}
        parameters = {name: dataclasses.replace(p, low=p.value, high=p.value) for name, p in known.items()}
        for name, (low, high) in design.limits.items():
            parameters[name] = dataclasses.replace(known.get(name, Parameter(math.nan)), low=low, high=high)
        tolerance = getattr(subject, "tolerance", None) if isinstance(subject, Source) else None
        probed = values[:, _probed_columns(observables)]
        return cls(describe(subject), parameters, design.names, dict(observables), tolerance, points, probed)

    def to_dict(self) -> dict[str, Any]:
        parameters = {
            name: dataclasses.asdict(p) | {"value": None if math.isnan(p.value) else p.value}
            for name, p in self.parameters.items()
        }
        return {
            "source": self.source,
            "tolerance": self.tolerance,
            "parameters": parameters,
            "varied": list(self.names),
            "observables": {key: to_dict(observable) for key, observable in self.observables.items()},
            "probes": {"points": self.probe_points.tolist(), "values": self.probe_values.tolist()},
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        parameters = {
            name: Parameter(**(p | {"value": math.nan} if p["value"] is None else p))
            for name, p in stored["parameters"].items()
        }
        observables = {key: from_dict(item) for key, item in stored["observables"].items()}
        points, values = (np.array(stored["probes"][name], dtype=float) for name in ("points", "values"))
        varied = tuple(stored["varied"])
        return cls(stored["source"], parameters, varied, observables, stored["tolerance"], points, values)

    def model(self, model: Subject | None = None) -> Subject:
        """The model that this came from: rebuilt, or else `model`, once it has given the probe values."""
        if model is None:
            if self.tolerance is None:
                origin = next(iter(self.source.values()))
                raise GhostgridError(
                    f"This was made from {origin}, which cannot be rebuilt: pass it as model=."
                )
            from ghostgrid.sources.model import Model

            model = Model.from_description(self.source)
        values = evaluate(
            self.evaluator(model, self.tolerance, self.observables), self.probe_points, self.names
        )
        # A later version may place its quadrature nodes otherwise, and so differ within the tolerance.
        changed = self.changed_probe(values, 2 * (self.tolerance or _ROUNDING))
        if changed:
            raise GhostgridError(
                f"This is not the model that was tabulated: {changed}. Pass the original as model=, or "
                "tabulate again."
            )
        return model

    def exact(
        self, model: Subject | None = None, tolerance: float | None = None
    ) -> Callable[[Floats], Floats]:
        """The checked model as a function of the varied parameters, (n, d) to (n, bins)."""
        return self.evaluator(self.model(model), tolerance or self.tolerance, self.observables)

    def changed_probe(self, values: Floats, allowed: float = _ROUNDING) -> str:
        """Words for the first of `values`, (probes, bins), that differs from the record; else nothing."""
        columns = _probed_columns(self.observables)
        keys = np.repeat(
            list(self.observables), [min(o.size, _PROBED_VALUES) for o in self.observables.values()]
        )
        now, then = values[:, columns], self.probe_values
        # Without a floor, a value that cancels to nearly zero is judged against its neighbours' size.
        floors = np.array([self.observables[key].floor for key in keys])
        floors = np.where(floors > 0, floors, 1e-6 * np.abs(then).max(axis=0))
        for row, column in np.argwhere(~(np.abs(now - then) <= allowed * (np.abs(then) + floors)))[:1]:
            return (
                f"at {describe_set(self.names, self.probe_points[row])} a value of {keys[column]} was "
                f"{then[row, column]:.9g} and is now {now[row, column]:.9g}"
            )
        return ""

    def evaluator(
        self, model: Any, tolerance: float | None, observables: Mapping[str, Observable]
    ) -> Callable[[Floats], Floats]:
        """`model`, unchecked, as a function of the varied parameters with the others held."""
        if tolerance is not None and hasattr(model, "with_tolerance"):
            model = model.with_tolerance(tolerance)
        held = {name: p.value for name, p in self.parameters.items() if name not in self.names}
        return evaluator_of(model, observables, self.names, held)


class RecordedSource(Source):
    """A table or an emulator: a source that holds what its `provenance` lists, within its `box`."""

    provenance: Provenance
    box: Box

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        """Every parameter, with its default and the range that is covered. A held one has no width."""
        return MappingProxyType(self.provenance.parameters)

    @property
    def observables(self) -> Mapping[str, Observable]:
        """What it holds, by key."""
        return MappingProxyType(self.provenance.observables)

    def _default_vary(self) -> Iterable[str]:
        return self.box.names


def describe(subject: Any) -> dict[str, Any]:
    if not isinstance(subject, Source):
        function = getattr(subject, "func", subject)  # sees through functools.partial
        return {"function": f"the function {getattr(function, '__name__', type(function).__name__)}"}
    if hasattr(subject, "describe") and hasattr(subject, "tolerance"):
        return as_json(subject.describe())
    return {"source": f"a {type(subject).__name__}"}


def first_difference(stored: Any, wanted: Any, path: Sequence[str] = ()) -> str:
    """Words for the first place where two JSON values differ; else nothing."""
    if isinstance(stored, dict) and isinstance(wanted, dict):
        if list(stored) == list(wanted):
            found = (first_difference(stored[key], wanted[key], (*path, str(key))) for key in stored)
            return next(filter(None, found), "")
        stored, wanted = list(stored), list(wanted)
    if stored == wanted:
        return ""
    if isinstance(stored, list) and isinstance(wanted, list) and len(stored) == len(wanted) > 6:
        return first_difference(dict(enumerate(stored)), dict(enumerate(wanted)), path)
    return f"its {'.'.join(path)} is {reprlib.repr(stored)}, not {reprlib.repr(wanted)}"


def _probed_columns(observables: Mapping[str, Observable]) -> list[int]:
    columns: list[int] = []
    start = 0
    for observable in observables.values():
        count = min(observable.size, _PROBED_VALUES)
        columns += [start + i * (observable.size - 1) // max(count - 1, 1) for i in range(count)]
        start += observable.size
    return columns
