"""Zarr version 3 arrays as bytes: their metadata, and their chunks.

Going through bytes lets every file be checksummed, makes a missing chunk an error instead of fill values,
and gives the same files whichever zarr is installed.
"""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

import numpy as np
from numcodecs import Blosc, blosc
from numcodecs.checksum32 import CRC32C
from numpy.typing import NDArray

Index = tuple[int, ...]
Region = tuple[slice, ...]

blosc.use_threads = False  # threads order the blocks of a chunk at random
_BLOSC = Blosc("zstd", clevel=1, shuffle=Blosc.SHUFFLE)
_CRC = CRC32C(location="end")


@dataclasses.dataclass(frozen=True)
class Array:
    """Where an array lies in a store, and how it is cut into chunks."""

    name: str
    shape: Index
    chunks: Index
    dims: tuple[str, ...]
    dtype: str = "float64"
    attrs: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def from_metadata(cls, name: str, metadata: Mapping[str, Any]) -> Self:
        chunks = metadata["chunk_grid"]["configuration"]["chunk_shape"]
        shape, dims = tuple(metadata["shape"]), tuple(metadata["dimension_names"])
        return cls(name, shape, tuple(chunks), dims, metadata["data_type"], metadata["attributes"])

    def metadata(self) -> dict[str, Any]:
        compression = {"cname": "zstd", "clevel": 1, "shuffle": "shuffle", "blocksize": 0}
        return {
            "zarr_format": 3,
            "node_type": "array",
            "shape": self.shape,
            "data_type": self.dtype,
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": self.chunks}},
            "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
            "fill_value": {"f": "NaN", "b": False}.get(self._type.kind, 0),
            "codecs": [
                {"name": "bytes", "configuration": {"endian": "little"}},
                {"name": "blosc", "configuration": compression | {"typesize": self._type.itemsize}},
                {"name": "crc32c"},
            ],
            "dimension_names": self.dims,
            "attributes": dict(self.attrs),
        }

    @property
    def _type(self) -> np.dtype[Any]:
        return np.dtype(self.dtype).newbyteorder("<")

    @property
    def grid(self) -> Index:
        """The number of chunks along each dimension."""
        return tuple(-(-length // chunk) for length, chunk in zip(self.shape, self.chunks, strict=True))

    def indices(self) -> Iterator[Index]:
        return itertools.product(*map(range, self.grid))

    def key(self, index: Index) -> str:
        return f"{self.name}/" + ".".join(["c", *map(str, index)])

    def region(self, index: Index) -> Region:
        """The part of the array that a chunk holds."""
        return tuple(
            slice(i * chunk, min((i + 1) * chunk, length))
            for i, chunk, length in zip(index, self.chunks, self.shape, strict=True)
        )

    def encode(self, values: NDArray[Any]) -> bytes:
        if values.shape != self.chunks:  # zarr pads the chunks at an array's edge
            padded = np.full(self.chunks, np.nan if self._type.kind == "f" else 0, self._type)
            padded[tuple(map(slice, values.shape))] = values
            values = padded
        return bytes(_CRC.encode(_BLOSC.encode(np.ascontiguousarray(values, self._type))))

    def decode(self, data: bytes, index: Index) -> NDArray[Any] | None:
        """A chunk's values, read-only and without padding, or None if the bytes are not a sound chunk."""
        if len(data) < 20:  # Blosc's header and the checksum
            return None
        try:
            raw = _BLOSC.decode(_CRC.decode(data))
        except RuntimeError:
            return None
        if len(raw) != math.prod(self.chunks) * self._type.itemsize:
            return None
        values = np.frombuffer(raw, self._type).reshape(self.chunks)
        return np.asarray(values[tuple(map(slice, extent(self.region(index))))])


def extent(region: Region) -> Index:
    return tuple(part.stop - part.start for part in region)


def assemble(out: NDArray[Any], region: Region, chunks: Index, load: Callable[[Index], NDArray[Any]]) -> None:
    """Fill `out` with `region` of an array whose leading dimensions `load` gives chunk by chunk."""
    pieces = []  # along each dimension: the chunk, the part of it that is wanted, and where that goes
    for part, chunk in zip(region, chunks, strict=True):
        along = []
        for i in range(part.start // chunk, -(-part.stop // chunk)):
            start, stop = max(part.start, i * chunk), min(part.stop, (i + 1) * chunk)
            source = slice(start - i * chunk, stop - i * chunk)
            along.append((i, source, slice(start - part.start, stop - part.start)))
        pieces.append(along)
    for piece in itertools.product(*pieces):
        index, sources, targets = zip(*piece, strict=True) if piece else ((), (), ())
        out[targets] = load(index)[sources]
