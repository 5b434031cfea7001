"""The chain: which relation fills each slot, and what each may depend on."""

import dataclasses
import functools
import inspect
import reprlib
from collections.abc import Callable, Collection, Mapping
from typing import Any, Self

import numpy as np

from ghostgrid.arguments import as_choice, as_number
from ghostgrid.errors import GhostgridError
from ghostgrid.physics.cosmology import Cosmology
from ghostgrid.physics.domain import POPULATIONS
from ghostgrid.physics.halos import Halos
from ghostgrid.physics.parameters import Parameter, broadcasting, checked_values, is_built_in, parameters_of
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

BACKBONE = ("smhm", "passive", "sfr")

# The other slots, and the method that each calls.
_OPTIONS = {"subhalos": "abundance", "bias": "bias", "colours": "correlation", "lensing": "optical_depth"}


@dataclasses.dataclass(frozen=True)
class Chain:
    """Halos, then stellar mass, type and SFR, then the tracers. A tracer's slot may be empty."""

    cosmology: Cosmology
    halos: Halos
    smhm: Relation
    passive: Relation
    sfr: Relation
    optical: Relation | None = None
    dust: Relation | None = None
    radio: Relation | None = None
    dustmass: Relation | None = None
    submm: Relation | None = None
    kband: Relation | None = None
    uvir: Relation | None = None
    halpha: Relation | None = None
    hi: Relation | None = None
    molecular: Relation | None = None
    velocity: Relation | None = None
    subhalos: Any = None
    bias: Any = None
    colours: Any = None
    lensing: Any = None

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            component = getattr(self, field.name)
            if component is not None or field.default is not None:
                self.__dict__[field.name] = _checked(field.name, component)
        if self.submm is not None and self.dustmass is None and "log_mdust" in parents(type(self.submm)):
            raise GhostgridError(
                "The submm relation depends on log_mdust, so the dustmass slot cannot be empty."
            )

    @property
    def components(self) -> dict[str, Any]:
        """The filled slots."""
        slots = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return {slot: component for slot, component in slots.items() if component is not None}

    @functools.cached_property
    def parameters(self) -> Mapping[str, Parameter]:
        """By `<slot>_<field>`."""
        return {
            f"{slot}_{name}": parameter
            for slot, component in self.components.items()
            for name, parameter in parameters_of(component).items()
        }

    @property
    def redshift_kinks(self) -> set[float]:
        """Those that the relations name."""
        return {z for part in self.components.values() for z in getattr(part, "redshift_kinks", ())}

    def replace(self, components: Mapping[str, Any]) -> Self:
        for slot in components:
            if slot in self.parameters:
                raise GhostgridError(f"{slot} is a parameter, not a slot. Use with_params({slot}=...).")
            as_choice("slot", slot, [field.name for field in dataclasses.fields(self)])
        return dataclasses.replace(self, **components)

    def with_params(self, values: Mapping[str, Any]) -> Self:
        changes: dict[str, dict[str, float]] = {}
        for name, value in values.items():
            known = self.parameters[as_choice("parameter", name, self.parameters)]
            number = as_number(name, value, known.low, known.high, known.unit)
            if number != known.value:
                self.check_can_vary(name)
                slot, field = split_name(name)
                changes.setdefault(slot, {})[field] = number
        if not changes:
            return self
        return self.replace(
            {slot: dataclasses.replace(getattr(self, slot), **new) for slot, new in changes.items()}
        )

    def require(self, slot: str, purpose: str) -> Any:
        """The component in a slot that must not be empty."""
        if getattr(self, slot) is None:
            example = "TinkerWetzel10Subhalos()" if slot == "subhalos" else "..."
            remedy = "" if slot == "subhalos" else "the fiducial preset, or "
            raise GhostgridError(
                f"This model's {slot} slot is empty, so it cannot predict {purpose}. "
                f"Use {remedy}model.replace({slot}={example})."
            )
        return getattr(self, slot)

    def check_can_vary(self, name: str) -> None:
        if split_name(name)[0] == "cosmology" and not self.halos.follows_cosmology:
            raise GhostgridError(
                f"{name} cannot be varied: the halos come from a table or P(k) file made for one cosmology. "
                "State that cosmology with replace(cosmology=Cosmology(...)), or use halos=Tinker08()."
            )

    def check_redshifts(self, lowest: float, highest: float, slots: Collection[str] = BACKBONE) -> None:
        ranges = {"the halo table": self.halos.redshift_range} | {
            f"the {slot} relation, {type(part).__name__},": (0.0, part.max_redshift)
            for slot, part in self.components.items()
            if slot in slots
        }
        for name, (low, high) in ranges.items():
            if lowest < low or highest > high:
                allowed = f"only at z = {low:g}" if low == high else f"from z = {low:g} to {high:g}"
                raise GhostgridError(
                    f"z = {lowest if lowest < low else highest:g} is not allowed: {name} is defined "
                    f"{allowed}. Stay within that, or use a preset or a component that reaches it."
                )


def split_name(name: str) -> tuple[str, str]:
    """A parameter's slot and field."""
    slot, _, field = name.partition("_")
    return slot, field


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


def _checked(slot: str, component: Any) -> Any:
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
        raise GhostgridError(f"The {slot} slot needs an instance of ghostgrid.{base.__name__}, not {given}.")
    options = vars(type(component)).get("__dataclass_params__")
    inherits_fields = dataclasses.is_dataclass(component) and not inspect.get_annotations(type(component))
    if not (options.frozen if options else inherits_fields):
        raise GhostgridError(f"{name} must be decorated with @dataclasses.dataclass(frozen=True).")
    if isinstance(component, Relation):
        _check_relation(slot, component)
    values = checked_values(component, slot).items()
    converted = {
        field: value for field, value in values if not isinstance(getattr(component, field), float | int)
    }
    return dataclasses.replace(component, **converted) if converted else component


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
    for population in relation.populations:
        as_choice(f"population in {name}.populations", population, POPULATIONS)
    if slot in (*BACKBONE, "dust", "velocity") and set(relation.populations) != set(POPULATIONS):
        raise GhostgridError(
            f"The {slot} relation applies to every galaxy, so {name} cannot set populations."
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
