"""The quantities that can lie along an axis. Ranges are wide, and only catch a wrong unit."""

from ghostgrid.observables.base import Variable
from ghostgrid.physics.domain import LOG_MHALO_RANGE, LOG_MSTAR_RANGE, MAGNITUDE_BANDS
from ghostgrid.physics.tracers import TRACERS

LOG_MHALO = Variable("log_mhalo", "dex(solMass)", "log halo mass", *LOG_MHALO_RANGE)
LOG_MSTAR = Variable("log_mstar", "dex(solMass)", "log stellar mass", *LOG_MSTAR_RANGE)
LOG_SFR = Variable("log_sfr", "dex(solMass / yr)", "log star-formation rate", -20.0, 10.0)
FLUX = Variable("flux", "mJy", "flux density", 1e-8, 1e6, logarithmic=True)
LOG_FLUX = Variable("log_flux", "dex(mJy)", "log flux density", -15.0, 8.0)


def _variable(tracer: str, name: str, low: float, high: float) -> Variable:
    return Variable(name, TRACERS[tracer].unit, TRACERS[tracer].description, low, high)


BANDS = {band: _variable(band, "magnitude", -40.0, 5.0) for band in MAGNITUDE_BANDS} | {
    "radio": _variable("radio", "log_luminosity", 5.0, 32.0),
    "halpha": _variable("halpha", "log_luminosity", 25.0, 50.0),
    "ir": _variable("ir", "log_luminosity", -10.0, 17.0),
}

MASSES = {
    "stellar": LOG_MSTAR,
    "hi": _variable("log_mhi", "log_mhi", -10.0, 15.0),
    "molecular": _variable("log_mmol", "log_mmol", -10.0, 15.0),
    "dust": _variable("log_mdust", "log_mdust", -10.0, 15.0),
}

APPARENT_BANDS = {
    band: Variable("magnitude", "mag", f"apparent AB magnitude in {band}", 0.0, 45.0)
    for band in MAGNITUDE_BANDS
    if band != "fuv"
} | {
    "radio": FLUX,
    "halpha": Variable("flux", "erg / (s cm2)", "H-alpha flux", 1e-24, 1e-8, logarithmic=True),
}


def interval_unit(variable: Variable) -> str:
    """The unit of a step along this variable: what a density is "per"."""
    return "dex" if variable.units.startswith("dex") else variable.units
