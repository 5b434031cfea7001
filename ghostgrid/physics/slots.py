"""What may fill each slot of the chain, what it may depend on, and how it is called."""

import dataclasses
import functools
import inspect
import reprlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ghostgrid.arguments import as_choice
from ghostgrid.errors import GhostgridError
from ghostgrid.physics.cosmology import Cosmology
from ghostgrid.physics.distributions import Bernoulli, ByPopulation, Distribution
from ghostgrid.physics.domain import POPULATIONS
from ghostgrid.physics.halos import Halos
from ghostgrid.physics.parameters import broadcasting, checked_values, is_built_in
from ghostgrid.physics.relations import Relation

_EPOCH = ("z", "age")
_GALAXY = ("log_mstar", "log_sfr", "passive", *_EPOCH)

PARENTS: Mapping[str, tuple[str, ...]] = {
    # The backbone.
    "smhm": ("log_mhalo", *_EPOCH),
    "passive": ("log_mstar", *_EPOCH),
    "sfr": ("log_mstar", *_EPOCH),
    # Tracers. `dust` is the latent variable of `optical`, and `dustmass` that of `submm`.
    "optical": ("band", "wavelength", *_GALAXY),
    "dust": ("band", "wavelength", *_GALAXY),
    "radio": _GALAXY,
    "kband": ("band", "wavelength", *_GALAXY),
    "uvir": ("band", "attenuated", *_GALAXY),
    "halpha": ("attenuated", *_GALAXY),
    "hi": _GALAXY,
    "molecular": _GALAXY,
    "dustmass": _GALAXY,
    "submm": ("wavelength", "log_mdust", *_GALAXY),
    "velocity": ("log_mhalo", "h", *_EPOCH),
}

_RETURNS: Mapping[str, type] = {"passive": Bernoulli, "sfr": ByPopulation}

BACKBONE = ("smhm", "passive", "sfr")

# The other slots, and the method that each calls.
_OPTIONS = {"subhalos": "abundance", "bias": "bias", "colours": "correlation", "lensing": "optical_depth"}

_LARGEST_LOGARITHM = 1000.0
_TYPICAL: Mapping[str, Any] = {
    **{"z": 0.0, "age": 13.8, "h": 0.7, "band": "r", "wavelength": 870.0, "attenuated": True},
    **{"log_mhalo": 12.0, "log_mstar": 10.0, "log_sfr": 0.0, "log_mdust": 7.5, "passive": np.False_},
}


def _parents(relation: Any) -> tuple[str, ...]:
    """The quantities that a class of relation depends on."""
    return tuple(inspect.signature(relation.distribution).parameters)[1:]


parents: Callable[[type], tuple[str, ...]] = functools.lru_cache(maxsize=256)(_parents)


def distribution_of(relation: Any, arguments: Mapping[str, Any]) -> Any:
    """Call a relation. A user's own gets copies of the arrays, which it may then change in place."""
    if is_built_in(relation):
        return relation.distribution(**arguments)
    copies = {
        name: value.copy() if isinstance(value, np.ndarray) else value for name, value in arguments.items()
    }
    with broadcasting(relation):
        return relation.distribution(**copies)


def distribution_in(slot: str, relation: Any, arguments: Mapping[str, Any]) -> Any:
    """The same, if it is of the type that the `slot` needs."""
    result = distribution_of(relation, arguments)
    expected = _RETURNS.get(slot, Distribution)
    if not isinstance(result, expected):
        raise GhostgridError(
            f"{type(relation).__name__}.distribution must return a distributions.{expected.__name__} "
            f"in the {slot} slot, not a {type(result).__name__}."
        )
    return result


def checked_component(slot: str, component: Any) -> Any:
    """The component, with any quantity among its parameters converted."""
    base = {"cosmology": Cosmology, "halos": Halos}.get(slot, Relation)
    name = type(component).__name__
    if slot in _OPTIONS:
        if isinstance(component, type) or not callable(getattr(component, _OPTIONS[slot], None)):
            raise GhostgridError(
                f"The {slot} slot needs an instance with a method {_OPTIONS[slot]}(), not {component!r}."
            )
    elif not isinstance(component, base):
        given = reprlib.repr(component)
        if isinstance(component, type):
            given = f"the class itself. Write {component.__name__}()"
        elif hasattr(component, "Om0"):
            given = "astropy's. Write Cosmology(h=c.h, omega_m=c.Om0, omega_b=c.Ob0), with its n_s and sigma8"
        raise GhostgridError(f"The {slot} slot needs an instance of ghostgrid.{base.__name__}, not {given}.")
    options = vars(type(component)).get("__dataclass_params__")
    inherits_fields = dataclasses.is_dataclass(component) and not inspect.get_annotations(type(component))
    if not (options.frozen if options else inherits_fields):
        raise GhostgridError(f"{name} must be decorated with @dataclasses.dataclass(frozen=True).")
    values = checked_values(component, slot).items()
    converted = {
        field: value for field, value in values if not isinstance(getattr(component, field), float | int)
    }
    component = dataclasses.replace(component, **converted) if converted else component
    if isinstance(component, Relation):
        _check_relation(slot, component)
    return component


def _check_relation(slot: str, relation: Relation) -> None:
    name = type(relation).__name__
    if not callable(getattr(relation, "distribution", None)):
        raise GhostgridError(f"{name} needs a method distribution(self, ...) that returns a distribution.")
    for parent in parents(type(relation)):
        if parent not in PARENTS[slot]:
            raise GhostgridError(
                f"{name}.distribution depends on {parent!r}, but in the {slot} slot it may depend only on "
                f"{', '.join(PARENTS[slot])}."
            )
    _check_attributes(relation)
    if not is_built_in(relation) and slot != "dust":
        _check_logarithmic(slot, relation)
    for population in relation.populations:
        as_choice(f"population in {name}.populations", population, POPULATIONS)
    if slot in (*BACKBONE, "dust", "velocity") and set(relation.populations) != set(POPULATIONS):
        raise GhostgridError(
            f"The {slot} relation applies to every galaxy, so {name} cannot set populations."
        )


def _check_logarithmic(slot: str, relation: Relation) -> None:
    """A mass or a luminosity in place of its logarithm would make every result zero."""
    try:
        with np.errstate(all="ignore"):
            given = {name: _TYPICAL[name] for name in parents(type(relation))}
            median = np.abs(distribution_of(relation, given).from_normal(np.float64(0))).max()
    except Exception:  # it may not serve this galaxy; any real fault is explained when it is used
        return
    if _LARGEST_LOGARITHM < median < np.inf:
        raise GhostgridError(
            f"{type(relation).__name__} gives {median:.3g} for a typical galaxy, but the {slot} slot needs "
            "a logarithm or a magnitude. Return the distribution of log10 of that."
        )


def _check_attributes(relation: Relation) -> None:
    """Refuse slips in the optional class attributes."""
    name = type(relation).__name__
    if hasattr(relation, "population") and relation.populations is Relation.populations:
        raise GhostgridError(f"{name}.population would be ignored. Name it populations, and give a tuple.")
    for attribute in ("populations", "redshift_kinks"):
        value = getattr(relation, attribute)
        if isinstance(value, str) or not np.iterable(value):
            raise GhostgridError(f"{name}.{attribute} must be a tuple, as in ({value!r},), with its comma.")
