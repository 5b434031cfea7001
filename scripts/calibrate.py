"""Fit the `fiducial` preset to all tracers at once, by least squares: `python -m scripts.calibrate`.

Prints how well each data set is matched. With --write it replaces ghostgrid/physics/fiducial.py.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

import ghostgrid as gg
from ghostgrid.arguments import Floats
from ghostgrid.data import DATASETS
from ghostgrid.physics import fiducial

# Each free parameter's start, and the width of a Gaussian prior that holds it near there where the data
# say little. The starts are `literature`'s values but for those given.
FREE: dict[str, tuple[float | None, float]] = {
    "smhm_norm": (None, 0.01),
    "smhm_log_m1": (None, 0.2),
    "smhm_beta": (None, 0.2),
    "smhm_gamma": (None, 0.1),
    "smhm_sigma": (0.2, 0.03),
    "smhm_norm_z": (None, 0.01),
    "smhm_log_m1_z": (None, 0.4),
    "smhm_beta_z": (None, 0.4),
    "smhm_gamma_z": (None, 0.2),
    "passive_floor": (None, 0.1),
    "passive_floor_z": (None, 1.0),
    "passive_log_mass": (None, 0.2),
    "passive_log_mass_z": (None, 0.2),
    "passive_log_mass_z2": (None, 0.05),
    "passive_width": (None, 0.3),
    "sfr_offset": (None, 0.3),
    "sfr_slope": (None, 0.15),
    "sfr_evolution": (None, 0.5),
    "sfr_bend": (None, 0.15),
    "sfr_sigma": (None, 0.03),
    "sfr_burst_boost": (None, 1.0),
    "sfr_burst_share": (None, 0.005),
    "sfr_passive_offset": (None, 0.3),
    "dust_tau0": (0.3, 0.2),
    "dust_beta": (0.7, 0.3),
    "dust_disk": (1.5, 0.5),
    "dust_kappa": (0.0002, 0.0002),
    **{f"optical_{band}_c0": (None, 0.3) for band in "ugriz"},
    "radio_offset": (None, 0.1),
    "dustmass_offset": (None, 0.2),
    "dustmass_sigma": (None, 0.04),
}


def error_floors() -> dict[str, float]:
    """Data sets, and the systematic error in dex that is added to each."""
    floors = {f"gama-{band}": 0.04 for band in "ugriz"} | {"mauch-radio": 0.03}
    floors |= {name: 0.10 for name in DATASETS if name.startswith("moustakas")}
    floors |= {name: 0.15 for name in DATASETS if name.startswith("muzzin")}
    # Single-dish counts include blends, so they weigh less than ALMA's.
    return floors | {"driver-sfr-density": 0.06, "stach-870": 0.04, "geach-850": 0.20}


class Objective:
    """Residuals in dex over their errors, then those of the priors, for a batch of parameter sets."""

    def __init__(self) -> None:
        self.model = gg.Model.from_preset("literature", tolerance=1e-4).replace(
            radio=gg.relations.Delvecchio21Radio()
        )
        self.start = np.array(
            [self.model.params[name] if start is None else start for name, (start, _) in FREE.items()]
        )
        self.width = np.array([width for _, width in FREE.values()])
        floors = error_floors()
        self.data = {name: gg.load_data(name) for name in floors}
        self.evaluate = self.model.evaluator([data.observable for data in self.data.values()], vary=FREE)
        self.observed = np.concatenate([data.values for data in self.data.values()])
        self.errors = np.concatenate(
            [
                np.hypot(np.log10(1 + 0.5 * (data.error_low + data.error_high) / data.values), floors[name])
                for name, data in self.data.items()
            ]
        )

    def offsets(self, theta: Floats) -> Floats:
        return np.log10((self.evaluate(theta) + 1e-12) / self.observed)

    def residuals(self, theta: Floats) -> Floats:
        scaled = self.offsets(theta) / self.errors
        # Beyond two sigma a point pulls no harder, so that one stray galaxy cannot bend a relation.
        softened = scaled * np.sqrt(2 / (1 + np.sqrt(1 + (scaled / 2) ** 2)))
        return np.concatenate([softened, (theta - self.start) / self.width], axis=-1)

    def jacobian(self, theta: Floats) -> Floats:
        steps = 0.003 * self.width * np.where(theta + 0.003 * self.width > self.evaluate.bounds[:, 1], -1, 1)
        rows = self.residuals(np.vstack([theta, theta + np.diag(steps)]))
        return ((rows[1:] - rows[0]) / steps[:, None]).T


def report(objective: Objective, theta: Floats) -> None:
    groups: dict[str, list[float]] = {}
    ends = np.cumsum([len(data) for data in objective.data.values()])
    for name, offsets in zip(objective.data, np.split(objective.offsets(theta), ends[:-1]), strict=True):
        groups.setdefault(name.partition("-smf")[0], []).extend(np.abs(offsets))
    print("| data | points | median offset, dex |\n|---|---|---|")
    for name, values in groups.items():
        print(f"| {name} | {len(values)} | {np.median(values):.3f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="replace the preset's values with the fit")
    write = parser.parse_args().write
    objective = Objective()
    fit = least_squares(
        objective.residuals,
        objective.start,
        objective.jacobian,
        objective.evaluate.bounds.T,
        x_scale=objective.width,
        ftol=1e-6,
    )
    values = {name: float(f"{value:.5g}") for name, value in zip(FREE, fit.x, strict=True)}
    report(objective, np.array(list(values.values())))
    lines = "".join(f'    "{name}": {value},\n' for name, value in values.items())
    text = f'"""{fiducial.__doc__}"""\n\nFIDUCIAL = {{\n{lines}}}\n'
    if write:
        Path(fiducial.__file__).write_text(text)
    print(f"\n{text}")


if __name__ == "__main__":
    main()
