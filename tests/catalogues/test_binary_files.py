"""FITS, HDF5, Parquet and zarr as other programs write them. Each holds log masses of 12, none and 13."""

import h5py
import numpy as np
import pandas as pd
import pytest
import zarr
from astropy.io import fits
from astropy.table import MaskedColumn, Table

import ghostgrid as gg

LOGS = np.array([12, np.nan, 13])
WHOLE = Table({"mhalo": MaskedColumn([10**12, 10**11, 10**13], mask=[0, 1, 0], unit="Msun")})


def hdf5(values, **attrs):
    def write(path):
        with h5py.File(path, "w") as file:
            file.create_dataset("LOG_MHALO", data=values).attrs.update(attrs)

    return write


def scaled_fits(path):
    fits.BinTableHDU.from_columns([fits.Column("log_mhalo", "I", null=7, array=[200, 7, 300])]).writeto(path)
    fits.setval(path, "TSCAL1", value=0.01, ext=1)
    fits.setval(path, "TZERO1", value=10, ext=1)


def parquet_parts(path):
    path.mkdir()
    for number, value in zip((1, 2, 10), LOGS, strict=True):
        pd.DataFrame({"log_mhalo": [value]}).to_parquet(path / f"part.{number}.parquet")


def plain_zarr(path):
    zarr.create_group(path).create_array(
        "log_mhalo", data=LOGS + np.log10(0.5), attributes={"Unit": "Msun/h"}
    )


WRITERS = {
    "masked.parquet": WHOLE.write,
    "masked.hdf5": lambda path: WHOLE.write(path, path="halos", serialize_meta=True),
    "named_otherwise.cat": lambda path: WHOLE.write(path, format="fits"),
    "in_kg.fits": Table({"mvir": 10**LOGS * 1.98841e30}, units=["kg"]).write,
    "scaled.fits": scaled_fits,
    "big_endian.h5": hdf5(LOGS.astype(">f4")),
    "filled.h5": hdf5([12.0, 5, 13], _FillValue=5.0),
    "packed.h5": hdf5([200, 7, 300], _FillValue=7, scale_factor=0.01, add_offset=10),
    "gaps.parquet": pd.DataFrame({"log_mhalo": pd.array([12, None, 13], "Int64")}).to_parquet,
    "parts.parquet": parquet_parts,
    "plain.zarr": plain_zarr,
}


@pytest.mark.parametrize("name", WRITERS)
def test_the_same_halos_in_every_form(tmp_path, model, name):
    WRITERS[name](tmp_path / name)
    found = gg.populate(model, tmp_path / name, z=0, h=0.5, columns="log_mstar")
    gg.write_catalogue(found, tmp_path / "mock.fits")
    for galaxies in (found, gg.read_catalogue(tmp_path / "mock.fits")):
        np.testing.assert_allclose(galaxies.log_mhalo, LOGS)
        assert galaxies.flag.values.tolist() == [0, 1, 0]


@pytest.mark.parametrize("name", ["masked.parquet", "masked.hdf5"])
def test_a_chosen_column_keeps_its_gaps(tmp_path, model, name):
    WRITERS[name](tmp_path / name)
    halos = gg.read_catalogue(tmp_path / name, columns="mhalo")
    np.testing.assert_allclose(gg.populate(model, halos, z=0, columns=[]).log_mhalo, LOGS)


@pytest.mark.parametrize("suffix", ["ecsv", "fits", "parquet", "zarr"])
@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_gaps_in_whole_numbers_are_written_as_gaps(tmp_path, model, suffix, dtype):
    Table({"mhalo": WHOLE["mhalo"].astype(dtype)}).write(tmp_path / "a.h5", path="t", serialize_meta=True)
    gg.write_catalogue(tmp_path / "a.h5", copy := tmp_path / f"b.{suffix}")
    np.testing.assert_allclose(gg.populate(model, copy, z=0, columns=[]).log_mhalo, LOGS)


def test_long_identifiers_with_gaps_are_not_rounded_in_memory(model):
    for ids in (MaskedColumn([2**60 + 1, 2], mask=[0, 1]), pd.Series([2**60 + 1, None], dtype="Int64")):
        found = gg.populate(model, {"id": ids, "log_mhalo": [12.0, 13.0]}, z=0, columns=[])
        assert found["id"].values.tolist() == [str(2**60 + 1), ""]


def test_long_identifiers_in_parquet_without_statistics(tmp_path):
    frame = pd.DataFrame({"id": pd.array([2**60 + 1, None], "Int64"), "n": [1, 2]})
    frame.to_parquet(tmp_path / "a.parquet", write_statistics=False)
    found = gg.read_catalogue(tmp_path / "a.parquet")
    assert (found["id"].values.tolist(), found.n.values.tolist()) == ([str(2**60 + 1), ""], [1, 2])


def test_an_unknown_format_is_told_the_known_ones(tmp_path):
    np.save(tmp_path / "a.npy", LOGS)
    with pytest.raises(gg.GhostgridError, match="not UTF-8 text, FITS, HDF5, Parquet or zarr"):
        gg.read_catalogue(tmp_path / "a.npy")
