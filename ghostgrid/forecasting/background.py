"""The cosmology behind a source, and the volumes and matter fluctuations that it gives a campaign."""

import dataclasses
import functools
import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.errors import GhostgridError
from ghostgrid.forecasting.campaign import Campaign
from ghostgrid.forecasting.variance import MatterField, Power
from ghostgrid.physics.cosmology import Cosmology
from ghostgrid.physics.parameters import with_values
from ghostgrid.physics.power import EisensteinHu98, TabulatedPower
from ghostgrid.sources.source import Source

_FIELDS = {f"cosmology_{field.name}": field.name for field in dataclasses.fields(Cosmology)}
_DEGREE = 4  # of the polynomial that stands in for many cosmologies
_FIT_TOLERANCE = 1e-3


def power_of(source: Any) -> Power:
    """The linear spectrum of a model, or of the model that a table or an emulator was made from."""
    if hasattr(source, "chain"):
        power = getattr(source.chain.halos, "power", None)
    else:
        components = source.provenance.source.get("components", {}) if hasattr(source, "provenance") else {}
        stored = components.get("halos", {}).get("fields", {}).get("power")
        kinds = {kind.__name__: kind for kind in (EisensteinHu98, TabulatedPower)}
        known = isinstance(stored, dict) and stored["class"] in kinds
        power = kinds[stored["class"]](**stored["fields"]) if known else None
    if not isinstance(power, Power):
        raise GhostgridError(
            "Bias and cosmic variance need a power spectrum, and this source's halos have none. Use a model "
            "with halos=Tinker08() or Tinker08(TabulatedPower.from_file(path)), or a store made from one."
        )
    return power


def cosmology_of(source: Source, params: Mapping[str, Any]) -> Cosmology:
    """With `params`, which may be arrays, in place of the source's own values."""
    values = {**source.params, **params}
    return with_values(Cosmology(), {field: values[name] for name, field in _FIELDS.items()})


class Background:
    """What a campaign needs of cosmology, for the parameter sets `columns`."""

    def __init__(
        self, source: Source, campaign: Campaign, columns: Mapping[str, Floats], fixed: Mapping[str, float]
    ) -> None:
        self._power, self._source, self._fixed = power_of(source), source, fixed
        self._columns = {name: column for name, column in columns.items() if name in _FIELDS}
        self._fields = tuple((tuple(s.edges.ravel()), s.area) for s in campaign.singles)

    def volumes(self, rows: Any, edges: Floats) -> Floats:
        """Mpc^3 per deg^2 in each bin, of a shape that broadcasts to (sets, bins)."""
        varied = {name: column[rows, None, None] for name, column in self._columns.items()}
        return np.diff(cosmology_of(self._source, {**self._fixed, **varied}).volume(edges))[..., 0]

    def fluctuations(self, rows: Any) -> Floats:
        """The rms of matter in every survey's bins, one survey after another: (sets or 1, bins)."""
        if not self._columns:
            return self._exact(np.empty((1, 0)))
        points = np.column_stack([column[rows] for column in self._columns.values()])
        if self._polynomial is not None:
            return np.exp(self._terms(points) @ self._polynomial)
        distinct, index = np.unique(points, axis=0, return_inverse=True)
        return self._exact(distinct)[index.ravel()]

    def _exact(self, points: Floats) -> Floats:
        settings = ({**self._fixed, **dict(zip(self._columns, row, strict=True))} for row in points.tolist())
        return np.array([_rms(self._power, cosmology_of(self._source, s), self._fields) for s in settings])

    @functools.cached_property
    def _polynomial(self) -> Floats | None:
        """A fit of ln rms, if there are so many cosmologies that it saves time, and it passes a check."""
        points = np.column_stack(list(self._columns.values()))
        terms = self._terms(points[:1]).shape[1]
        if len(points) <= 6 * terms:
            return None
        # The outermost sets, where a polynomial fails first, are both fitted and checked.
        order = np.argsort(-np.square(self._scaled(points)).sum(axis=1))
        ends = np.concatenate([points.argmin(axis=0), points.argmax(axis=0)])
        spread = order[np.linspace(0, len(order) - 1, 2 * terms).astype(int)]
        chosen = points[np.concatenate([ends, order[:terms], spread])]
        design, exact = self._terms(chosen), np.log(self._exact(chosen))
        fitted = np.arange(len(chosen)) % 4 != 3
        coefficients = np.linalg.lstsq(design[fitted], exact[fitted])[0]
        return coefficients if np.abs(design @ coefficients - exact).max() < _FIT_TOLERANCE else None

    @functools.cached_property
    def _range(self) -> Floats:
        return np.log([(column.min(), column.max()) for column in self._columns.values()]).T

    def _scaled(self, points: Floats) -> Floats:
        low, high = self._range
        return (2 * np.log(points) - low - high) / np.maximum(high - low, 1e-12)

    def _terms(self, points: Floats) -> Floats:
        factors = np.vstack([np.ones(len(points)), self._scaled(points).T])
        products = itertools.combinations_with_replacement(range(len(factors)), _DEGREE)
        return np.column_stack([factors[list(product)].prod(axis=0) for product in products])


@functools.lru_cache(maxsize=1024)
def _rms(power: Power, cosmology: Cosmology, fields: tuple[tuple[tuple[float, ...], float], ...]) -> Floats:
    matter = MatterField(power, cosmology)
    volumes = [(np.reshape(edges, (-1, 2)), area) for edges, area in fields]
    return np.sqrt(np.concatenate([matter.covariance(*volume, *volume) for volume in volumes]))
