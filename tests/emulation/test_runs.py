import astropy.units as u
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import ghostgrid as gg
from tests.emulation.toys import RIDGE_BOX, ridges, runs_of

RANDOM = np.random.default_rng(0)
FEEDBACK, YIELD = RANDOM.uniform(0, 1, 60), 10 ** RANDOM.uniform(-2, 0, 60)
MASSES = np.array([9.0, 9.5, 10.0])


def smf(feedback, metal_yield):
    return np.exp(-np.multiply.outer(feedback, MASSES - 8)) * np.asarray(metal_yield)[..., None]


def write_csv(path, header="run,Feedback,yield,smf_9,smf_9.5,smf_10", separator=",", title=""):
    rows = np.column_stack([np.arange(60), FEEDBACK, YIELD, smf(FEEDBACK, YIELD)]).tolist()
    rows[4][4] = ""
    lines = [title, header.replace(",", separator), *(separator.join(map(str, row)) for row in rows)]
    path.write_text("\n".join(lines))
    return path


def from_csv(folder, **form):
    return gg.Runs.from_csv(write_csv(folder / "runs.csv", **form), ["feedback", "yield"], ["smf"])


def from_dataset(_):
    variables = {"smf": (("mass", "run"), smf(FEEDBACK, YIELD).T), "feedback": ("run", FEEDBACK)}
    dataset = xr.Dataset(variables, {"mass": MASSES, "yield": ("run", YIELD)})
    return gg.Runs.from_dataset(dataset, ["feedback", "yield"])


def from_arrays(_):
    parameters = {"feedback": FEEDBACK, "yield": YIELD, "h": np.full(60, 0.7)}
    return gg.Runs.from_arrays(parameters, {gg.Output("smf", at={"mass": MASSES}): smf(FEEDBACK, YIELD)})


@pytest.mark.parametrize(
    "read",
    [from_csv, from_dataset, from_arrays, lambda folder: from_csv(folder, separator=";", title="My runs\n")],
)
def test_every_form_gives_the_closed_form(read, tmp_path):
    emulator = gg.Emulator.fit(read(tmp_path))
    values = emulator.predict("smf", **{"feedback": 0.4, "yield": 0.1})
    np.testing.assert_allclose(values, smf(0.4, 0.1), 1e-4)
    np.testing.assert_array_equal(values[values.dims[0]], MASSES)
    assert emulator.box.log.tolist() == [False, True]
    assert gg.validate(emulator).attrs["method"] == "cross-validation"


def test_repeated_runs_are_averaged_and_data_frames_are_read():
    frame = pd.DataFrame({"f": FEEDBACK, "m": YIELD, "y": FEEDBACK + YIELD})
    repeated = pd.concat(
        [frame.assign(y=frame.y + 1), frame.assign(y=np.nan), frame.assign(y=frame.y - 1)[::-1]]
    )
    runs = gg.Runs.from_arrays(repeated[["f", "m"]], repeated[["y"]])
    np.testing.assert_allclose(np.column_stack([runs.points, runs.values["y"][:, 0]]), frame)
    with pytest.raises(gg.GhostgridError, match="different indexes"):
        gg.Runs.from_arrays(frame[["f", "m"]], frame[["y"]][::-1])


def test_a_constant_column_is_held_fixed():
    emulator, point = gg.Emulator.fit(from_arrays(None)), {"feedback": 0.4, "yield": 0.1}
    xr.testing.assert_allclose(emulator.predict("smf", h=0.7, **point), emulator.predict("smf", **point))
    with pytest.raises(gg.GhostgridError, match="holds it fixed"):
        emulator.predict("smf", h=0.68, **point)


@pytest.mark.parametrize(("method", "n", "bound"), [("pca", 2048, 0.02), ("gp", 150, 0.15)])
def test_missing_bins_are_learnt_from_the_other_runs_and_cross_validation_is_honest(method, n, bound):
    def with_gaps(theta):
        return np.where(np.random.default_rng(1).random((len(theta), 5)) < 0.2, np.nan, ridges(theta))

    emulator = gg.Emulator.fit(runs_of(with_gaps, RIDGE_BOX, n), method)
    fresh = gg.validate(emulator, model=ridges).attrs["p95"]
    assert fresh < bound
    assert 0.6 < gg.validate(emulator).attrs["p95"] / fresh < 1.8


