"""The interface that models, tables and emulators share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from ghostgrid.arguments import Floats, as_choice, as_floats, as_number
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable
from ghostgrid.physics.parameters import Parameter
from ghostgrid.sources.evaluator import Evaluator, Kernel, out_of_bounds

if TYPE_CHECKING:
    import xarray as xr

One = Observable | str
Several = Mapping[str, One] | list[One] | tuple[One, ...] | None

_OPTIONS = ("z", "at", "bins", "cumulative", "population", "dust")
_REMEMBERED = 32  # requests for which `predict` keeps its evaluator and labels


class Source(ABC):
    """Answers observables: a `Model` by quadrature, a `Table` by lookup, an `Emulator` by regression.

    A subclass provides `parameters` and `_compile`.
    """

    @property
    @abstractmethod
    def parameters(self) -> Mapping[str, Parameter]:
        """Every parameter, with its default value, range, unit and help."""

    @abstractmethod
    def _compile(
        self, observables: tuple[Observable, ...], vary: tuple[str, ...], fixed: Mapping[str, float]
    ) -> Kernel:
        """The function behind an evaluator. `fixed` holds every parameter not in `vary`, checked."""

    @property
    def params(self) -> Mapping[str, float]:
        """The default value of every parameter."""
        return MappingProxyType({name: parameter.value for name, parameter in self.parameters.items()})

    @property
    def observables(self) -> Mapping[str, Observable]:
        """What a table or an emulator holds, by key. Empty for a model, which answers anything."""
        return {}

    def evaluator(
        self, observables: One | Several = None, vary: Iterable[str] | None = None, **fixed: float
    ) -> Evaluator:
        """A function from an array of the parameters `vary` to a flat array of values.

        Keywords hold other parameters away from their defaults. Without `vary`, a table or an
        emulator varies all that it can, and a model nothing.
        """
        parameters = self.parameters
        if vary is None:
            vary = [name for name in self._default_vary() if name not in fixed]
        if isinstance(vary, set | frozenset) or not np.iterable(vary):
            raise GhostgridError(
                f"vary must list names of parameters, in the order of the columns: not {vary!r}."
            )
        names = (vary,) if isinstance(vary, str) else tuple(vary)
        for name in (*names, *fixed):
            if isinstance(name, str) and name in _OPTIONS and name not in parameters:
                raise GhostgridError(
                    f"{name} is not a parameter. Give it to the observable: observable.replace({name}=...)."
                )
            as_choice("parameter", name, parameters)
            if (*names, *fixed).count(name) > 1:
                raise GhostgridError(f"The parameter {name} is given twice; vary it or fix it, once.")
        values = {name: p.value for name, p in parameters.items() if name not in names}
        values |= {name: as_number(name, value, unit=parameters[name].unit) for name, value in fixed.items()}
        for name, value in values.items():
            if not parameters[name].low <= value <= parameters[name].high:
                if name in fixed:
                    raise out_of_bounds(name, value, parameters[name])
                raise GhostgridError(
                    f"Give a value for {name}, from {parameters[name].low:g} to {parameters[name].high:g}: "
                    "this source has no default within that range."
                )
        wanted = self._listed(observables)
        return Evaluator(
            self._compile(wanted, names, values), wanted, {name: parameters[name] for name in names}
        )

    @overload
    def predict(self, observables: One, /, **params: Any) -> xr.DataArray: ...
    @overload
    def predict(self, observables: Several = None, /, **params: Any) -> xr.Dataset: ...
    def predict(self, observables: One | Several = None, /, **params: Any) -> xr.DataArray | xr.Dataset:
        """One observable as a DataArray, or a mapping or list of them as a Dataset.

        Keywords set parameters. Those that are 1-D arrays, of one length, add a `sample` dimension.
        """
        from ghostgrid.observables.labels import Labeller

        single = isinstance(observables, One)
        wanted = self.keyed(observables)
        request = (single, tuple(wanted.items()), tuple(params))
        remembered = self._predictions.get(request)
        if remembered is None:
            remembered = self.evaluator(wanted, vary=params), Labeller(wanted, single)
            if len(self._predictions) >= _REMEMBERED:
                self._predictions.clear()
            self._predictions[request] = remembered
        evaluate, labeller = remembered
        columns = {name: as_floats(name, value, self.parameters[name].unit) for name, value in params.items()}
        samples = {name: column for name, column in columns.items() if column.ndim}
        return labeller(evaluate(_stacked(columns, samples)), samples)

    def keyed(self, observables: One | Several = None) -> dict[str, Observable]:
        """Observables by key, from any of the forms that `predict` takes."""
        if isinstance(observables, Mapping):
            for key in observables:
                if not isinstance(key, str) or not key:
                    raise GhostgridError(f"The keys of observables must be names, not {key!r}.")
            return dict(zip(observables, self._listed(observables), strict=True))
        items = self._items(observables)
        keyed = {item if isinstance(item, str) else self._one(item).key: self._one(item) for item in items}
        if len(keyed) < len(items):
            raise GhostgridError(
                "Two of these observables have the same name: pass a dict with a key for each."
            )
        return keyed

    def _default_vary(self) -> Iterable[str]:
        return [name for name, parameter in self.parameters.items() if parameter.low < parameter.high]

    def _listed(self, observables: One | Several) -> tuple[Observable, ...]:
        return tuple(self._one(item) for item in self._items(observables))

    def _items(self, observables: One | Several) -> list[Any]:
        if observables is None:
            items: list[Any] = list(self.observables)
        elif isinstance(observables, Mapping):
            items = list(observables.values())
        else:
            items = list(observables) if isinstance(observables, list | tuple) else [observables]
        if not items:
            raise GhostgridError(
                "Name at least one observable, such as LuminosityFunction('r', at=[-21, -20])."
            )
        return items

    def _one(self, item: Any) -> Observable:
        if isinstance(item, Observable):
            return item
        if isinstance(item, str) and self.observables:
            return self.observables[as_choice("observable", item, self.observables)]
        raise GhostgridError(
            f"{item!r} is not an observable. Make one, as in LuminosityFunction('r', at=[-21])."
        )

    @cached_property
    def _predictions(self) -> dict[Any, Any]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_predictions"}


def _stacked(columns: Mapping[str, Floats], samples: Mapping[str, Floats]) -> Floats:
    """Numbers as (d,), or numbers and 1-D arrays as (n, d)."""
    if not samples:
        return np.array(list(columns.values()), dtype=float)
    shapes = {name: column.shape for name, column in samples.items()}
    if len(set(shapes.values())) > 1 or any(len(shape) > 1 for shape in shapes.values()):
        raise GhostgridError(
            f"Parameters must be numbers or 1-D arrays of one length; the shapes are {shapes}."
        )
    return np.stack(np.broadcast_arrays(*columns.values()), axis=1)
