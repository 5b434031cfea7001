"""The table that the SLURM and S3 trials build, and how they judge it."""

import tempfile
from pathlib import Path

import numpy as np

import ghostgrid as gg
from ghostgrid.storage.folder import folder_at


def request(n: int) -> tuple[gg.Model, dict[str, gg.Observable], gg.Sobol]:
    observables = {
        "r": gg.LuminosityFunction("r", at=np.arange(-23, -15, 0.5)),
        "s870": gg.NumberCounts(870, at=[1, 2, 5, 10], cumulative=True),
    }
    design = gg.Sobol({"sfr_offset": (-0.2, 0.2), "smhm_norm": gg.LogUniform(0.03, 0.045)}, n)
    return gg.Model.from_preset("literature"), observables, design


def require_same_as_local(path: str, n: int, storage_options: dict | None = None) -> None:
    """Every file must be the same as in a build by this one process."""
    with tempfile.TemporaryDirectory() as scratch:
        gg.tabulate(*request(n), Path(scratch), workers=1)
        ours, theirs = folder_at(scratch), folder_at(path, storage_options)
        keys = ours.sizes().keys() | theirs.sizes().keys()
        different = sorted(key for key in keys if ours.read(key) != theirs.read(key))
    if different:
        raise SystemExit(f"FAILED: these differ from a local build: {different[:5]}")
    print(f"All {len(keys)} files are bit-identical to a local build.")
