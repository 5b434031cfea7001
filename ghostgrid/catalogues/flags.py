"""The `flag` column: what is unusual about a row, as a sum of bits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

MISSING = 1
OUTSIDE_CALIBRATION = 2
OUTSIDE_CHAIN = 4

MEANINGS = {
    MISSING: ("missing", "have a missing or sentinel input, and no values"),
    OUTSIDE_CALIBRATION: ("outside_calibration", "have a sub-mm flux from outside its calibrated range"),
    OUTSIDE_CHAIN: ("outside_chain", "lie beyond the model's range of halo mass, stellar mass or redshift"),
}
ATTRS = {
    "long_name": "sum of flag_masks; 0 for an ordinary row",
    "flag_masks": list(MEANINGS),
    "flag_meanings": " ".join(name for name, _ in MEANINGS.values()),
}


def count_flags(flag: NDArray[Any]) -> dict[str, int]:
    """The number of rows with each bit."""
    return {name: int(np.count_nonzero(flag & bit)) for bit, (name, _) in MEANINGS.items()}
