"""What an emulator learns from: a table, or a user's own runs of some other model."""

from __future__ import annotations

import dataclasses
import math
import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ghostgrid.arguments import Floats, as_choice, as_floats, as_list, check_range
from ghostgrid.errors import GhostgridError, unknown_name
from ghostgrid.observables import Observable, Output
from ghostgrid.physics.parameters import Parameter
from ghostgrid.tabulation.box import Box, by_parameter
from ghostgrid.tabulation.provenance import Provenance
from ghostgrid.textfiles import read_columns

if TYPE_CHECKING:
    import xarray as xr

OWN_RUNS = {"runs": "a user's own runs"}

_LARGEST = 1e100  # so that squares and their sums stay finite
_BIN_NAME = re.compile(r"(.*?\w)[_ =:@(\[]+([-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)[)\]]?")


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Runs:
    """Results of any model at some parameter sets, for `Emulator.fit`.

    >>> Runs.from_csv("runs.csv", parameters=["feedback", "efficiency"])

    NaN, or the -inf of an empty bin's logarithm, marks a missing value. The emulator answers between
    the lowest and highest value of each parameter, unless `box` gives the ranges that were sampled.
    Runs with the same parameters are averaged into one.
    """

    box: Box
    provenance: Provenance
    points: Floats  # (runs, varied parameters)
    values: Mapping[str, Floats]  # by key: (runs, bins, the parts that add up to a bin)

    @classmethod
    def from_arrays(
        cls, parameters: Mapping[str, Any], outputs: Mapping[Any, Any], box: Mapping[str, Any] | None = None
    ) -> Runs:
        """`parameters` maps names to (runs,) arrays. `outputs` maps names, or observables that label
        them, to (runs, ...) arrays. Either may be a DataFrame."""
        rows = [table.axes[0] for table in (parameters, outputs) if hasattr(table, "axes")]
        if len(rows) == 2 and not rows[0].equals(rows[1]):
            raise GhostgridError(
                "The two tables have different indexes, so their rows may be of different runs. "
                "Align them, as in outputs.loc[parameters.index]."
            )
        parameters, outputs = (dict(x.items()) if hasattr(x, "columns") else x for x in (parameters, outputs))
        columns = {n: as_floats(n, v) for n, v in by_parameter(parameters, "its value in each run").items()}
        shapes = {name: column.shape for name, column in columns.items()}
        if len(set(shapes.values())) > 1 or any(len(shape) != 1 or not shape[0] for shape in shapes.values()):
            raise GhostgridError(f"Each parameter needs one value for each run; the shapes are {shapes}.")
        for name, column in columns.items():
            check_range(name, column)
        ranges = _ranges(columns, box)
        points = np.column_stack([columns[name] for name in ranges.names])
        if not isinstance(outputs, Mapping) or not outputs:
            raise GhostgridError(
                "Give a dict from each output's name to its values, with a row for each run."
            )
        labelled = [_labelled(name, values, len(points)) for name, values in outputs.items()]
        keys = [observable.key for observable, _ in labelled]
        for key in keys:
            if [*keys, *columns].count(key) > 1:
                raise GhostgridError(f"Two outputs or parameters are called {key}; rename one.")
        known = {name: Parameter(first := float(column[0]), first, first) for name, column in columns.items()}
        known |= {name: Parameter(math.nan, r.low, r.high) for name, r in ranges.ranges.items()}
        observables = {observable.key: observable for observable, _ in labelled}
        provenance = Provenance(OWN_RUNS, known, ranges.names, observables, None, np.empty(0), np.empty(0))
        points, values = _merged(points, [values for _, values in labelled])
        return cls(ranges, provenance, points, dict(zip(keys, values, strict=True)))

    @classmethod
    def from_dataset(
        cls, dataset: xr.Dataset, parameters: Sequence[str], box: Mapping[str, Any] | None = None
    ) -> Runs:
        """`parameters` name variables along one dimension. Other numbers along it are outputs."""
        if not hasattr(dataset, "data_vars"):
            raise GhostgridError(f"dataset must be an xarray Dataset, not a {type(dataset).__name__}.")
        names = as_list("parameters", parameters, str, "a name")
        names = [as_choice("variable", name, list(map(str, dataset.variables))) for name in names]
        dims = {name: dataset[name].dims for name in names}
        if len(set(dims.values())) > 1 or len(dims[names[0]]) != 1:
            raise GhostgridError(f"The parameters must lie along one and the same dimension, not {dims}.")
        (run,) = dims[names[0]]
        outputs = {}
        for name, array in dataset.data_vars.items():
            if name not in names and run in array.dims and array.dtype.kind in "fiu":
                array = array.transpose(run, ...)
                at = {
                    _identifier(str(dim).removeprefix(f"{name}_")): _positions(array[dim].values)
                    for dim in array.dims[1:]
                }
                outputs[Output(_identifier(str(name)), at=at, unit=str(array.attrs.get("units", "")))] = array
        return cls.from_arrays({name: dataset[name].data for name in names}, outputs, box)

    @classmethod
    def from_csv(
        cls,
        path: str | os.PathLike[str],
        parameters: Sequence[str],
        outputs: Sequence[str] | None = None,
        box: Mapping[str, Any] | None = None,
    ) -> Runs:
        """A row for each run, under a header. Columns such as smf_9.5 and smf_10 make one output, smf,
        with the axis `bin`. Without `outputs`, every column that is not a parameter is used."""
        table = read_columns(path)
        header = [_identifier(name).lower() for name in table.names]
        if not table.names or not all(table.names):
            raise GhostgridError(f"{path} needs a header line with a name for each of its columns.")
        chosen = {}
        for name in as_list("parameters", parameters, str, "a name"):
            if header.count(_identifier(name).lower()) > 1:
                raise GhostgridError(f"{path} has two columns called {name}; rename one.")
            if _identifier(name).lower() not in header:
                raise unknown_name(f"column of {path}", name, table.names)
            chosen[_identifier(name)] = column = header.index(_identifier(name).lower())
            table.refuse(~np.isfinite(table.get(column)), f"{name} has no value. Fill it in")
        found = _grouped(path, {i: name for i, name in enumerate(table.names) if i not in chosen.values()})
        if outputs is not None:
            by_name = {output.name.lower(): output for output in found}
            names = as_list("outputs", outputs, str, "a name")
            wanted = [as_choice("output", _identifier(name).lower(), by_name) for name in names]
            found = {by_name[name]: found[by_name[name]] for name in wanted}
        return cls.from_arrays(
            {name: table.get(column) for name, column in chosen.items()},
            {output: np.column_stack([*map(table.get, columns)]) for output, columns in found.items()},
            box,
        )

    def __repr__(self) -> str:
        return f"<{len(self.points):,} runs of {', '.join(self.values)} over {', '.join(self.box.names)}>"


