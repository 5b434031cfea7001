"""Value objects that say what is wanted: axes, units and options. They compute nothing."""

from ghostgrid.observables.base import Axis, Observable
from ghostgrid.observables.conditional import ConditionalPDF
from ghostgrid.observables.counts import NumberCounts
from ghostgrid.observables.densities import CosmicDensity
from ghostgrid.observables.functions import (
    DensityFunction,
    JointLuminosityFunction,
    LuminosityFunction,
    MassFunction,
    SFRFunction,
)
from ghostgrid.observables.output import Output
from ghostgrid.observables.serialise import KINDS, from_dict, to_dict

__all__ = [
    "KINDS",
    "Axis",
    "ConditionalPDF",
    "CosmicDensity",
    "DensityFunction",
    "JointLuminosityFunction",
    "LuminosityFunction",
    "MassFunction",
    "NumberCounts",
    "Observable",
    "Output",
    "SFRFunction",
    "from_dict",
    "to_dict",
]
