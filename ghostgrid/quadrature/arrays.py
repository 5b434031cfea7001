"""Arrays in the one layout that the kernels are compiled for."""

import numpy as np

from ghostgrid.arguments import Floats


def filled(values: Floats | float, shape: tuple[int, ...]) -> Floats:
    """`values` as a C-ordered float array of this shape, copied only if it is not one."""
    if (
        type(values) is np.ndarray
        and values.shape == shape
        and values.dtype.char == "d"
        and values.flags.carray
    ):
        return values
    result = np.empty(shape)
    result[...] = values
    return result