def _identifier(name: str) -> str:
    name = re.sub(r"\W+", "_", name.strip()).strip("_")
    return name if name.isidentifier() else f"_{name}"


def _positions(coordinate: Any) -> Any:
    return coordinate if coordinate.dtype.kind in "fiu" else np.arange(len(coordinate))


def _grouped(path: object, names: Mapping[int, str]) -> dict[Output, list[int]]:
    """Each output among the named columns, with the columns that hold it."""
    bins: dict[str, dict[float | None, int]] = {}
    for column, name in names.items():
        match = _BIN_NAME.fullmatch(name)
        stem, position = (match[1], float(match[2])) if match else (name, None)
        same = bins.setdefault(_identifier(stem), {})
        if same and (position is None or position in same or None in same):
            raise GhostgridError(f"In {path}, the column {name} clashes with an earlier one; rename it.")
        same[position] = column
    bins = {name: dict(sorted(same.items())) for name, same in bins.items()}
    return {
        Output(name, at=None if None in same else {"bin": list(same)}): list(same.values())
        for name, same in bins.items()
    }


def _ranges(columns: Mapping[str, Floats], given: Mapping[str, Any] | None) -> Box:
    """The range of each parameter that varies."""
    ranges: dict[str, Any] = {name: _spanned(column) for name, column in columns.items() if np.ptp(column)}
    if not ranges:
        raise GhostgridError("No parameter differs between these runs, so there is nothing to emulate.")
    for name, limits in ({} if given is None else Box(given).ranges).items():
        as_choice("varied parameter", name, ranges)
        check_range(f"In a run, {name}", columns[name], limits.low, limits.high)
        ranges[name] = limits
    return Box(ranges)


def _spanned(column: Floats) -> tuple[Any, ...]:
    low, middle, high = np.percentile(column, [0, 50, 100]).tolist()
    even_in_log = 0 < 5 * low < high and abs(middle - math.sqrt(low * high)) < abs(middle - (low + high) / 2)
    return (low, high, "log") if even_in_log else (low, high)


def _merged(points: Floats, outputs: list[Floats]) -> tuple[Floats, list[Floats]]:
    """One run for each parameter set. A repeat left among the others would flatter the cross-validation."""
    import pandas as pd

    repeats = pd.DataFrame(points).duplicated().to_numpy()
    if not repeats.any():
        return points, outputs
    means = (pd.DataFrame(values[..., 0]).groupby(list(points.T), sort=False).mean() for values in outputs)
    return points[~repeats], [mean.to_numpy()[..., None] for mean in means]


def _labelled(label: Any, given: Any, runs: int) -> tuple[Observable, Floats]:
    name = label.key if isinstance(label, Observable) else label
    if isinstance(given, np.ma.MaskedArray):
        given = np.ma.filled(given.astype(float), np.nan)
    values = as_floats(str(name), given, label.units if isinstance(label, Observable) else "")
    if not isinstance(label, Observable):
        axes = ["bin"] if values.ndim == 2 else [f"axis{i}" for i in range(values.ndim - 1)]
        label = Output(name, at={a: np.arange(n) for a, n in zip(axes, values.shape[1:], strict=True)})
    values = values[:, None] if values.ndim == 1 else values
    if values.shape not in ((runs, *label.shape), (runs, label.size)):
        raise GhostgridError(
            f"{name} has the shape {values.shape}; with a row for each run it must be {(runs, *label.shape)}."
        )
    for value in values[(np.abs(values) > _LARGEST) & (values != -np.inf)][:1]:
        raise GhostgridError(
            f"{name} has the value {value:g}, which is infinite or beyond {_LARGEST:g}. Correct or rescale "
            "it, or mark it as missing with NaN."
        )
    if label.floor and (values < 0).any():
        raise GhostgridError(f"{name} has negative values. Give them in {label.units}, not as logarithms.")
    return label, np.where(np.isfinite(values), values, np.nan).reshape(runs, -1, 1)
