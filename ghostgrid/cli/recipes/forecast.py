"""A recipe's [forecast] section."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from ghostgrid.arguments import as_choice
from ghostgrid.cli.inputs import ranges
from ghostgrid.errors import GhostgridError
from ghostgrid.forecasting.campaign import Campaign
from ghostgrid.observables import survey_from_dict

KEYS = ("surveys", "bins", "fisher")


@dataclasses.dataclass(frozen=True)
class ForecastRecipe:
    campaign: Campaign
    fisher: dict[str, Any]  # vary, priors and floor; empty if none is asked for


def read_section(section: Mapping[str, Any]) -> ForecastRecipe:
    if not section.keys() >= {"surveys", "bins"}:
        raise GhostgridError(
            'Give surveys and bins, such as surveys = ["lsst", "emu"] and bins = [0.5, 1, 1.5].'
        )
    surveys, bins, fisher = section["surveys"], section["bins"], section.get("fisher")
    listed = surveys if isinstance(surveys, list) else [surveys]
    campaign = Campaign(
        [survey_from_dict(survey) if isinstance(survey, dict) else survey for survey in listed],
        ranges.expand(bins) if isinstance(bins, dict) else bins,
    )
    if fisher is not None:
        for key in fisher if isinstance(fisher, dict) else ():
            as_choice("key of fisher", key, ("vary", "priors", "floor"))
        if not isinstance(fisher, dict) or "vary" not in fisher:
            raise GhostgridError(
                '[forecast.fisher] needs the parameters to vary, as in vary = ["sfr_offset"].'
            )
    return ForecastRecipe(campaign, fisher or {})
