"""The covariance of what will be measured."""

import itertools
from collections.abc import Mapping

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.data import Measurement
from ghostgrid.errors import GhostgridError
from ghostgrid.forecasting.background import cosmology_of, power_of
from ghostgrid.forecasting.campaign import Campaign
from ghostgrid.forecasting.surveys import forecast
from ghostgrid.forecasting.variance import MatterField
from ghostgrid.sources.source import Source


def measurement_covariance(data: Measurement, floor_dex: float) -> Floats:
    """Its own covariance, or else the mean of its errors below and above."""
    if data.upper_limits.any():
        raise GhostgridError(
            f"{data.name} has upper limits, which are not Gaussian. Use data.select(~data.upper_limits)."
        )
    if data.covariance is not None:
        return data.covariance + _floor(data.values, floor_dex)
    if getattr(data.observable, "cumulative", False) and len(data) > 1:
        raise GhostgridError(f"{data.name} is cumulative, so its points are correlated. Use its differences.")
    return np.diag(np.mean(data.errors(floor_dex), axis=0) ** 2)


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
        rows, columns = np.indices((len(a.rows), len(b.rows))).reshape(2, -1)
        structure = matter.covariance(a.edges[rows], a.area, b.edges[columns], b.area).reshape(
            len(a.rows), -1
        )
        # A bin that expects less than a galaxy would otherwise seem to be measured without error.
        shared = np.maximum(result.counts.values[i], 1.0) if i == j else next(overlaps)
        poisson = np.diag(shared)[np.ix_(a.rows, b.rows)]
        blocks[i, j] = np.outer(response[i, a.rows], response[j, b.rows]) * structure
        blocks[i, j] += poisson / (np.diff(a.edges) * a.area * np.diff(b.edges).T * b.area)
        blocks[j, i] = blocks[i, j].T
    values = np.concatenate([row[sample.rows] for row, sample in zip(dndz, singles, strict=True)])
    places = range(len(singles))
    return np.block([[blocks[i, j] for j in places] for i in places]) + _floor(values, floor_dex)


def _floor(values: Floats, dex: float) -> Floats:
    """The mean of the steps down and up, as for a measurement's own errors."""
    return np.diag((np.sinh(np.log(10) * dex) * values) ** 2)
