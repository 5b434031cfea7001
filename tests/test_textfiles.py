import numpy as np
import pytest

import ghostgrid as gg
from ghostgrid.textfiles import read_columns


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
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    table = read(tmp_path, text)
    assert table.names == ("x", "y")
    np.testing.assert_array_equal(table.values, [[1.5, -2], [3, 0.4]])


def test_missing_cells_are_nan(tmp_path):
    np.testing.assert_array_equal(read(tmp_path, "1,,3\n4,5,#N/A\n").values, [[1, np.nan, 3], [4, 5, np.nan]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of numbers"),
        ("x,y\n1,2\n3\n4,5\n", "line 3 has 1 columns"),
        ("x,y\n1,two\n3,4\n5,6\n", "line 2: 'two' is not a number"),
        ("x,y\n#DIV/0!,2\n3,4\n5,6\n", "line 2: '#DIV/0!' is not a number"),
        ("x;y\n1,234;2\n3;4\n", "decimals or thousands"),
        ("1,2\n3,4\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, text, message):
    with pytest.raises(gg.GhostgridError, match=message):
        _ = read(tmp_path, text).values
