"""What an emulator can be trained on. It refuses the rest before scikit-learn has to load."""

from typing import Any

import numpy as np

from ghostgrid.emulation.report import bin_coordinates
from ghostgrid.emulation.runs import Runs
from ghostgrid.errors import GhostgridError
from ghostgrid.tabulation.designs import Grid
from ghostgrid.tabulation.table import Table

MAX_VALUES = 2**27  # points times bins
MAX_PARAMETERS = 100
MAX_POINTS = {"pca": 2**22, "gp": 4096}
FEWEST_POINTS = 12
_FLATTEST = 1e-4  # the least variance of the standardised parameters in any direction


def runs_of(data: Any, method: str) -> Runs:
    """`data` as runs, if an emulator can be trained on it."""
    if not isinstance(data, Table | Runs):
        raise GhostgridError(
            f"An emulator is fitted to a Table or to Runs, not to a {type(data).__name__}. Use "
            "open(path) for a stored table, and Runs.from_arrays, from_dataset or from_csv for your own."
        )
    count = data.design.size if isinstance(data, Table) else len(data.points)
    bins = sum(observable.size for observable in data.provenance.observables.values())
    check_size(count, len(data.box.names), bins, method)
    if isinstance(data, Table):
        values = {
            key: np.moveaxis(data.part_values(key), 0, 2)
            if key in data.parts
            else data.values(key)[..., None]
            for key in data.observables
        }
        return Runs(data.box, data.provenance, data.points(), values)
    present = np.concatenate([(~np.isnan(values[..., 0])).sum(axis=0) for values in data.values.values()])
    for column in np.flatnonzero(present < FEWEST_POINTS)[:1]:
        label = bin_coordinates(data.provenance.observables)["label"][1][column]
        raise GhostgridError(
            f"The bin {label!r} has a value in only {present[column]} runs, and needs {FEWEST_POINTS}. "
            "Leave it out, or add runs."
        )
    _check_independent(data)
    return data


def _check_independent(runs: Runs) -> None:
    """Runs on a plane say nothing of the rest of the box, and cross-validation would not show it."""
    variances, directions = np.linalg.eigh(np.atleast_2d(np.corrcoef(runs.box.to_unit(runs.points).T)))
    if variances[0] < _FLATTEST:
        tied = (
            name for name, share in zip(runs.box.names, directions[:, 0], strict=True) if abs(share) > 0.05
        )
        raise GhostgridError(
            f"In these runs {' and '.join(tied)} move together, so their effects cannot be told apart. "
            "Leave out the parameter that follows from the others."
        )


def check_size(points: int, parameters: int, bins: int, method: str) -> None:
    fewest, most = max(FEWEST_POINTS, 2 * parameters), min(MAX_POINTS[method], MAX_VALUES // bins)
    if parameters > MAX_PARAMETERS:
        raise GhostgridError(f"An emulator varies at most {MAX_PARAMETERS} parameters, not {parameters}.")
    if points < fewest:
        raise GhostgridError(
            f"{points} points are too few to train and check an emulator of {parameters} parameters: "
            f"it needs at least {fewest}."
        )
    if points > most:
        remedy = "method='pca'" if method == "gp" else "fewer bins"
        raise GhostgridError(
            f"method={method!r} takes at most {most:,} points of {bins:,} values, not {points:,}. "
            f"Use fewer points, or {remedy}."
        )


def is_grid(data: Table | Runs) -> bool:
    """Whether the points are every combination of some values of each parameter."""
    if isinstance(data, Table):
        shape = data.design.shape if isinstance(data.design, Grid) else ()
    else:
        shape = tuple(len(np.unique(column)) for column in data.points.T)
        shape = shape if np.prod(shape, dtype=float) == len(data.points) else ()
    for name, nodes in zip(data.box.names, shape, strict=False):
        if nodes < 3:
            raise GhostgridError(
                f"This grid has only 2 values of {name}, so the error between them cannot be measured. "
                "Use 3 or more, or a Sobol design."
            )
    return len(shape) > 1
