"""What each survey of a campaign sees in each bin of redshift, and what each pair sees in common."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.errors import GhostgridError
from ghostgrid.forecasting.background import Background
from ghostgrid.forecasting.campaign import Campaign, Selection
from ghostgrid.forecasting.samples import Samples
from ghostgrid.observables import RedshiftDistribution
from ghostgrid.sources.source import Source

if TYPE_CHECKING:
    import xarray as xr

MAX_VALUES = 2**28

# name: long name and units
_OF_A_SURVEY = {
    "counts": ("galaxies", ""),
    "dndz": ("dN/dz", "deg-2"),
    "number_density": ("number density", "Mpc-3"),
    "bias": ("linear bias", ""),
    "shot_noise": ("shot noise", "Mpc3"),
    "poisson": ("fractional Poisson error", ""),
    "cosmic_variance": ("fractional error from cosmic variance", ""),
}
_OF_A_PAIR = {
    "overlap": ("galaxies in common", ""),
    "overlap_dndz": ("dN/dz in common", "deg-2"),
    "first_matched": ("share of the first survey seen by the second", ""),
    "second_matched": ("share of the second survey seen by the first", ""),
    "cross_shot_noise": ("cross shot noise", "Mpc3"),
}
_WHY_NAN = (
    "A ratio is NaN where a survey has no galaxies: outside its range of redshift, or where its dN/dz is "
    f"under {RedshiftDistribution.floor:g} per deg2."
)


def forecast(source: Source, surveys: Any, bins: Any = None, **params: Any) -> xr.Dataset:
    """Counts, densities, bias and noise on (survey, redshift), and overlaps on (pair, redshift).

    >>> forecast(model, ["lsst", "emu"], [0.2, 0.6, 1.0])

    Args:
        source: A model, or a grid table or an emulator of a campaign's `observables`.
        surveys: Each a `Survey` or a preset's name; or a `Campaign`, which brings its own bins.
        bins: The edges of the bins of redshift.
        params: Values of parameters. Those that are 1-D arrays add a `sample` dimension.

    Returns:
        For each survey: `counts`, `dndz` per deg^2, `number_density` per Mpc^3, `bias`, `shot_noise`, and
            the fractional errors `poisson` and `cosmic_variance`. For each pair: `overlap`, `overlap_dndz`,
            `first_matched`, `second_matched` and `cross_shot_noise`.
    """
    if isinstance(surveys, Campaign) == (bins is not None):
        raise GhostgridError("Give either surveys and their bins of redshift, or a Campaign alone.")
    campaign, samples = surveys if bins is None else Campaign(surveys, bins), Samples(source, params)
    forecaster = Forecaster(campaign, samples)
    if samples.count * forecaster.size > MAX_VALUES:
        raise GhostgridError(
            f"{samples.count:,} sets of {forecaster.size:,} values exceed the limit of {MAX_VALUES:,}. "
            "Call in batches, or summarise them with bands(source, campaign, samples)."
        )
    values = forecaster(slice(None))
    if not samples.columns:
        return forecaster.label(values[0], ())
    coords = {name: ("sample", column.copy()) for name, column in samples.columns.items()}
    return forecaster.label(values, ("sample",)).assign_coords(coords)


class Forecaster:
    """Maps rows of the samples to a flat array (sets, size), which `label` names."""

    def __init__(self, campaign: Campaign, samples: Samples) -> None:
        self._campaign, self._samples = campaign, samples
        self._background = Background(samples.source, campaign, samples.columns, samples.fixed)
        counted = (sample for sample in (*campaign.singles, *campaign.pairs) if len(sample.rows))
        self._distributions = samples.evaluator([sample.distribution for sample in counted])
        self._biases = samples.evaluator([sample.bias() for sample in campaign.singles])
        self._rows = len(_OF_A_SURVEY) * len(campaign.singles), len(_OF_A_PAIR) * len(campaign.pairs)
        self.size = sum(self._rows) * len(campaign.bins)

    def __call__(self, rows: Any) -> Floats:
        singles, pairs = self._campaign.singles, self._campaign.pairs
        theta = self._samples.theta(rows)
        values = self._distributions(theta)
        dndz, common = self._spread(values, singles, pairs)
        (bias,) = self._spread(self._bias(theta, values[:, : self._biases.size]), singles)
        (matter,) = self._spread(self._background.fluctuations(rows), singles)
        out = np.empty((self.size, len(values)))  # sets come last, so that NumPy's inner loops are long
        each, both = self._parts(out)

        seen = np.where(dndz >= RedshiftDistribution.floor, 1.0, np.nan)
        width, area, volume = self._geometry(singles, rows)
        on_sky = dndz * width
        each["dndz"][:], each["counts"][:] = dndz, on_sky * area
        each["number_density"][:] = on_sky / volume
        each["bias"][:] = bias * seen
        each["shot_noise"][:] = shot_noise = 1 / (each["number_density"] * seen)
        each["poisson"][:] = 1 / np.sqrt(each["counts"] * seen)
        each["cosmic_variance"][:] = each["bias"] * matter
        if pairs:
            first, second = np.array(list(itertools.combinations(range(len(singles)), 2))).T
            width, area, volume = self._geometry(pairs, rows)
            # Where one survey sees all of another, a source's small errors could put the overlap above it.
            shared = np.minimum(common * width, np.minimum(on_sky[first], on_sky[second]))
            both["overlap"][:], both["overlap_dndz"][:] = shared * area, shared / width
            both["first_matched"][:] = shared / (on_sky * seen)[first]
            both["second_matched"][:] = shared / (on_sky * seen)[second]
            both["cross_shot_noise"][:] = shared / volume * shot_noise[first] * shot_noise[second]
        return out.T

    def label(self, values: Floats, leading: tuple[str, ...]) -> xr.Dataset:
        import xarray as xr

        campaign, variables = self._campaign, {}
        parts = self._parts(np.moveaxis(values, -1, 0))
        for dim, described, arrays in zip(("survey", "pair"), (_OF_A_SURVEY, _OF_A_PAIR), parts, strict=True):
            for name, (long_name, units) in described.items():
                if len(arrays[name]):
                    array = np.moveaxis(arrays[name], (0, 1), (-2, -1))
                    attrs = {"long_name": long_name, "units": units}
                    variables[name] = ((*leading, dim, "redshift"), array, attrs)
        (widths,) = self._spread(
            np.concatenate([np.diff(s.edges) for s in campaign.singles]).T, campaign.singles
        )
        coords = {
            "survey": [sample.name for sample in campaign.singles],
            "area": ("survey", [sample.area for sample in campaign.singles], {"units": "deg2"}),
            "redshift": campaign.bins.mean(axis=1),
            "redshift_low": ("redshift", campaign.bins[:, 0]),
            "redshift_high": ("redshift", campaign.bins[:, 1]),
            "covered": (("survey", "redshift"), widths[..., 0] / np.diff(campaign.bins).T),
        }
        if campaign.pairs:
            coords["pair"] = [sample.name for sample in campaign.pairs]
            coords["common_area"] = ("pair", [sample.area for sample in campaign.pairs], {"units": "deg2"})
        return xr.Dataset(variables, coords, {"comment": _WHY_NAN})

    def _bias(self, theta: Floats, dndz: Floats) -> Floats:
        """A model refuses the bias of an empty bin, so it is asked only for the others."""
        filled, singles = dndz >= RedshiftDistribution.floor, self._campaign.singles
        if self._samples.source.observables or filled.all():
            return self._biases(theta)
        bias, ends = np.zeros_like(dndz), np.cumsum([len(sample.rows) for sample in singles])
        for pattern in np.unique(filled[filled.any(axis=1)], axis=0):
            alike, parts = (filled == pattern).all(axis=1), np.split(pattern, ends[:-1])
            wanted = [sample.bias(keep) for sample, keep in zip(singles, parts, strict=True) if keep.any()]
            bias[np.ix_(alike, pattern)] = self._samples.evaluator(wanted)(theta[alike])
        return bias

    def _parts(self, flat: Floats) -> list[dict[str, Floats]]:
        """Views of an array (size, ...) by name, each (surveys or pairs, bins, ...)."""
        campaign = self._campaign
        halves = np.split(flat, [self._rows[0] * len(campaign.bins)])
        groups = ((_OF_A_SURVEY, campaign.singles), (_OF_A_PAIR, campaign.pairs))
        rest = (len(campaign.bins), *flat.shape[1:])
        return [
            dict(zip(names, half.reshape(len(names), len(group), *rest), strict=True))
            for half, (names, group) in zip(halves, groups, strict=True)
        ]

    def _spread(self, values: Floats, *groups: tuple[Selection, ...]) -> list[Floats]:
        """From (sets, each sample's own bins) to a zero-filled (samples, bins, sets) for each group."""
        arrays, start = [], 0
        for group in groups:
            arrays.append(np.zeros((len(group), len(self._campaign.bins), len(values))))
            for array, sample in zip(arrays[-1], group, strict=True):
                array[sample.rows] = values[:, start : start + len(sample.rows)].T
                start += len(sample.rows)
        return arrays

    def _geometry(self, group: tuple[Selection, ...], rows: Any) -> tuple[Floats, Floats, Floats]:
        """Widths in redshift, areas, and volumes per deg^2. A bin out of range is empty, so any will do."""
        edges = np.tile(self._campaign.bins, (len(group), 1, 1))
        for own, sample in zip(edges, group, strict=True):
            own[sample.rows] = sample.edges
        distinct, index = np.unique(edges.reshape(-1, 2), axis=0, return_inverse=True)
        volumes = np.atleast_2d(self._background.volumes(rows, distinct)).T[index.reshape(edges.shape[:2])]
        return np.diff(edges), np.array([sample.area for sample in group])[:, None, None], volumes
