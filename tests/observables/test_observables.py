import json
import pickle

import numpy as np
import pytest
from astropy import units

import ghostgrid as gg
from ghostgrid.observables import KINDS, from_dict, to_dict

LF = gg.LuminosityFunction
R, RADIO = LF("r", bins=[-22, -21, -19], z=[0, 1]), LF("radio", at=[21, 22, 23], z=[0, 1], cumulative=True)
EXAMPLES = [
    R,
    gg.MassFunction("hi", at=[9], population="passive"),
    gg.SFRFunction(at=[0, 1]),
    gg.JointLuminosityFunction(R, RADIO),
    gg.CrossMatchFraction(R, RADIO),
    gg.NumberCounts("radio", at=[1], frequency=3),
    gg.CosmicDensity("stellar", z=1, min_log_mstar=8),
    gg.ConditionalPDF(870, at=[0, 1], log_mstar=[9, 10], log_sfr=0),
    gg.ConditionalMassFunction(at=[10], log_mhalo=(12, 13)),
    gg.PassiveFraction(bins=[[9, 11], [10, 12]]),
    gg.TullyFisher(at=[10], statistic="scatter"),
    gg.MassSFRPlane(log_mstar=[9, 10], log_sfr=[0]),
    gg.ColourMagnitude("g", "r", magnitude=[-20], colour=[0.5, 0.6]),
    gg.RedshiftDistribution("lsst", "euclid"),
    gg.NumberDensity(gg.Survey("Mine", 500, limit=3, area=2, z=(1, 2)), at=[1.5]),
    gg.Bias("emu", bins=[0, 1, 2]),
    gg.Output("theirs", at={"x": [1, 2], "y": [3]}),
]


@pytest.mark.parametrize("observable", EXAMPLES, ids=lambda observable: observable.kind)
def test_is_a_value_that_survives_json_and_pickle(observable):
    for copy in (
        from_dict(json.loads(json.dumps(to_dict(observable)))),
        pickle.loads(pickle.dumps(observable)),
    ):
        assert (copy, hash(copy), copy.identity) == (observable, hash(observable), observable.identity)
    assert [other == observable for other in EXAMPLES].count(True) == 1
    assert observable.key.isidentifier()
    assert KINDS[observable.kind] is type(observable)
    for unit in (observable.units, *(axis.units for axis in observable.axes)):
        units.Unit(unit)


def test_keeps_its_own_copy_of_the_points():
    at = np.array([-21.0, -20.0])
    function = LF("r", at=at)
    at[0] = 0
    assert function.at[0] == -21
    with pytest.raises(ValueError, match="read-only"):
        function.at[0] = 0
    with pytest.raises(AttributeError):
        function.z = 1


def test_identity_ignores_only_the_coordinates():
    assert RADIO.replace(at=[20], z=3).identity == RADIO.identity
    for change in ({"cumulative": False}, {"population": "passive"}, {"band": "ir", "at": [10]}):
        assert RADIO.replace(**change).identity != RADIO.identity
    assert R.replace(bins=[-23, -20, -19]).identity != R.identity


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: LF("R", at=[-20]), "Did you mean 'r'"),
        (lambda: LF("r"), "either at= .* or bins="),
        (lambda: LF("r", at=[]), "1 to 100,000 values"),
        (lambda: LF("r", at=[[-20, -19]]), "1-D"),
        (lambda: LF("r", at=[-20, np.nan]), "nan is not allowed"),
        (lambda: LF("r", at=[18]), "absolute AB magnitude"),
        (lambda: LF("radio", at=[1e22]), "log luminosity"),
        (lambda: LF("r", at=[-20], z=-1), "z .* = -1"),
        (lambda: LF("r", bins=[-19, -20]), "increasing"),
        (lambda: LF("r", bins=[-20, -19], cumulative=True), "not averaged over bins"),
        (lambda: LF("r", at=[-20], cumulative="no"), "True or False"),
        (lambda: LF("r", at=[-20], population="star-forming"), "Did you mean 'star_forming'"),
        (lambda: LF("r", at=np.full(10**5, -20), z=np.zeros(10**3)), "limit is 20,000,000"),
        (lambda: LF("r", at=[1] * units.m), "has the unit m"),
        (lambda: gg.NumberCounts(250, at=[1]), "from 345 to 870"),
        (lambda: gg.NumberCounts(870, at=[0]), "flux density"),
        (lambda: gg.NumberCounts(870, at=[1], z=2), "range of redshift"),
        (lambda: gg.NumberCounts("u", at=[20], z=(0, 2)), "sees 1181 Angstrom.*ends by 1.28"),
        (lambda: gg.NumberCounts("K", at=[20], frequency=1), "only to the band 'radio'"),
        (lambda: gg.JointLuminosityFunction(R, R), "two different tracers"),
        (lambda: gg.JointLuminosityFunction(R, RADIO.replace(z=0)), "same redshift"),
        (lambda: gg.CrossMatchFraction(RADIO, R), "cumulative=True"),
        (lambda: gg.ConditionalPDF("r", at=[-20], log_mstar=10), "log_mstar and log_sfr"),
        (lambda: gg.Bias("euclid", bins=[0.5, 1]), "covers only 0.9 to 1.8"),
        (lambda: gg.Bias("euclid", gg.Survey.from_preset("emu").replace(z=(2, 3))), "no redshifts in common"),
        (lambda: gg.Bias("lsts"), "Did you mean 'lsst'"),
        (lambda: gg.Survey("wide", "r", limit=25, area=1e5, z=(0, 1)), "area"),
        (lambda: from_dict({"kind": "luminosity_function", "bnad": "r"}), "Did you mean 'band'"),
    ],
)
def test_bad_options_are_named(make, message):
    with pytest.raises(gg.GhostgridError, match=message):
        make()
