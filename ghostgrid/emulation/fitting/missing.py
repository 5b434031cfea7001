"""Targets that are missing from the same runs can be fitted together."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ghostgrid.arguments import Floats, Ints


def patterns(targets: Floats) -> Iterator[tuple[NDArray[np.bool_], Ints]]:
    """Each set of rows that is present, with the columns that have just those."""
    present = ~np.isnan(targets)
    columns: dict[bytes, list[int]] = {}
    for column, rows in enumerate(np.packbits(present, axis=0).T):
        columns.setdefault(rows.tobytes(), []).append(column)
    for alike in columns.values():
        yield present[:, alike[0]], np.array(alike)
