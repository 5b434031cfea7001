"""Every public function of catalogues and measurements answers a wrong argument with a GhostgridError."""

import json

import astropy.units as u
import numpy as np
import pytest

import ghostgrid as gg

MODEL, DATA = gg.Model.from_preset(), gg.load_data("gama-r-fit")
HALOS = {"log_mhalo": np.linspace(11, 13, 300), "z": 1.0}
GALAXIES = gg.populate(MODEL, HALOS)
R = gg.LuminosityFunction("r", bins=[-22, -21], z=1)
REFIT = gg.fit_submm(GALAXIES, 870)
FLUX = {
    "wavelength": 870,
    "sfr": np.ones(2),
    "mstar": np.full(2, 1e10),
    "mdust": np.full(2, 1e8),
    "z": np.ones(2),
}
TABLE = {
    "path": "lf.csv",
    "kind": "luminosity_function",
    "band": "r",
    "z": 0,
    "x": "M",
    "y": "phi",
    "width": 0,
}
TABLE |= {"log_y": False, "h": 1, "per": "mag", "magnitudes": "AB"}

CALLS = {  # a function, a call that works, and its other arguments
    "populate": (
        gg.populate,
        {"model": MODEL, "halos": HALOS},
        "seed columns wavelengths mhalo z mass_unit h",
    ),
    "draw_halos": (gg.draw_halos, {"model": MODEL, "min_log_mhalo": 12, "volume": 1e3}, "z seed area"),
    "paint": (gg.paint, {"galaxies": GALAXIES}, "wavelengths relation scatter seed sfr z dust_to_metals"),
    "submm_flux": (gg.submm_flux, FLUX, "relation"),
    "histogram": (
        gg.histogram,
        {"catalogue": GALAXIES, "observable": R, "volume": 1},
        "covers dz cosmology columns",
    ),
    "fit_submm": (gg.fit_submm, {"galaxies": GALAXIES, "wavelength": 870}, "flux equation"),
    "fit_optical": (gg.fit_optical, {"galaxies": GALAXIES}, "magnitudes"),
    "samples": (REFIT.samples, {}, "n seed"),
    "save": (REFIT.save, {"path": "refit.json"}, ""),
    "read_catalogue": (gg.read_catalogue, {"path": "lf.csv"}, "table columns"),
    "write_catalogue": (gg.write_catalogue, {"catalogue": HALOS, "path": "a.csv"}, "progress"),
    "load_data": (gg.load_data, {"name": "gama-r-fit"}, "h"),
    "compare": (lambda source, data: gg.compare(source, data), {"source": MODEL, "data": DATA}, ""),
    "chi_squared": (DATA.chi_squared, {"prediction": DATA.values, "floor_dex": 0.1}, ""),
    "scaled": (DATA.scaled, {"factor": 2}, ""),
    "read_data": (
        gg.read_data,
        TABLE,
        "error errors_as covariance limit_sigma log_x x_scale where missing name",
    ),
}
WRONG = (np.nan, np.inf, -99.5, 2 * u.s, np.full((3, 3), -1.0), object())


@pytest.mark.parametrize("name", CALLS)
def test_wrong_arguments_are_refused(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lf.csv").write_text("M,phi\n-22,1e-4\n-21,1e-3\n")
    function, good, others = CALLS[name]
    for argument in (*good, *others.split()):
        for value in WRONG:
            if argument != "missing" or value is not WRONG[2]:
                with pytest.raises(gg.GhostgridError):
                    function(**good | {argument: value})
    function(**good)


def test_a_velocity_is_not_taken_for_a_redshift():
    with pytest.raises(gg.GhostgridError, match="a redshift has none"):
        gg.populate(MODEL, {"log_mhalo": [12], "z": [3] * u.km / u.s})


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda content: content["fields"].pop("beta"), "lacks 'beta'"),
        (lambda content: content["fields"].update(wavelengths=[np.nan]), "wavelengths = nan"),
        (lambda content: content.update(relation="powerlaw"), "Did you mean 'PowerLawFlux'"),
        (lambda content: content.update(format=2), "upgrade"),
    ],
)
def test_an_edited_refit_is_refused(tmp_path, edit, message):
    REFIT.save(tmp_path / "a.json")
    edit(content := json.loads((tmp_path / "a.json").read_text()))
    (tmp_path / "a.json").write_text(json.dumps(content))
    with pytest.raises(gg.GhostgridError, match=message):
        gg.Refit.load(tmp_path / "a.json")
