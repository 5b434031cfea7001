"""Reading a sealed store, and finding what is wrong with one."""

import dataclasses
import json
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ghostgrid.errors import GhostgridError
from ghostgrid.storage.arrays import Array, Index, assemble
from ghostgrid.storage.folder import Folder, LocalFolder, Location, StorageOptions, folder_at
from ghostgrid.storage.records import ROOT, SEAL, Header, Seal, Stamp, read_root, read_seal, stamp

# Opening reads every byte of a store up to this size. A larger one has the presence and length of its
# files checked then, and each chunk's checksum when it is read.
CHECKED_ON_OPENING = 256 * 2**20

_REMEDIES = {
    "table": "Run the same tabulate again: it recomputes only what is missing or damaged.",
    "emulator": "Restore it from a copy, or train it again and save it under a new name.",
}


@dataclasses.dataclass(frozen=True)
class Verdict:
    """What `verify` found: one line for each problem."""

    path: str
    kind: str
    files: int
    problems: tuple[str, ...]

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok

    @property
    def remedy(self) -> str:
        return "" if self.ok else _REMEDIES.get(self.kind, "Restore it from a copy.")

    def __str__(self) -> str:
        if self.ok:
            return f"The {self.kind} {self.path} is sound: {self.files:,} files match their checksums."
        more = f"; and {len(self.problems) - 5:,} more" if len(self.problems) > 5 else ""
        return (
            f"The {self.kind} {self.path} cannot be used: {'; '.join(self.problems[:5])}{more}. {self.remedy}"
        )


class Store:
    """A complete store. Every byte that it hands out has been checked against the seal."""

    def __init__(self, folder: Folder, kind: str) -> None:
        header, seal = find_records(folder)
        if header.kind != kind:
            raise GhostgridError(
                f"{folder.name} is a store of the kind {header.kind!r}, not {kind!r}. Open it with open()."
            )
        small = seal is not None and sum(size for size, _ in seal.files.values()) <= CHECKED_ON_OPENING
        verdict = _judge(folder, header, seal, read_chunks=small)
        if seal is None or not verdict.ok:
            raise GhostgridError(str(verdict))
        self.folder = folder
        self.seal = seal
        self.header = seal.header
        self.arrays = _arrays_in(self._checked(ROOT))

    def chunk(self, name: str, index: Index) -> NDArray[Any]:
        array = self.arrays[name]
        values = array.decode(self._checked(array.key(index)), index)
        if values is None:
            raise self._damaged(f"{array.key(index)} is not a chunk of {name}")
        return values

    def read(self, name: str, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """A whole array."""
        array = self.arrays[name]
        out = np.empty(array.shape, array.dtype) if out is None else out
        whole = tuple(slice(0, length) for length in array.shape)
        assemble(out, whole, array.chunks, lambda index: self.chunk(name, index))
        return out

    def _checked(self, key: str) -> bytes:
        data = self.folder.read(key)
        problem = _problem(key, self.seal.files[key], None if data is None else stamp(data))
        if data is None or problem:
            raise self._damaged(problem)
        return data

    def _damaged(self, problem: str) -> GhostgridError:
        return GhostgridError(str(Verdict(self.folder.name, self.header.kind, 0, (problem,))))


def verify(path: Location, storage_options: StorageOptions = None) -> Verdict:
    """Read every file of a stored table, emulator or chains, and name those that are missing or damaged.

    Args:
        path: A folder, or an fsspec URL.
        storage_options: Passed to fsspec for a URL.

    Returns:
        A verdict with `ok`, a line for each of its `problems`, and their `remedy`. It prints as a sentence.
    """
    folder = folder_at(path, storage_options)
    return _judge(folder, *find_records(folder), read_chunks=True)


def read_header(path: Location, storage_options: StorageOptions = None) -> Header:
    """What a store says of itself, whether or not it is complete."""
    folder = folder_at(path, storage_options)
    return read_root(folder) or find_records(folder)[0]


def find_records(folder: Folder) -> tuple[Header, Seal | None]:
    root, seal = read_root(folder), read_seal(folder)
    header = root or (seal.header if seal else None)
    if header is not None:
        return header, seal
    if folder.is_vacant():
        raise GhostgridError(f"There is no table or emulator at {folder.name}. Check the path.")
    raise GhostgridError(
        f"{folder.name} is not a ghostgrid store, or its header ({ROOT}) is damaged beyond repair. "
        "It has been left as it is; choose another path."
    )


def _judge(folder: Folder, header: Header, seal: Seal | None, read_chunks: bool) -> Verdict:
    sizes = folder.sizes()
    if seal is not None and seal.header == header:
        files = seal.files
        problems = [_problem(k, files[k], (sizes[k], files[k][1]) if k in sizes else None) for k in files]
        unread = [k for k in files if sizes.get(k) == files[k][0] and (read_chunks or k.endswith(ROOT))]
        problems += [_problem(key, files[key], found) for key, found in _stamps(folder, unread)]
    elif seal is None and SEAL in sizes:
        problems = [f"{SEAL} is damaged"]
    else:
        problems = [f"it is unfinished{_progress(folder, sizes)}"]
    return Verdict(folder.name, header.kind, len(sizes), tuple(filter(None, problems)))


def _arrays_in(root: bytes) -> dict[str, Array]:
    nodes = json.loads(root)["consolidated_metadata"]["metadata"]
    return {name: Array.from_metadata(name, node) for name, node in nodes.items() if "shape" in node}


def _progress(folder: Folder, present: Iterable[str]) -> str:
    try:
        arrays = _arrays_in(folder.read(ROOT) or b"").values()
    except (ValueError, KeyError):
        return ""
    keys = {array.key(index) for array in arrays for index in array.indices()}
    return f", with {len(keys.intersection(present)):,} of its {len(keys):,} chunk files written and no seal"


def _stamps(folder: Folder, keys: Sequence[str]) -> Iterator[tuple[str, Stamp | None]]:
    def one(key: str) -> tuple[str, Stamp | None]:
        data = folder.read(key)
        return key, None if data is None else stamp(data)

    if isinstance(folder, LocalFolder):
        yield from map(one, keys)
        return
    waiting = iter(keys)
    with ThreadPoolExecutor(16) as pool:  # hides the latency of an object store
        while batch := list(islice(waiting, 1024)):
            yield from pool.map(one, batch)


def _problem(key: str, expected: Stamp, found: Stamp | None) -> str:
    if found is None:
        return f"{key} is missing"
    if found[0] != expected[0]:
        return f"{key} has {found[0]:,} bytes instead of {expected[0]:,}"
    return "" if found == expected else f"{key} fails its checksum"
