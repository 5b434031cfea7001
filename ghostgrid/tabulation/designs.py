"""Where in parameter space to tabulate. A design makes any part of its points without making the rest."""

import math
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ghostgrid.arguments import Floats, as_count, as_floats, check_range
from ghostgrid.errors import GhostgridError
from ghostgrid.sources.evaluator import MAX_RESULT_BYTES
from ghostgrid.storage.arrays import Index, Region
from ghostgrid.tabulation.box import MAX_SEED, Box, by_parameter

MAX_SETS = 2**30
MAX_GRID_PARAMETERS = 20
MAX_SOBOL_PARAMETERS = 1000
_SOBOL_BITS = 30


class Design(ABC):
    """Parameter sets, laid out along `dims` with the lengths `shape`."""

    names: tuple[str, ...]
    dims: tuple[str, ...]
    shape: Index
    limits: dict[str, tuple[float, float]]

    @property
    @abstractmethod
    def box(self) -> Box:
        """The range of each parameter."""

    @abstractmethod
    def _points(self, region: Region) -> Floats: ...

    @abstractmethod
    def probes(self, n: int) -> Floats:
        """Up to `n` of its sets, well spread and always the same."""

    @abstractmethod
    def chunk_shape(self, sets: int) -> Index:
        """The shape of a chunk of at most that many sets."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]: ...

    @property
    def size(self) -> int:
        """The number of parameter sets."""
        return math.prod(self.shape)

    def points(self, region: Region | None = None) -> Floats:
        """(sets, parameters), in C order: all of them, or those in a region of `shape`."""
        if region is None:
            require_room((self.size, len(self.names)), "Use a smaller design, or `tabulate` it.")
        return self._points(region or tuple(slice(0, length) for length in self.shape))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Design) and (self.names, self.to_dict()) == (other.names, other.to_dict())

    def __hash__(self) -> int:
        return hash((self.names, self.shape))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {' x '.join(map(str, self.shape))} in {', '.join(self.names)}>"


class Grid(Design):
    """Every combination of the given values. Its table interpolates.

    >>> Grid({"sfr_offset": np.linspace(-0.2, 0.2, 13), "smhm_norm": np.geomspace(0.03, 0.045, 9)})

    Args:
        axes: Two or more values for each parameter, in any order and with any spacing. Those in
            geometric progression are interpolated in their logarithm.
    """

    def __init__(self, axes: Mapping[str, Any]) -> None:
        self.axes = {name: _nodes(name, nodes) for name, nodes in by_parameter(axes, "its values").items()}
        self.names = self.dims = tuple(self.axes)
        self.shape = tuple(len(nodes) for nodes in self.axes.values())
        self.limits = {name: (float(nodes[0]), float(nodes[-1])) for name, nodes in self.axes.items()}
        if self.size > MAX_SETS or len(self.axes) > MAX_GRID_PARAMETERS:
            raise GhostgridError(
                f"A grid of {' x '.join(map(str, self.shape))} has {self.size:,} parameter sets; the "
                f"limits are {MAX_SETS:,} sets and {MAX_GRID_PARAMETERS} parameters. Use fewer values, or a "
                "Sobol design and an emulator."
            )

    @cached_property
    def box(self) -> Box:
        return Box(
            {n: (*self.limits[n], "log") if is_geometric(x) else self.limits[n] for n, x in self.axes.items()}
        )

    def _points(self, region: Region) -> Floats:
        columns = [nodes[part] for nodes, part in zip(self.axes.values(), region, strict=True)]
        return np.stack(np.meshgrid(*columns, indexing="ij", copy=False), axis=-1).reshape(-1, len(columns))

    def probes(self, n: int) -> Floats:
        # Multiples of irrational numbers spread evenly, and depend on no library's random stream.
        steps = np.sqrt(np.arange(len(self.names)) + math.pi)
        unit = np.arange(1, min(n, self.size) + 1)[:, None] * steps % 1
        return np.column_stack(
            [x[(u * len(x)).astype(int)] for x, u in zip(self.axes.values(), unit.T, strict=True)]
        )

    def chunk_shape(self, sets: int) -> Index:
        # Near-cubes keep the neighbours that a lookup needs in few chunks.
        shape = [min(length, sets) for length in self.shape]
        while math.prod(shape) > sets:
            longest = shape.index(max(shape))
            shape[longest] -= max(1, shape[longest] // 16)
        pieces = [-(-length // chunk) for length, chunk in zip(self.shape, shape, strict=True)]
        return tuple(-(-length // count) for length, count in zip(self.shape, pieces, strict=True))

    def to_dict(self) -> dict[str, Any]:
        return {"kind": "grid", "axes": {name: nodes.tolist() for name, nodes in self.axes.items()}}


class Sobol(Design):
    """The first `n` points of a scrambled Sobol sequence in a box. Its table trains an emulator.

    >>> Sobol({"sfr_offset": (-0.2, 0.2), "smhm_norm": LogUniform(0.03, 0.045)}, n=4096)

    Args:
        ranges: For each parameter `(low, high)`, `(low, high, "log")`, a `Uniform` or a `LogUniform`.
        n: The number of parameter sets. Powers of two are the most even.
        seed: Chooses the scrambling. A larger `n` with the same seed starts with the same points.
    """

    dims = ("sample",)

    def __init__(self, ranges: Mapping[str, Any] | Box, n: int, seed: int = 0) -> None:
        self._box = Box(ranges)
        self.n = as_count("n", n, 1, MAX_SETS)
        self.seed = as_count("seed", seed, 0, MAX_SEED)
        self.names, self.shape = self._box.names, (self.n,)
        self.limits = {name: (r.low, r.high) for name, r in self._box.ranges.items()}
        as_count("The number of parameters", len(self.names), 1, MAX_SOBOL_PARAMETERS)

    @property
    def box(self) -> Box:
        return self._box

    @cached_property
    def _generators(self) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
        """The first point and the direction numbers, read off scipy's sequence, which cannot jump.

        Point i is the first, XORed with direction k for each bit k set in the Gray code of i.
        """
        from scipy.stats import qmc

        engine = qmc.Sobol(len(self.names), bits=_SOBOL_BITS, rng=self.seed)
        rows = [engine.random(1)[0]]
        for bit in range((self.n - 1).bit_length()):
            engine.fast_forward(2 ** (bit + 1) - 1 - engine.num_generated)
            rows.append(engine.random(1)[0])  # its Gray code is this bit alone
        whole = (np.array(rows) * 2**_SOBOL_BITS).astype(np.uint32)
        return whole[0], whole[1:] ^ whole[0]

    def _points(self, region: Region) -> Floats:
        first, directions = self._generators
        start, stop = region[0].start, region[0].stop
        gray = start ^ start >> 1
        steps = np.empty((stop - start, len(first)), np.uint32)
        steps[0] = first ^ np.bitwise_xor.reduce(
            directions[[k for k in range(len(directions)) if gray >> k & 1]]
        )
        later = np.arange(start + 1, stop)
        steps[1:] = directions[np.bitwise_count(later ^ (later - 1)) - 1]  # the lowest bit that is set
        return self._box.from_unit(np.bitwise_xor.accumulate(steps) / 2**_SOBOL_BITS)

    def probes(self, n: int) -> Floats:
        return self._points((slice(0, min(n, self.n)),))

    def chunk_shape(self, sets: int) -> Index:
        return (min(sets, self.n),)

    def to_dict(self) -> dict[str, Any]:
        return {"kind": "sobol", "ranges": self._box.to_dict(), "n": self.n, "seed": self.seed}


def design_from_dict(description: Mapping[str, Any]) -> Design:
    if description["kind"] == "grid":
        return Grid(description["axes"])
    return Sobol(description["ranges"], description["n"], description["seed"])


def require_room(shape: Index, remedy: str) -> None:
    """Refuse an array of floats that is over the limit for one result."""
    if 8 * math.prod(shape) > MAX_RESULT_BYTES:
        raise GhostgridError(
            f"{' x '.join(f'{length:,}' for length in shape)} values exceed the limit of "
            f"{MAX_RESULT_BYTES >> 30} GiB for one array. {remedy}"
        )


def is_geometric(nodes: Floats) -> bool:
    """Whether increasing nodes have a constant ratio rather than a constant step."""
    if len(nodes) < 3 or nodes[0] <= 0:
        return False
    ratios, steps = np.diff(np.log(nodes)), np.diff(nodes)
    return bool(np.ptp(ratios) < 1e-6 * ratios[0] and np.ptp(steps) > 1e-4 * steps[0])


def _nodes(name: str, values: Any) -> Floats:
    nodes = as_floats(name, values)
    check_range(name, nodes)
    if nodes.ndim != 1 or nodes.size < 2:
        raise GhostgridError(
            f"A grid needs a list of two or more values of {name}, not {reprlib.repr(values)}. "
            "To hold it fixed, use the model's with_params."
        )
    nodes = np.sort(nodes)
    for repeated in nodes[1:][np.diff(nodes) == 0][:1]:
        raise GhostgridError(f"The grid has {name} = {repeated:g} twice; give each value once.")
    nodes.flags.writeable = False
    return nodes
