"""What the comments of a Rockstar or consistent-trees list declare."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ghostgrid.catalogues.files.common import Contents
from ghostgrid.errors import GhostgridError

_NUMBER = r"\s*([-+]?[\d.]+(?:[eE][-+]?\d+)?)"
_MASSES = re.compile(r"(sam_|first_acc_)?m(vir|\d+[bc]|acc|peak|bound_vir|_pe_\w+)(_all)?", re.IGNORECASE)


def plain(name: str) -> str:
    """Without its position, as in mvir(10)."""
    return re.sub(r"\(\d+\)$", "", name)


def is_list(names: Collection[str], preamble: str) -> bool:
    """Another table may have the same names in other units, but not as the comment on its first line."""
    first = preamble.partition("\n")[0]
    is_header = first.startswith("#") and first[1:].split() == list(names)
    return is_header and {"id", "mvir", "rvir", "vmax", "x", "y", "z"} <= {plain(n).lower() for n in names}


def contents(columns: Mapping[str, Any], wanted: Collection[str], preamble: str) -> Contents:
    """The `wanted` columns with their units, h and the volume, and the redshift from the scale factor."""

    def number(label: str) -> float | None:
        match = re.search(label + _NUMBER, preamble, re.MULTILINE | re.IGNORECASE)
        return float(match[1]) if match else None

    by_lower_case = {name.lower(): name for name in columns}
    kept, attrs = {name: columns[name] for name in wanted}, dict[str, Any]()
    # The chain's halos are at 200 times the mean density.
    if mass := by_lower_case.get("m200b", by_lower_case.get("mvir")):
        attrs["mhalo_column"] = mass
    h, box, scale = number(r"\bh0? ="), number(r"box size ?[=:]"), number(r"^#a =")
    if h:
        attrs["h"] = h
    if h and box:
        attrs["volume"] = (box / h) ** 3
    if scale:
        attrs["redshift"] = max(1 / scale - 1, 0.0)
    if "scale" in by_lower_case:
        scales = columns[by_lower_case["scale"]]
        if scales.dtype.kind not in "fi":
            raise GhostgridError("its column of scale factors holds something that is not a number.")
        kept["redshift"] = np.maximum(1 / np.where(scales > 0, scales, np.nan) - 1, 0.0)
    units = {name: "Msun/h" for name in wanted if _MASSES.fullmatch(name)}
    units |= {name: "Mpc/h" for name in wanted if name.lower() in ("x", "y", "z")}
    return Contents(kept, {name: {"units": unit} for name, unit in units.items()}, attrs)
