import numpy as np
import pytest

import ghostgrid as gg


@pytest.fixture(scope="session")
def model():
    return gg.Model.from_preset("literature")


@pytest.fixture(scope="session")
def campaign():
    """Quick to integrate: one band at two depths."""
    wide = gg.Survey("wide", 850, limit=2.0, area=50, z=(1, 4))
    return gg.Campaign([wide, gg.Survey("deep", 850, limit=0.5, area=2, z=(1, 3))], [1, 2, 3, 4])


@pytest.fixture(scope="session")
def table(model, campaign, tmp_path_factory):
    nodes = np.linspace(-0.1, 0.1, 7)
    design = gg.Grid({"smhm_log_m1": 11.59 + nodes, "dustmass_offset": nodes, "submm_offset": nodes})
    return gg.tabulate(model, campaign.observables, design, tmp_path_factory.mktemp("table") / "t.zarr")


@pytest.fixture(scope="session")
def emulator(model, campaign, table, tmp_path_factory):
    path = tmp_path_factory.mktemp("sobol") / "t.zarr"
    return gg.Emulator.fit(gg.tabulate(model, campaign.observables, gg.Sobol(table.box, 256), path))
