import os
from pathlib import Path

import pytest


@pytest.fixture
def real_files(monkeypatch):
    """For tests that read the surveys' own files, which cannot be kept in this repository."""
    folder = os.environ.get("GHOSTGRID_DATA")
    if not folder:
        pytest.skip("needs the survey files: set GHOSTGRID_DATA to their folder (docs/data.md)")
    monkeypatch.setenv("GHOSTGRID_DATA", str(Path(folder).resolve()))