@pytest.mark.parametrize("method", ["pca", "gp"])
def test_noisy_runs_are_smoothed(method):
    noisy = smf(FEEDBACK, YIELD) * np.exp(np.random.default_rng(2).normal(0, 0.05, (60, 3)))
    emulator = gg.Emulator.fit(gg.Runs.from_arrays({"f": FEEDBACK, "y": YIELD}, {"smf": noisy}), method)
    assert gg.validate(emulator, 200, lambda theta: smf(*theta.T)).attrs["median"] < 0.015


@pytest.mark.parametrize(
    ("parameters", "outputs", "message"),
    [
        ({"a": FEEDBACK, "b": YIELD[:5]}, {"y": YIELD}, "one value for each run"),
        ({"a": FEEDBACK * np.nan}, {"y": YIELD}, "finite"),
        ({"a": np.ones(60)}, {"y": YIELD}, "No parameter differs"),
        ({"a": FEEDBACK}, {"y": np.ones((3, 60))}, "a row for each run"),
        ({"a": FEEDBACK}, {"a": YIELD}, "rename"),
        ({"a": FEEDBACK}, {"y": YIELD * np.inf}, "infinite"),
        ({"a": FEEDBACK}, {gg.MassFunction(at=[10]): -YIELD}, "not as logarithms"),
        ({"a": FEEDBACK}, {"y": np.where(FEEDBACK < 0.05, 1, np.nan)}, "'y' has a value in only"),
        ({"a": FEEDBACK}, {"y": YIELD * 1e300}, "rescale"),
        ({"a": FEEDBACK.round()}, {"y": YIELD}, "2 points are too few"),
        ({"a": FEEDBACK, "b": YIELD, "c": 1 - 2 * FEEDBACK}, {"y": YIELD}, "a and c move together"),
        ({"a": FEEDBACK * u.km}, {"y": YIELD}, "a has the unit km"),
        ({"a": np.repeat([0, 1], 30), "b": np.tile(np.arange(30), 2)}, {"y": YIELD}, "only 2 values of a"),
    ],
)
def test_refuses_arrays(parameters, outputs, message):
    with pytest.raises(gg.GhostgridError, match=message):
        gg.Emulator.fit(gg.Runs.from_arrays(parameters, outputs))


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("run,feedbak,yield,a,b,c", "Did you mean 'feedbak'"),
        ("feedback,feedback,yield,a,b,c", "two columns"),
        ("run,feedback,yield,smf_9,smf_9.0,smf_10", "clashes"),
        ("run,a,yield,b,feedback,c", "line 7: feedback has no value"),
        ("", "needs a header"),
    ],
)
def test_refuses_files(header, message, tmp_path):
    with pytest.raises(gg.GhostgridError, match=message):
        from_csv(tmp_path, header=header)


def test_the_covariance_of_an_output_with_negative_values_is_fractional():
    def magnitudes(theta):
        return np.sin(6 * theta[:, :1] * theta[:, 1:]) * [1, 0.5] + [-20, 30]

    emulator = gg.Emulator.fit(runs_of(magnitudes, dict.fromkeys("ab", (0, 1)), 60))
    points = emulator.box.random(2000, 0)
    values = emulator.evaluator()(points)
    errors = values - magnitudes(points)
    claimed = emulator.covariance().values * np.outer(values[0], values[0])
    held_out = emulator.errors()["error"].values * emulator.surface.warp.scale
    np.testing.assert_allclose(claimed, held_out.T @ held_out / len(held_out), 0.15)
    assert claimed[0, 1] > 0 < (errors[:, 0] * errors[:, 1]).mean()


def test_the_unit_of_a_parameter_in_a_dataset_is_not_stripped():
    with pytest.raises(gg.GhostgridError, match="a has the unit km"):
        gg.Runs.from_dataset(xr.Dataset({"a": ("run", FEEDBACK * u.km), "y": ("run", YIELD)}), "a")
