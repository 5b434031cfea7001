"""Tables that version 0.1.0 wrote must open for ever. Never regenerate format1.zip."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import ghostgrid as gg


@pytest.fixture
def stores(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format1.zip"), tmp_path)
    return tmp_path


def test_a_grid_answers_as_the_model_that_it_records(stores):
    table = gg.open(stores / "grid.zarr")
    exact = table.provenance.model().evaluator(table.observables, sfr_offset=0.05)([])
    np.testing.assert_allclose(table.evaluator()([0.05]), exact, rtol=2e-3)


def test_a_sobol_table_can_be_extended(stores):
    table = gg.open(stores / "sobol.zarr")
    design = gg.Sobol({"sfr_offset": (-0.2, 0.2), "smhm_norm": gg.LogUniform(0.03, 0.045)}, n=32)
    longer = gg.tabulate(table.provenance.model(), table.observables, design, stores / "sobol.zarr")
    assert gg.validate(gg.Emulator.fit(longer), n=20).attrs["p95"] < 0.01
