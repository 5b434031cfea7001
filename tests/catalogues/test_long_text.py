"""Text catalogues that are read a piece at a time."""

import numpy as np
import pytest

import ghostgrid as gg
from ghostgrid.catalogues import rows
from ghostgrid.textfiles import pieces

N = 300


@pytest.fixture(params=[True, False], ids=["lazy", "in memory"])
def lazy(request, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_ROWS", 40)
    monkeypatch.setattr(rows, "EAGER_ROWS", 50 if request.param else N)
    return request.param


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_late_value_sets_the_type_of_its_whole_column(tmp_path, lazy, end):
    last = {"count": "2.5", "code": "x", "id": "", "note": '"two\nlines"'}
    lines = [",".join(last), *(f"{i},{i}.50,{2**60 + i},é" for i in range(N - 1)), ",".join(last.values())]
    (tmp_path / "a.csv").write_bytes(("\ufeff" + end.join(lines)).encode())
    found = gg.read_catalogue(tmp_path / "a.csv")
    assert bool(found.chunks) == lazy
    assert found["count"].values.tolist() == [*range(N - 1), 2.5]
    assert found["code"].values.tolist() == [*(f"{i}.50" for i in range(N - 1)), "x"]
    assert found["id"].values.tolist() == [*(str(2**60 + i) for i in range(N - 1)), ""]
    assert found["note"].values.tolist() == ["é"] * (N - 1) + ["two\nlines"]


def test_a_mock_is_the_same_however_its_halos_are_read(tmp_path, lazy, model):
    halos = {"log_mhalo": np.linspace(11, 14, N), "z": np.linspace(0, 3, N)}
    np.savetxt(tmp_path / "a.txt", np.column_stack(list(halos.values())), header="log_mhalo z")
    gg.write_catalogue(gg.populate(model, tmp_path / "a.txt", columns="mag_r"), tmp_path / "a.parquet")
    np.testing.assert_array_equal(
        gg.read_catalogue(tmp_path / "a.parquet").mag_r, gg.populate(model, halos).mag_r
    )


def test_a_late_fault_is_named_by_its_line_at_once(tmp_path, lazy):
    (tmp_path / "a.csv").write_text("x,y\n" + "1,2\n" * N + "3\n")
    with pytest.raises(gg.GhostgridError, match=f"line {N + 2} has 1 columns"):
        gg.read_catalogue(tmp_path / "a.csv")


def test_a_file_that_changes_while_in_use_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "EAGER_ROWS", 1)
    (tmp_path / "a.csv").write_text("x,y\n1,2\n3,4\n")
    found = gg.read_catalogue(tmp_path / "a.csv")
    (tmp_path / "a.csv").write_text("x,y\n1,2\n")
    with pytest.raises(gg.GhostgridError, match="has changed"):
        found.compute()


@pytest.mark.parametrize(
    "cells",
    [
        [*range(N), 2**63 + 1],
        [2**63 + 1, "", 2**63 + 3],
        [2**63 + 1, -1, 2**63 + 3],
        [2**60 + 1, "nan", 2**60 + 3],
    ],
    ids=["late", "gap", "filler", "nan"],
)
def test_long_identifiers_are_never_rounded(tmp_path, lazy, cells):
    (tmp_path / "a.csv").write_text("id,x\n" + "".join(f"{cell},1e17\n" for cell in cells))
    found = gg.read_catalogue(tmp_path / "a.csv")
    assert found["id"].values.tolist() == list(map(str, cells))
    assert found["x"].dtype == float
