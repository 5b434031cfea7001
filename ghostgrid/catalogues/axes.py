"""What an observable asks of a catalogue: a value for each galaxy along each axis, and the bins."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.catalogues import quantities
from ghostgrid.catalogues.properties import tracer_column
from ghostgrid.catalogues.quantities import Finder, Input, Quantity
from ghostgrid.catalogues.units import parse_unit
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import LuminosityFunction, MassFunction, SFRFunction
from ghostgrid.observables.curve import Curve
from ghostgrid.physics.cosmology import Cosmology
from ghostgrid.physics.domain import MAGNITUDE_BANDS


@dataclasses.dataclass(frozen=True)
class Cut:
    """`value` maps converted `inputs`, and "z", to one number a galaxy. `limits` is (bins, 2)."""

    inputs: Mapping[str, Input]
    value: Callable[[Mapping[str, Floats]], Floats]
    limits: Floats
    widths: Floats


class Cutter:
    """Finds columns by the product's names, or by those that `columns` gives in their place."""

    def __init__(self, finder: Finder, columns: Mapping[str, str], cosmology: Cosmology) -> None:
        self._cosmology = cosmology
        self._finder = finder
        self._columns = columns
        self.used: set[str] = set()

    def of_density(self, curve: Any) -> Cut:
        if type(curve) is LuminosityFunction:
            name = tracer_column(curve.band, curve.dust)
        elif type(curve) in (MassFunction, SFRFunction):
            name = curve.variable.name
        else:
            raise uncountable(curve)
        return Cut(
            {name: self._find(name, curve.variable.units)}, lambda galaxies: galaxies[name], *_bins(curve)
        )

    def of_counts(self, curve: Any) -> Cut:
        return Cut(*self._apparent(curve.wavelength), *_bins(curve))

    def of_survey(self, survey: Any) -> Cut:
        is_magnitude = survey.band in MAGNITUDE_BANDS
        limits = (-math.inf, survey.limit) if is_magnitude else (np.log10(survey.limit), math.inf)
        return Cut(*self._apparent(survey.band), np.array([limits]), np.ones(1))

    def _apparent(self, band: Any) -> tuple[dict[str, Input], Callable[[Mapping[str, Floats]], Floats]]:
        name = tracer_column(band)
        return {name: self._find(name, "mJy")}, lambda galaxies: galaxies[name]

    def _find(self, name: str, unit: str) -> Input:
        self.used.add(name)
        known = {"log_mstar": quantities.MSTAR, "log_mdust": quantities.MDUST, "log_sfr": quantities.SFR}
        parsed: Any = parse_unit(unit)
        quantity = known.get(name) or Quantity(
            name, name, parsed.kind, {name: unit}, parsed.kind != "magnitude"
        )
        return self._finder.find(
            dataclasses.replace(quantity, argument=name, within="columns"), self._columns.get(name)
        )


def _bins(curve: Curve) -> tuple[Floats, Floats]:
    """The limits, as logarithms for a flux, and the widths."""
    scale: Any = np.log10 if curve.variable.logarithmic else np.asarray
    if curve.bins is not None:
        return scale(curve.bins), curve.bins[:, 1] - curve.bins[:, 0]
    if not curve.cumulative:
        raise GhostgridError(
            "Galaxies are counted in bins: give the observable bins= (edges) in place of at=."
        )
    far = np.full(len(curve.at), math.inf)
    limits = (-far, curve.at) if curve.variable.units == "mag" else (scale(curve.at), far)
    return np.column_stack(limits), np.ones(len(curve.at))


def uncountable(observable: Any) -> GhostgridError:
    return GhostgridError(
        "A catalogue gives luminosity, mass and SFR functions, joint functions, counts, redshift distributions "
        f"and number densities, not {observable!r}."
    )
