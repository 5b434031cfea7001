"""What an observable asks of a catalogue: a value for each galaxy along each axis, and the bins."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats
from ghostgrid.catalogues.columns import quantities
from ghostgrid.catalogues.columns.conversion import Input
from ghostgrid.catalogues.columns.finder import Finder
from ghostgrid.catalogues.columns.quantities import Quantity
from ghostgrid.catalogues.columns.units import parse_unit
from ghostgrid.catalogues.counting.geometry import LightCone, Snapshots
from ghostgrid.catalogues.mocks.properties import tracer_column
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import LuminosityFunction, MassFunction, SFRFunction
from ghostgrid.observables.curve import Curve
from ghostgrid.physics import observing
from ghostgrid.physics.domain import MAGNITUDE_BANDS
from ghostgrid.physics.tracers import TRACERS

Value = Callable[[Mapping[str, Floats]], Floats]

_NAMED = {"log_mstar": quantities.MSTAR, "log_mdust": quantities.MDUST, "log_sfr": quantities.SFR}


@dataclasses.dataclass(frozen=True)
class Cut:
    """`value` maps converted `inputs`, and "z", to one number a galaxy. `limits` is (bins, 2)."""

    inputs: Mapping[str, Input]
    value: Value
    limits: Floats
    widths: Floats


@dataclasses.dataclass(frozen=True)
class Cutter:
    """Finds columns by the product's names, or by those that `columns` gives in their place."""

    finder: Finder
    columns: Mapping[str, str]
    geometry: LightCone | Snapshots
    spectral_index: float
    used: set[str] = dataclasses.field(default_factory=set)

    def of_density(self, curve: Any) -> Cut:
        if type(curve) is LuminosityFunction:
            name = tracer_column(curve.band, curve.dust)
        elif type(curve) in (MassFunction, SFRFunction):
            name = curve.variable.name
        else:
            raise uncountable(curve)
        return Cut(*self._column(name, curve.variable.units), *_bins(curve))

    def of_counts(self, curve: Any) -> Cut:
        return Cut(*self._observed(curve.band, curve.frequency, curve.z), *_bins(curve))

    def of_survey(self, survey: Any, redshifts: tuple[float, float]) -> Cut:
        limits = (
            (-math.inf, survey.limit)
            if survey.band in MAGNITUDE_BANDS
            else (np.log10(survey.limit), math.inf)
        )
        return Cut(*self._observed(survey.band, survey.frequency, redshifts), np.array([limits]), np.ones(1))

    def _observed(
        self, band: Any, frequency: Any, redshifts: tuple[float, float]
    ) -> tuple[dict[str, Input], Value]:
        """A log flux or an apparent magnitude: the catalogue's own, or from its luminosities."""
        if not isinstance(band, str):
            return self._column(tracer_column(band), "mJy")
        name, unit = (f"apparent_{band}", "mag") if band in MAGNITUDE_BANDS else (f"flux_{band}", "mJy")
        if band != "halpha" and (name in self.columns or self.finder.has(_quantity(name, unit))):
            return self._column(name, unit)
        cone = self.geometry
        if not isinstance(cone, LightCone):
            raise GhostgridError(
                f"Counts in {band} from luminosities need each galaxy's distance, so a light cone (area=)."
            )
        if band in MAGNITUDE_BANDS:
            return self._magnitude(cone, MAGNITUDE_BANDS[band], redshifts)
        inputs, luminosity = self._column(tracer_column(band), TRACERS[band].unit)

        def log_flux(galaxies: Mapping[str, Floats]) -> Floats:
            z = galaxies["z"]
            if frequency is None:
                return luminosity(galaxies) + observing.line_shift(cone.log_distance(z))
            return luminosity(galaxies) + observing.radio_shift(
                cone.log_distance(z), z, frequency, self.spectral_index
            )

        return inputs, log_flux

    def _magnitude(
        self, cone: LightCone, wavelength: float, redshifts: tuple[float, float]
    ) -> tuple[dict[str, Input], Value]:
        """Each galaxy's own absolute magnitudes, interpolated in log wavelength to the emitted one."""
        lengths = np.log(list(MAGNITUDE_BANDS.values()))

        def bluer(z: Any) -> Any:
            return np.clip(np.searchsorted(lengths, np.log(wavelength / (1 + z))) - 1, 0, len(lengths) - 2)

        first, last = bluer(redshifts[1]), bluer(redshifts[0]) + 1
        names = [tracer_column(band) for band in list(MAGNITUDE_BANDS)[first : last + 1]]

        def apparent(galaxies: Mapping[str, Floats]) -> Floats:
            z, known = galaxies["z"], [galaxies[name] for name in names]
            place = np.clip(bluer(z), first, last - 1)
            weight = (np.log(wavelength / (1 + z)) - lengths[place]) / np.diff(lengths)[place]
            blue, red = np.choose(place - first, known), np.choose(place - first + 1, known)
            emitted = (1 - weight) * blue + weight * red
            return emitted + observing.magnitude_shift(cone.log_distance(z), z)

        return {name: self._column(name, "mag")[0][name] for name in names}, apparent

    def _column(self, name: str, unit: str) -> tuple[dict[str, Input], Value]:
        self.used.add(name)
        found = self.finder.find(_quantity(name, unit), self.columns.get(name))
        return {name: found}, lambda galaxies: galaxies[name]


def _quantity(name: str, unit: str) -> Quantity:
    parsed: Any = parse_unit(unit)
    quantity = _NAMED.get(name) or Quantity(name, name, parsed.kind, {name: unit}, parsed.kind != "magnitude")
    return dataclasses.replace(quantity, argument=name, within="columns")


def _bins(curve: Curve) -> tuple[Floats, Floats]:
    """The limits, as logarithms for a flux, and the widths."""
    scale: Any = np.log10 if curve.variable.logarithmic else np.asarray
    if curve.bins is not None:
        return scale(curve.bins), curve.bins[:, 1] - curve.bins[:, 0]
    if not curve.cumulative:
        raise needs_bins()
    far = np.full(len(curve.at), math.inf)
    limits = (-far, curve.at) if curve.variable.units == "mag" else (scale(curve.at), far)
    return np.column_stack(limits), np.ones(len(curve.at))


def needs_bins() -> GhostgridError:
    return GhostgridError("Galaxies are counted in bins: give the observable bins= (edges) in place of at=.")


def uncountable(observable: Any) -> GhostgridError:
    return GhostgridError(
        "A catalogue gives luminosity, mass and SFR functions, joint functions, counts, redshift "
        f"distributions and number densities, not {observable!r}."
    )
