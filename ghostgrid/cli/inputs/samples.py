"""Parameter sets on the command line: a fit's chains, or a text file."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.errors import GhostgridError
from ghostgrid.inference.chains import Chains
from ghostgrid.tabulation.provenance import describe, first_difference
from ghostgrid.textfiles import read_columns

CHAINS = "chains.zarr"  # in a fit's folder of results


def chains_path(path: Path) -> Path:
    """Of finished chains, from their own path or that of their fit's folder."""
    path = path if (path / "zarr.json").exists() or path.suffix == ".zarr" else path / CHAINS
    if not path.exists():
        raise GhostgridError(
            f"There are no finished chains at {path}. Run `ghostgrid fit` until it converges."
        )
    return path


def read_sets(path: str) -> dict[str, Floats]:
    """A column for each parameter. The unnamed index that pandas writes is left out."""
    table = read_columns(path)
    names = ["_".join(name.lower().split()) for name in table.names]
    columns = [
        (name, column)
        for name, column in zip(names, table.values.T, strict=False)
        if name or (column % 1 > 0).any()
    ]
    if not columns or len(dict(columns)) < len(columns):
        raise GhostgridError(f"{path} needs a header that names each column's parameter, once.")
    for name, column in columns:
        table.refuse(np.isnan(column), f"the value of {name} is missing. Fill it or drop the row")
    return dict(columns)


def require_fitted_model(chains: Chains, source: Any, changed: Collection[str]) -> None:
    """Samples mean something only with the relations and values that the fit held, bar those `changed`."""
    free = {*chains.names, *changed}
    stored = getattr(source, "provenance", None)
    given = _held(describe(source) if stored is None else stored.source, {}, free)
    if difference := first_difference(_held(chains.setup["model"], chains.setup["fixed"], free), given):
        raise GhostgridError(
            f"These chains were fitted with another model: {difference}. To use theirs, give no [model] "
            "and no --source. To change a value on purpose, use --set."
        )


def _held(
    description: Mapping[str, Any], fixed: Mapping[str, float], free: Collection[str]
) -> dict[str, Any]:
    return {
        slot: {"class": component["class"]}
        | {
            field: fixed.get(f"{slot}_{field}", value)
            for field, value in component["fields"].items()
            if f"{slot}_{field}" not in free
        }
        for slot, component in description.get("components", {}).items()
        if component is not None
    }
