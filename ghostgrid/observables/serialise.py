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
from ghostgrid.observables.functions import LuminosityFunction, MassFunction, SFRFunction
from ghostgrid.observables.joint import CrossMatchFraction, JointLuminosityFunction
from ghostgrid.observables.output import Output
from ghostgrid.observables.selected import Bias, NumberDensity, RedshiftDistribution
from ghostgrid.observables.statistics import (
    ColourMagnitude,
    ConditionalMassFunction,
    MassSFRPlane,
    PassiveFraction,
    TullyFisher,
)
from ghostgrid.observables.surveys import Survey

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
        CrossMatchFraction,
        ConditionalMassFunction,
        PassiveFraction,
        TullyFisher,
        MassSFRPlane,
        ColourMagnitude,
        RedshiftDistribution,
        NumberDensity,
        Bias,
        Output,
    )
}


def to_dict(observable: Observable) -> dict[str, Any]:
    """JSON-ready: the `kind`, then the constructor's arguments."""
    return {"kind": observable.kind} | _options(observable)


def from_dict(description: Mapping[str, Any]) -> Observable:
    options = dict(description)
    cls = KINDS[as_choice("kind of observable", options.pop("kind", None), KINDS)]
    for name, value in options.items():
        if isinstance(value, Mapping) and name in ("first", "second"):
            options[name] = from_dict(value)
        elif isinstance(value, Mapping) and name in ("survey", "other"):
            options[name] = survey_from_dict(value)
    return _built(cls, cls.kind, options)


def survey_from_dict(description: Mapping[str, Any]) -> Survey:
    """From a survey's options, or from a `preset` and those that differ."""
    options = dict(description)
    if "preset" in options:
        return Survey.from_preset(options.pop("preset")).replace(**options)
    return _built(Survey, "survey", options)


def _built(cls: Any, kind: str, options: Mapping[str, Any]) -> Any:
    fields = {field.name: field for field in dataclasses.fields(cls)}
    for name in options:
        as_choice(f"option of {kind}", name, fields)
    for name, field in fields.items():
        if field.default is dataclasses.MISSING and name not in options:
            raise GhostgridError(f"A {kind} needs a value for {name!r}.")
    return cls(**options)


def _options(item: Observable | Survey) -> dict[str, Any]:
    options = {field.name: getattr(item, field.name) for field in dataclasses.fields(item)}
    return {name: _plain(value) for name, value in options.items() if value is not None}


def _plain(value: Any) -> Any:
    if isinstance(value, Observable):
        return to_dict(value)
    if isinstance(value, Survey):
        return _options(value)
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, np.ndarray | tuple):
        return np.asarray(value).tolist()
    return value
