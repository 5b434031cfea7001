"""Fit the `fiducial` preset to all tracers at once: `python -m scripts.calibrate`.

Prints how well each data set is matched, fitted or not. With --write it replaces the preset's values and
the posterior samples that ship with it. docs/calibration.md explains the choices.
"""

import argparse
import dataclasses
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np

import ghostgrid as gg
from ghostgrid.cli.outputs import console
from ghostgrid.data import DATASETS
from ghostgrid.inference import fiducial as shipped
from ghostgrid.physics import fiducial

# The mean and width of each Gaussian prior. A mean of None is the published value, as in `literature`.
PRIORS: dict[str, tuple[float | None, float]] = {
    "smhm_norm": (None, 0.005),
    "smhm_log_m1": (None, 0.2),
    "smhm_beta": (None, 0.15),
    "smhm_gamma": (None, 0.06),
    "smhm_sigma": (0.2, 0.015),
    "smhm_norm_z": (None, 0.007),
    "smhm_log_m1_z": (None, 0.35),
    "smhm_beta_z": (None, 0.25),
    "smhm_gamma_z": (None, 0.2),
    "passive_floor": (None, 0.1),
    "passive_floor_z": (None, 1.0),
    "passive_log_mass": (None, 0.2),
    "passive_log_mass_z": (None, 0.2),
    "passive_log_mass_z2": (None, 0.05),
    "passive_width": (None, 0.2),
    "sfr_offset": (None, 0.2),
    "sfr_slope": (None, 0.1),
    "sfr_evolution": (None, 0.4),
    "sfr_bend": (None, 0.15),
    "sfr_sigma": (None, 0.03),
    "sfr_burst_boost": (None, 1.0),
    "sfr_burst_share": (None, 0.004),
    "sfr_passive_offset": (None, 0.2),
    "dust_tau0": (0.3, 0.15),
    "dust_beta": (0.5, 0.2),
    "dust_disk": (1.5, 0.4),
    "dust_kappa": (0.0002, 0.0001),
    **{f"optical_{band}_c0": (None, 0.3) for band in "ugriz"},
    "kband_log_ratio": (None, 0.15),
    "kband_passive_offset": (0.1, 0.08),
    "kband_slope": (None, 0.05),
    "radio_offset": (None, 0.1),
    "radio_mass_slope": (None, 0.04),
    "halpha_offset": (None, 0.05),
    "uvir_ir_offset": (None, 0.1),
    "hi_log_fraction": (None, 0.15),
    "hi_slope": (None, 0.08),
    "hi_sigma": (None, 0.05),
    "dustmass_offset": (None, 0.25),
    "dustmass_bend": (0.3, 0.4),
    "dustmass_sigma": (None, 0.04),
}
BY_TYPE = [name for name in DATASETS if "-smf" in name and name.endswith(("-star-forming", "-passive"))]
# The error in dex that is added to each bin, for what the quoted errors and the model leave out.
FLOORS = {
    **{f"gama-{band}": 0.04 for band in "ugrizK"},
    "mauch-radio": 0.03,
    **{name: 0.10 if name.startswith("moustakas") else 0.15 for name in BY_TYPE},
    "driver-sfr-density": 0.06,
    "zwaan-hi": 0.06,
    "gunawardhana-halpha": 0.30,
    "sanders-ir": 0.10,
    "stach-870": 0.0,
    "stach-870-cumulative": 0.0,
}
# Of the cumulative counts only the last is independent of their differences. The faintest infrared bin is
# three galaxies in the Local Supercluster.
CUTS = {"stach-870-cumulative": slice(-1, None), "sanders-ir": slice(1, None)}
PREDICTED = ["driver-stellar-density", *(f"driver-{band}-counts" for band in "ugriK"), "as2uds-redshifts"]
# The largest median |log10(model / data)| that the preset may have.
GOALS = dict.fromkeys([*(f"gama-{band}" for band in "ugrizK"), "mauch-radio"], 0.05) | dict.fromkeys(
    ["moustakas", "muzzin", "zwaan-hi", "driver-sfr-density", "stach-870"], 0.10
)
OPTIONS = {"chains": 32, "starts": 2}  # the priors leave one mode
STUDENT = 4  # degrees of freedom: a bin that holds one stray galaxy must not bend a relation
SHIPPED_SAMPLES = 500
STACH_AREA = 0.96  # deg^2
DIGITS = 5


def posterior() -> gg.Posterior:
    model = gg.Model.from_preset("literature").replace(radio=gg.relations.Delvecchio21Radio())
    priors = {}
    for name, (mean, sigma) in PRIORS.items():
        known = model.parameters[name]
        priors[name] = gg.Gaussian(known.value if mean is None else mean, sigma, known.low, known.high)
    return gg.Posterior(model, [likelihood(name) for name in FLOORS], priors)


def likelihood(name: str) -> gg.Likelihood:
    data = gg.load_data(name).select(CUTS.get(name, slice(None)))
    if not name.startswith("stach"):
        return gg.Likelihood(data, log=True, floor=FLOORS[name], student=STUDENT)
    # The brightest sub-mm bins hold a few sources, which only Poisson's own form lets rule out many more.
    edges = data.observable.axes[0].edges
    exposure = STACH_AREA * (np.ones(1) if edges is None else np.diff(edges)[:, 0])
    return gg.Likelihood(dataclasses.replace(data, exposure=exposure), "poisson")


def offsets(model: gg.Model, names: list[str]) -> dict[str, np.ndarray]:
    """|log10(model / data)| in every bin, with the stellar mass functions of one survey together."""
    groups: dict[str, list[float]] = {}
    for name in names:
        data = gg.load_data(name).select(CUTS.get(name, slice(None)))
        groups.setdefault(name.partition("-smf")[0], []).extend(data.offsets(model.predict(data.observable)))
    return {name: np.abs(values) for name, values in groups.items()}


def report(model: gg.Model) -> None:
    for heading, names in (("fitted", list(FLOORS)), ("predicted", PREDICTED)):
        print(f"\n| {heading} | points | median offset, dex |\n|---|---|---|")
        for name, values in offsets(model, names).items():
            print(f"| {name} | {len(values)} | {np.median(values):.3f} |")


def write(values: Mapping[str, float], samples: Mapping[str, np.ndarray]) -> None:
    lines = "".join(f'    "{name}": {value},\n' for name, value in values.items())
    Path(fiducial.__file__).write_text(f'"""{fiducial.__doc__}"""\n\nFIDUCIAL = {{\n{lines}}}\n')
    table = np.column_stack(list(samples.values()))
    np.savetxt(shipped.SAMPLES, table, f"%.{DIGITS}g", ",", header=",".join(samples), comments="")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="replace the preset's values and samples")
    parser.add_argument("--chains", metavar="PATH", help="keep the chains there, and resume from it")
    arguments = parser.parse_args()
    with console.progress("Calibrating") as update:
        chains = gg.fit(posterior(), arguments.chains, progress=update, **OPTIONS)
    print(chains.summary().to_pandas().to_string(float_format="{:.4g}".format), *chains.describe(), sep="\n")
    values = {name: float(f"{value:.{DIGITS}g}") for name, value in chains.best_fit.items()}
    report(gg.Model.from_description(chains.setup["model"]).with_params(**values))
    if arguments.write:
        write(values, chains.draw(SHIPPED_SAMPLES))


if __name__ == "__main__":
    try:
        main()
    except gg.GhostgridError as error:
        sys.exit(str(error))
