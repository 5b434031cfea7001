"""Parameter sets as users give them: by name, each a number or a 1-D array."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, as_choice, as_floats
from ghostgrid.errors import GhostgridError
from ghostgrid.sources.evaluator import Evaluator, out_of_bounds
from ghostgrid.sources.source import Source


class Samples:
    """`columns` are the parameters that vary from set to set, and `fixed` the others that were given."""

    def __init__(self, source: Source, params: Mapping[str, Any]) -> None:
        if not isinstance(source, Source):
            raise GhostgridError(f"The source must be a model, a table or an emulator, not {source!r}.")
        if not hasattr(params, "keys"):
            raise GhostgridError(
                "Give samples as {parameter: values}, such as chains.draw(n) gives, "
                f"not as a {type(params).__name__}."
            )
        self.source = source
        self.columns: dict[str, Floats] = {}
        self.fixed: dict[str, float] = {}
        for name in list(params.keys()):  # an astropy table iterates over its rows
            parameter = source.parameters[as_choice("parameter", name, source.parameters)]
            values = as_floats(name, params[name], parameter.unit)
            # Checked now, so that a long job does not fail at its end.
            inside = np.isfinite(values) & (values >= parameter.low) & (values <= parameter.high)
            for row in np.flatnonzero(~inside)[:1]:
                raise out_of_bounds(
                    name, values.flat[row], parameter, f" in row {row}" if values.ndim else ""
                )
            if values.ndim:
                self.columns[name] = values
            else:
                self.fixed[name] = float(values)
        shapes = {name: column.shape for name, column in self.columns.items()}
        if len(set(shapes.values())) > 1 or any(len(shape) > 1 or not shape[0] for shape in shapes.values()):
            raise GhostgridError(
                f"Parameters must be numbers or 1-D arrays of one length above 0; the shapes are {shapes}."
            )
        self.count = next(iter(shapes.values()), (1,))[0]

    def evaluator(self, observables: Any) -> Evaluator:
        return self.source.evaluator(observables, self.columns, **self.fixed)

    def theta(self, rows: Any) -> Floats:
        """Some of the sets, as the evaluator takes them."""
        if not self.columns:
            return np.empty((1, 0))
        return np.column_stack([column[rows] for column in self.columns.values()])
