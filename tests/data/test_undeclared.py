"""What would change the numbers is declared or refused, never assumed."""

import numpy as np
import pytest
from astropy.table import Table

import ghostgrid as gg

R = {"band": "r", "z": 0, "x": "M", "width": 0, "y": "phi", "error": "err", "log_y": False}
R |= {"h": 0.67, "per": "mag", "magnitudes": "AB"}


def read(tmp_path, text, kind="luminosity_function", **options):
    (tmp_path / "table.csv").write_text(text)
    return gg.read_data(tmp_path / "table.csv", kind, **options)


def test_data_in_another_hubble_constant_are_refused():
    model, data = gg.Model.from_preset().with_params(cosmology_h=0.8), gg.load_data("gama-r-fit")
    for use in (
        lambda: gg.compare(model, data),
        lambda: gg.fisher(model, data, ["smhm_norm"], floor_dex=0.1),
        lambda: gg.Posterior(model, gg.Likelihood(data, floor=0.1), {"smhm_norm": (0.02, 0.05)}),
    ):
        with pytest.raises(
            gg.GhostgridError, match="converted to h = 0.67, but the model has cosmology_h = 0.8"
        ):
            use()
    assert gg.compare(model, gg.load_data("gama-r-fit", h=0.8)).median_offset < 0.3


@pytest.mark.parametrize(
    ("kind", "band", "missing"),
    [
        ("luminosity_function", "halpha", "dust"),
        ("number_counts", 870, "log_x"),
        ("number_counts", "radio", "frequency"),
    ],
)
def test_conventions_without_a_default(tmp_path, kind, band, missing):
    with pytest.raises(gg.GhostgridError, match=f"Declare the conventions.*{missing} "):
        read(tmp_path, "x,y\n1,2\n", kind, band=band, x="x", y="y")


def test_a_zero_with_an_error_is_a_non_detection(tmp_path):
    data = read(tmp_path, "M,phi,err\n-24,0,0\n-23,0,1e-6\n-22,1e-4,1e-5\n", **R)
    np.testing.assert_allclose(data.residuals([2e-6, 1.1e-4]), [2, 1])


def test_flags_of_upper_limits(tmp_path):
    text, options = (
        "M,phi,err,u\n-23,1e-5,1e-6,{}\n-22,1e-4,1e-5,{}\n",
        R | {"upper_limit": "u", "limit_sigma": 1},
    )
    assert read(tmp_path, text.format(True, False), **options).upper_limits.tolist() == [True, False]
    with pytest.raises(gg.GhostgridError, match="line 3: a value looks like a filler"):
        read(tmp_path, text.format(1, -99), **options)


@pytest.mark.parametrize("units", ["mag,Mpc-3,Mpc-3", "[AB],[1],[1]", "-,-,-"])
def test_a_row_of_units(tmp_path, units):
    assert read(tmp_path, f"M,phi,err\n{units}\n-22,1e-4,1e-5\n", **R).values == [1e-4]


def test_fillers_with_decimals(tmp_path):
    options = R | {"log_y": True, "error": None}
    Table({"M": np.float32([-21, -20]), "phi": np.float32([-2, -99.9])}).write(tmp_path / "a.fits")
    assert gg.read_data(tmp_path / "a.fits", "luminosity_function", missing=-99.9, **options).values == [0.01]
    for filler, message in ((-99.99, "looks like a filler"), (99, "too large for a logarithm")):
        with pytest.raises(gg.GhostgridError, match=f"line 3: .*{message}"):
            read(tmp_path, f"M,phi\n-21,-2\n-20,{filler}\n", **options)


def test_comments_copied_from_another_format_leave_a_file_text(tmp_path):
    comments = "# SIMPLE  = T\n# Byte-by-byte Description of file\n"
    assert read(tmp_path, comments + "M,phi,err\n-22,1e-4,1e-5\n", **R).values == [1e-4]


def test_a_width_that_would_make_bins_overlap(tmp_path):
    with pytest.raises(gg.GhostgridError, match="width is 0.5, but the centres are 0.25 apart"):
        read(tmp_path, "M,phi,err\n-22,1e-4,1e-5\n-21.75,2e-4,1e-5\n", **R | {"width": 0.5})
