"""The rows of a catalogue that a fit can use."""

from collections.abc import Mapping

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.catalogues.columns.conversion import Input
from ghostgrid.catalogues.rows import blocks
from ghostgrid.errors import GhostgridError

MAX_ROWS = 10_000_000


def usable_rows(inputs: Mapping[str, Input], rows: int, fewest: int) -> dict[str, Floats]:
    """Converted columns, without the rows in which any is missing or zero."""
    if rows > MAX_ROWS:
        raise GhostgridError(
            f"A fit takes at most {MAX_ROWS:,} rows, not {rows:,}. Give a random sample of them."
        )
    kept = []
    for block in blocks({name: found.raw for name, found in inputs.items()}, rows):
        values = np.array([inputs[name].convert(raw) for name, raw in block.items()])
        kept.append(values[:, np.isfinite(values).all(axis=0)])
    table = np.concatenate(kept, axis=1)
    if table.shape[1] < fewest:
        raise GhostgridError(
            f"This fit needs at least {fewest} galaxies with every value present and not zero, but only "
            f"{table.shape[1]} of {rows:,} have that."
        )
    return dict(zip(inputs, table, strict=True))


def inverse_of_normal_matrix(normal: Floats, names: list[str]) -> Floats:
    """(J^T J)^-1, or an error that names what the galaxies cannot tell apart."""
    scale = np.sqrt(np.maximum(np.diag(normal), 1e-300))
    strengths, directions = np.linalg.eigh(normal / np.outer(scale, scale))
    if strengths[0] < 1e-11 * strengths[-1]:
        tangled = [name for name, share in zip(names, directions[:, 0], strict=True) if abs(share) > 0.01]
        raise GhostgridError(
            f"These galaxies cannot tell {' from '.join(tangled)}: a property is constant, or follows from "
            "the others. Fit galaxies that vary in each, or a relation with fewer terms."
        )
    return (directions / strengths) @ directions.T / np.outer(scale, scale)
