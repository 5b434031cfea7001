"""The errors of a table between its nodes in redshift and along each observable's own axes."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from ghostgrid.arguments import Floats
from ghostgrid.emulation.report import HALFWAY, LEFT_OUT, STATISTICS
from ghostgrid.emulation.surfaces.warp import Warp, floor_and_scale
from ghostgrid.sources.source import Source
from ghostgrid.tabulation.answering.between import halfway, interpolated_axes, leaving_out
from ghostgrid.tabulation.subject import Subject, evaluate
from ghostgrid.tabulation.table import Table

_SETS = 32  # each checks every cell of every axis

Trial = tuple[str, str, Floats, Floats]
"""An observable's key, one of its axes, and the predicted and exact values: (sets, values)."""


def axis_report(
    table: Table, model: Subject | None, tolerance: float | None, points: Floats, exact: Floats
) -> xr.Dataset:
    """Statistics for each axis that interpolates. `exact` holds the values at the stored coordinates."""
    points, exact = points[:_SETS], exact[:_SETS]
    answers_anywhere = tolerance is not None and (model is None or isinstance(model, Source))
    trials = (
        _halfway(table, model, tolerance, points) if answers_anywhere else _left_out(table, points, exact)
    )
    labels, rows = [], []
    for key, name, predicted, truth in trials:
        warp = Warp.of([floor_and_scale(table.observables[key], truth)], [truth.shape[1]], [1])
        error, counted = warp.errors(predicted, truth)
        if counted.any():
            labels.append(f"{key}: {name}")
            rows.append(np.percentile(np.abs(error[counted]), [*STATISTICS.values()]))
    if not rows:
        return xr.Dataset()
    return xr.Dataset(
        {
            f"axis_{name}": ("axis", column)
            for name, column in zip(STATISTICS, np.transpose(rows), strict=True)
        },
        coords={"axis": labels},
        attrs={"axis_method": HALFWAY if answers_anywhere else LEFT_OUT},
    )


def _halfway(table: Table, model: Subject | None, tolerance: float | None, points: Floats) -> Iterator[Trial]:
    names, checked = table.box.names, table.provenance.model(model)
    for key, stored in table.observables.items():
        for name, _ in interpolated_axes(stored):
            between = halfway(stored, name)
            exact = table.provenance.evaluator(checked, tolerance, {key: between})
            predict = table._lookup.field([table._lookup.select(key, between.coordinates)])
            yield key, name, predict(points), evaluate(exact, points, names)


def _left_out(table: Table, points: Floats, exact: Floats) -> Iterator[Trial]:
    start = 0
    for key, stored in table.observables.items():
        found, truth = table.evaluator(key)(points), exact[:, start : start + stored.size]
        start += stored.size
        for name, nodes in interpolated_axes(stored):
            if len(nodes) > 2:
                yield key, name, *leaving_out(table._lookup, key, name, found, truth)
