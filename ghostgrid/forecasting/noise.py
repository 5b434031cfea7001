"""The covariance of what a campaign will count."""

import itertools
from collections.abc import Mapping

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.forecasting.background import cosmology_of, power_of
from ghostgrid.forecasting.campaign import Campaign
from ghostgrid.forecasting.surveys import forecast
from ghostgrid.forecasting.variance import MatterField
from ghostgrid.sources.source import Source


def campaign_covariance(
    source: Source, campaign: Campaign, params: Mapping[str, float], floor_dex: float
) -> Floats:
    """Of every survey's dN/dz in its own bins, one survey after another.

    Two surveys are correlated by the galaxies that they share and by the structure that they both trace.
    """
    result = forecast(source, campaign, **params)
    matter = MatterField(power_of(source), cosmology_of(source, params))
    singles, dndz = campaign.singles, result.dndz.values
    response = np.nan_to_num(result.bias.values) * dndz
    overlaps = iter(result.overlap.values if campaign.pairs else ())
    blocks: dict[tuple[int, int], Floats] = {}
    for (i, a), (j, b) in itertools.combinations_with_replacement(enumerate(singles), 2):
        structure = matter.covariance_matrix(a.edges, a.area, b.edges, b.area)
        # A bin that expects less than a galaxy would otherwise seem to be measured without error.
        shared = np.maximum(result.counts.values[i], 1.0) if i == j else next(overlaps)
        poisson = np.diag(shared)[np.ix_(a.rows, b.rows)]
        blocks[i, j] = np.outer(response[i, a.rows], response[j, b.rows]) * structure
        blocks[i, j] += poisson / (np.diff(a.edges) * a.area * np.diff(b.edges).T * b.area)
        blocks[j, i] = blocks[i, j].T
    values = np.concatenate([row[sample.rows] for row, sample in zip(dndz, singles, strict=True)])
    places = range(len(singles))
    # The mean of the steps down and up, as for a measurement's own errors.
    floor = np.sinh(np.log(10) * floor_dex) * values
    return np.block([[blocks[i, j] for j in places] for i in places]) + np.diag(floor**2)
