"""A few named arrays and some JSON, saved in one step."""

import shutil
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ghostgrid.errors import GhostgridError
from ghostgrid.storage.arrays import Array
from ghostgrid.storage.folder import (
    Folder,
    LocalFolder,
    Location,
    StorageOptions,
    folder_at,
    partial_name,
    require_writable,
)
from ghostgrid.storage.records import ROOT, Header, Seal, as_json, metadata_files, stamp, versions, write_seal
from ghostgrid.storage.store import Store


def save_arrays(
    path: Location,
    kind: str,
    arrays: Mapping[str, ArrayLike],
    header: Mapping[str, Any],
    storage_options: StorageOptions = None,
) -> None:
    """Write a new store. It never replaces anything, and on disk it appears whole or not at all."""
    folder = folder_at(path, storage_options)
    if not folder.is_vacant():
        raise _occupied(folder)
    record = Header(kind, as_json({**header, "versions": versions()}))
    values = {name: np.asarray(array) for name, array in arrays.items()}
    if not isinstance(folder, LocalFolder) or folder.path.exists():
        _fill(folder, record, values)
        return
    staging = LocalFolder(folder.path.with_name(partial_name()))
    staging.name = folder.name
    try:
        _fill(staging, record, values)
        staging.path.rename(folder.path)
    except OSError as error:
        raise _occupied(folder) from error
    finally:
        shutil.rmtree(staging.path, ignore_errors=True)


def load_arrays(
    path: Location, kind: str, storage_options: StorageOptions = None
) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """The arrays and the header that `save_arrays` was given."""
    store = Store(folder_at(path, storage_options), kind)
    return {name: store.read(name) for name in store.arrays}, store.header.content


def require_vacant(path: Location, storage_options: StorageOptions = None) -> None:
    """Refuse now what `save_arrays` would refuse later."""
    folder = folder_at(path, storage_options)
    if not folder.is_vacant():
        raise _occupied(folder)
    if isinstance(folder, LocalFolder):
        require_writable(folder.path)


def _fill(folder: Folder, header: Header, values: Mapping[str, NDArray[Any]]) -> None:
    arrays = [_one_chunk(name, array) for name, array in values.items()]
    files = metadata_files(header, arrays)
    files |= {a.key(index): a.encode(values[a.name]) for a in arrays for index in a.indices()}
    if not folder.claim(ROOT, files[ROOT]):
        raise _occupied(folder)
    for key, data in files.items():
        if key != ROOT:
            folder.write(key, data)
    write_seal(folder, Seal(header, {key: stamp(data) for key, data in files.items()}, {}))


def _one_chunk(name: str, values: NDArray[Any]) -> Array:
    if values.dtype.kind not in "fiub":
        raise TypeError(f"Only numbers are stored as arrays, and {name} holds {values.dtype}.")
    dims = tuple(f"{name}_{axis}" for axis in range(values.ndim))
    return Array(
        name, values.shape, tuple(max(length, 1) for length in values.shape), dims, values.dtype.name
    )


def _occupied(folder: Folder) -> GhostgridError:
    return GhostgridError(
        f"{folder.name} already exists, and is never overwritten. Remove it or choose another path."
    )
