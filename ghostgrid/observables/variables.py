"""The quantities that can lie along an axis. Ranges are wide, and only catch a wrong unit."""

from ghostgrid.observables.base import Variable
from ghostgrid.physics.domain import LOG_MHALO_RANGE, LOG_MSTAR_RANGE, OPTICAL_BANDS

LOG_MHALO = Variable("log_mhalo", "dex(solMass)", "log halo mass", *LOG_MHALO_RANGE)
LOG_MSTAR = Variable("log_mstar", "dex(solMass)", "log stellar mass", *LOG_MSTAR_RANGE)
LOG_MDUST = Variable("log_mdust", "dex(solMass)", "log dust mass", -10.0, 15.0)
LOG_SFR = Variable("log_sfr", "dex(solMass / yr)", "log star-formation rate", -20.0, 10.0)
FLUX = Variable("flux", "mJy", "flux density", 1e-8, 1e6, logarithmic=True)
LOG_FLUX = Variable("log_flux", "dex(mJy)", "log flux density", -15.0, 8.0)

BANDS = {
    band: Variable("magnitude", "mag", f"absolute AB magnitude in {band}", -40.0, 5.0)
    for band in OPTICAL_BANDS
} | {"radio": Variable("log_luminosity", "dex(W / Hz)", "log luminosity at 1.4 GHz", 5.0, 32.0)}

MASSES = {"stellar": LOG_MSTAR, "dust": LOG_MDUST}


def interval_unit(variable: Variable) -> str:
    """The unit of a step along this variable: what a density is "per"."""
    return "dex" if variable.units.startswith("dex") else variable.units
