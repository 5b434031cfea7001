import os
from pathlib import Path

import numpy as np
import pytest

import ghostgrid as gg


@pytest.fixture(scope="session")
def model():
    return gg.Model.from_preset()


@pytest.fixture
def halos():
    rng = np.random.default_rng(0)
    return {"log_mhalo": rng.uniform(10.5, 14, 150_000), "z": rng.uniform(0, 5, 150_000)}


@pytest.fixture
def samples(real_files):
    return Path(os.environ["GHOSTGRID_DATA"])
