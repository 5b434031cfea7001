"""Which points to hold out, so that errors are measured where the fit has not looked."""

import dataclasses

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.emulation.regressors import Regressor

MAX_CHECKED = 2000  # points
ONE_FOLD_FROM = 2048  # points; fewer are too precious to set any aside for good


@dataclasses.dataclass(frozen=True)
class Folds:
    """Sets of rows to predict, each from all the others. The rows are in random order."""

    points: int
    held: list[Ints]
    scattered: bool = True

    @classmethod
    def at_random(cls, points: int) -> "Folds":
        if points >= ONE_FOLD_FROM:
            return cls(points, [np.arange(min(MAX_CHECKED, points // 6))])
        return cls(points, np.array_split(np.arange(min(MAX_CHECKED, points)), 10))

    @classmethod
    def of_grid(cls, inputs: Floats) -> "Folds":
        """Whole planes. One node is easily predicted from its neighbours along other axes, which says
        nothing of the error between nodes."""
        planes = []
        for column in inputs.T:
            nodes = np.unique(column)[1:-1]
            chosen = nodes[np.unique(np.linspace(0, len(nodes) - 1, 3).round().astype(int))]
            planes.append([np.flatnonzero(column == node) for node in chosen])
        if len(planes) > 3:
            planes = [[of_axis[len(of_axis) // 2]] for of_axis in planes]
        return cls(len(inputs), [plane for of_axis in planes for plane in of_axis], scattered=False)

    @property
    def method(self) -> str:
        return "held-out points" if len(self.held) == 1 and self.scattered else "cross-validation"

    @property
    def checked(self) -> list[Ints]:
        """The rows of each fold that are predicted: all of them, unless they are very many."""
        return [rows[: MAX_CHECKED // len(self.held)] for rows in self.held]

    def others(self, rows: Ints) -> Ints:
        return np.delete(np.arange(self.points), rows)


@dataclasses.dataclass(frozen=True)
class Fit:
    """A regressor, with what it or its likes predicted for `rows` without having seen them."""

    regressor: Regressor
    rows: Ints
    predicted: Floats
    deviation: Floats | None = None
