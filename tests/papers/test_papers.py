"""The papers' figures, at small size: what is drawn is what the papers and the reference values say."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ghostgrid as gg
from scripts.manual.tables import replace_table
from scripts.papers import __main__ as papers
from scripts.papers import bull, bull_chi_squared, cochrane, lu
from scripts.papers.common import Surveys

REFERENCE = pd.read_csv(Path(__file__).parents[1] / "reference/values.csv", comment="#")
PUBLISHED = bull.Models(gg.Model.from_preset("bull2017"), {})
# From dense grids that share no code with the package.
INDEPENDENT = {True: [163.3, 55.6, 156.3, 75.0, 32.3, 31.1], False: [3008, 2807, 2701, 2517, 2372, 195]}


@pytest.fixture
def no_files(tmp_path, monkeypatch):
    monkeypatch.setenv("GHOSTGRID_DATA", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def curve(ax, label):
    (line,) = (line for line in ax.lines if line.get_label() == label)
    return line.get_data()


@pytest.mark.parametrize("slips", INDEPENDENT)
def test_bulls_chi_squared_agrees_with_an_independent_calculation(slips, real_files):
    values = list(bull_chi_squared.recomputed(slips).values())
    assert values == pytest.approx(INDEPENDENT[slips], rel=3e-3)


def test_the_slips_bring_it_near_the_paper(real_files):
    results = bull.reproduce(Surveys(), refit=False)
    rows = {name: cells for name, *cells in results.tables[0]}
    assert rows["points"] == [17, 17, 17, 17, 16, 10]
    ours, theirs = ([float(value) for value in rows[name]] for name in ("with its slips", "the paper"))
    assert ours == pytest.approx(theirs, rel=0.15)
    for below in results.figures["fig4"].axes[5:]:
        assert np.median(np.abs(below.lines[1].get_ydata())) < 0.2


def test_bulls_optical_functions_are_the_reference_values():
    figure = bull.optical_functions(PUBLISHED, dict.fromkeys("ugriz"))
    published = REFERENCE.query("case == 'published' and -22 <= x <= -14")
    for band, ax in zip("ugriz", figure.axes, strict=False):
        x, total = curve(ax, "published")
        expected = published[published.which == band].groupby("x").value.sum()
        assert len(expected) > 5
        # The reference's halos come from another power spectrum.
        np.testing.assert_allclose(np.interp(expected.index, x, total), expected, rtol=0.03)
        np.testing.assert_allclose(curve(ax, "star-forming")[1] + curve(ax, "passive")[1], total, 3e-3, 1e-9)


def test_bulls_sequence_and_passive_fraction_are_his_equations():
    x, mean = curve(bull.main_sequence(PUBLISHED).axes[0], "published")
    np.testing.assert_allclose(mean, -0.0774 + 1.0374 * (x - 10), atol=1e-3)
    x, share = curve(bull.passive_fraction(PUBLISHED, None, None).axes[0], "published")
    floor = (1 + np.tanh(-1.6209)) / 2
    np.testing.assert_allclose(share, floor + (1 - floor) / (1 + 10 ** (-2.4362 * (x - 10.8044))), atol=1e-3)


def test_a_painted_mock_gives_the_counts_of_quadrature(no_files):
    _, *bands, hayward = cochrane.reproduce(Surveys(), area=0.1).tables[0]
    assert len(bands) == 4
    for _, exact, mock, _ in bands:
        value, error = map(float, mock.split("±"))
        assert abs(value - float(exact)) < 3 * error
    # The paper finds that relation 20% too high.
    assert 1.1 < float(hayward[2].split()[0]) / value < 1.5


def test_lus_experiment_fits_the_k_band_and_overpredicts_hi(no_files):
    _, k_band, hi = lu.reproduce(Surveys(), samples=100).tables[0]
    assert (k_band[0], hi[0]) == ("`gama-K-fit`", "`zwaan-hi-fit`")
    assert float(k_band[1]) < 0.05 < float(hi[1])
    assert float(k_band[2]) > 0.05


def test_without_files_the_model_is_drawn_and_the_manual_is_left_alone(no_files, tmp_path, capsys):
    with pytest.raises(gg.GhostgridError, match="needs all the data"):
        papers.main(["bull", "-o", str(tmp_path / "figures"), "--write"])
    assert {path.name for path in tmp_path.glob("figures/*.png")} == {
        f"bull-fig{n}.png" for n in range(4, 11)
    }
    assert "Going on without gama-u" in capsys.readouterr().err


def test_only_the_table_with_that_heading_is_replaced(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("| a |\n|---|\n| 1 |\n\n| b |\n|---|\n| 2 |\n\nEnd\n")
    replace_table(page, [["b"], [r"\3"]])
    assert page.read_text() == "| a |\n|---|\n| 1 |\n\n| b |\n|---|\n| \\3 |\n\nEnd\n"
