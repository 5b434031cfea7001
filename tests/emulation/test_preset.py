"""The ready emulator. After a change to `fiducial`, run scripts/train_preset_emulator.py again."""

import numpy as np
import pytest
import xarray as xr

import ghostgrid as gg
from ghostgrid.emulation.presets import PRESETS
from scripts import train_preset_emulator as script


@pytest.fixture(scope="module")
def ready():
    return gg.Emulator.from_preset()


def errors(ready, wanted, points):
    """Against today's preset, where that is above the floor; and whether each is within the 95% interval."""
    exact = gg.Model.from_preset(tolerance=2e-4).evaluator(wanted, ready.box.names)(points)
    low, high = (end.evaluator(wanted)(points) for end in ready.interval_sources(0.95))
    above = exact > ready.predict(wanted).attrs["floor"]
    return np.abs(ready.evaluator(wanted)(points) / exact - 1)[above], ((low <= exact) & (exact <= high))[
        above
    ]


def test_is_of_todays_preset_and_script(ready):
    model = gg.Model.from_preset()
    assert dict(ready.params) == dict(model.params)
    assert ready.provenance.source["components"] == model.describe()["components"]
    assert ready.box == gg.Sobol(script.BOX, 16).box
    assert ready.observables == {k: v for family in script.families() for k, v in family.observables.items()}
    assert PRESETS["fiducial"].stat().st_size < 2.1e6


def test_matches_quadrature_on_fresh_points(ready):
    report = gg.validate(ready, 100, gg.Model.from_preset(), seed=7)
    assert report.attrs["p95"] < 0.003
    assert 0.63 < report.attrs["coverage68"] < 0.75 and 0.92 < report.attrs["coverage95"] < 0.98
    for key in ready.observables:
        assert np.nanpercentile(abs(report["error"][:, report["output"] == key]), 95) < 0.005, key


@pytest.mark.parametrize("key", ["u", "r", "K", "radio", "stellar_mass", "s450", "s870_cumulative"])
def test_matches_quadrature_between_its_points(ready, key):
    stored, random = ready.observables[key], np.random.default_rng(0)
    at = np.interp(np.linspace(0, 1, 24), np.linspace(0, 1, len(stored.at)), stored.at)
    stored = stored.replace(z=random.uniform(0, 4, 5)) if key == "stellar_mass" else stored
    for wanted in [stored.replace(at=at), *([] if stored.cumulative else [stored.replace(bins=at[::2])])]:
        error, covered = errors(ready, wanted, ready.box.random(40, random))
        assert np.percentile(error, 95) < 0.005
        assert covered.mean() > 0.88


def test_answers_everywhere_along_its_axes(ready):
    for key, stored in ready.observables.items():
        options = {"z": np.linspace(0, 4, 101)} if key == "stellar_mass" else {}
        at = np.interp(np.linspace(0, 1, 200), np.linspace(0, 1, len(stored.at)), stored.at)
        assert np.isfinite(ready.predict(stored.replace(at=at, **options))).all()


def test_the_box_holds_the_posterior_with_room(ready):
    samples = gg.fiducial_samples()
    for name, limits in ready.box.ranges.items():
        middle, spread, allowed = (
            samples[name].mean(),
            samples[name].std(),
            gg.Model.from_preset().parameters[name],
        )
        assert limits.low <= max(middle - 4 * spread, allowed.low) and limits.low <= samples[name].min()
        assert limits.high >= min(middle + 4 * spread, allowed.high) and limits.high >= samples[name].max()


def test_outputs_of_several_networks_come_in_the_order_asked(ready, tmp_path):
    keys, point = ["s870", "r", "stellar_mass", "radio", "u"], ready.box.random(1, 0)[0]
    for make in (ready.evaluator, ready.jacobian, ready.interval_sources()[1].evaluator):
        np.testing.assert_allclose(
            make(keys)(point), np.concatenate([make(key)(point) for key in keys]), 1e-9
        )
    assert not ready.jacobian("r", ["radio_offset", "sfr_evolution"])([0.1, 2.0]).any()
    ready.save(tmp_path)
    xr.testing.assert_identical(gg.open(tmp_path).predict(), ready.predict())


def test_fits_binned_data(ready):
    data = gg.Likelihood("gama-r-fit", floor=0.04)
    exact, emulated = (
        gg.Posterior(s, [data], {"smhm_norm": (0.028, 0.036)}) for s in (gg.Model.from_preset(), ready)
    )
    assert emulated([0.031]) == pytest.approx(exact([0.031]), 0.03, 0.3)


def test_refuses_other_presets():
    with pytest.raises(gg.GhostgridError, match="Choose from: fiducial"):
        gg.Emulator.from_preset("literature")
