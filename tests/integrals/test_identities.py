"""Relations between observables that hold for any parameters."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import simpson

import ghostgrid as gg

MODEL = gg.Model.from_preset()
LF = gg.LuminosityFunction
PRIOR = json.loads((Path(__file__).parents[1] / "reference" / "priors.json").read_text())


def draw_from_prior(n, seed):
    unit = np.random.default_rng(seed).random((len(PRIOR), n))
    columns = [
        low * (high / low) ** u if log else low + u * (high - low)
        for (low, high, *log), u in zip(PRIOR.values(), unit, strict=True)
    ]
    return np.column_stack(columns)


@pytest.mark.parametrize(("band", "seed"), [("u", 1), ("r", 2)])
def test_no_miss_of_the_tolerance_over_the_prior(band, seed):
    model, theta = gg.Model.from_preset("bull2017"), draw_from_prior(1000, seed)
    function = LF(band, at=np.arange(-25, -12.9, 0.5))
    usual, tight = (m.evaluator(function, vary=PRIOR)(theta) for m in (model, model.with_tolerance(1e-5)))
    assert (np.abs(usual - tight) / np.maximum(tight, 1e-9)).max() < 1e-3


def test_a_result_does_not_depend_on_the_rest_of_its_batch():
    evaluate = gg.Model.from_preset("bull2017").evaluator(
        [LF("u", at=[-22, -18]), LF("radio", at=[22])], vary=PRIOR
    )
    theta = draw_from_prior(70, 3)
    np.testing.assert_allclose(evaluate(theta), [evaluate(row) for row in theta], rtol=1e-9, atol=1e-18)


def test_nor_do_apparent_magnitudes_whose_residuals_differ():
    counts = gg.NumberCounts("r", at=[18, 22, 25], z=(0.1, 0.9))
    evaluate = MODEL.evaluator(counts, vary=["optical_g_sigma", "colours_length"])
    theta = [[0.25, 5.0], [0.15, 5.0], [0.4, 1.0]]
    np.testing.assert_allclose(evaluate(theta), [evaluate(row) for row in theta], rtol=1e-9)


@pytest.mark.parametrize("surveys", [("lsst",), ("s2cls",), ("s2cls", "emu"), ("emu", "mightee")])
def test_many_redshifts_agree_with_each_alone(surveys):
    edges = np.linspace(0.2, 3.8, 121)
    for many, alone in (
        ({"bins": edges}, [{"bins": edges[i : i + 2]} for i in range(0, 120, 7)]),
        ({"at": edges}, [{"at": z} for z in edges[::7]]),
    ):
        expected = [MODEL.predict(gg.RedshiftDistribution(*surveys, **one)).item() for one in alone]
        found = MODEL.predict(gg.RedshiftDistribution(*surveys, **many))[::7]
        np.testing.assert_allclose(found, expected, rtol=5e-4, atol=1e-6)


@pytest.mark.parametrize(
    ("curve", "low", "high"),
    [
        (LF("g", at=0, z=1), -23, -19),
        (LF("K", at=0), -24, -18),
        (LF("fuv", at=0, z=2), -21, -17),
        (LF("radio", at=20), 20, 23),
        (LF("halpha", at=40), 39, 42),
        (LF("ir", at=10, z=1), 9, 12),
        (gg.MassFunction("stellar", at=10, population="passive"), 8, 12),
        (gg.MassFunction("hi", at=10), 7, 10.5),
        (gg.SFRFunction(at=0), -3, 1),
        (gg.NumberCounts(652, at=1), 2, 12),
        (gg.NumberCounts("i", at=20, z=(0.3, 0.6)), 19, 24),
        (gg.NumberCounts("radio", at=1, frequency=3), 0.05, 0.2),
    ],
    ids=lambda value: getattr(value, "key", ""),
)
def test_a_density_integrates_to_its_bins_and_its_cumulative_form(curve, low, high):
    at = np.linspace(low, high, 121)
    integral = simpson(MODEL.predict(curve.replace(at=at)), x=at)
    limits = MODEL.predict(curve.replace(at=[low, high], cumulative=True)).values
    assert abs(limits[1] - limits[0]) == pytest.approx(integral, rel=1e-3)
    assert MODEL.predict(curve.replace(bins=[low, high])).item() * (high - low) == pytest.approx(
        integral, rel=1e-3
    )
    assert (limits[1] > limits[0]) == (curve.variable.units == "mag")


@pytest.mark.parametrize(
    "model",
    [MODEL, gg.Model.from_preset("bull2017").with_params(dust_beta=0.5)],
    ids=["fiducial", "bull2017"],
)
def test_marginals_of_the_joint_function(model):
    r, radio = LF("r", at=[-22, -20, -17], population="star_forming"), LF("radio", at=[20.5, 22, 23])
    everything = np.linspace(15, 26, 221)
    joint = model.predict(gg.JointLuminosityFunction(r, radio.replace(at=everything)))
    np.testing.assert_allclose(joint.integrate("log_luminosity"), model.predict(r), rtol=1e-3)
    joint = model.predict(gg.JointLuminosityFunction(r.replace(at=np.linspace(-32, 0, 641)), radio))
    np.testing.assert_allclose(joint.integrate("magnitude"), model.predict(radio), rtol=1e-3)


def test_correlation_leaves_each_band_unchanged():
    r = LF("r", at=[-23, -20, -17])
    for model in (MODEL, MODEL.replace(colours=None)):
        diagram = model.predict(gg.ColourMagnitude("g", "r", magnitude=r.at, colour=np.arange(-3, 4, 0.025)))
        np.testing.assert_allclose(diagram.integrate("colour"), model.predict(r), rtol=1e-3)


def test_a_match_is_a_share_of_all_galaxies():
    r, any_radio = LF("r", at=[-22, -19], cumulative=True), LF("radio", at=[10], cumulative=True)
    star_forming = MODEL.predict(r.replace(population="star_forming")) / MODEL.predict(r)
    np.testing.assert_allclose(
        MODEL.predict(gg.CrossMatchFraction(r, any_radio))[:, 0], star_forming, rtol=1e-3
    )


def test_populations_add_up_and_absent_ones_are_zero():
    for function in (LF("i", at=[-22, -18], z=[0, 2]), gg.MassFunction(bins=[9, 10, 11], z=3)):
        np.testing.assert_allclose(
            sum(map(MODEL.predict, function.parts())), MODEL.predict(function), rtol=1e-3
        )
    assert not MODEL.predict(LF("radio", at=[21], population="passive")).any()
    assert not MODEL.predict(gg.NumberCounts(870, at=[1], population="passive")).any()


def test_order_repeats_and_number_of_points_do_not_matter():
    at = np.random.default_rng(0).permutation(np.tile(np.linspace(-24, -15, 400), 2))
    values = MODEL.predict(LF("r", at=at)).values
    np.testing.assert_allclose(values[:5], MODEL.predict(LF("r", at=at[:5])), rtol=1e-3)


def test_several_redshifts_and_observables_land_in_their_own_places():
    z, offsets = [0.0, 2.0, 1.0], [-0.4, 0.1]
    observables = {
        "r": LF("r", at=[-22, -19], z=z),
        "radio": LF("radio", at=[21, 22, 23], z=z),
        "k": LF("K", at=[-22], z=1),
    }
    together = MODEL.predict(observables, sfr_offset=offsets)
    for key in ("r", "radio"):
        for i, redshift in enumerate(z):
            apart = MODEL.with_params(sfr_offset=offsets[1]).predict(observables[key].replace(z=redshift))
            np.testing.assert_allclose(together[key][1, i], apart, rtol=1e-3)


@pytest.mark.parametrize(
    "observable",
    [
        LF("r", at=[-22], z=1),
        gg.NumberCounts(870, at=[3]),
        gg.Bias("emu", bins=[1, 1.2]),
        gg.NumberDensity("lsst", at=[0.5, 1]),
    ],
    ids=lambda observable: observable.key,
)
def test_cosmology_varies_like_any_other_parameter(observable):
    values = {"cosmology_h": [0.6, 0.75], "cosmology_sigma8": [0.9, 0.7], "cosmology_omega_m": [0.25, 0.4]}
    batch = MODEL.predict(observable, **values)
    for i in range(2):
        one = MODEL.with_params(**{name: pair[i] for name, pair in values.items()}).predict(observable)
        np.testing.assert_allclose(batch[i], one, rtol=1e-6)
    assert (abs(batch[0] / batch[1] - 1) > 0.01).all()


@pytest.mark.parametrize(
    ("pdf", "low", "high"),
    [
        (gg.ConditionalPDF("log_mstar", at=10, log_mhalo=[11.5, 13], z=[0, 2]), 6, 14),
        (gg.ConditionalPDF("log_sfr", at=0, log_mstar=[9, 11], z=1), -6, 5),
        (gg.ConditionalPDF("u", at=0, log_mstar=[9, 11], log_sfr=[-1, 1]), -32, -8),
        (gg.ConditionalPDF("K", at=0, log_mstar=10.5, log_sfr=[-1.5, -0.5, 0.5]), -26, -17),
        (gg.ConditionalPDF("log_mdust", at=8, log_mstar=10, log_sfr=1, z=2), 5, 11),
        (gg.ConditionalPDF(500, at=0, log_mstar=10, log_sfr=[1, 2], z=2), -3, 3),
    ],
    ids=lambda value: getattr(value, "key", ""),
)
def test_a_conditional_pdf_integrates_to_its_cdf(pdf, low, high):
    pdf = pdf.replace(at=np.linspace(low, high, 2001))
    integral = MODEL.predict(pdf).cumulative_integrate(pdf.variable.name)
    np.testing.assert_allclose(integral, MODEL.predict(pdf.replace(cumulative=True)), atol=3e-4)
    np.testing.assert_allclose(integral[..., -1], 1, atol=1e-6)


def test_the_flux_pdf_has_the_scatter_of_dust_mass_and_flux():
    pdf = gg.Model.from_preset("literature").predict(
        gg.ConditionalPDF(870, at=np.linspace(-2, 2, 801), log_mstar=10.7, log_sfr=1.873, z=2)
    )
    mean = (pdf * pdf.log_flux).integrate("log_flux").item()
    assert 10**mean == pytest.approx(0.93, abs=0.01)
    assert (pdf * (pdf.log_flux - mean) ** 2).integrate("log_flux").item() == pytest.approx(
        0.061**2 + (0.65 * 0.2) ** 2
    )


@pytest.mark.parametrize(
    ("model", "observable", "message"),
    [
        (gg.Model.from_preset("bull2017"), LF("r", at=-20, z=0.1), "z = 0.1 is not allowed.*only at z = 0"),
        (gg.Model.from_preset("bull2017"), LF("K", at=-20), "kband slot is empty"),
        (MODEL, LF("r", at=-20, z=6.5), "z = 6.5 is not allowed"),
        (MODEL, gg.MassFunction("hi", at=9, z=0.5), "hi relation.*only at z = 0"),
        (MODEL, gg.TullyFisher(at=10, z=1), "velocity relation"),
        (
            MODEL,
            gg.ConditionalMassFunction(at=9, log_mhalo=(12, 13), members="satellite"),
            "subhalos slot is empty",
        ),
        (MODEL, gg.PassiveFraction(at=14, z=6), "undefined at log_mstar = 14"),
        (
            MODEL,
            gg.ConditionalPDF("radio", at=21, log_mstar=10, log_sfr=0, population="passive"),
            "No passive galaxy",
        ),
        (MODEL, gg.ConditionalPDF("log_mmol", at=9, log_mstar=10, log_sfr=0), "no scatter"),
        (MODEL, gg.Output("theirs"), "cannot predict"),
    ],
)
def test_what_a_model_cannot_answer_is_refused(model, observable, message):
    with pytest.raises(gg.GhostgridError, match=message):
        model.predict(observable)


def test_no_miss_in_the_corners_where_dust_sweeps_galaxies_past_a_point():
    model, theta = gg.Model.from_preset("bull2017"), draw_from_prior(60, 4)
    for name, value in {"sfr_alpha": 0.5, "sfr_beta": 1.4, "sfr_sigma": 0.9, "dust_disk": 0.1}.items():
        theta[:, list(PRIOR).index(name)] = value
    joint = gg.JointLuminosityFunction(LF("r", at=np.arange(-25, -12.9)), LF("radio", at=[20]))
    usual, tight = (m.evaluator(joint, vary=PRIOR)(theta) for m in (model, model.with_tolerance(1e-5)))
    assert (np.abs(usual - tight) / np.maximum(tight, 1e-9)).max() < 1e-3


def test_differential_line_counts_meet_the_tolerance():
    counts = gg.NumberCounts("halpha", at=np.logspace(-17, -13, 20))
    np.testing.assert_allclose(
        MODEL.predict(counts), MODEL.with_tolerance(1e-5).predict(counts), rtol=1e-3, atol=1e8
    )


@pytest.mark.parametrize("limit", [15, 16, 22])
def test_a_deep_survey_holds_all_of_a_shallow_one_however_few(limit):
    deep = gg.Survey("deep", "K", limit=27, area=1, z=(0, 1))
    shallow = gg.Survey("shallow", "r", limit=limit, area=1, z=(0, 1))
    both, alone = (MODEL.predict(gg.NumberDensity(*each, at=0.4)) for each in ((deep, shallow), (shallow,)))
    np.testing.assert_allclose(both, alone, rtol=5e-4)
