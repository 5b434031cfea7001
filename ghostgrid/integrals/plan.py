"""From a list of observables to one function of the parameters."""

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from ghostgrid import observables as obs
from ghostgrid.arguments import Floats, Ints
from ghostgrid.errors import GhostgridError
from ghostgrid.integrals.kinds import ratios
from ghostgrid.integrals.kinds.conditional import Conditional, MassSFR
from ghostgrid.integrals.kinds.curves import Curves, cosmic_density
from ghostgrid.integrals.kinds.joint import ColourDiagram, Joint
from ghostgrid.integrals.kinds.ratios import Integral
from ghostgrid.integrals.kinds.sky import Selected, number_counts
from ghostgrid.integrals.kinds.stellar_mass import StellarMassFunction, conditional_mass_function
from ghostgrid.integrals.nodes.cases import Cases
from ghostgrid.observables import Observable
from ghostgrid.physics.chain import Chain

# How each kind is integrated, apart from those that share nodes with others.
_INTEGRALS: Mapping[type, Callable[[Chain, Any, float], Integral]] = {
    obs.MassFunction: lambda _, function, tolerance: StellarMassFunction(function, tolerance, function.floor),
    obs.JointLuminosityFunction: lambda chain, joint, tolerance: Joint(chain, joint, tolerance, joint.floor),
    obs.ConditionalPDF: Conditional,
    obs.CosmicDensity: cosmic_density,
    obs.ConditionalMassFunction: conditional_mass_function,
    obs.MassSFRPlane: MassSFR,
    obs.ColourMagnitude: ColourDiagram,
    obs.RedshiftDistribution: Selected,
    obs.NumberDensity: functools.partial(Selected, comoving=True),
    obs.Bias: ratios.bias,
    obs.CrossMatchFraction: ratios.cross_match,
    obs.PassiveFraction: ratios.passive_fraction,
    obs.TullyFisher: ratios.VelocityTrend,
}

_VALUES_AT_ONCE = 2**17
_SETS_AT_ONCE = 512


class Plan:
    """An evaluator's kernel for exact quadrature. Observables that can share nodes do."""

    def __init__(
        self, chain: Chain, observables: Sequence[Observable], vary: tuple[str, ...], tolerance: float
    ) -> None:
        self._chain, self._vary, self._tolerance = chain, vary, tolerance
        # Once glibc has freed a block this large, it keeps smaller ones rather than map them anew.
        np.empty(2**21)
        ends = np.cumsum([observable.size for observable in observables])
        self._size = int(ends[-1])
        groups: dict[Hashable, list[int]] = {}
        for i, observable in enumerate(observables):
            redshifts = _redshifts(observable)
            chain.check_redshifts(redshifts.min(), redshifts.max())
            groups.setdefault(_sharing_key(observable) or i, []).append(i)
        self._steps: list[tuple[Integral, Floats | None, Ints, str]] = []
        for members in groups.values():
            group = [observables[i] for i in members]
            slices = (
                None
                if isinstance(group[0], obs.NumberCounts | obs.SurveyObservable)
                else _redshifts(group[0])
            )
            # Each redshift gives a row of every member's bins.
            rows = 1 if slices is None else len(slices)
            places = [np.arange(ends[i] - observables[i].size, ends[i]).reshape(rows, -1) for i in members]
            names = ", ".join(observable.long_name for observable in group)
            self._steps.append((_integral(chain, group, tolerance), slices, np.hstack(places).ravel(), names))

    def __call__(self, theta: Floats) -> Floats:
        results = np.empty((len(theta), self._size))
        block = max(1, min(_SETS_AT_ONCE, _VALUES_AT_ONCE // self._size))
        # Relations overflow harmlessly in far tails; whatever reaches a result is caught below.
        with np.errstate(all="ignore"):
            for start in range(0, len(theta), block):
                cases = Cases(self._chain, self._vary, theta[start : start + block])
                for integral, slices, columns, names in self._steps:
                    values = _evaluate(integral, slices, cases)
                    if not np.isfinite(values.sum()):
                        raise self._failure(integral, slices, cases, values, names)
                    results[start : start + block, columns] = values
        return results

    def _failure(
        self, integral: Integral, slices: Floats | None, cases: Cases, values: Floats, names: str
    ) -> GhostgridError:
        culprit = cases.select(np.flatnonzero(~np.isfinite(values).all(axis=1))[:1])
        culprit.careful = True
        _evaluate(integral, slices, culprit)
        return GhostgridError(
            f"Quadrature of the {names} cannot meet the tolerance {self._tolerance:g} "
            f"for {culprit.describe(0)}. "
            "A relation has a step or almost no scatter: smooth it, or loosen the model's tolerance."
        )


def _evaluate(integral: Integral, slices: Floats | None, cases: Cases) -> Floats:
    if slices is None:
        return integral(cases)
    if len(slices) == 1:
        return integral(cases.select(slice(None), z=float(slices[0])))
    repeated = cases.select(np.arange(len(cases)).repeat(len(slices)), z=np.tile(slices, len(cases)))
    return integral(repeated).reshape(len(cases), -1)


def _redshifts(observable: Any) -> Floats:
    if type(observable) not in _INTEGRALS and _sharing_key(observable) is None:
        raise GhostgridError(
            f"A Model cannot predict {observable!r}; ask a table or an emulator that holds it."
        )
    return np.atleast_1d(observable.z)


def _sharing_key(observable: Observable) -> Hashable:
    if isinstance(observable, obs.NumberCounts):
        # Apparent magnitudes go one redshift at a time, which would slow the others.
        return observable.z, observable.variable.units == "mag" and observable.band
    if isinstance(observable, obs.LuminosityFunction | obs.SFRFunction | obs.MassFunction):
        return None if observable.variable.name == "log_mstar" else observable.z.tobytes()
    return None


def _integral(chain: Chain, group: list[Any], tolerance: float) -> Integral:
    if isinstance(group[0], obs.NumberCounts):
        return number_counts(chain, group, tolerance)
    if _sharing_key(group[0]) is not None:
        return Curves(chain, group, tolerance)
    return _INTEGRALS[type(group[0])](chain, group[0], tolerance)
