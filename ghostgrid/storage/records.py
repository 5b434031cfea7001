"""The two JSON records of a store: the header, written first, and the seal, written last."""

import dataclasses
import hashlib
import json
import platform
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import ghostgrid
from ghostgrid.errors import GhostgridError
from ghostgrid.storage.arrays import Array
from ghostgrid.storage.folder import Folder

FORMAT = 1
ROOT = "zarr.json"
SEAL = "_seal/zarr.json"

Stamp = tuple[int, int]
"""A file's length and CRC-32."""


@dataclasses.dataclass(frozen=True)
class Header:
    """What a store is ("table", "emulator" or "chains"), and the JSON that describes it."""

    kind: str
    content: dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Seal:
    """Says that a store is complete. It repeats the header, so that either can repair the other."""

    header: Header
    files: Mapping[str, Stamp]
    summary: Mapping[str, Any]


def stamp(data: bytes) -> Stamp:
    return len(data), zlib.crc32(data)


def versions() -> dict[str, str]:
    from importlib.metadata import version

    libraries = ("numpy", "scipy", "numba", "colossus", "scikit-learn", "dask", "numcodecs")
    own = {"ghostgrid": ghostgrid.__version__, "python": platform.python_version()}
    return own | {name: version(name) for name in libraries}


def metadata_files(header: Header, arrays: Iterable[Array]) -> dict[str, bytes]:
    """Every zarr.json but the seal. The root repeats the others, which spares xarray a search."""
    nodes = {array.name: array.metadata() for array in arrays}
    nodes |= {name.rpartition("/")[0]: _group({}) for name in nodes if "/" in name}
    root = _group(_signed(header.kind, header.content))
    root["consolidated_metadata"] = {"kind": "inline", "must_understand": False, "metadata": nodes}
    return {ROOT: _json(root).encode()} | {f"{name}/{ROOT}": _json(n).encode() for name, n in nodes.items()}


def write_seal(folder: Folder, seal: Seal) -> None:
    content = {
        "header": seal.header.content,
        "files": dict(sorted(seal.files.items())),
        "summary": seal.summary,
    }
    data = _json(_group(_signed(seal.header.kind, content))).encode()
    if folder.read(SEAL) != data:
        folder.write(SEAL, data)


def read_root(folder: Folder) -> Header | None:
    """The header, or None if it is missing, damaged or someone else's."""
    return _read_signed(folder, ROOT)


def read_seal(folder: Folder) -> Seal | None:
    record = _read_signed(folder, SEAL)
    if record is None:
        return None
    files = {key: (size, crc) for key, (size, crc) in record.content["files"].items()}
    return Seal(Header(record.kind, record.content["header"]), files, record.content["summary"])


def as_json(content: Any) -> Any:
    """`content` as it will read back from a store."""
    return json.loads(_json(content))


def _json(content: Any) -> str:
    return json.dumps(content, allow_nan=False, separators=(",", ":"))


def _group(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {"zarr_format": 3, "node_type": "group", "attributes": attributes}


def _signed(kind: str, content: Mapping[str, Any]) -> dict[str, Any]:
    # Flat attributes, with the JSON as text, survive xarray's export to netCDF.
    text = _json(content)
    return {
        "ghostgrid_format": FORMAT,
        "ghostgrid_kind": kind,
        "ghostgrid_sha256": _digest(FORMAT, kind, text),
        "ghostgrid_content": text,
    }


def _digest(version: int, kind: str, text: str) -> str:
    return hashlib.sha256(f"{version}\n{kind}\n{text}".encode()).hexdigest()


def _read_signed(folder: Folder, key: str) -> Header | None:
    data = folder.read(key) or b""
    try:
        node = json.loads(data)
        attributes = node["attributes"]
        version = attributes["ghostgrid_format"]
        if version <= FORMAT:
            kind, text = attributes["ghostgrid_kind"], attributes["ghostgrid_content"]
            sound = attributes["ghostgrid_sha256"] == _digest(version, kind, text)
            sound &= (node["zarr_format"], node["node_type"]) == (3, "group")
            return Header(kind, json.loads(text)) if sound else None
    except (ValueError, KeyError, TypeError):
        return None
    raise GhostgridError(
        f"{folder.name} has the store format {version}, and ghostgrid {ghostgrid.__version__} reads "
        f"formats up to {FORMAT}. Upgrade ghostgrid."
    )
