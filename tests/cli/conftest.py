import dataclasses
import shlex

import pytest

from ghostgrid.cli import main
from ghostgrid.data.surveys import files

SMALL = """
[model]
preset = "literature"

[observables.r]
kind = "luminosity_function"
band = "r"
at = { start = -22, stop = -17, step = 0.25 }

[design]
n = 64

[design.parameters]
sfr_offset = [-0.1, 0.1]
smhm_norm = { factor = 1.1 }

[report]
data = ["gama-r", "stach-870", "geach-850"]
"""

GRID = """
[observables.smf]
kind = "mass_function"
at = { start = 9, stop = 11.5, step = 0.1 }

[design]
kind = "grid"

[design.parameters]
smhm_norm = { factor = 1.2, n = 7 }
"""


@dataclasses.dataclass
class Result:
    status: int
    out: str
    err: str


@pytest.fixture
def recipes():
    return {"small": SMALL, "grid": GRID}


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys, recipes):
    """Runs a command line in an empty folder, on a machine without the surveys' files."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GHOSTGRID_DATA", str(tmp_path / "no-data"))
    monkeypatch.setattr(files, "cache_folder", lambda: tmp_path / "no-cache")
    for name, text in recipes.items():
        (tmp_path / f"{name}.toml").write_text(text)

    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(line))
        result = Result(stop.value.code, *capsys.readouterr())
        assert result.status == status, result.err
        return result

    return run
