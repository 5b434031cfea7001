"""Where the chain is smooth in redshift. A smooth integrand needs half the nodes.

Built-in relations name their kinks. A user's are found by sampling it, which costs far less than an integral.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ghostgrid.arguments import Floats
from ghostgrid.integrals.nodes.cases import Cases
from ghostgrid.integrals.nodes.tracers import Tracer
from ghostgrid.physics.chain import Chain
from ghostgrid.physics.distributions import Bernoulli, ByPopulation, Distribution, Mixture, Normal
from ghostgrid.physics.parameters import is_built_in
from ghostgrid.physics.slots import BACKBONE, parents

_STEP = 0.015  # in ln(1 + z)
_ROUGH_PANEL = 4 * _STEP  # its nodes lie closer together than the samples
_ROUGH = 1e-4  # a fourth difference above this is a kink, a step or a sharp turn
_MOST_KINKS = 12
_ZOOMS, _ZOOM_POINTS = 9, 44
_DECIMALS = 8  # of a kink's redshift
_CASES_AT_ONCE = 16

_LOG_MSTAR = np.linspace(7.0, 12.6, 9)[:, None]
_GALAXIES = {
    "log_mhalo": 0.8 * _LOG_MSTAR + 4.5,
    "log_mstar": _LOG_MSTAR,
    "log_sfr": _LOG_MSTAR - 9.5,
    "log_mdust": _LOG_MSTAR - 2.5,
    "passive": np.array([False, True])[:, None, None],
}


class Smoothness:
    """Of what these `tracers` depend on, over a range of redshift."""

    def __init__(self, chain: Chain, tracers: Sequence[Tracer], redshifts: tuple[float, float]) -> None:
        links = [(slot, Tracer("")) for slot in BACKBONE]
        for tracer in itertools.chain.from_iterable(each.bands or (each,) for each in tracers):
            links += [(slot, tracer) for slot in (tracer.slot, tracer.latent) if slot]
        self._links = [(slot, tracer) for slot, tracer in links if _is_unknown(getattr(chain, slot))]
        self.kinks = chain.redshift_kinks.union(*(tracer.redshift_kinks for tracer in tracers))
        # These take one redshift at a time, so a user's cannot be sampled cheaply.
        self._possible = not any(_is_unknown(part) for part in (chain.halos, chain.lensing))
        self._unvaried = True
        if self._links and self._possible:
            model = Cases.unvaried(chain)
            self.kinks |= self._locate(model, redshifts)
            self._between_kinks = _samples(self.kinks, redshifts)
            self._unvaried = not self._rough(model).any()

    def apart(self, integral: Callable[[Cases], Floats], cases: Cases) -> Floats:
        """The `integral` of the cases, with the setting `smooth` 1 for those that are, between the kinks."""

        def marked(smooth: bool, some: Cases) -> Floats:
            return integral(some.select(slice(None), smooth=float(smooth)))

        if not (self._possible and any(cases.varies(slot) for slot, _ in self._links)):
            return marked(self._possible and self._unvaried, cases)
        return cases.grouped(~self._rough(cases).any(axis=1), marked)

    def widest_panels(self, cases: Cases, low: Floats, high: Floats) -> Floats:
        """(cases, intervals): how wide a panel may be in each interval of ln(1 + z).

        Halving finds a step, but a short burst could hide between the nodes of a wide panel.
        """
        if cases.settings["smooth"] or not (self._links and self._possible):
            return np.full((cases.count, len(low)), np.inf)
        x = self._between_kinks[0][:, None]
        return np.where(self._rough(cases) @ ((x[:-4] < high) & (x[4:] > low)), _ROUGH_PANEL, np.inf)

    def _rough(self, cases: Cases) -> NDArray[np.bool_]:
        """(cases, runs of five samples): where each is not smooth, other than at the known kinks."""
        x, within = self._between_kinks
        roughness = np.concatenate([self._roughness(block, x) for block in cases.blocks(_CASES_AT_ONCE)])
        return ~(roughness <= _ROUGH) & within  # NaN is rough

    def _locate(self, model: Cases, redshifts: tuple[float, float]) -> set[float]:
        x, within = _samples(self.kinks, redshifts)
        rough = (self._roughness(model, x)[0] > _ROUGH) & within
        first, last = np.flatnonzero(np.diff(rough, prepend=False, append=False)).reshape(-1, 2).T
        if not 0 < len(first) <= _MOST_KINKS:
            return set()
        low, high, rows = x[first], x[last + 3], np.arange(len(first))
        for _ in range(_ZOOMS):
            x = np.linspace(low, high, _ZOOM_POINTS, axis=1)
            roughness = np.append(self._roughness(model, x.ravel())[0], np.zeros(4)).reshape(x.shape)
            peak = roughness[:, :-4].argmax(axis=1)
            low, high = x[rows, peak], x[rows, peak + 4]
        return set(np.expm1(0.5 * (low + high)).round(_DECIMALS).tolist())

    def _roughness(self, cases: Cases, ln_expansion: Floats) -> Floats:
        """(cases, points - 4): the largest fourth difference that galaxies of two neighbouring masses share.

        A kink that moves with mass does not count, since the sum over masses smooths it.
        """
        count = len(ln_expansion)
        nodes = cases.select(
            np.arange(cases.count).repeat(count), z=np.tile(np.expm1(ln_expansion), cases.count)
        )
        worst = np.zeros(nodes.count)
        with np.errstate(all="ignore"):
            for slot, tracer in self._links:
                given = _GALAXIES | tracer.labels
                for field in _fields(nodes.distribution(slot, np.arange(nodes.count), given)):
                    if np.shape(field)[-1:] == (nodes.count,):
                        jumps = np.abs(np.diff(field, 4))
                        if jumps.ndim > 1 and jumps.shape[-2] > 1:
                            jumps = np.minimum(jumps[..., 1:, :], jumps[..., :-1, :])
                        worst[:-4] = np.maximum(worst[:-4], jumps.reshape(-1, nodes.count - 4).max(axis=0))
        return worst.reshape(cases.count, count)[:, :-4]


def _is_unknown(component: Any) -> bool:
    """Whether it may have kinks in redshift that it does not name."""
    if component is None or is_built_in(component) or "redshift_kinks" in vars(type(component)):
        return False
    return not hasattr(component, "distribution") or bool({"z", "age"} & set(parents(type(component))))


def _samples(kinks: set[float], redshifts: tuple[float, float]) -> tuple[Floats, NDArray[np.bool_]]:
    """Even steps in ln(1 + z) from each kink to the next, and which runs of five do not cross one."""
    low, high = redshifts
    edges, margin = np.log1p([low, *sorted(z for z in kinks if low < z < high), high]), 3 * 10.0**-_DECIMALS
    runs = [
        np.linspace(a + margin, b - margin, int((b - a) / _STEP) + 5) for a, b in itertools.pairwise(edges)
    ]
    within = np.concatenate([np.arange(len(run)) < len(run) - 4 for run in runs])
    return np.concatenate(runs), within[:-4]


def _fields(distribution: Any) -> Iterator[Any]:
    """Numbers that describe it."""
    if isinstance(distribution, Bernoulli):
        yield distribution.probability
    elif isinstance(distribution, ByPopulation):
        yield from itertools.chain(_fields(distribution.star_forming), _fields(distribution.passive))
    elif isinstance(distribution, Mixture):
        yield from itertools.chain(distribution.weights, *map(_fields, distribution.components))
    elif type(distribution) is Normal:
        yield from (distribution.mean, distribution.sigma)
    elif isinstance(distribution, Distribution):
        yield from (distribution.from_normal(np.float64(u)) for u in (-1, 2))
