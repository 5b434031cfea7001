"""The chi-squared values of Bull (2017), with and without the three slips of its fit.

The fit took GAMA's densities per 0.5 mag as per mag, scaled the radio luminosities by (h / 0.7)^2
instead of (h / 0.7)^-2, and reversed the sign of the residual in Barlow's likelihood.
"""

import math
from pathlib import Path

import numpy as np

import ghostgrid as gg
from ghostgrid.arguments import Floats
from scripts.papers.common import Rows

HALOS = Path(__file__).parents[2] / "tests/reference/halo_mass_function.csv"
PAPER = {"u": 161.0, "g": 49.2, "r": 156.0, "i": 85.0, "z": 34.1, "radio": 30.1}
DATA = {band: f"gama-{band}" for band in "ugriz"} | {"radio": "mauch-radio"}
RADIO_SLIP = 4 * math.log10(0.67 / 0.7)  # dex, in luminosity


def optical(model: gg.Model, band: str, slips: bool) -> float:
    """Eq. 22. Like the paper, it takes the model at the centres of the bins."""
    data = gg.load_data(DATA[band])
    predicted = model.predict(gg.LuminosityFunction(band, at=data.points))
    # Halving the data and their errors is the same as doubling the model.
    return float(data.chi_squared(predicted * (2 if slips else 1)))


def radio(model: gg.Model, slips: bool) -> float:
    """Eqs. 24 and 25: Barlow's series for asymmetric errors, in the logarithm of the density."""
    data = gg.load_data(DATA["radio"])
    log_power = data.points + (RADIO_SLIP if slips else 0)
    offsets = data.offsets(model.predict(gg.LuminosityFunction("radio", at=log_power)))
    below, above = -np.log10(1 - data.error_low / data.values), np.log10(1 + data.error_high / data.values)
    return barlow(-offsets if slips else offsets, below, above)


def barlow(residual: Floats, below: Floats, above: Floats) -> float:
    x = 2 * residual / (above + below)
    skew = x * (above - below) / (above + below)
    return float(np.sum(x**2 * (1 - 2 * skew + 5 * skew**2)))


def recomputed(slips: bool) -> dict[str, float]:
    model = gg.Model.from_preset("bull2017", tolerance=1e-5).replace(halos=gg.TabulatedHalos.from_file(HALOS))
    return {band: optical(model, band, slips) for band in "ugriz"} | {"radio": radio(model, slips)}


def table() -> Rows:
    rows = {"the paper": PAPER, "with its slips": recomputed(True), "without them": recomputed(False)}
    return [
        ["chi-squared", *DATA],
        ["points", *(len(gg.load_data(name)) for name in DATA.values())],
        *([name, *(f"{value:.1f}" for value in row.values())] for name, row in rows.items()),
    ]
