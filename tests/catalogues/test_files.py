import gzip
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from astropy.table import MaskedColumn, Table

import ghostgrid as gg
from ghostgrid.catalogues import rows

FORMATS = ["zarr", "parquet", "fits", "csv"]


def awkward(n=50):
    rng = np.random.default_rng(2)
    mass = rng.uniform(10, 14, n)
    mass[:3] = [np.nan, -np.inf, 1 / 3][:n]
    texts = ["007", 'a, "b"', "#1", "", "=1+1", "nan"]
    columns = {
        "name": np.array([texts[i % 6] for i in range(n)], object),
        "id": np.arange(n, dtype=np.uint64) + np.uint64(2**63 + 5),
        "small": rng.integers(-100, 100, n).astype(np.int32),
        "single": rng.normal(size=n).astype(np.float32),
        "passive": rng.random(n) < 0.5,
        "log_mhalo": mass,
    }
    catalogue = xr.Dataset({name: ("row", values) for name, values in columns.items()})
    catalogue.log_mhalo.attrs["units"] = "dex(solMass)"
    return catalogue.assign_attrs(volume=1e6, note="it's " + "long, " * 40)


@pytest.fixture
def short_chunks(monkeypatch):
    monkeypatch.setattr(rows, "CHUNK_ROWS", 16)
    monkeypatch.setattr(rows, "EAGER_ROWS", 20)


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("n", [0, 1, 50])
def test_round_trip(tmp_path, short_chunks, suffix, n):
    original = awkward(n)
    assert gg.write_catalogue(original.chunk(13) if n else original, tmp_path / f"a.{suffix}") == {"rows": n}
    found = gg.read_catalogue(tmp_path / f"a.{suffix}")
    assert list(found) == list(original)
    for name in original:
        np.testing.assert_array_equal(found[name].values, original[name].values)
        assert name == "name" or found[name].dtype == original[name].dtype
    assert (found.attrs, found.log_mhalo.units) == (original.attrs, "dex(solMass)")


@pytest.mark.filterwarnings("ignore::astropy.units.UnitsWarning")
def test_other_libraries_read_what_is_written(tmp_path):
    original = awkward().drop_vars("name")
    readers = {
        "a.fits": lambda path: Table.read(path, mask_invalid=False),
        "a.ecsv": Table.read,
        "a.parquet": pd.read_parquet,
        "a.csv": lambda path: pd.read_csv(path, comment="#"),
        "a.zarr": lambda path: xr.open_zarr(path, consolidated=False),
    }
    for name, reader in readers.items():
        gg.write_catalogue(original, tmp_path / name)
        table = reader(tmp_path / name)
        np.testing.assert_array_equal(table["id"], original["id"])
        for column in ("passive", "log_mhalo"):
            np.testing.assert_allclose(table[column], original[column], rtol=1e-14)
    assert str(Table.read(tmp_path / "a.ecsv")["log_mhalo"].unit) == "dex(solMass)"


@pytest.mark.parametrize("name", ["a.fits", "a.ecsv", "a.parquet", "a.hdf5"])
def test_astropys_files_with_units_and_gaps(tmp_path, model, name):
    table = Table(
        {"mvir": MaskedColumn([1e12, 1.0, 1e13], unit="solMass", mask=[0, 1, 0]), "tag": list("abc")}
    )
    table.write(tmp_path / name, **({"path": "halos", "serialize_meta": True} if "hdf5" in name else {}))
    for halos in (table, tmp_path / name):
        found = gg.populate(model, halos, z=0, columns="log_mstar")
        np.testing.assert_array_equal(found.log_mhalo, [12, np.nan, 13])
        assert found.tag.values.tolist() == ["a", "b", "c"]


def test_hdf5_groups_declare_units_h_and_redshift(tmp_path, model, short_chunks):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_group("Header").attrs.update(HubbleParam=0.5, Redshift=2.0)
        file["Group/Mass"], file["Group/Pos"] = np.full(40, 50.0), np.arange(120.0).reshape(40, 3)
        file["Group/Mass"].attrs["Units"] = np.bytes_("1e10 Msun/h")
        file["Subhalo/Mass"] = np.ones(3)
    with pytest.raises(gg.GhostgridError, match="Choose with table=.*Group, Subhalo"):
        gg.read_catalogue(tmp_path / "a.h5")
    found = gg.populate(model, gg.read_catalogue(tmp_path / "a.h5", table="/Group"), columns="log_mstar")
    gg.write_catalogue(found, tmp_path / "a.parquet")
    frame = pd.read_parquet(tmp_path / "a.parquet")
    np.testing.assert_allclose(frame[["log_mhalo", "redshift", "Pos_1"]].iloc[-1], [12, 2, 118])


@pytest.mark.parametrize(
    "text",
    [
        "id,mass,z\n1,12.5,0.5\n2,11.25,\n",
        "\ufeffid, mass, z\r\n1, 12.5, 0.5\r\n\r\n2, 11.25, NA\r\n,,\r\n",
        "My halos, 2026\n\nid;mass;z\n1;12,5;0,5\n2;11,25;#N/A\n",
        "# three words here\n# id mass z\n  1   1.25D+01 0.5 # first\n2\t11.25  nan",
        '"id"\t"mass"\t"z"\n"1"\t"12.5"\t"0.5"\n"2"\t"11.25"\t""\n',
        "id,mass,z,\n1,12.5,0.5,\nid,mass,z,\n2,11.25,,\n",
        "| id | mass | z |\n|---|---|---|\n| 1 | 12.5 | 0.5 |\n| 2 | 11.25 | - |\n",
        "id,mass,z\n,-,-\n1,12.5,0.5\n2,11.25,\n",
        "id,mass,z\n,log Msun,\n1,12.5,0.5\n2,11.25,\n",
    ],
)
def test_text_as_people_save_it(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode())
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(text.encode()))
    for name in ("a.txt", "a.txt.gz"):
        found = gg.read_catalogue(tmp_path / name).to_dataframe()
        assert list(found) == ["id", "mass", "z"]
        np.testing.assert_array_equal(found, [[1, 12.5, 0.5], [2, 11.25, np.nan]])


