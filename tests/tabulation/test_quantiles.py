import dask.array as da
import numpy as np
import pytest
from scipy import stats

import ghostgrid as gg

AT, HALOS = np.linspace(6, 14, 161), np.linspace(11, 13, 9)
PDF = gg.ConditionalPDF("log_mstar", at=AT, log_mhalo=HALOS)
KEYS = ["log_mstar_pdf", "log_mstar_cdf"]


def skewed(width, log_mhalo):
    return stats.skewnorm(2, 0.8 * log_mhalo, width)


def function(theta):
    truth = skewed(theta[:, :, None], HALOS[:, None])
    return dict(zip(KEYS, [truth.pdf(AT), truth.cdf(AT)], strict=True))


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    grid = gg.Grid({"width": np.geomspace(0.4, 0.6, 6)})
    return gg.tabulate(function, [PDF, PDF.replace(cumulative=True)], grid, tmp_path_factory.mktemp("pdf"))


@pytest.mark.parametrize("key", KEYS)
def test_quantiles_match_the_distribution(table, key):
    q, width, halo = np.random.default_rng(0).uniform([1e-3, 0.4, 11], [0.999, 0.6, 13], (500, 3)).T
    for where in [(width, halo), (0.45, halo), (0.45, 12.1)]:
        found = table.quantile(key, q, width=where[0], log_mhalo=where[1])
        np.testing.assert_allclose(found, skewed(*where).ppf(q), atol=3e-3)
    assert table.quantile(key, [], width=0.5, log_mhalo=12).shape == (0,)
    ends = table.quantile(key, [0, 1], width=0.5, log_mhalo=12)
    assert 6 < ends[0] < 9 and 12 < ends[1] <= 14
    np.testing.assert_allclose(table.quantile(key, [0, 1], width=0.5, log_mhalo=[12, 12]), ends, atol=0.05)
    with pytest.raises(gg.GhostgridError, match="array of numbers"):
        table.draw(key, width=0.5, log_mhalo=[[12], [12, 12]])


def test_an_interpolated_cdf_rises_from_zero_to_one(table):
    x = np.linspace(6, 14, 2001)
    cdf = table.lookup(KEYS[1], width=0.47, log_mhalo=12.1, log_mstar=x)
    np.testing.assert_allclose(cdf, skewed(0.47, 12.1).cdf(x), atol=1e-3)
    assert (cdf[0], cdf[-1]) == (0, 1) and np.diff(cdf).min() > -1e-7


@pytest.mark.parametrize("key", KEYS)
def test_draws_follow_the_distribution(table, key):
    drawn = table.draw(key, seed=1, size=20_000, width=0.5, log_mhalo=12.3)
    assert stats.kstest(drawn, skewed(0.5, 12.3).cdf).pvalue > 0.01


def test_a_seed_gives_the_same_draws_for_any_chunks(table):
    halos = np.linspace(11, 13, 600).reshape(200, 3)
    eager = table.draw(KEYS[0], seed=2, width=0.5, log_mhalo=halos)
    for chunks in (70, (33, 2)):
        lazy = table.draw(KEYS[0], seed=2, width=0.5, log_mhalo=da.from_array(halos, chunks))
        np.testing.assert_allclose(lazy.compute(scheduler="sync"), eager, atol=1e-9)


def test_a_pdf_that_runs_off_its_axis_is_not_silently_cut(path):
    short = PDF.replace(at=AT[:80])
    table = gg.tabulate(lambda t: function(t)[KEYS[0]][..., :80], short, gg.Grid({"width": [0.4, 0.5]}), path)
    with pytest.raises(gg.GhostgridError, match="log_mhalo = 12.5, the probability.*wider"):
        table.draw(KEYS[0], width=0.4, log_mhalo=[12.5, 11])
    with pytest.raises(gg.GhostgridError, match="depends on log_mhalo"):
        table.draw(KEYS[0], width=0.4)
    with pytest.raises(gg.GhostgridError, match="q = 1.5"):
        table.quantile(KEYS[0], 1.5, width=0.4, log_mhalo=11)
