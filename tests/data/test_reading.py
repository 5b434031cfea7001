import math

import numpy as np
import pytest

import ghostgrid as gg

MAGNITUDES = np.array([-22.0, -21.5, -21.0, -20.5])
PHI = np.array([1e-4, 1e-3, 4e-3, 8e-3])
LF = {"kind": "luminosity_function", "band": "r", "z": 0, "x": "M", "width": 0.5, "magnitudes": "AB"}
PLAIN = LF | {"y": "phi", "error": "err", "log_y": False, "h": 0.67, "per": "mag"}
SMF = {"kind": "mass_function", "z": 1, "x": "M", "width": 0, "y": "phi", "log_y": False, "h": 0.67}


@pytest.fixture
def read(tmp_path):
    def read(columns=None, **options):
        columns = {"M": MAGNITUDES, "phi": PHI, "err": 0.1 * PHI} | (columns or {})
        path = tmp_path / "mine.csv"
        np.savetxt(path, np.column_stack(list(columns.values())), delimiter=",", header=",".join(columns))
        return gg.read_data(path, **{key: value for key, value in options.items() if value is not None})

    return read


def assert_plain(data):
    assert data.observable.band == "r"
    np.testing.assert_allclose(data.points, MAGNITUDES)
    np.testing.assert_allclose(data.observable.bins, MAGNITUDES[:, None] + [-0.25, 0.25])
    np.testing.assert_allclose(data.values, PHI)
    np.testing.assert_allclose([data.error_low, data.error_high], [0.1 * PHI] * 2)


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({}, {}),
        ({}, {"x": 0, "y": "PHI", "error": 2}),
        ({"phi": PHI / 2, "err": PHI / 20}, {"per": "bin"}),
        ({"phi": PHI / 2, "err": PHI / 20}, {"per": 0.5}),
        ({"phi": PHI * 2.5, "err": PHI / 4}, {"per": "dex"}),
        ({"phi": PHI * 1e3, "err": PHI * 100}, {"y_scale": 1e-3}),
        (
            {"M": MAGNITUDES - 5 * math.log10(0.67), "phi": PHI / 0.67**3, "err": 0.1 * PHI / 0.67**3},
            {"h": 1},
        ),
        ({"M": MAGNITUDES - 0.16}, {"magnitudes": 0.16}),
        ({"a": MAGNITUDES + 0.25, "b": MAGNITUDES - 0.25}, {"x": ["a", "b"], "width": None}),
        ({"err": [0.1] * 4}, {"errors_as": "fraction"}),
        ({"a": 0.9 * PHI, "b": 1.1 * PHI}, {"error": ["a", "b"], "errors_as": "limits"}),
        (
            {"phi": np.log10(PHI), "a": [math.log10(0.9)] * 4, "b": [math.log10(1.1)] * 4},
            {"error": ["a", "b"], "errors_as": "dex", "log_y": True},
        ),
    ],
)
def test_every_convention_gives_the_same_measurement(read, columns, options):
    assert_plain(read(columns, **PLAIN | options))


@pytest.mark.parametrize("kind", ["fits", "ascii.ecsv", "ascii.mrt"])
def test_astronomers_formats_whatever_they_are_called(tmp_path, kind):
    table = pytest.importorskip("astropy.table").Table({"id": list("abcd"), "M": MAGNITUDES, "phi": PHI})
    table["err"] = (0.1 * PHI).round(9)
    table.write(tmp_path / "table.txt", format=kind)
    assert_plain(gg.read_data(tmp_path / "table.txt", **PLAIN))


def test_a_damaged_fits_file_is_named(tmp_path):
    pytest.importorskip("astropy")
    (tmp_path / "lf.fits").write_text("nothing of the kind")
    with pytest.raises(gg.GhostgridError, match="cannot be read as FITS"):
        gg.read_data(tmp_path / "lf.fits", **PLAIN)


def test_every_undeclared_convention_is_listed_at_once(read):
    with pytest.raises(gg.GhostgridError, match=r"z \(.*h \(.*per \(.*magnitudes \(.*log_y \(.*width \("):
        read(kind="luminosity_function", band="r", x="M", y="phi")
    with pytest.raises(gg.GhostgridError, match=r"imf \(.*errors_as \("):
        read(**SMF | {"per": "dex", "log_y": True, "error": "err"})


