"""What a survey sees as a function of redshift, or what two see in common."""

import dataclasses
import re
from collections.abc import Hashable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.errors import GhostgridError
from ghostgrid.observables.base import REDSHIFT, Axis, Observable, as_population
from ghostgrid.observables.surveys import Survey


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class SurveyObservable(Observable):
    """For the galaxies in `survey`, or in both it and `other`: `at` redshifts, or in `bins` of redshift.

    A survey is a `Survey` or the name of a preset. With neither `at` nor `bins`, one bin covers the
    whole range of redshift.
    """

    quantity: ClassVar[tuple[str, str, str]]  # key, long name and units

    survey: Any
    other: Any = None
    _: dataclasses.KW_ONLY
    at: Any = None
    bins: Any = None
    population: str = "all"

    def __post_init__(self) -> None:
        self.__dict__.update(
            survey=_as_survey(self.survey), other=None if self.other is None else _as_survey(self.other)
        )
        low, high = max(survey.z[0] for survey in self.surveys), min(survey.z[1] for survey in self.surveys)
        if low >= high:
            raise GhostgridError(f"The surveys {self._names} have no redshifts in common.")
        if self.at is not None and self.bins is not None:
            raise GhostgridError("Give redshifts as at= (points) or bins= (edges), not both.")
        self._set(
            at=None if self.at is None else np.atleast_1d(REDSHIFT.points("at", self.at)),
            bins=REDSHIFT.edges((low, high) if self.bins is None else self.bins) if self.at is None else None,
            population=as_population(self.population),
        )
        if self.z.min() < low - 1e-9 or self.z.max() > high + 1e-9:
            raise GhostgridError(
                f"The redshifts run from {self.z.min():g} to {self.z.max():g}, but {self._names} covers only "
                f"{low:g} to {high:g}. Stay within that, or widen it with survey.replace(z=...)."
            )
        if self.at is not None and self.at.min() == 0:
            raise GhostgridError("At z = 0 every galaxy is above any limit: give redshifts above 0.")

    @property
    def surveys(self) -> tuple[Survey, ...]:
        return (self.survey,) if self.other is None else (self.survey, self.other)

    @property
    def z(self) -> Floats:
        return self.at if self.bins is None else self.bins

    @property
    def _names(self) -> str:
        return " x ".join(survey.name for survey in self.surveys)

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        return (
            REDSHIFT.axis(self.at) if self.bins is None else REDSHIFT.axis(self.bins.mean(axis=1), self.bins),
        )

    @property
    def key(self) -> str:
        names = [survey.name for survey in self.surveys] + [self.quantity[0]]
        return re.sub(r"\W", "_", "_".join(names if self.population == "all" else [*names, self.population]))

    @property
    def long_name(self) -> str:
        return f"{self._names} {self.quantity[1]}"

    @property
    def units(self) -> str:
        return self.quantity[2]

    @property
    def identity(self) -> Hashable:
        selection = tuple((survey.band, survey.frequency, survey.limit) for survey in self.surveys)
        return (
            self.kind,
            selection,
            self.population,
            None if self.bins is None else self.bins.round(9).tobytes(),
        )


class RedshiftDistribution(SurveyObservable):
    """dN/dz per deg^2.

    >>> RedshiftDistribution("lsst", "emu", bins=[0.5, 1, 1.5, 2])
    """

    kind = "redshift_distribution"
    averages_bins = True
    quantity = ("dndz", "redshift distribution", "deg-2")
    floor = 1e-3


class NumberDensity(SurveyObservable):
    """Galaxies per comoving Mpc^3. In a bin it is their number over its volume."""

    kind = "number_density"
    quantity = ("density", "number density", "Mpc-3")


class Bias(SurveyObservable):
    """Linear bias: the mean, over the galaxies, of their host halos' bias."""

    kind = "bias"
    quantity = ("bias", "linear bias", "")


def _as_survey(survey: Any) -> Survey:
    return survey if isinstance(survey, Survey) else Survey.from_preset(survey)
