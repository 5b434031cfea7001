"""An emulator's parts to and from named arrays. docs/emulators.md describes the format.

The names of the fields of these classes are the names in stores: renaming one changes the format.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ghostgrid.emulation import regressors
from ghostgrid.emulation.report import Checks
from ghostgrid.emulation.surfaces.composite import Joined, Refined
from ghostgrid.emulation.surfaces.errorbars import ErrorBars
from ghostgrid.emulation.surfaces.frame import Frame
from ghostgrid.emulation.surfaces.surface import Surface
from ghostgrid.emulation.surfaces.warp import Warp
from ghostgrid.errors import GhostgridError

_CLASSES: Mapping[str, type] = {
    "surface": Surface,
    "refined": Refined,
    "joined": Joined,
    "frame": Frame,
    "warp": Warp,
    "bars": ErrorBars,
    "checks": Checks,
    **regressors.KINDS,
}
_KINDS = {cls: kind for kind, cls in _CLASSES.items()}


def pack(**parts: Any) -> tuple[dict[str, NDArray[Any]], dict[str, str]]:
    """Every array within `parts`, and the kind of everything that holds some, by dotted name."""
    arrays = {}
    kinds: dict[str, str] = {}
    for name, part in parts.items():
        if isinstance(part, np.ndarray):
            arrays[name] = np.ascontiguousarray(part)
            continue
        inner = pack(**{f"{name}.{f.name}": getattr(part, f.name) for f in dataclasses.fields(part)})
        arrays |= inner[0]
        kinds |= {name: _KINDS[type(part)]} | inner[1]
    return arrays, kinds


def unpack(name: str, arrays: Mapping[str, NDArray[Any]], kinds: Mapping[str, str]) -> Any:
    if name in arrays:
        return arrays[name]
    if kinds.get(name) not in _CLASSES:
        raise GhostgridError(
            f"This emulator's {name} is of a kind unknown here, {kinds.get(name)!r}. Upgrade ghostgrid."
        )
    cls = _CLASSES[kinds[name]]
    return cls(*(unpack(f"{name}.{field.name}", arrays, kinds) for field in dataclasses.fields(cls)))
