"""Random numbers that depend only on the seed, the name of a property and the number of the row."""

import itertools
import zlib
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, as_count
from ghostgrid.physics.distributions import Array, Delta, Distribution, Mixture

BLOCK_ROWS = 2**14  # a few arrays of this length fit in the processor's cache

_STREAM_ROWS = 2**16  # each run of so many rows has its own generator; changing this changes every mock


def as_seed(seed: Any) -> int:
    return as_count("seed", seed, 0, 2**64 - 1)


def spans(start: int, stop: int) -> list[tuple[int, int]]:
    """The blocks that cover these rows. There is at least one, and none crosses a multiple of its size."""
    edges = [start, *range((start // BLOCK_ROWS + 1) * BLOCK_ROWS, stop, BLOCK_ROWS), stop]
    return list(itertools.pairwise(edges))


def generator(seed: int, name: str, run: int = 0) -> np.random.Generator:
    sequence = np.random.SeedSequence(seed, spawn_key=(zlib.crc32(name.encode()), run))
    return np.random.Generator(np.random.SFC64(sequence))


class Streams:
    """Deviates for the rows of one of `spans`. Asking again gives the same ones."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self.rows = (0, 0)
        self._drawn: dict[str, Floats] = {}
        self._generators: dict[str, tuple[np.random.Generator, int]] = {}  # and the row that each has reached

    def move_to(self, start: int, stop: int) -> None:
        self.rows, self._drawn = (start, stop), {}

    def normal(self, name: str) -> Floats:
        return self._next(name, "standard_normal")

    def uniform(self, name: str) -> Floats:
        return self._next(name, "random")

    def draw(self, name: str, distribution: Distribution) -> Array:
        """One value for each row."""
        if type(distribution) is Delta:
            return distribution.value
        return self.place(name, distribution, self.normal(name))

    def place(self, name: str, distribution: Distribution, u: Floats) -> Array:
        """The same, from normal deviates `u`."""
        if type(distribution) is not Mixture:
            return distribution.from_normal(u)
        # Choosing a component is far quicker than inverting the mixture's cdf.
        choice, below = self.uniform(f"{name}/component"), 0.0
        parts = [self.place(f"{name}/{i}", part, u) for i, part in enumerate(distribution.components)]
        values = parts[0]
        for weight, part in zip(distribution.weights, parts[1:], strict=False):
            below = below + weight
            values = np.where(choice >= below, part, values)
        return values

    def _next(self, name: str, method: str) -> Floats:
        if name in self._drawn:
            return self._drawn[name]
        start, stop = self.rows
        run, skipped = divmod(start, _STREAM_ROWS)
        source, reached = self._generators.get(name, (None, None))
        if source is None or reached != start or not skipped:
            source = generator(self._seed, name, run)
            getattr(source, method)(skipped)
        self._generators[name] = source, stop
        self._drawn[name] = getattr(source, method)(stop - start)
        return self._drawn[name]
