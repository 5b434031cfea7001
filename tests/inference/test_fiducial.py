import numpy as np
import pytest

import ghostgrid as gg
from ghostgrid.physics.fiducial import FIDUCIAL
from scripts import calibrate


def test_the_preset_meets_its_goals(real_files):
    offsets = calibrate.offsets(gg.Model.from_preset(), list(calibrate.FLOORS))
    assert {name for name, goal in calibrate.GOALS.items() if np.median(offsets[name]) > goal} == set()


def test_the_shipped_samples_belong_to_the_calibration_as_it_now_stands(real_files):
    """It fails when a relation or a data set has changed since `python -m scripts.calibrate --write`."""
    posterior, samples = calibrate.posterior(), gg.fiducial_samples(100)
    assert tuple(samples) == tuple(FIDUCIAL) == posterior.names
    drop = posterior(list(FIDUCIAL.values())) - posterior(np.column_stack(list(samples.values())))
    assert drop.min() > 0
    assert drop.mean() == pytest.approx(len(FIDUCIAL) / 2, rel=0.15)


def test_the_samples_give_bands_about_the_preset_to_its_highest_redshift():
    model, smf = gg.Model.from_preset(), gg.MassFunction(at=[9.5, 10.5], z=[0, 6])
    low, high = model.predict(smf, **gg.fiducial_samples()).quantile([0.025, 0.975], "sample").values
    assert (low < model.predict(smf).values).all()
    assert (model.predict(smf).values < high).all()
    assert (high / low)[0].max() < 1.3
