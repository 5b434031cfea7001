"""The experiment of Lu et al. (2012): fit the K band alone, then check what else that posterior predicts.

    python -m scripts.lu_experiment [FOLDER]

The paper's model is semi-analytic and ours is empirical, so only the procedure is the same.
"""

import argparse
import math
import sys
from pathlib import Path

import ghostgrid as gg
from ghostgrid import plotting
from ghostgrid.cli.outputs import console
from ghostgrid.cli.outputs.files import ReportFolder, image

PRIORS = {
    "smhm_norm": (0.03, 0.06, "log"),
    "smhm_log_m1": (11.2, 12.2),
    "smhm_beta": (0.9, 2.0),
    "smhm_gamma": (0.4, 1.0),
    "smhm_sigma": (0.1, 0.35),
    "kband_log_ratio": gg.Gaussian(-0.2, 0.1),
    # The K band says nothing of these, so their priors pass into the predictions.
    "sfr_offset": gg.Gaussian(0.0, 0.15),
    "hi_log_fraction": gg.Gaussian(0.55, 0.15),
    "incompleteness": (0.0, 0.2),
}
# The paper's break, M_K - 5 log h = -21 in Vega magnitudes, for h = 0.67 and in AB.
INCOMPLETE_BEYOND = -21 + 5 * math.log10(0.67) + 1.81
CHECKED = ["zwaan-hi", "moustakas-smf", "muzzin-smf-z1.0-1.5", "muzzin-smf-z2.0-2.5", "driver-sfr-density"]
FLOOR = 0.05  # dex
FILES = ("corner.png", "checks.png", "schechter.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", default="lu-experiment", type=Path)
    folder = ReportFolder(parser.parse_args().folder)
    folder.check(FILES)
    k_band = gg.Likelihood(gg.load_data("gama-K"), floor=0.03, incomplete_beyond=INCOMPLETE_BEYOND)
    posterior = gg.Posterior(gg.Model.from_preset("literature"), k_band, PRIORS)
    with console.progress("Fitting the K band") as update:
        chains = gg.fit(posterior, folder.path / "chains.zarr", progress=update)
    print(*chains.describe(), "", sep="\n")

    data = [k_band, *(gg.Likelihood(gg.load_data(name), log=True, floor=FLOOR) for name in CHECKED)]
    checks = [gg.check(chains, likelihood) for likelihood in data]
    print(*checks, sep="\n")
    figures = (plotting.plot_corner(chains), plotting.plot_checks(checks), plotting.plot_schechter(checks))
    folder.write(dict(zip(FILES, map(image, figures), strict=True)))
    print(f"\nThe chains and plots are in {folder.path}.")


if __name__ == "__main__":
    try:
        main()
    except gg.GhostgridError as error:
        sys.exit(str(error))
