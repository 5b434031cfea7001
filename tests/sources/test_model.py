import dataclasses
import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from astropy import units
from astropy.cosmology import Planck18
from astropy.utils.masked import Masked

import ghostgrid as gg

MODEL = gg.Model.from_preset("literature")
R = gg.LuminosityFunction("r", at=[-22, -20, -18])
COUNTS = gg.NumberCounts(870, bins=[1, 2, 4])


def test_one_observable_is_a_labelled_array():
    result = MODEL.predict(R.replace(z=0.5))
    assert result.dims == ("magnitude",)
    assert (result.units, result.magnitude.units, result.redshift) == ("Mpc-3 mag-1", "mag", 0.5)


def test_several_are_a_dataset_with_an_axis_each():
    result = MODEL.predict({"r": R, "s870": COUNTS}, sfr_sigma=[0.2, 0.3, 0.4, 0.5], sfr_offset=0.1)
    assert dict(result.sizes) == {"sample": 4, "r_magnitude": 3, "s870_flux": 2}
    np.testing.assert_array_equal(result.s870_flux_high, [2, 4])
    np.testing.assert_array_equal(result.sfr_sigma, [0.2, 0.3, 0.4, 0.5])
    one = MODEL.with_params(sfr_sigma=0.4, sfr_offset=0.1)
    np.testing.assert_allclose(result.s870[2], one.predict(COUNTS), rtol=1e-9)


def test_results_share_nothing_with_later_ones():
    first = MODEL.predict(R)
    expected = first.copy(deep=True)
    first.values[:], first.attrs["units"], first.magnitude.attrs["units"] = 0, "other", "other"
    assert MODEL.predict(R).identical(expected)


def test_nor_do_their_samples():
    for observables in (R, [R, COUNTS]):
        first, second = (MODEL.predict(observables, sfr_sigma=values) for values in ([0.2, 0.3], [0.4, 0.5]))
        assert first.sfr_sigma.values.tolist() == [0.2, 0.3]
        assert second.sfr_sigma.values.tolist() == [0.4, 0.5]


def test_evaluator_shapes_and_order():
    joint = gg.JointLuminosityFunction(R, gg.LuminosityFunction("radio", at=[21, 22]))
    evaluate = MODEL.evaluator([joint, COUNTS], vary=["sfr_offset", "smhm_norm"], sfr_sigma=0.25)
    assert [evaluate(np.full(shape, 0.03)).shape for shape in ((2,), (1, 2), (0, 2))] == [
        (8,),
        (1, 8),
        (0, 8),
    ]
    expected = MODEL.predict(joint, sfr_offset=0.1, smhm_norm=0.04, sfr_sigma=0.25)
    np.testing.assert_allclose(evaluate([0.1, 0.04])[:6], expected.values.ravel(), rtol=1e-9)


def test_models_are_immutable_and_survive_pickle_and_json():
    model = (
        MODEL.with_params(sfr_sigma=0.25).replace(subhalos=gg.TinkerWetzel10Subhalos()).with_tolerance(1e-4)
    )
    assert (MODEL.params["sfr_sigma"], model.params["sfr_sigma"]) == (0.3, 0.25)
    with pytest.raises(TypeError):
        model.params["sfr_sigma"] = 1
    expected = model.predict(R)
    assert gg.Model.from_description(json.loads(json.dumps(model.describe()))).predict(R).identical(expected)
    assert pickle.loads(pickle.dumps(model)).predict(R).identical(expected)
    evaluate = model.evaluator([R, gg.Bias("emu", at=[1]), gg.TullyFisher(at=10, statistic="scatter")])
    np.testing.assert_array_equal(evaluate([]), pickle.loads(pickle.dumps(evaluate))([]))


def test_a_users_class_is_never_mistaken_for_a_built_in_one():
    impostor = dataclasses.make_dataclass("Bell03Radio", [], bases=(gg.relations.Bell03Radio,), frozen=True)
    with pytest.raises(gg.GhostgridError, match="pass it as model="):
        gg.Model.from_description(MODEL.replace(radio=impostor()).describe())


def test_quantities_are_converted():
    in_jansky = gg.NumberCounts(0.87 * units.mm, bins=[0.001, 0.002, 0.004] * units.Jy)
    np.testing.assert_allclose(MODEL.predict(in_jansky), MODEL.predict(COUNTS))
    np.testing.assert_allclose(gg.MassFunction(at=[1e10] * units.Msun).at, [10])
    np.testing.assert_allclose(R.replace(at=[-20] * units.ABmag).at, [-20])
    for fluxes in (xr.DataArray([0.002] * units.Jy), xr.DataArray([0.002], attrs={"units": "Jy"})):
        np.testing.assert_allclose(COUNTS.replace(at=fluxes).at, [2])
    model = MODEL.replace(smhm=gg.relations.Moster13(log_m1=1e12 * units.Msun))
    assert model.params["smhm_log_m1"] == 12


