import pytest

from scripts import bull_chi_squared

pytestmark = pytest.mark.usefixtures("real_files")

# From dense grids that share no code with the package.
INDEPENDENT = {True: [163.3, 55.6, 156.3, 75.0, 32.3, 31.1], False: [3008, 2807, 2701, 2517, 2372, 195]}


@pytest.mark.parametrize("slips", INDEPENDENT)
def test_it_agrees_with_an_independent_calculation(slips):
    values = list(bull_chi_squared.recomputed(slips).values())
    assert values == pytest.approx(INDEPENDENT[slips], rel=3e-3)


def test_the_slips_bring_it_near_the_paper(capsys):
    bull_chi_squared.main()
    rows = {line[:16].strip(): line[16:].split() for line in capsys.readouterr().out.splitlines()}
    assert rows["points"] == ["17", "17", "17", "17", "16", "10"]
    ours, theirs = ([float(value) for value in rows[name]] for name in ("with its slips", "the paper"))
    assert ours == pytest.approx(theirs, rel=0.15)
