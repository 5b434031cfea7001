"""What a relation is."""

import math
from typing import ClassVar

import numpy as np

from ghostgrid.physics.distributions import Array
from ghostgrid.physics.domain import POPULATIONS

LN10 = math.log(10)


class Relation:
    """One link of the chain: a frozen dataclass of parameters with one method, `distribution`.

    The method names the quantities that it depends on as its arguments, and returns a distribution.
    Arguments and parameters may be arrays, so write it in NumPy that broadcasts.

    >>> @dataclass(frozen=True)
    ... class MyRadio(Relation):
    ...     log_norm: float = parameter(21.3, (20, 23), "log W/Hz at 1 Msun/yr")
    ...
    ...     def distribution(self, log_sfr):
    ...         return Normal(self.log_norm + log_sfr, 0.2)
    """

    populations: ClassVar[tuple[str, ...]] = POPULATIONS
    """For a tracer, the types of galaxy that have it."""

    max_redshift: ClassVar[float] = math.inf
    """Higher redshifts are refused."""

    redshift_kinks: ClassVar[tuple[float, ...]] = ()
    """The only redshifts at which it is not smooth. Unless a relation names them, they are searched for."""


def exp10(x: Array) -> Array:
    """10**x, five times quicker."""
    return np.exp(LN10 * x)
