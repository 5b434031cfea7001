"""Sub-mm flux from a galaxy's own properties, through the relation that quadrature uses."""

import functools
import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, as_floats, as_number
from ghostgrid.catalogues.streams import BLOCK_ROWS
from ghostgrid.errors import GhostgridError, unknown_name
from ghostgrid.physics.distributions import Array, Distribution, Normal
from ghostgrid.physics.relations.base import Relation, exp10
from ghostgrid.physics.relations.submm import PUBLISHED
from ghostgrid.physics.slots import distribution_of, parents

_UNITS = {"sfr": "solMass / yr", "mstar": "solMass", "mdust": "solMass", "z": ""}
_ARGUMENTS = {"log_sfr": "sfr", "log_mstar": "mstar", "log_mdust": "mdust", "z": "z"}
_DEFAULT = "cochrane23"
_LARGEST_LOG_MASS = 15.0
_SMALLEST_LOG_MASS = {"log_mstar": 0.0, "log_mdust": 3.0}  # a galaxy may have next to no dust
_ONE = np.array(1.0)  # NumPy adds this sooner than a Python float


def submm_flux(
    wavelength: float,
    *,
    sfr: Any,
    mstar: Any = None,
    mdust: Any = None,
    z: Any = None,
    relation: Any = _DEFAULT,
) -> Any:
    """The median flux density of galaxies in mJy, at an observed wavelength.

    >>> submm_flux(870, sfr=100, mstar=5e10, mdust=3e8, z=2)

    The inputs are linear, not logarithms, and they broadcast. Zero SFR or dust gives zero flux. For a
    catalogue with missing values, use `paint`.

    Args:
        wavelength: In um; from 345 to 870 for the default relation.
        sfr: Star-formation rate in Msun/yr.
        mstar: Stellar mass in Msun.
        mdust: Dust mass in Msun.
        z: Redshift.
        relation: "cochrane23" (their Eq. 2); "cochrane23-eq1", "hayward11" or "lovell21", which need only
            the SFR and dust mass; a `Refit` or its file; or your own `Relation`.
    """
    if type(wavelength) not in (int, float) or not 0 < wavelength < 1e5:  # the full check takes microseconds
        wavelength = as_number("wavelength (um)", wavelength, 1, 1e5, "um")
    if relation is _DEFAULT and (flux := _flux_of_few(wavelength, sfr, mstar, mdust, z)) is not None:
        return flux
    relation = as_relation(relation)
    given, inputs = {"sfr": sfr, "mstar": mstar, "mdust": mdust, "z": z}, {}
    for parent in galaxy_inputs(relation):
        name = _ARGUMENTS[parent]
        if given[name] is None:
            raise GhostgridError(f"{type(relation).__name__} depends on {name}; pass {name}=.")
        inputs[parent] = as_floats(name, given[name], _UNITS[name])
        if parent in _SMALLEST_LOG_MASS:
            _refuse_logarithms(parent, inputs[parent])
    try:
        together = np.broadcast(*inputs.values())
    except ValueError:
        shapes = {_ARGUMENTS[parent]: values.shape for parent, values in inputs.items()}
        raise GhostgridError(f"The inputs must broadcast together; their shapes are {shapes}.") from None
    with np.errstate(divide="ignore", invalid="ignore"):
        if together.size <= BLOCK_ROWS:
            return _flux(relation, wavelength, inputs)
        # Single numbers stay single, so that their logarithms are taken once.
        arrays = {parent: values for parent, values in inputs.items() if values.ndim}
        result = np.empty(together.shape)
        modes: Any = [["readonly"]] * len(arrays) + [["writeonly"]]
        with np.nditer(
            [*arrays.values(), result], ["external_loop", "buffered"], modes, buffersize=BLOCK_ROWS
        ) as parts:
            for *block, out in parts:
                out[...] = _flux(relation, wavelength, inputs | dict(zip(arrays, block, strict=True)))
        return result


def _flux_of_few(wavelength: float, sfr: Any, mstar: Any, mdust: Any, z: Any) -> Floats | None:
    """Eq. 2 for short, plain arrays of ordinary galaxies; None for anything else.

    Here the time goes on the number of calls to NumPy, and argmin costs a fifth of what min does.
    """
    if not (type(sfr) is type(mstar) is type(mdust) is type(z) is np.ndarray and 0 < z.size <= BLOCK_ROWS):
        return None
    try:
        inputs = np.array((sfr, mstar, mdust, z + _ONE))
    except (ValueError, TypeError):
        return None
    if (
        inputs.ndim == 2
        and inputs.dtype is _ONE.dtype
        and inputs.item(inputs.argmin()) > 0  # which finds any NaN too
        and inputs.item(inputs.argmax()) < math.inf
        and z.item(z.argmin()) >= 0
        and mstar.item(0) > _LARGEST_LOG_MASS < mdust.item(0)
    ):
        amplitude, powers = _power_law(wavelength)
        return amplitude * np.exp(powers.dot(np.log(inputs, inputs)))
    return None


