"""What the lines above a text table declare: ECSV's YAML, and Rockstar's comments."""

import dataclasses
import json
import re
from typing import Any

import yaml

from ghostgrid.catalogues.files.common import ATTRS_KEY, Layout, from_json, to_json
from ghostgrid.errors import GhostgridError

_NUMBER = r"\s*([-+]?[\d.]+(?:[eE][-+]?\d+)?)"
_ROCKSTAR_MASSES = re.compile(
    r"(sam_|first_acc_)?m(vir|\d+[bc]|acc|peak|bound_vir|_pe_\w+)(_all)?", re.IGNORECASE
)


@dataclasses.dataclass(frozen=True)
class Declared:
    names: tuple[str, ...] = ()
    column_attrs: dict[str, dict[str, str]] = dataclasses.field(default_factory=dict)
    types: dict[str, str] = dataclasses.field(default_factory=dict)
    attrs: dict[str, Any] = dataclasses.field(default_factory=dict)
    separator: str | None = None


def declared(comments: list[str]) -> Declared:
    """From the comment lines at the top of a file, without their #."""
    if comments and comments[0].strip().startswith("%ECSV"):
        return yaml_header("\n".join(line[1:] for line in comments[1:] if not line.startswith("#")))
    names = tuple(re.sub(r"\(\d+\)$", "", name) for name in comments[0].split()) if comments else ()
    if {"id", "mvir", "rvir", "vmax", "x", "y", "z"} <= {name.lower() for name in names}:
        return _rockstar(names, "\n".join(comments[1:]))
    return Declared()


def yaml_header(text: str) -> Declared:
    try:
        header = yaml.load(text, yaml.BaseLoader)  # plain strings, lists and dicts, whatever the tags
        meta = header.get("meta") or {}
        meta = (
            meta if isinstance(meta, dict) else {key: value for item in meta for key, value in item.items()}
        )
        columns = {column["name"]: column for column in header["datatype"]}
        keys = {"unit": "units", "description": "long_name"}
        return Declared(
            tuple(columns),
            {name: {keys[key]: c[key] for key in keys if key in c} for name, c in columns.items()},
            {name: column["datatype"] for name, column in columns.items()},
            from_json(meta.get(ATTRS_KEY)),
            header.get("delimiter", " "),
        )
    except (yaml.YAMLError, AttributeError, KeyError, TypeError) as error:
        raise GhostgridError(f"its ECSV header is damaged ({' '.join(str(error).split())}).") from error


def ecsv_header(layout: Layout) -> str:
    lines = ["%ECSV 1.0", "---", "delimiter: ','", "datatype:"]
    for name, blank in layout.blanks.items():
        kind = blank.dtype.name if blank.dtype.kind in "fiub" else "string"
        entry = {"name": name, "datatype": kind, "unit": layout.unit(name)}
        entry["description"] = str(layout.column_attrs[name].get("long_name", ""))
        lines.append("- " + json.dumps({key: value for key, value in entry.items() if value}))
    lines.append("meta: " + json.dumps({ATTRS_KEY: to_json(layout.attrs)}))
    return "".join(f"# {line}\n" for line in lines)


def _rockstar(names: tuple[str, ...], text: str) -> Declared:
    def number(label: str) -> float | None:
        match = re.search(label + _NUMBER, text, re.MULTILINE | re.IGNORECASE)
        return float(match[1]) if match else None

    by_lower_case = {name.lower(): name for name in names}
    # The chain's halos are at 200 times the mean density.
    attrs: dict[str, Any] = {"mhalo_column": by_lower_case.get("m200b", by_lower_case["mvir"])}
    h, box, scale = number(r"\bh0? ="), number(r"box size ?[=:]"), number(r"^a =")
    if h:
        attrs["h"] = h
    if h and box:
        attrs["volume"] = (box / h) ** 3
    if scale:
        attrs["redshift"] = max(1 / scale - 1, 0.0)
    if "scale" in by_lower_case:
        attrs["scale_column"] = by_lower_case["scale"]
    units = {name: "Msun/h" for name in names if _ROCKSTAR_MASSES.fullmatch(name)}
    units |= {by_lower_case[axis]: "Mpc/h" for axis in "xyz"}
    return Declared(names, {name: {"units": unit} for name, unit in units.items()}, {}, attrs, " ")
