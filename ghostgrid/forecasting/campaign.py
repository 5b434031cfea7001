"""Several surveys in one set of redshift bins, and the observables that a forecast of them needs."""

import dataclasses
import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Bias, Observable, RedshiftDistribution, Survey
from ghostgrid.observables.base import REDSHIFT

MAX_SURVEYS, MAX_BINS = 16, 500

_SLIVER = 1e-9  # a bin that reaches a survey's range by less than this does so by rounding


@dataclasses.dataclass(frozen=True, eq=False)
class Selection:
    """The galaxies of one survey or of both of two. `edges` are the bins `rows`, cut to their range."""

    surveys: tuple[Survey, ...]
    rows: Ints
    edges: Floats

    @classmethod
    def of(cls, surveys: tuple[Survey, ...], bins: Floats) -> "Selection":
        low, high = max(survey.z[0] for survey in surveys), min(survey.z[1] for survey in surveys)
        edges = np.column_stack([bins[:, 0].clip(min=low), bins[:, 1].clip(max=high)])
        rows = np.flatnonzero(edges[:, 1] - edges[:, 0] > _SLIVER)
        return cls(surveys, rows, edges[rows])

    @property
    def name(self) -> str:
        return " x ".join(survey.name for survey in self.surveys)

    @property
    def area(self) -> float:
        """The smaller field is taken to lie within the larger."""
        return min(survey.area for survey in self.surveys)

    @property
    def distribution(self) -> RedshiftDistribution:
        # A fixed order, so that a table serves however its surveys are listed or named.
        ordered = sorted(self.surveys, key=lambda s: (str(s.band), s.frequency, s.limit))
        return RedshiftDistribution(*ordered, bins=self.edges)

    def bias(self, keep: Any = Ellipsis) -> Bias:
        return Bias(*self.surveys, bins=self.edges[keep])


class Campaign:
    """Surveys, each a `Survey` or a preset's name, in the redshift `bins` that these edges make.

    >>> campaign = Campaign(["lsst", "emu"], [0.2, 0.6, 1.0])
    >>> emulator = train(model, campaign.observables, box)

    Attributes:
        observables: What a table or an emulator must hold to answer a forecast: each survey's dN/dz and
            bias, and each pair's dN/dz.
    """

    def __init__(self, surveys: Iterable[Survey | str] | Survey | str, bins: Any) -> None:
        listed = (
            list(surveys) if isinstance(surveys, Iterable) and not isinstance(surveys, str) else [surveys]
        )
        self.surveys = tuple(s if isinstance(s, Survey) else Survey.from_preset(s) for s in listed)
        self.bins = REDSHIFT.edges(bins)
        if not 0 < len(self.surveys) <= MAX_SURVEYS or len(self.bins) > MAX_BINS:
            raise GhostgridError(
                f"A forecast takes 1 to {MAX_SURVEYS} surveys and up to {MAX_BINS} bins of redshift, "
                f"not {len(self.surveys)} and {len(self.bins):,}."
            )
        for row in np.flatnonzero(self.bins[1:, 0] < self.bins[:-1, 1] - _SLIVER)[:1]:
            raise GhostgridError(
                f"bins must rise without overlapping, but {self.bins[row + 1].tolist()} follows "
                f"{self.bins[row].tolist()}."
            )
        self.singles = tuple(Selection.of((survey,), self.bins) for survey in self.surveys)
        self.pairs = tuple(Selection.of(pair, self.bins) for pair in itertools.combinations(self.surveys, 2))
        for survey, sample in zip(self.surveys, self.singles, strict=True):
            if not len(sample.rows):
                raise GhostgridError(
                    f"{survey.name} covers z = {survey.z[0]:g} to {survey.z[1]:g}, which no bin reaches. "
                    "Extend the bins, or leave it out."
                )
        wanted = [
            *(sample.distribution for sample in self.singles),
            *(sample.bias() for sample in self.singles),
            *(sample.distribution for sample in self.pairs if len(sample.rows)),
        ]
        self.observables: dict[str, Observable] = {each.key.lstrip("_"): each for each in wanted}
        if len(self.observables) < len(wanted):
            raise GhostgridError(
                f"The surveys {self._names} need more distinct names. Use survey.replace(name=...)."
            )

    @property
    def _names(self) -> str:
        return ", ".join(survey.name for survey in self.surveys)

    def __repr__(self) -> str:
        span = f"z = {self.bins.min():g} to {self.bins.max():g}"
        return f"<Campaign of {self._names}: {len(self.bins)} bins, {span}>"
