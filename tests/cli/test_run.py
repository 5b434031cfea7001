import html.parser
import os
from pathlib import Path

import numpy as np
import pytest

import ghostgrid as gg


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def snapshot(folder):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns)
        for path in Path(folder).rglob("*")
        if path.is_file()
    }


def edit(path, old, new):
    Path(path).write_text(Path(path).read_text().replace(old, new))


def test_the_whole_job_offline_then_again(cli):
    name = "<script>x & y"
    Path("small.toml").rename(f"{name}.toml")
    first = cli(f"run '{name}.toml' -o out")
    assert "Report:" in first.out

    r = gg.LuminosityFunction("r", at=[-21, -18])
    exact = gg.Model.from_preset("literature").predict(r, sfr_offset=0.05)
    np.testing.assert_allclose(gg.open("out/emulator.zarr").predict(r, sfr_offset=0.05), exact, rtol=3e-3)
    page = Page("out/report.html")
    assert name in page.text
    assert "script" not in page.tags
    assert len(page.links) == len(list(Path("out/plots").glob("*.png"))) == 5
    assert all(link.startswith("data:image/png;base64,") for link in page.links)
    assert "Published fits stand in for the binned data of gama-r. Left out: geach-850." in page.text

    written = snapshot("out/plots")
    again = cli(f"run '{name}.toml' -o out")
    assert (again.out, snapshot("out/plots")) == (first.out, written)
    assert "Validating" not in again.err
    Path("out/plots/errors.png").unlink()
    assert "Validating" in cli(f"run '{name}.toml' -o out").err
    assert Path("out/plots/errors.png").exists()

    # Only the tolerance changes: the stores are reused, and the report gives the new verdict.
    before = snapshot("out/emulator.zarr") | snapshot("out/table.zarr/r")
    edit(f"{name}.toml", "[report]", "[emulator]\ntolerance = 1e-8\n[report]")
    again = cli(f"run '{name}.toml' -o out", status=1)
    assert "Reusing" in again.err
    assert "misses the tolerance" in again.err
    assert "misses" in Page("out/report.html").text

    edit(f"{name}.toml", "tolerance = 1e-8", 'method = "gp"')
    assert "another method" in cli(f"run '{name}.toml' -o out", status=1).err
    edit(f"{name}.toml", "[-0.1, 0.1]", "[-0.2, 0.1]")
    assert "another recipe" in cli(f"run '{name}.toml' -o out", status=1).err
    assert snapshot("out/emulator.zarr") | snapshot("out/table.zarr/r") == before

    edit("out/report.html", "<h1>", "My notes<h1>")
    assert "edited" in cli(f"run '{name}.toml' -o out", status=1).err


@pytest.mark.parametrize(
    "name", ["report.html", "plots/errors.png", "table.zarr/thesis.tex", "emulator.zarr/a"]
)
def test_a_users_files_are_left_alone(cli, name):
    path = Path("out", name)
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    assert str(Path("out", Path(name).parts[0])) in cli("run small.toml -o out", status=1).err
    assert path.read_text() == "mine"
    assert not Path("out/table.zarr/zarr.json").exists()


def test_the_real_data_are_used_where_they_are(real_files, request, monkeypatch):
    from ghostgrid.cli.outputs.report import Evidence
    from ghostgrid.cli.recipes.job import read_recipe

    folder = os.environ["GHOSTGRID_DATA"]
    request.getfixturevalue("cli")
    monkeypatch.setenv("GHOSTGRID_DATA", folder)
    evidence = Evidence.gather(read_recipe("small.toml"))
    assert [comparison.data.name for comparison in evidence.comparisons] == [
        "gama-r",
        "stach-870",
        "geach-850",
    ]
    assert not evidence.notes()


def test_a_table_that_could_not_be_emulated_is_refused_before_it_is_built(cli):
    edit("small.toml", "n = 64", 'n = 500000\n[emulator]\nmethod = "gp"')
    assert "500,000" in cli("run small.toml -o out", status=1).err
    assert not Path("out").exists()
