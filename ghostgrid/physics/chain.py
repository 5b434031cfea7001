"""The chain: the component in each slot, and their parameters."""

import dataclasses
import functools
from collections.abc import Collection, Mapping
from typing import Any, Self

from ghostgrid.arguments import as_choice, as_number
from ghostgrid.errors import GhostgridError
from ghostgrid.physics.cosmology import Cosmology
from ghostgrid.physics.halos import Halos
from ghostgrid.physics.parameters import Parameter, parameters_of
from ghostgrid.physics.relations import Relation
from ghostgrid.physics.slots import BACKBONE, checked_component, parents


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
                self.__dict__[field.name] = checked_component(field.name, component)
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
