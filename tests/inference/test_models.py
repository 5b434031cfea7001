"""Fits through real models, tables and emulators."""

import dataclasses

import numpy as np
import pytest

import ghostgrid as gg
from tests.inference.toys import measured

MODEL = gg.Model.from_preset("literature")
SMF = gg.MassFunction(bins=np.linspace(9, 11.5, 11))
PRIORS = {"smhm_norm": (0.025, 0.045, "log"), "smhm_log_m1": (11.4, 11.8)}


@pytest.fixture(scope="module")
def data():
    values = MODEL.predict(SMF).values
    return measured(values, 0.05 * values, SMF)


@pytest.fixture(scope="module")
def moments(data):
    """The posterior's means and widths, summed on a grid."""
    posterior = gg.Posterior(MODEL, data, PRIORS)
    grid = np.stack(np.meshgrid(np.linspace(0.03, 0.04, 61), np.linspace(11.5, 11.68, 61)), -1).reshape(-1, 2)
    weights = np.exp(posterior(grid))
    mean = np.average(grid, axis=0, weights=weights)
    return mean, np.sqrt(np.average((grid - mean) ** 2, axis=0, weights=weights))


@pytest.fixture(scope="module")
def emulator(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "smf.zarr"
    return gg.Emulator.fit(gg.tabulate(MODEL, {"smf": SMF}, gg.Sobol(PRIORS, 128), path, workers=1))


@pytest.mark.parametrize("kind", ["model", "emulator", "table"])
def test_every_source_gives_the_exact_posterior(kind, data, moments, emulator, tmp_path):
    source = MODEL if kind == "model" else emulator
    if kind == "table":
        grid = gg.Grid(
            {"smhm_norm": np.geomspace(0.025, 0.045, 9), "smhm_log_m1": np.linspace(11.4, 11.8, 9)}
        )
        points = gg.MassFunction(at=np.linspace(9, 11.5, 51))
        source = gg.tabulate(MODEL, {"smf": points}, grid, tmp_path / "grid.zarr", workers=1)
    chains = gg.fit(gg.Posterior(source, data, PRIORS), starts=2, samples=3000)
    assert chains.setup["method"] == ("tempered" if kind == "table" else "emulated")
    assert chains.record["trainings"] == (kind == "model")
    np.testing.assert_allclose((chains.flat.mean(axis=0) - moments[0]) / moments[1], 0, atol=0.1)
    np.testing.assert_allclose(chains.flat.std(axis=0), moments[1], rtol=0.06)
    assert gg.check(chains, data, n=100).p_values["chi_squared"] > 0.5


def test_an_emulators_own_covariance_is_added_to_the_datas(emulator):
    values = emulator.predict("smf", smhm_norm=0.035, smhm_log_m1=11.6).values
    fractional = emulator.covariance().values
    errors = np.sqrt(fractional.diagonal()) * values
    posterior = gg.Posterior(emulator, measured(values, errors, SMF), PRIORS)
    difference = emulator.evaluator()([0.03501, 11.6]) - values
    covariance = np.diag(errors**2) + fractional * np.outer(values, values)
    expected = difference @ np.linalg.solve(covariance, difference)
    assert posterior.chi_squared([0.03501, 11.6]) == pytest.approx(expected, rel=1e-5)
    assert expected < 0.9 * np.square(difference / errors).sum()


def test_an_emulator_of_other_bins_is_refused(emulator):
    with pytest.raises(gg.GhostgridError, match="does not hold NumberCounts"):
        gg.Posterior(emulator, "stach-870", PRIORS)


def test_a_tables_points_are_not_averaged_where_bins_are_weighted(tmp_path):
    points, binned = gg.PassiveFraction(at=np.linspace(9, 12, 31)), gg.PassiveFraction(bins=[10, 11, 12])
    grid = gg.Grid({"smhm_norm": np.linspace(0.03, 0.04, 4)})
    table = gg.tabulate(MODEL, points, grid, tmp_path / "grid.zarr", workers=1)
    with pytest.raises(gg.GhostgridError, match="PassiveFraction"):
        gg.Posterior(table, measured([0.4, 0.8], 0.05, binned), {"smhm_norm": (0.03, 0.04)})


def test_where_a_built_in_relation_is_undefined_has_no_probability():
    early = gg.MassFunction(bins=[8, 8.5, 9], z=4)
    values = MODEL.predict(early).values
    posterior = gg.Posterior(MODEL, measured(values, 2 * values, early), {"smhm_norm_z": (-0.06, -0.02)})
    assert np.isinf(posterior([[-0.025], [-0.05], [-0.03]])).tolist() == [False, True, False]
    chains = gg.fit(posterior, starts=4, samples=200, chains=16)
    assert -0.0351 / 0.8 < chains.flat.min() < -0.043
    assert "undefined" in chains.describe()[-1]


@dataclasses.dataclass(frozen=True)
class Faulty(gg.Relation):
    shift: float = gg.parameter(1.0, (-2, 2))

    def distribution(self, log_mhalo):
        return gg.distributions.Normal(log_mhalo - 2 + np.log10(self.shift), 0.2)


def test_a_fault_in_a_users_relation_is_not_hidden(data):
    with pytest.raises(gg.GhostgridError, match="The smhm relation, Faulty"):
        gg.fit(gg.Posterior(MODEL.replace(smhm=Faulty()), data, {"smhm_shift": (-1, 2)}))
