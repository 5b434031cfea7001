"""Checksummed zarr stores of arrays and JSON, on disk or behind fsspec. docs/format.md is the format."""

from ghostgrid.storage.bundle import load_arrays, require_vacant, save_arrays
from ghostgrid.storage.folder import Location, StorageOptions
from ghostgrid.storage.records import FORMAT, Header
from ghostgrid.storage.store import Verdict, read_header, verify

__all__ = [
    "FORMAT",
    "Header",
    "Location",
    "StorageOptions",
    "Verdict",
    "load_arrays",
    "read_header",
    "require_vacant",
    "save_arrays",
    "verify",
]
