"""Samples of the posterior behind the default preset. scripts/calibrate.py writes them."""

from pathlib import Path

import numpy as np

from ghostgrid.arguments import Floats, as_count

SAMPLES = Path(__file__).with_name("fiducial.csv")


def fiducial_samples(n: int | None = None) -> dict[str, Floats]:
    """The first n, or all, of the equally weighted samples of each calibrated parameter, in random order.

    >>> Model.from_preset().predict(observable, **fiducial_samples(200)).quantile([0.16, 0.84], "sample")
    """
    names, *rows = SAMPLES.read_text().splitlines()
    rows = rows if n is None else rows[: as_count("n", n, 1, len(rows))]
    return dict(zip(names.split(","), np.loadtxt(rows, delimiter=",", ndmin=2).T.copy(), strict=True))
