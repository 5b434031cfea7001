"""Every public call of designs and tables gives the right answer, or says what is wrong."""

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import ghostgrid as gg
from ghostgrid.tabulation.building.clusters import connect
from tests.tabulation.toys import GRID, OUTPUTS, RANGES, SOBOL, Toy

LONG = np.broadcast_to(0.5, 10**6)
CROSSED = LONG[:, None]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return gg.tabulate(Toy(), OUTPUTS, GRID, tmp_path_factory.mktemp("toy") / "t.zarr")


@pytest.fixture(scope="module")
def pdfs(tmp_path_factory):
    pdf = gg.ConditionalPDF("log_mstar", at=np.linspace(8, 13, 51), log_mhalo=[12, 12.1])
    path = tmp_path_factory.mktemp("pdfs") / "t.zarr"
    return gg.tabulate(gg.Model.from_preset(), {"p": pdf}, gg.Grid({"smhm_sigma": [0.2, 0.3]}), path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: gg.Uniform(np.nan, 1), "low = nan"),
        (lambda t: gg.Uniform(-1e308, 1e308), "too wide"),
        (lambda t: gg.Uniform(1 * u.kpc, 2 * u.kpc), "unit kpc"),
        (lambda t: gg.Grid({"a": [1, 2] * u.kpc}), "unit kpc"),
        (lambda t: gg.Grid({"a": "12"}), "a must be"),
        (lambda t: gg.Grid({"a": [1, np.inf]}), "a = inf"),
        (lambda t: gg.Grid({"a": np.eye(2)}), "two or more values"),
        (lambda t: gg.Grid([1, 2]), "Give a dict"),
        (lambda t: gg.Sobol(RANGES, n=True), "whole number"),
        (lambda t: gg.Sobol(dict.fromkeys("abc", (0, 1)), 2**30).points(), "16 GiB"),
        (lambda t: SOBOL.box.random(3, seed=-1), "seed must be"),
        (lambda t: SOBOL.box.random(3, seed=0.5), "seed must be"),
        (lambda t: SOBOL.box.random(10**10), "n must be"),
        (lambda t: SOBOL.box.from_unit([[0.5]]), "a column for each of a, b"),
        (lambda t: SOBOL.box.to_unit([1, 2] * u.kpc), "unit kpc"),
        (lambda t: t.lookup("total", a=[0.5, np.nan], b=2), "a = nan"),
        (lambda t: t.lookup("total", a=[0.5, -1], b=2), "a = -1"),
        (lambda t: t.lookup("total", a="0.5", b=2), "a must be"),
        (lambda t: t.lookup("total", a=0.5 * u.kpc, b=2), "unit kpc"),
        (lambda t: t.lookup("total", a=[0.1, 0.2], b=[1, 2, 3]), "broadcast"),
        (lambda t: t.lookup("curve", a=0.5, b=2, x=np.inf), "x = inf"),
        (lambda t: t.lookup("curve", a=LONG, b=2, x=CROSSED), "16 GiB"),
        (lambda t: t.lookup(["total"], a=0.5, b=2), "Unknown observable"),
        (lambda t: t.quantile("curve", 0.5), "ConditionalPDF"),
        (lambda t: t.values(3), "Unknown observable"),
        (lambda t: t.with_cache(-1), "nbytes"),
        (lambda t: t.with_interpolation("quintic"), "Unknown method"),
        (lambda t: t.with_interpolation("linear", "yes"), "True or False"),
        (lambda t: gg.open(None), "path must name"),
        (lambda t: gg.open("~no-such-user/t.zarr"), "home folder"),
        (lambda t: gg.open("memory://t.zarr", storage_options="a"), "Cannot reach"),
        (lambda t: gg.verify(__file__), "not a ghostgrid store"),
        (lambda t: gg.tabulate(Toy(), OUTPUTS, GRID, f"{__file__}/t.zarr"), "Cannot write"),
        (lambda t: connect(["slurm"]).__enter__(), "must be a dict"),
    ],
)
def test_bad_input_is_named(table, call, message):
    with pytest.raises(gg.GhostgridError, match=message):
        call(table)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.quantile("p", 1.5, log_mhalo=12), "q = 1.5"),
        (lambda t: t.quantile("p", np.nan, log_mhalo=12), "q = nan"),
        (lambda t: t.quantile("p", LONG, log_mhalo=CROSSED + 11.5), "16 GiB"),
        (lambda t: t.draw("p", log_mhalo=CROSSED + 11.5, size=10**6), "16 GiB"),
        (lambda t: t.draw("p", log_mhalo=12, seed=-1), "seed"),
        (lambda t: t.draw("p", log_mhalo=12, size=-1), "size"),
        (lambda t: t.draw("p", log_mhalo=12 * u.kpc), "unit kpc"),
    ],
)
def test_bad_input_to_a_pdf_is_named(pdfs, call, message):
    with pytest.raises(gg.GhostgridError, match=message):
        call(pdfs)


@pytest.mark.parametrize("kind", [list, tuple, pd.Series, xr.DataArray, np.float32, u.Quantity])
def test_any_kind_of_array_gives_the_same_values(table, kind):
    unsorted = [0.75, 0.25, 0.25]
    np.testing.assert_allclose(table.lookup("total", a=kind(unsorted), b=2), np.array(unsorted) - 2)
    assert gg.Grid({"a": kind([0.75, 0.25])}) == gg.Grid({"a": [0.25, 0.75]})


def test_a_quantity_in_another_unit_is_converted(pdfs):
    in_kilograms = (10**12.05 * u.Msun).to(u.dex(u.kg))
    assert pdfs.quantile("p", 0.5, log_mhalo=in_kilograms) == pytest.approx(
        pdfs.quantile("p", 0.5, log_mhalo=12.05)
    )


def test_a_verdict_is_true_only_of_a_sound_store(path):
    gg.tabulate(Toy(), OUTPUTS, GRID, path)
    assert gg.verify(path)
    next(path.glob("total/c.*")).unlink()
    assert not gg.verify(path)
