"""The power law of Cochrane et al. (2023), fitted to a user's own fluxes."""

import dataclasses
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from ghostgrid.arguments import as_count, as_number
from ghostgrid.catalogues.columns.finder import Finder
from ghostgrid.catalogues.columns.quantities import Quantity
from ghostgrid.catalogues.flux import flux_distribution, flux_name, galaxy_inputs
from ghostgrid.catalogues.inputs import as_catalogue
from ghostgrid.catalogues.painting import find_inputs
from ghostgrid.catalogues.refits.result import Refit, describe_residuals
from ghostgrid.catalogues.refits.sample import inverse_of_normal_matrix, usable_rows
from ghostgrid.catalogues.rows import count_rows
from ghostgrid.physics.domain import SUBMM_RANGE
from ghostgrid.physics.parameters import parameters_of, with_values
from ghostgrid.physics.relations import PowerLawFlux, SFRAndDustFlux
from ghostgrid.physics.relations.submm import cochrane_coefficients

_FEWEST = 20  # from here Student's t, the exact posterior, is close to a normal


def fit_submm(
    galaxies: Any,
    wavelength: float,
    *,
    flux: str | None = None,
    equation: int = 2,
    sfr: str | None = None,
    mstar: str | None = None,
    mdust: str | None = None,
    z: str | float | None = None,
    mass_unit: str | None = None,
    h: float | None = None,
) -> Refit:
    """Fit the power law of Cochrane et al. (2023), and its scatter, to your own sub-mm fluxes.

    >>> refit = fit_submm("skirt.fits", 870, flux="S870:mJy", mass_unit="Msun")

    The law is linear in logarithms, so with flat priors on its coefficients and on log sigma the posterior
    has a closed form. The other arguments name columns and units, as for `paint`.

    Args:
        galaxies: A catalogue with 20 to 10,000,000 rows.
        wavelength: Observed, in um.
        flux: The column of fluxes, as "NAME:UNIT"; by default `flux_<wavelength>`, in mJy.
        equation: 1 for SFR and dust mass; 2 adds stellar mass and redshift.
    """
    catalogue, wavelength = as_catalogue(galaxies), as_number("wavelength (um)", wavelength, 1, 1e5, "um")
    kind = SFRAndDustFlux if as_count("equation", equation, 1, 2) == 1 else PowerLawFlux
    relation: Any = kind(wavelengths=wavelength)
    finder = Finder(catalogue, mass_unit, h)
    inputs = find_inputs(
        finder, galaxy_inputs(relation), {"sfr": sfr, "mstar": mstar, "mdust": mdust, "z": z}
    )
    inputs["log_flux"] = finder.find(
        Quantity("flux", "flux density", "flux", {flux_name(wavelength): "mJy"}), flux
    )
    sample = usable_rows(inputs, count_rows(catalogue), _FEWEST)
    log_flux, names = sample["log_flux"], [name for name in parameters_of(relation) if name != "sigma"]

    held = dict.fromkeys(names, 0.0)
    if "eta" in names and np.ptp(sample["z"]) < 1e-6:  # one snapshot says nothing of evolution
        held["eta"] = cochrane_coefficients(float(np.clip(wavelength, *SUBMM_RANGE)))[4]
        names.remove("eta")

    def law(values: dict[str, float]) -> Any:
        return flux_distribution(with_values(relation, held | values), wavelength, sample).from_normal(0.0)

    # The relation itself gives the term of each coefficient.
    base = law({})
    terms = np.array([law({name: 1.0}) - base for name in names])
    inverse = inverse_of_normal_matrix(terms @ terms.T, names)
    best = dict(zip(names, (inverse @ (terms @ (log_flux - base))).tolist(), strict=True))
    median = law(best)
    residuals, freedom = log_flux - median, len(log_flux) - len(names)
    variance = float(residuals @ residuals) / freedom
    fitted = dataclasses.replace(
        relation,
        **held | best,
        sigma=max(variance**0.5, parameters_of(relation)["sigma"].low),
        calibrated_fluxes=(10 ** median.min() * (1 - 1e-9), 10 ** median.max() * (1 + 1e-9)),
        calibrated_redshifts=(sample["z"].min(), sample["z"].max()) if "z" in sample else (0, 100),
    )
    covariance = variance * block_diag(inverse * freedom / (freedom - 2), 0.5 / freedom)
    described = {inputs["log_flux"].convert.name: describe_residuals(residuals)}
    return Refit(
        fitted, (*names, "sigma"), covariance, described, len(log_flux), count_rows(catalogue) - len(log_flux)
    )