def test_quotes_inside_cells(tmp_path):
    (tmp_path / "a.csv").write_text('note,z\n"two\nlines",1\n5" away,2\n')
    assert gg.read_catalogue(tmp_path / "a.csv").note.values.tolist() == ["two\nlines", '5" away']


def test_identifiers_stay_as_written(tmp_path):
    (tmp_path / "a.csv").write_text(
        "code,long,day,name\n007,9007199254740993,2020-01-02,NGC 1\n010,,2020-01-03,M 31\n"
    )
    found = gg.read_catalogue(tmp_path / "a.csv").to_dataframe()
    assert found.iloc[0].tolist() == ["007", "9007199254740993", "2020-01-02", "NGC 1"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"log_mhalo,z\n12,1\n13\n12,1\n12,1\n", "line 3 has 1 columns"),
        ("a.csv", b"log_mhalo,z\n12..5,1\n13,1\n", "'12..5' is not a number"),
        ("a.csv", b"log_mhalo;z\n12,500;1\n13,250;1\n", "decimals or thousands"),
        ("a.csv", b"12,1\n13,1\n", "Add a header"),
        ("a.csv", b"z,z\n12,1\n", "two columns are called 'z'"),
        ("a.csv", b"", "no rows"),
        ("a.csv", b"id,log_mhalo,z\n1,12,1\n2,13,1\nTotal,25,2\n", "'Total,25,2', looks like a summary"),
        ("a.csv", b'id,log_mhalo,z\n"a,12,1\nb,13,1\n', "line 2 opens a quotation"),
        ("a.csv", "log_mhalo,z\n12,1\n".encode("utf-16"), "not UTF-8"),
        ("a.ecsv", b"# %ECSV 1.0\n# ---\n# datatype: [\nz\n1\n", "header is damaged"),
        *((f"a.{suffix}", b"text", "Cannot read") for suffix in ("fits", "h5", "parquet", "zarr")),
    ],
)
def test_bad_files_name_their_fault(tmp_path, model, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(gg.GhostgridError, match=message):
        gg.populate(model, tmp_path / name)


def test_damage_is_noticed(tmp_path):
    for name in ("a.zarr", "a.fits"):
        gg.write_catalogue(awkward(500), tmp_path / name)
    (tmp_path / "a.zarr/log_mhalo/c/0").unlink()
    (tmp_path / "a.fits").write_bytes((tmp_path / "a.fits").read_bytes()[:-6000])
    for name, message in (("a.zarr", "is missing"), ("a.fits", "truncated")):
        with pytest.raises(gg.GhostgridError, match=message):
            gg.read_catalogue(tmp_path / name)


def test_writing_is_whole_or_nothing_and_never_overwrites(tmp_path):
    def interrupt(stage, fraction):
        raise KeyboardInterrupt

    for suffix in FORMATS:
        with pytest.raises(KeyboardInterrupt):
            gg.write_catalogue(awkward(), tmp_path / f"a.{suffix}", progress=interrupt)
    assert not list(tmp_path.iterdir())
    (tmp_path / "a.csv").write_text("mine")
    with pytest.raises(gg.GhostgridError, match="never overwritten"):
        gg.write_catalogue(awkward(), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == "mine"


def test_a_missing_package_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    (tmp_path / "a.h5").touch()
    with pytest.raises(gg.GhostgridError, match=r"ghostgrid\[catalogues\]"):
        gg.read_catalogue(tmp_path / "a.h5")


def test_a_rockstar_halo_list(tmp_path, model):
    (tmp_path / "out_0.list").write_text(
        "#ID DescID Mvir Vmax Vrms Rvir X Y Z\n#a = 0.500000\n#Om = 0.3; Ol = 0.7; h = 0.500000\n"
        "#Box size: 50.000000 Mpc/h\n0 -1 5e11 150 140 160 1.5 2.5 3.5\n"
    )
    found = gg.populate(model, tmp_path / "out_0.list")
    assert (found.log_mhalo.item(), found.redshift.item(), found.volume) == pytest.approx((12, 1, 1e6))
    assert found.Z.item() == 3.5


def test_published_samples_are_read_as_they_are(samples, model):
    path = samples / "halo_catalogues/dummy_halocat_0.07812.list"
    found, plain = gg.populate(model, path), np.loadtxt(path)
    np.testing.assert_allclose(10**found.log_mhalo * 0.68, plain[:, 39])
    np.testing.assert_allclose(found.redshift, 1 / 0.07812 - 1)
    np.testing.assert_array_equal(found.z, plain[:, 19])
    assert found.rows_missing + found.rows_outside_chain == 436

    path = samples / "halo_catalogues/abacus_mini_halos_z0_slab1.h5"
    found = gg.populate(model, path, mhalo="N:1.088239739e10 Msun/h", h=0.6736, z=0)
    np.testing.assert_allclose(10**found.log_mhalo, found.N * 1.088239739e10 / 0.6736)
    assert found.x_L2com.shape == (143, 3)

    found = gg.paint(samples / "galaxy_catalogues/dustpedia_cigale_results_final_version.csv", 870, z=0)
    assert found["id"][0] == "ESO097-013"
    assert found.flux_870[0] == pytest.approx(
        gg.submm_flux(870, sfr=21.05, mstar=1.969e10, mdust=6.896e6, z=0)
    )
    assert found.rows_missing == np.isnan(found.Mdust__Msol).sum() > 0
