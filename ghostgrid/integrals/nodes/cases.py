"""A batch of independent integrals, and the chain's distributions at their nodes."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.errors import GhostgridError, UndefinedError
from ghostgrid.physics.chain import Chain, split_name
from ghostgrid.physics.distributions import Array, Bernoulli, Mixture, Uniform
from ghostgrid.physics.parameters import is_built_in, with_values
from ghostgrid.physics.slots import distribution_in, parents


class Cases:
    """Each case is a parameter set with its own `settings`, such as the redshift `z`.

    Nodes of all cases lie end to end along the last axis of an array, and `owner` gives each node's case.
    """

    __slots__ = ("_bound", "careful", "chain", "columns", "count", "settings", "vary")

    def __init__(self, chain: Chain, vary: tuple[str, ...], theta: Floats) -> None:
        self.chain = chain
        self.vary = vary
        self.columns = theta.T
        self.count = len(theta)
        self.settings: dict[str, Array] = {}
        self.careful = False  # check every distribution, to name the cause of a failure
        self._bound: dict[str, Any] = {}

    @classmethod
    def unvaried(cls, chain: Chain) -> "Cases":
        """The one case of the chain's own values."""
        return cls(chain, (), np.empty((1, 0)))

    def __len__(self) -> int:
        return self.count

    def select(self, index: Ints | slice, **settings: Array) -> "Cases":
        """Some of the cases, perhaps repeated, with further settings: a number, or one for each."""
        chosen = Cases(self.chain, self.vary, self.columns.T[index])
        chosen.careful = self.careful
        kept = {
            name: value if type(value) is float else value[index] for name, value in self.settings.items()
        }
        chosen.settings = kept | settings
        if chosen.count == 1:
            chosen.settings = {
                name: v if type(v) is float else v.item() for name, v in chosen.settings.items()
            }
        return chosen

    def blocks(self, size: int) -> Iterator["Cases"]:
        if len(self) <= size:
            yield self
        else:
            yield from (self.select(slice(start, start + size)) for start in range(0, len(self), size))

    def grouped(self, keys: Array, function: Callable[[Any, "Cases"], Floats]) -> Floats:
        """The rows of `function(key, cases)` for the cases of each key, back in their order."""
        groups = {key: np.flatnonzero(keys == key) for key in np.unique(keys)}
        values = np.concatenate([function(key, self.select(group)) for key, group in groups.items()])
        return values[np.argsort(np.concatenate(list(groups.values())))]

    def varies(self, slot: str) -> bool:
        return slot in _varied_fields(self.vary)

    def setting(self, name: str, owner: Ints) -> Array:
        value = self.settings[name]
        return value if type(value) is float else value.take(owner)

    def component(self, slot: str, owner: Ints | int) -> Any:
        """What fills a slot, with the parameters of each node, or of one case, as its fields."""
        if slot in self._bound:
            return self._bound[slot]
        component, varied = getattr(self.chain, slot), _varied_fields(self.vary).get(slot)
        if varied is not None:
            fields, columns = varied
            values = self.columns.take(columns, axis=0)
            if self.count == 1 or isinstance(owner, int):
                values = values[:, owner if self.count > 1 else 0].tolist()
            else:
                values = values.take(owner, axis=1, mode="clip")
            component = with_values(component, dict(zip(fields, values, strict=True)))
        if varied is None or self.count == 1:
            self._bound[slot] = component
        return component

    def distribution(self, slot: str, owner: Ints, given: Mapping[str, Any]) -> Any:
        """The distribution that a slot's relation returns, given whichever of these it depends on."""
        relation = self.component(slot, owner)
        arguments = {
            name: given[name] if name in given else self.epoch(name, owner)
            for name in parents(type(relation))
        }
        result = distribution_in(slot, relation, arguments)
        if self.careful and (fault := _fault(result)):
            # A fit passes over points where a built-in relation is undefined; a user's own may be at fault.
            raise (UndefinedError if is_built_in(relation) else GhostgridError)(
                f"The {slot} relation, {type(relation).__name__}, gives {fault} for {self.describe(0)}. "
                "Keep its parameters where it is defined."
            )
        return result

    def describe(self, case: int) -> str:
        """One case in words, for messages."""
        values = [
            f"{name} = {value:.12g}" for name, value in zip(self.vary, self.columns[:, case], strict=True)
        ]
        return ", ".join(values) or "this model's parameters"

    def epoch(self, name: str, owner: Ints) -> Array:
        """Each node's redshift `z`, cosmic `age`, or `log_distance` (luminosity, Mpc)."""
        if name not in self.settings:
            cosmology, z = self.component("cosmology", np.arange(self.count)), self.settings["z"]
            value = cosmology.age(z) if name == "age" else np.log10((1 + z) * cosmology.comoving_distance(z))
            self.settings[name] = value if np.ndim(value) else float(value)
        return self.setting(name, owner)


@functools.lru_cache(maxsize=256)
def _varied_fields(vary: tuple[str, ...]) -> dict[str, tuple[list[str], Ints]]:
    """For each slot, the fields that vary and their columns."""
    slots, fields = zip(*map(split_name, vary), strict=True) if vary else ((), ())
    columns = {slot: np.flatnonzero(np.array(slots) == slot) for slot in slots}
    return {slot: ([fields[column] for column in index], index) for slot, index in columns.items()}


def _fault(distribution: Any) -> str:
    """What is wrong with a distribution's fields, if anything."""
    if isinstance(distribution, tuple):
        return next(filter(None, map(_fault, distribution)), "")
    if not dataclasses.is_dataclass(distribution):
        return ""
    name = type(distribution).__name__
    for field in dataclasses.fields(distribution):
        value = getattr(distribution, field.name)
        if fault := _fault(value):
            return fault
        if isinstance(value, float | int | np.ndarray):
            if not np.isfinite(value).all():
                return f"a {name} whose {field.name} is not finite"
            if field.name in ("sigma", "probability") and np.min(value) < 0:
                return f"a {name} with a negative {field.name}"
    if isinstance(distribution, Bernoulli) and np.max(distribution.probability) > 1 + 1e-12:
        return "a probability above 1"
    if isinstance(distribution, Uniform) and np.any(distribution.high < distribution.low):
        return "a Uniform whose high is below its low"
    if isinstance(distribution, Mixture) and min(map(np.min, distribution.weights)) < 0:
        return "a Mixture with a negative weight"
    return ""
