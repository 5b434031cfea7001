"""Value objects that say what is wanted: axes, units and options. They compute nothing."""

from ghostgrid.observables.base import Axis, Observable
from ghostgrid.observables.conditional import ConditionalPDF
from ghostgrid.observables.counts import NumberCounts
from ghostgrid.observables.densities import CosmicDensity
from ghostgrid.observables.functions import DensityFunction, LuminosityFunction, MassFunction, SFRFunction
from ghostgrid.observables.joint import CrossMatchFraction, JointLuminosityFunction, TracerPair
from ghostgrid.observables.output import Output
from ghostgrid.observables.selected import Bias, NumberDensity, RedshiftDistribution, SurveyObservable
from ghostgrid.observables.serialise import KINDS, from_dict, survey_from_dict, to_dict
from ghostgrid.observables.statistics import (
    ColourMagnitude,
    ConditionalMassFunction,
    MassSFRPlane,
    PassiveFraction,
    TullyFisher,
)
from ghostgrid.observables.surveys import SURVEYS, Survey

__all__ = [
    "KINDS",
    "SURVEYS",
    "Axis",
    "Bias",
    "ColourMagnitude",
    "ConditionalMassFunction",
    "ConditionalPDF",
    "CosmicDensity",
    "CrossMatchFraction",
    "DensityFunction",
    "JointLuminosityFunction",
    "LuminosityFunction",
    "MassFunction",
    "MassSFRPlane",
    "NumberCounts",
    "NumberDensity",
    "Observable",
    "Output",
    "PassiveFraction",
    "RedshiftDistribution",
    "SFRFunction",
    "Survey",
    "SurveyObservable",
    "TracerPair",
    "TullyFisher",
    "from_dict",
    "survey_from_dict",
    "to_dict",
]