@functools.lru_cache(maxsize=64)
def _power_law(wavelength: float) -> tuple[Floats, Floats]:
    """Eq. 2's amplitude, and its powers of SFR, stellar mass, dust mass and 1 + z, read off the relation."""
    logs = dict(zip(_ARGUMENTS, np.eye(4, 5), strict=True))  # each input at 10 in turn, and then all at 1
    logs["z"] = 10 ** logs["z"] - 1
    log_flux = flux_distribution(PUBLISHED[_DEFAULT], wavelength, logs).from_normal(0.0)
    return np.array(10 ** log_flux[-1]), log_flux[:-1] - log_flux[-1]


def _refuse_logarithms(parent: str, masses: Floats) -> None:
    if not masses.size or masses.item(0) > _LARGEST_LOG_MASS:
        return
    if _SMALLEST_LOG_MASS[parent] < (largest := masses.max()) <= _LARGEST_LOG_MASS:
        name = _ARGUMENTS[parent]
        raise GhostgridError(
            f"{name} reaches only {largest:g}, which looks like a logarithm. Give Msun, as 10**{parent}."
        )


def _flux(relation: Relation, wavelength: float, inputs: Mapping[str, Floats]) -> Array:
    galaxies = {name: values if name == "z" else np.log10(values) for name, values in inputs.items()}
    distribution = flux_distribution(relation, wavelength, galaxies)
    log_flux = distribution.mean if type(distribution) is Normal else distribution.from_normal(0.0)
    # Any input that is zero, negative or not finite spoils the sum, apart from a redshift above -1.
    if math.isfinite(np.add.reduce(log_flux, None)) and (
        "z" not in inputs or inputs["z"].min(initial=0) >= 0
    ):
        return exp10(log_flux)
    for parent, values in inputs.items():
        if values.size and not (values.min() >= 0 and values.max() < math.inf):
            bad = values[~((values >= 0) & (values < math.inf))].flat[0]
            raise GhostgridError(
                f"{_ARGUMENTS[parent]} = {bad:g} is not allowed: it must be finite and not negative, and not "
                "a logarithm. For a catalogue with missing values, use paint, which flags them."
            )
    return np.where(is_dark(galaxies), 0.0, exp10(log_flux))[()]


def as_relation(given: Any) -> Relation:
    """From a published relation's name, a refit or the path of one, or a relation."""
    if isinstance(given, str) and given in PUBLISHED:
        return PUBLISHED[given]
    if isinstance(given, Relation):
        return given
    from ghostgrid.catalogues.refits.result import Refit

    if isinstance(given, str | os.PathLike) and os.fspath(given).lower().endswith(".json"):
        given = Refit.load(given)
    if isinstance(given, Refit):
        return given.relation_for("submm")
    raise GhostgridError(f"{unknown_name('sub-mm relation', given, PUBLISHED)} Or give a refit's .json file.")


def galaxy_inputs(relation: Relation) -> list[str]:
    """What a catalogue must supply. The SFR is always among them, since without one there is no flux."""
    needed = [name for name in parents(type(relation)) if name not in ("wavelength", "log_sfr")]
    for name in set(needed) - _ARGUMENTS.keys():
        raise GhostgridError(
            f"{type(relation).__name__} depends on {name}, but a flux for your own galaxies may depend "
            f"only on wavelength, {', '.join(_ARGUMENTS)}."
        )
    return ["log_sfr", *needed]


def flux_distribution(relation: Any, wavelength: float, galaxies: Mapping[str, Array]) -> Distribution:
    names = parents(type(relation))
    return distribution_of(
        relation, {name: wavelength if name == "wavelength" else galaxies[name] for name in names}
    )


def is_dark(galaxies: Mapping[str, Array]) -> Array:
    """Where there are no young stars, no dust or no stars at all, whatever the sign of their powers."""
    dark = np.False_
    for values in galaxies.values():
        dark = dark | (values == -math.inf)
    return dark


def is_uncalibrated(relation: Relation, galaxies: Mapping[str, Array], z: Array | None) -> Array:
    """Where a flux is an extrapolation: in redshift, or in its median at the longest wavelength."""
    wavelength = getattr(relation, "wavelengths", (870.0,))[-1]
    outside = np.False_
    if hasattr(relation, "calibrated_fluxes"):
        median = exp10(flux_distribution(relation, wavelength, galaxies).from_normal(0.0))
        outside = (median < relation.calibrated_fluxes[0]) | (median > relation.calibrated_fluxes[1])
    if z is not None and hasattr(relation, "calibrated_redshifts"):
        low, high = relation.calibrated_redshifts
        outside = outside | np.logical_not((z >= low) & (z <= high))
    return outside


def as_wavelengths(given: Any, relation: Relation) -> tuple[float, ...]:
    """By default, those at which the relation was fitted."""
    if given is None:
        given = getattr(relation, "wavelengths", 870.0)
    wavelengths = np.atleast_1d(as_floats("wavelengths", given, "um"))
    if wavelengths.ndim > 1 or not 0 < wavelengths.size <= 100:
        raise GhostgridError(
            f"wavelengths must be 1 to 100 numbers, in um; its shape is {wavelengths.shape}."
        )
    return tuple({flux_name(w): as_number("wavelength (um)", w, 1, 1e5) for w in wavelengths}.values())


def flux_name(wavelength: float) -> str:
    return f"flux_{wavelength:g}".replace(".", "_")


def flux_attrs(wavelength: float) -> dict[str, str]:
    return {"units": "mJy", "long_name": f"flux density at {wavelength:g} um"}
