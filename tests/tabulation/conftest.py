import pytest

import ghostgrid as gg
from tests.tabulation.toys import OUTPUTS, SOBOL, Toy, contents


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.zarr"


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    """Every file of the toy Sobol table, built undisturbed in one process."""
    path = tmp_path_factory.mktemp("clean")
    gg.tabulate(Toy(), OUTPUTS, SOBOL, path, workers=1)
    return contents(path)