def test_a_pandas_table_is_read_by_its_names():
    evaluate = MODEL.evaluator(R, vary=["sfr_sigma", "smhm_sigma"])
    table = pd.DataFrame({"smhm_sigma": [0.2], "weight": [1.0], "sfr_sigma": [0.4]})
    np.testing.assert_array_equal(evaluate(table), evaluate([[0.4, 0.2]]))
    np.testing.assert_array_equal(evaluate(table.iloc[0]), evaluate([0.4, 0.2]))


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: gg.Model.from_preset("Literture"), "Did you mean 'literature'"),
        (lambda: MODEL.with_tolerance(0), "tolerance = 0"),
        (lambda: MODEL.with_params(sfr_sigam=0.2), "Did you mean 'sfr_sigma'"),
        (lambda: MODEL.with_params(sigma8=0.8), "Did you mean 'cosmology_sigma8'"),
        (lambda: MODEL.with_params(sfr_sigma=-1), "sfr_sigma = -1 .* from 0.005 to 2"),
        (lambda: MODEL.with_params(sfr_sigma=[0.1, 0.2]), "one number"),
        (lambda: MODEL.with_params(smhm_norm=1 * units.kg), "has the unit kg"),
        (lambda: MODEL.predict(R, z=1), "z is not a parameter. Give it to the observable"),
        (lambda: MODEL.evaluator(R, vary={"sfr_sigma", "smhm_norm"}), "in the order of the columns"),
        (lambda: MODEL.evaluator(R, vary=["sfr_sigma"])(pd.DataFrame({"sigma": [0.2]})), "column of theta"),
        (lambda: MODEL.replace(smhm=gg.relations.Moster13(sigma=20 * units.percent)), "has the unit %"),
        (lambda: COUNTS.replace(at=xr.DataArray([1.0], attrs={"units": "widgets"})), "has the unit widgets"),
        (lambda: COUNTS.replace(at=Masked([1, 2] * units.mJy, [True, False])), "masked entries"),
        (lambda: MODEL.replace(cosmology=Planck18), r"astropy's. Write Cosmology\(h="),
        (lambda: gg.Cosmology(h=70), "cosmology_h = 70"),
        (lambda: gg.Cosmology().age([1, -2]), "z = -2"),
        (lambda: gg.parameter(3.0, (0, 2)), "default = 3"),
        (lambda: gg.parameter(1.0, 2), r"bounds must be \(low, high\)"),
        (lambda: MODEL.predict(R, sfr_sigma=[0.2, np.nan]), "in row 1 is not a finite number"),
        (
            lambda: MODEL.predict(R, sfr_sigma=np.append(np.full(9000, 0.2), 3)[::-1]),
            "sfr_sigma = 3 in row 0",
        ),
        (lambda: MODEL.predict(R, sfr_sigma=[0.2], sfr_offset=[0, 0.1]), "one length"),
        (lambda: MODEL.predict(R, sfr_sigma="wide"), "must be a number"),
        (lambda: MODEL.predict("r"), "not an observable"),
        (lambda: MODEL.predict([]), "at least one"),
        (lambda: MODEL.predict([R, R.replace(z=1)]), "same name"),
        (lambda: MODEL.predict({"r": R, "r_magnitude": R}), "used twice"),
        (lambda: MODEL.evaluator(R, vary=["sfr_sigma"], sfr_sigma=0.2), "given twice"),
        (lambda: MODEL.evaluator(R, vary=["sfr_sigma"])([0.2, 0.3]), r"must be \(1,\) or \(n, 1\)"),
        (
            lambda: MODEL.evaluator(R, vary=["sfr_sigma"])(np.broadcast_to(0.2, (10**10, 1))),
            "exceed the limit",
        ),
    ],
)
def test_bad_input_is_named(action, message):
    with pytest.raises(gg.GhostgridError, match=message):
        action()


def test_every_public_name_loads_in_a_new_process():
    code = "import ghostgrid as gg; gg.relations; gg.distributions; [getattr(gg, n) for n in gg.__all__]"
    subprocess.run([sys.executable, "-c", code], check=True)
