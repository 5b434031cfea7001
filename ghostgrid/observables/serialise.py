"""Observables to and from the plain dictionaries of recipes and stores."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from ghostgrid.arguments import as_choice
from ghostgrid.errors import GhostgridError
from ghostgrid.observables.base import Observable
from ghostgrid.observables.conditional import ConditionalPDF
from ghostgrid.observables.counts import NumberCounts
from ghostgrid.observables.densities import CosmicDensity
from ghostgrid.observables.functions import (
    JointLuminosityFunction,
    LuminosityFunction,
    MassFunction,
    SFRFunction,
)
from ghostgrid.observables.output import Output

KINDS: Mapping[str, type[Observable]] = {
    cls.kind: cls
    for cls in (
        LuminosityFunction,
        MassFunction,
        SFRFunction,
        JointLuminosityFunction,
        NumberCounts,
        CosmicDensity,
        ConditionalPDF,
        Output,
    )
}


def to_dict(observable: Observable) -> dict[str, Any]:
    """JSON-ready: the `kind`, then the constructor's arguments."""
    options = {field.name: getattr(observable, field.name) for field in dataclasses.fields(observable)}
    return {"kind": observable.kind} | {
        name: _plain(value) for name, value in options.items() if value is not None
    }


def from_dict(description: Mapping[str, Any]) -> Observable:
    options = dict(description)
    cls = KINDS[as_choice("kind of observable", options.pop("kind", None), KINDS)]
    fields = {field.name: field for field in dataclasses.fields(cls)}
    for name in options:
        as_choice(f"option of {cls.kind}", name, fields)
    for name, field in fields.items():
        if field.default is dataclasses.MISSING and name not in options:
            raise GhostgridError(f"A {cls.kind} needs a value for {name!r}.")
    if cls is JointLuminosityFunction:
        options = {
            name: from_dict(part) if isinstance(part, Mapping) else part for name, part in options.items()
        }
    return cls(**options)


def _plain(value: Any) -> Any:
    if isinstance(value, Observable):
        return to_dict(value)
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, np.ndarray | tuple):
        return np.asarray(value).tolist()
    return value
