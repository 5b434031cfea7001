"""Make the emulator of `fiducial` that ships in the package: `python -m scripts.train_preset_emulator`.

Run it after any change to the preset or to its relations. It takes about ten minutes of processor time.

One network for all the outputs is several times less accurate than one for each family of them, which needs
only the parameters that act on that family. So this trains four, and joins them.
"""

import argparse
import dataclasses
import shutil
import sys
import tempfile
from functools import reduce
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import ghostgrid as gg
from ghostgrid.arguments import Floats
from ghostgrid.emulation.emulator import Training
from ghostgrid.emulation.fitting.folds import Fit
from ghostgrid.emulation.fitting.network import Plan, fit_network
from ghostgrid.emulation.presets import PRESETS
from ghostgrid.emulation.progress import part
from ghostgrid.emulation.report import Checks, describe
from ghostgrid.emulation.surfaces.composite import AnySurface, Joined
from ghostgrid.emulation.surfaces.frame import Frame
from ghostgrid.emulation.surfaces.warp import Warp
from ghostgrid.emulation.training import calibrated
from ghostgrid.observables import Observable
from ghostgrid.tabulation.box import Box

# Parameters that move many outputs, each about five posterior deviations either way, or to its limit.
BOX = {
    "smhm_norm": (0.025, 0.039),
    "smhm_log_m1": (11.6, 11.86),
    "smhm_beta": (1.22, 1.68),
    "smhm_gamma": (0.55, 0.79),
    "smhm_sigma": (0.19, 0.31),
    "smhm_log_m1_z": (0.7, 1.6),
    "smhm_beta_z": (-1.5, -0.35),
    "passive_floor": (0.15, 0.48),
    "passive_log_mass": (10.4, 10.95),
    "sfr_offset": (-0.65, 0.0),
    "sfr_slope": (0.75, 1.2),
    "sfr_evolution": (1.2, 2.6),
    "sfr_bend": (0.0, 0.17),
    "sfr_sigma": (0.17, 0.4),
    "dust_tau0": (0.0, 0.4),
    "radio_offset": (-0.1, 0.35),
    "dustmass_offset": (0.05, 0.9),
    "dustmass_bend": (0.0, 2.0),
}
# Points are closer where the mass function falls or changes fast, so that it interpolates everywhere.
REDSHIFTS = [0, 0.06, 0.14, 0.25, 0.4, 0.55, 0.75, 1, 1.25, 1.5, 1.8, 2.15, 2.5, 3, 3.5, 4]
LOG_MASSES = np.r_[8:10:0.25, 10:10.75:0.125, 10.75:12.25:21j].round(3)
BRIGHTEST_FLUXES = {350: 100, 450: 100, 500: 100, 850: 30, 870: 30}  # mJy, by wavelength in um
TOLERANCE = 3e-4
POINTS = 32_768
CALIBRATING = 2000  # fresh points, which set the error bars
KEPT_CHECKS = 256  # of those, for `errors` and `covariance`; all would be most of the file
DECAY = 0.005


@dataclasses.dataclass(frozen=True)
class Family:
    """Outputs that share a network."""

    observables: dict[str, Observable]
    floor: float
    plan: Plan


def families() -> list[Family]:
    optical = {band: gg.LuminosityFunction(band, at=np.linspace(-25, -14, 45)) for band in "ugriz"}
    optical["K"] = gg.LuminosityFunction("K", at=np.linspace(-26, -15, 45))
    radio = gg.LuminosityFunction("radio", at=np.linspace(19, 25, 49))
    stellar = gg.MassFunction("stellar", at=LOG_MASSES, z=REDSHIFTS)
    counts = {}
    for wavelength, brightest in BRIGHTEST_FLUXES.items():
        fluxes = np.geomspace(0.1, brightest, 31)
        counts[f"s{wavelength}"] = gg.NumberCounts(wavelength, at=fluxes)
        counts[f"s{wavelength}_cumulative"] = gg.NumberCounts(wavelength, at=fluxes, cumulative=True)
    return [
        Family(optical, 1e-9, Plan(95, 5, 70_000, DECAY)),  # low enough for GAMA's brightest bins
        Family({"radio": radio}, 1e-7, Plan(63, 4, 25_000, DECAY)),
        Family({"stellar_mass": stellar}, 1e-7, Plan(63, 5, 35_000, DECAY)),
        Family(counts, 0.01, Plan(95, 5, 50_000, DECAY)),
    ]


def train(path: Path) -> gg.Emulator:
    model = gg.Model.from_preset(tolerance=TOLERANCE)
    observables = {key: item for family in families() for key, item in family.observables.items()}
    table = gg.tabulate(model, observables, gg.Sobol(BOX, POINTS), path)
    fresh = table.box.random(CALIBRATING, seed=1)
    surfaces, exact = zip(*(learn(family, model, table, fresh) for family in families()), strict=True)
    surface, points = reduce(joined, surfaces), fresh[:KEPT_CHECKS]
    truth = np.hstack(exact)[:KEPT_CHECKS]
    checks = Checks.of(points, surface(points), truth, surface.warp, surface.half_widths(points))
    fraction, exponent = np.frexp(checks.error)  # two digits of an error are enough, and compress well
    checks = dataclasses.replace(checks, error=np.ldexp(np.round(fraction * 128) / 128, exponent))
    training = Training("pca", POINTS, 0, "held-out points")
    return gg.Emulator(surface, checks, table.box, table.provenance, training)


def learn(family: Family, model: gg.Model, table: gg.Table, fresh: Floats) -> tuple[AnySurface, Floats]:
    """The family's surface over the whole box, and its exact values at the `fresh` points."""
    evaluate = model.with_tolerance(TOLERANCE / 3).evaluator(family.observables, list(BOX))
    base, moved = evaluate(fresh[0]), np.where(np.eye(len(BOX)), fresh[1], fresh[0])
    acting = [name for name, point in zip(BOX, moved, strict=True) if (evaluate(point) != base).any()]
    print(f"Training {', '.join(family.observables)} on {len(acting)} parameters", flush=True)
    frame = Frame.of_box(Box({name: BOX[name] for name in acting})).restricted(acting, list(BOX), {})
    warp = Warp.of([(family.floor, 0.0)], [evaluate.size], [1])
    with threadpool_limits(1):
        targets = warp.targets(table.values(family.observables))
        network = fit_network(frame(table.points()), targets, family.plan, 0, part(None))
    network = dataclasses.replace(network, basis=network.basis.astype(np.float32))
    fit, exact = Fit(network, np.arange(len(fresh)), network(frame(fresh))), evaluate(fresh)
    return calibrated(fit, frame, warp, fresh, exact)[0], exact


def joined(first: AnySurface, second: AnySurface) -> Joined:
    return Joined(first, second, np.arange(len(first.warp.floor) + len(second.warp.floor)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", type=Path, metavar="PATH", help="keep the table there, and resume from it")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        store = Path(scratch, "emulator.zarr")
        train(arguments.table or Path(scratch, "table.zarr")).save(store)
        shutil.move(shutil.make_archive(str(store), "zip", store), PRESETS["fiducial"])
    print(*describe(gg.validate(gg.Emulator.from_preset(), 500)), sep="\n")


if __name__ == "__main__":
    try:
        main()
    except gg.GhostgridError as error:
        sys.exit(str(error))
