import gzip
import itertools

import numpy as np
import pytest

import ghostgrid as gg
from ghostgrid.textfiles import paths, pieces, read_columns

ECSV = "# %ECSV 1.0\n# ---\n# datatype:\n# - {name: x, datatype: float64}\n# - {name: y, datatype: float64}\n"


def read(tmp_path, text):
    (tmp_path / "table").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_columns(tmp_path / "table")


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1.5,-2\n3,4e-1\n",
        '\ufeff"x", "y"\r\n1.5, -2\r\n\r\n3, 0.4\r\n,\r\n',
        "My table, from 2024\n\nx;y\n1,5;-2\n3;0,4\n",
        "# made by hand\n#  x   y\n 1.5  -2.  # first\n 3    4D-1",
        "x\ty\t\n1.5\t\u22122\t\n3\t0.4\t\n",
        "name|x|y\nfirst|1.5|-2\nsecond|3|0.4\n",
        "Run 7\nx y\n1.5 -2\n3 0.4\n",
        "Table;2\nx;y\n1.5;-2\n3;0.4\n",
        "x,y\r1.5,-2 # first\r#7.5,8\r3,0.4\r",
        'x,y\n"1,5",-2\n3,"0,4"\n',
        "x y\n1,5 -2\n3 0,4\n",
        "x\ty\n1.5\t\t-2\n3\t\t0.4\n",
        "#x y\n#7 8\n1.5\t-2\n3   0.4\t \n",
        "ra\tx\ty\n12 30 45\t1.5\t-2\n01 02 03\t3\t0.4\n",
        'name,x,y\n"#1",1.5,-2\n# old,7,8\nGalaxy #3,3,0.4\n',
        "note,x,y\n,1.5,-2\nfaint; 1,3,0.4\n",
        "Exported,2024,\nname,x,y\n,Mpc,km/s\na,1.5,-2\nb,3,0.4\n",
        "# x y\n2\n1.5 -2\n3 0.4\n",
        ECSV + "x y\n1.5 -2\n3 0.4\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    table = read(tmp_path, text)
    assert table.names == ("x", "y")
    np.testing.assert_array_equal(table.values, [[1.5, -2], [3, 0.4]])


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", "   ", ", "])
def test_random_tables_come_back_exactly(tmp_path, monkeypatch, separator):
    """Short pieces, some with noise between their rows, take both ways through the parser."""
    monkeypatch.setattr(pieces, "PIECE_ROWS", 7)
    rng = np.random.default_rng(len(separator))
    for width, height, end, header in itertools.product(
        (1, 2, 5), (1, 3, 40), ("\n", "\r\n"), ("", "# ", None)
    ):
        values = rng.normal(size=(height, width)) * 10.0 ** rng.integers(-30, 30, width)
        names = () if header is None else tuple("abcde"[:width])
        lines, numbers = [header + separator.join(names)] if names else [], []
        for row in values.tolist():
            lines.append(separator.join(map(repr, row)))
            numbers.append(len(lines))
            lines += [rng.choice(["", "# a remark", "-----", separator * (width - 1)])] * (rng.random() < 0.1)
        table = read(tmp_path, end.join(lines))
        assert (table.names, table.lines.tolist()) == (names, numbers)
        np.testing.assert_array_equal(table.values, values)


def test_missing_cells_are_nan(tmp_path):
    np.testing.assert_array_equal(read(tmp_path, "1,,3\n4,5,#N/A\n").values, [[1, np.nan, 3], [4, 5, np.nan]])


def test_a_damaged_column_keeps_its_position_and_spoils_no_other(tmp_path):
    table = read(tmp_path, "x,y [mJy]\n(1.5),2\n(3),4\n")
    assert table.get(1).tolist() == table.get("Y").tolist() == [2, 4]
    with pytest.raises(gg.GhostgridError, match=r"line 2: '\(1.5\)' is not a number"):
        table.get(0)


def test_a_sentence_is_not_a_header(tmp_path):
    assert read(tmp_path, "# x err err\n# phi is logged\n1 2 3\n").names == ("x", "err", "err")


def test_names_with_units_between_blanks(tmp_path):
    assert read(tmp_path, "# k [h/Mpc]  P [(Mpc/h)^3]\n1 2\n").get("p") == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of numbers"),
        ("x,y\n", "no rows of numbers"),
        ("x,y\n1,2\n3\n4,5\n", "line 3 has 1 columns"),
        ("x,y\n1\n2,3\n4,5\n", "line 2 has 1 columns"),
        ("x,y\n1,two\n3,4\n5,6\n", "line 2: 'two' is not a number"),
        ("x,y\n#DIV/0!,2\n3,4\n5,6\n", "line 2: '#DIV/0!' is not a number"),
        ("x;y\n1,234;2\n3;4\n", "decimals or thousands"),
        ("x;y\n1.234;2,5\n3;4,5\n", "line 2: .* decimals or thousands"),
        ("name,x\n#1,2\nb,3\n", "line 2 starts with '#1', so it could be a row or a comment"),
        ("name,x\na,2\n#2,3\n", "line 3 starts with '#2'"),
        ("id,x\n1,2\n#2,3\n", "line 3 starts with '#2'"),
        ("name,x,y\na,<1,<2\nb,3,4\nc,5,6\n", "line 2: '<1' is not a number"),
        ("x,y\n?,?\n1,2\n", "line 2: '.' is not a number"),
        ("name,x\n#1,2\n#2,3\n", "line 2 starts with '#1'"),
        (ECSV + "y x\n1 2\n", "does not name the columns of its ECSV header"),
        ("1,2\n3,4\n".encode("utf-16"), "UTF-8"),
        ("1,2\n3,4\n".encode("utf-16-le"), "Cannot read"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, text, message):
    with pytest.raises(gg.GhostgridError, match=message):
        _ = read(tmp_path, text).values


def test_gzip_and_the_limit_on_size(tmp_path):
    packed = gzip.compress(b"x,y\n" + b"1,2\n" * 100)
    (tmp_path / "a.csv.gz").write_bytes(packed)
    assert read_columns(tmp_path / "a.csv.gz").values.shape == (100, 2)
    (tmp_path / "b.csv.gz").write_bytes(packed[:-10])
    with (tmp_path / "c.csv").open("w") as file:
        file.truncate(paths.MAX_BYTES + 1)
    for name, message in (("b.csv.gz", "ended before"), ("c.csv", "larger than 512 MiB")):
        with pytest.raises(gg.GhostgridError, match=message):
            read_columns(tmp_path / name)


def test_spectra_halos_and_runs_go_by_their_headers(tmp_path):
    k = np.geomspace(1e-3, 10, 30)
    np.savetxt(tmp_path / "p.csv", np.column_stack([k**-2.2, k]), delimiter=",", header="P,k", comments="")
    np.testing.assert_array_equal(gg.TabulatedPower.from_file(tmp_path / "p.csv").k, k)

    (tmp_path / "h.csv").write_text("log_mhalo,log_phi\nMsun/h,h3 Mpc-3\n7,1\n10,-1\n13,-4\n16,-9\n")
    with pytest.raises(gg.GhostgridError, match="units with h"):
        gg.TabulatedHalos.from_file(tmp_path / "h.csv", z=0)

    (tmp_path / "r.csv").write_text("y_10,y_9,a\n" + "".join(f"{10 * a},{9 * a},{a}\n" for a in range(1, 30)))
    (values,) = gg.Runs.from_csv(tmp_path / "r.csv", ["a"]).values.values()
    assert values[0].ravel().tolist() == [9, 10]
