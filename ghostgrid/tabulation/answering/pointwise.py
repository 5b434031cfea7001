"""Lookups in which every point has its own parameters, redshift and place on the axis."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, as_choice, as_floats
from ghostgrid.errors import GhostgridError
from ghostgrid.sources.evaluator import out_of_bounds
from ghostgrid.tabulation.answering.broadcasting import common_shape
from ghostgrid.tabulation.answering.lookup import Lookup
from ghostgrid.tabulation.answering.selection import Selection
from ghostgrid.tabulation.coordinates import within
from ghostgrid.tabulation.designs import require_room
from ghostgrid.tabulation.interpolation.interpolator import Interpolator

IN_PIECES = "Pass Dask arrays, or call in batches."


class Pointwise:
    """One stored observable as a function of arrays, one for each of `names`, that broadcast together.

    The axes that are not among `names` come whole, and last. `view` may change what is read.
    """

    def __init__(
        self,
        lookup: Lookup,
        key: str,
        names: Sequence[str],
        view: Callable[[Selection], Selection] = lambda same: same,
    ) -> None:
        self._lookup, self._key, self.names = lookup, key, tuple(names)
        self._stored = stored = lookup.provenance.observables[key]
        parameters = lookup.provenance.parameters
        for name in names:
            as_choice("parameter or coordinate", name, [*stored.coordinates, *parameters])
            if name in parameters and name in stored.coordinates:
                raise GhostgridError(f"{name} is a parameter and an axis of {key!r}; use predict.")
        for axis in stored.axes:
            if axis.edges is not None and axis.name in names:
                raise GhostgridError(
                    f"{key!r} is averaged over bins, so it has no value at one {axis.name}. Leave "
                    f"{axis.name} out to get every bin, or tabulate with at=."
                )
        for name in lookup.design.names:
            known = parameters[name]
            if name not in names and not known.low <= known.value <= known.high:
                raise GhostgridError(
                    f"Give a value for {name}, from {known.low:g} to {known.high:g}: the table has no "
                    "default within that range."
                )
        self._units = {axis.name: axis.units for axis in stored.axes}
        self._units |= {name: parameter.unit for name, parameter in parameters.items()}
        named = {name: np.unique(x) for name, x in stored.coordinates.items() if name in names}
        self._inner = [name for name, x in named.items() if len(x) > 1]
        others = {name: x for name, x in stored.coordinates.items() if name not in names}
        self.whole = {name: x for name, x in others.items() if x.ndim}
        coordinates = {name: named[name] for name in self._inner} | named | others
        self.selection = view(lookup.select(key, coordinates))
        self._field = lookup.field([self.selection], len(self._inner))
        self._by_parameters = lookup.field([self.selection])

    def __call__(self, *arrays: Any) -> Floats:
        given, shape = self.checked(arrays)
        result = shape + tuple(len(x) for x in self.whole.values())
        require_room(result, IN_PIECES)
        if not math.prod(shape):
            return np.empty(result)
        function, points = self.bind(given, shape)
        values = function(points)
        self.selection.scale.invert(values)
        return values.reshape(result)[()]

    def checked(self, arrays: Sequence[Any]) -> tuple[dict[str, Floats], tuple[int, ...]]:
        """The arguments by name, if the table covers them, and their common shape."""
        given, parameters = {}, self._lookup.provenance.parameters
        for name, array in zip(self.names, arrays, strict=True):
            values = as_floats(name, array, self._units.get(name, ""))
            if name not in parameters:
                values = within(self._key, self._stored, name, values)
            elif values.size:
                for end in (values.min(), values.max()):
                    if not parameters[name].low <= end <= parameters[name].high:
                        raise out_of_bounds(name, end, parameters[name])
            given[name] = values
        return given, common_shape(given)

    def bind(
        self, given: Mapping[str, Floats], shape: tuple[int, ...], passes: int = 1
    ) -> tuple[Callable[[Floats], Floats], Floats]:
        """A function of rows that gives (rows, columns), still on their scale, and a row for each point."""
        lookup, parameters = self._lookup, self._lookup.provenance.parameters
        design = [given.get(name, np.array(parameters[name].value)) for name in lookup.design.names]
        inner = [given[name] for name in self._inner]
        # With one parameter set for many points, it is quicker to interpolate to that set first.
        reads = passes * math.prod(shape) * lookup.taps ** len(inner)
        if not inner or any(x.size > 1 for x in design) or reads < 4 * math.prod(self.selection.shape):
            return self._field.scaled, _rows(design + inner, shape)
        nodes = self._field.nodes[len(design) :]
        values = self._by_parameters.scaled(np.array([[x.item() for x in design]]))
        values = values.reshape(*map(len, nodes), -1)
        return Interpolator(nodes, values, self._field.levels, lookup.taps), _rows(inner, shape)


def _rows(columns: Sequence[Floats], shape: tuple[int, ...]) -> Floats:
    rows = np.empty((*shape, len(columns)))
    for i, column in enumerate(columns):
        rows[..., i] = column
    return rows.reshape(-1, len(columns))
