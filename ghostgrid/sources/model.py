"""The exact source: a chain of relations, integrated by quadrature."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any

from ghostgrid.arguments import as_choice, as_number
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable
from ghostgrid.physics.chain import Chain
from ghostgrid.physics.description import describe, rebuild
from ghostgrid.physics.parameters import Parameter
from ghostgrid.physics.presets import PRESETS
from ghostgrid.sources.evaluator import Kernel
from ghostgrid.sources.source import Source

DEFAULT_TOLERANCE = 1e-3
_TOLERANCE_RANGE = (1e-7, 0.1)


class Model(Source):
    """Predicts any observable to a relative `tolerance`. Immutable: changes return a new model.

    >>> model = Model.from_preset("literature").with_params(sfr_sigma=0.25)
    >>> model.predict(LuminosityFunction("r", at=[-22, -21, -20]))
    """

    def __init__(self, chain: Chain, tolerance: float = DEFAULT_TOLERANCE) -> None:
        if not isinstance(chain, Chain):
            raise GhostgridError(
                f"Start from Model.from_preset(name), then replace() its slots; got {chain!r}."
            )
        self._chain = chain
        self._tolerance = as_number("tolerance", tolerance, *_TOLERANCE_RANGE)

    @classmethod
    def from_preset(cls, name: str = "fiducial", *, tolerance: float = DEFAULT_TOLERANCE) -> "Model":
        """One of "fiducial" (calibrated), "literature" (published, untuned) and "bull2017" (z = 0 only)."""
        return cls(PRESETS[as_choice("preset", name, PRESETS)](), tolerance)

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> "Model":
        """The model that `describe` described, if all its components are built in."""
        try:
            return cls(rebuild(description["components"]), description["tolerance"])
        except (LookupError, TypeError, AttributeError) as error:
            raise GhostgridError(
                f"This is not the description of a model ({error!r}); pass model=."
            ) from error

    def describe(self) -> dict[str, Any]:
        """Every component, value and setting, as plain JSON."""
        return {"components": describe(self._chain), "tolerance": self._tolerance}

    @property
    def chain(self) -> Chain:
        """The component in each slot, as in `model.chain.smhm`."""
        return self._chain

    @property
    def tolerance(self) -> float:
        """The most relative error in a value above its observable's `floor`."""
        return self._tolerance

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        return MappingProxyType(self._chain.parameters)

    def with_params(self, **params: float) -> "Model":
        """With other values of parameters, which are named `<slot>_<field>`."""
        return Model(self._chain.with_params(params), self._tolerance)

    def with_tolerance(self, tolerance: float) -> "Model":
        """With another relative tolerance, from 1e-7 to 0.1."""
        return Model(self._chain, tolerance)

    def replace(self, **components: Any) -> "Model":
        """With other components in these slots. None empties a tracer's slot."""
        return Model(self._chain.replace(components), self._tolerance)

    def _default_vary(self) -> Iterable[str]:
        return ()

    def _compile(
        self, observables: tuple[Observable, ...], vary: tuple[str, ...], fixed: Mapping[str, float]
    ) -> Kernel:
        from ghostgrid.integrals.plan import Plan  # loads numba

        for name in vary:
            self._chain.check_can_vary(name)
        changed = {
            name: value for name, value in fixed.items() if value != self._chain.parameters[name].value
        }
        return Plan(self._chain.with_params(changed), observables, vary, self._tolerance)

    def __repr__(self) -> str:
        slots = ", ".join(f"{slot}={type(part).__name__}" for slot, part in self._chain.components.items())
        return f"<Model {slots}; {len(self.parameters)} parameters; tolerance {self._tolerance:g}>"
