"""A chain as plain JSON, and back. Rebuilding knows only built-in classes, and imports nothing."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from ghostgrid.errors import GhostgridError
from ghostgrid.physics import options, relations
from ghostgrid.physics.chain import Chain
from ghostgrid.physics.cosmology import Cosmology
from ghostgrid.physics.halos import TabulatedHalos, Tinker08
from ghostgrid.physics.power import EisensteinHu98, TabulatedPower

_BUILT_IN = {name: getattr(relations, name) for name in relations.__all__} | {
    cls.__name__: cls
    for cls in (
        Cosmology,
        Tinker08,
        TabulatedHalos,
        EisensteinHu98,
        TabulatedPower,
        options.TinkerWetzel10Subhalos,
        options.Tinker10Bias,
        options.ShethTormen99Bias,
        options.CorrelatedBands,
        options.StrongLensing,
    )
}


def describe(chain: Chain) -> dict[str, Any]:
    return {slot: _plain(component) for slot, component in chain.components.items()}


def rebuild(description: Mapping[str, Any]) -> Chain:
    return Chain(**{slot: _rebuilt(component) for slot, component in description.items()})


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        name = type(value).__name__
        fields = {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
        return {"class": name, "built_in": _BUILT_IN.get(name) is type(value), "fields": fields}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if np.isfinite(value) else str(value)
    # Other objects have no stable text; a store's probe values tell whether they have changed.
    return value if value is None or isinstance(value, bool | int | str) else f"<{type(value).__name__}>"


def _rebuilt(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    if not value["built_in"] or value["class"] not in _BUILT_IN:
        raise GhostgridError(
            f"This model has a component that is not built in, {value['class']}, so it cannot be rebuilt "
            "from its description. Build the model in Python and pass it as model=."
        )
    return _BUILT_IN[value["class"]](**{name: _rebuilt(field) for name, field in value["fields"].items()})
