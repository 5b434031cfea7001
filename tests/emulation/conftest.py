import pytest

import ghostgrid as gg
from tests.emulation.toys import BOX, OUTPUTS, RIDGE_BOX, ridges, runs_of, schechter


@pytest.fixture(scope="session")
def toy_table(tmp_path_factory):
    path = tmp_path_factory.mktemp("toy") / "table.zarr"
    return gg.tabulate(schechter, OUTPUTS, gg.Sobol(BOX, 192), path, workers=1)


@pytest.fixture(scope="session")
def polynomial(toy_table):
    return gg.Emulator.fit(toy_table)


@pytest.fixture(scope="session")
def process(toy_table):
    return gg.Emulator.fit(toy_table, "gp")


@pytest.fixture(scope="session")
def network():
    return gg.Emulator.fit(runs_of(ridges, RIDGE_BOX, 4096))


@pytest.fixture(scope="session")
def refined(polynomial):
    samples = polynomial.box.from_unit(0.45 + 0.1 * gg.Sobol(dict.fromkeys("abc", (0, 1)), 128).points())
    return gg.refine(polynomial, samples, schechter, n=190)


@pytest.fixture(params=["polynomial", "process", "network", "refined"])
def emulator(request):
    """Each kind of emulator in turn."""
    return request.getfixturevalue(request.param)