def test_imf_vega_and_units_of_the_axis(read):
    masses = {"M": [9.0, 10, 11, 11.5]}
    smf = read(masses, **SMF, per="ln", imf="Salpeter")
    np.testing.assert_allclose(10**smf.observable.at, 0.61 * 10 ** np.array(masses["M"]))
    np.testing.assert_allclose(smf.values, PHI * math.log(10))
    density = read(
        {"M": [0.0, 1, 2, 3]},
        kind="cosmic_density",
        quantity="sfr",
        x="M",
        y="phi",
        log_y=False,
        h=0.7,
        imf="salpeter",
    )
    np.testing.assert_allclose(density.values, PHI * 0.63 * 0.67 / 0.7)
    vega = read(**PLAIN | {"band": "K", "magnitudes": "Vega"})
    np.testing.assert_allclose(vega.observable.axes[0].values, MAGNITUDES + 1.81)
    in_erg = read({"M": [28.0, 29, 30, 31]}, **PLAIN | {"band": "radio", "magnitudes": None, "x_scale": 1e-7})
    np.testing.assert_allclose(in_erg.observable.axes[0].values, [21, 22, 23, 24])
    np.testing.assert_allclose(in_erg.values, 2.5 * PHI)


def test_counts_per_dex_keep_the_number_in_each_bin(read):
    options = {"kind": "number_counts", "band": 870, "x": "M", "y": "phi", "log_y": False, "per": "dex"}
    counts = read({"M": [0.0, 0.2, 0.4, 0.6]}, **options, width=0.2, log_x=True)
    np.testing.assert_allclose(counts.values * np.diff(counts.observable.bins)[:, 0], 0.2 * PHI)


def test_cuts_blanks_and_empty_bins_are_dropped_from_the_covariance_too(read, tmp_path):
    covariance = np.outer(PHI, PHI) * (0.01 + 0.01 * np.eye(4))
    np.savetxt(tmp_path / "cov.txt", covariance)
    options = PLAIN | {"error": None, "covariance": tmp_path / "cov.txt", "per": "bin", "missing": -99}
    for columns, where in (
        ({"phi": [0, *PHI[1:]]}, None),
        ({"phi": [-99, *PHI[1:]]}, None),
        ({}, {"M": [-21.5, 0]}),
    ):
        data = read(columns, **options, where=where)
        np.testing.assert_allclose(data.covariance, 4 * covariance[1:, 1:])
        np.testing.assert_allclose(data.select([0, 2]).covariance, 4 * covariance[1::2, 1::2])
    difference = 0.1 * data.values
    assert data.chi_squared(1.1 * data.values) == pytest.approx(
        difference @ np.linalg.solve(data.covariance, difference)
    )


def test_upper_limits_and_counts(read):
    data = read({"limit": [1, 0, 0, 0], "err": [0, *PHI[1:]]}, **PLAIN, upper_limit="limit", limit_sigma=3)
    assert data.chi_squared(data.values) == pytest.approx(9)
    counted = read({"n": [0, 1, 10, 100]}, **LF, counts="n", volume=1e4, h=1)
    assert counted.upper_limits.tolist() == [True, False, False, False]
    np.testing.assert_allclose(counted.values * counted.exposure, [1.841, 1, 10, 100], rtol=1e-3)
    np.testing.assert_allclose(counted.exposure, 0.5 * 1e4 / 0.67**3)
    np.testing.assert_allclose((counted.error_high * counted.exposure)[1:3], [2.3, 4.27], rtol=0.01)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"phi": np.log10(PHI)}, {}, "line 2: y is negative"),
        ({"phi": [1, 2, -99, 3]}, {"log_y": True, "errors_as": "dex"}, "line 4: a value looks like a filler"),
        ({"err": [1, 0, 1, 1]}, {}, "line 3: its error is missing or zero"),
        ({"M": [-22, -21, -22, -21]}, {}, "x repeats an earlier row's"),
        ({"z": [0, np.nan, 0, 0]}, {"where": {"z": 0}}, "line 3: z has no value"),
        ({}, {"y": "density"}, "Unknown column"),
        ({}, {"imf": "kroupa"}, "imf has no bearing"),
        ({}, {"magnitudes": "Vega"}, "No Vega zero point"),
        ({}, {"h": 70}, "h = 70 is not allowed"),
        ({}, {"where": {"M": 3}}, "has 0 filled rows"),
        ({}, {"covariance": np.ones((4, 4)), "error": None}, "not symmetric and positive definite"),
        ({}, {"z": [0, 1]}, "at one redshift"),
        ({}, {"band": "radio", "z": -1}, "redshift.* = -1 is not allowed"),
        ({}, {"colour": "red"}, "Unknown option"),
    ],
)
def test_mistakes_are_named(read, columns, options, message):
    with pytest.raises(gg.GhostgridError, match=message):
        read(columns, **PLAIN | options)


def test_a_surveys_own_file_reads_as_load_data_gives_it(real_files):
    from ghostgrid.data.surveys import upstream

    options = LF | {"x": 0, "y": 1, "error": 2, "log_y": False, "h": 1, "per": 0.5}
    own, known = gg.read_data(upstream.GAMA["r"].fetch(), **options).select(slice(-3)), gg.load_data("gama-r")
    np.testing.assert_allclose(own.observable.bins, known.observable.bins)
    np.testing.assert_allclose([own.values, own.error_low], [known.values, known.error_low])
