"""Emulators of the real chain."""

import numpy as np
import pytest

import ghostgrid as gg

R = gg.LuminosityFunction("r", at=[-22.5, -21, -19], z=[0, 0.5, 1])
RADIO = gg.LuminosityFunction("radio", at=[21, 22])
OBSERVABLES = {
    "r": R,
    "joint": gg.JointLuminosityFunction(R.replace(z=0), RADIO),
    "counts": gg.NumberCounts(870, at=[1, 5], cumulative=True),
    "sfrd": gg.CosmicDensity("sfr", z=2),
}


@pytest.fixture(scope="module")
def model():
    return gg.Model.from_preset("literature")


@pytest.fixture(scope="module")
def table(model, tmp_path_factory):
    design = gg.Sobol({"sfr_offset": (-0.2, 0.2), "smhm_norm": gg.LogUniform(0.03, 0.045)}, 64)
    return gg.tabulate(model, OBSERVABLES, design, tmp_path_factory.mktemp("chain"), workers=1)


@pytest.mark.parametrize("method", ["pca", "gp"])
def test_an_emulator_stands_in_for_its_model(model, table, method, tmp_path):
    gg.Emulator.fit(table, method).save(tmp_path)
    emulator = gg.open(tmp_path)
    assert len(emulator.surface.warp.owner) == emulator.evaluator().size + R.size  # r is two populations
    report = gg.validate(emulator, 40)
    assert report.attrs["p95"] < 2e-3
    for wanted in (R.replace(z=0.5, at=[-19, -21]), *OBSERVABLES.values()):
        got, exact = emulator.predict(wanted, sfr_offset=0.1), model.predict(wanted, sfr_offset=0.1)
        assert got.dims == exact.dims
        np.testing.assert_allclose(got, exact, 3e-3, 1e-8)
    with pytest.raises(gg.GhostgridError, match="holds it fixed"):
        emulator.predict("r", sfr_sigma=0.25)
    held = emulator.evaluator("r", ["sfr_sigma", "sfr_offset"])([model.params["sfr_sigma"], 0.1])
    np.testing.assert_allclose(held, emulator.evaluator("r", ["sfr_offset"])([0.1]))
    with pytest.raises(gg.GhostgridError, match="sfr_sigma"):
        emulator.jacobian("r", ["sfr_sigma"])


def test_a_model_can_be_explored_too(model):
    box = {"sfr_offset": (-0.2, 0.2), "dustmass_offset": (-0.2, 0.2)}
    np.testing.assert_allclose(
        gg.sensitivity(model, RADIO, box, n=128)["radio"][1].T, [[1, 0]] * 2, atol=0.05
    )
    with pytest.raises(gg.GhostgridError, match="box="):
        gg.sweep(model, RADIO)
