"""Finding a requested observable among an emulator's bins, or between them."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.emulation.report import Checks, bin_coordinates, percent
from ghostgrid.emulation.surface import Refined, Surface, in_blocks
from ghostgrid.emulation.warp import Warp
from ghostgrid.errors import GhostgridError
from ghostgrid.observables import Observable
from ghostgrid.tabulation.designs import is_geometric

TAPS = 5  # neighbours along each axis

_ALLOWED_CHANGE = 0.02
_BLOCK_VALUES = 2**17
_MAX_TERMS = 2**25


@dataclasses.dataclass(frozen=True, eq=False)
class Stencil:
    """Each wanted value as a weighted sum over some bins. Both fields are (values, terms)."""

    bins: Ints
    weights: Floats

    @classmethod
    def find(
        cls, wanted: Sequence[Observable], held: Mapping[str, Observable], taps: int = TAPS
    ) -> "Stencil":
        stencils = [_stencil(item, held, taps) for item in wanted]
        terms = max(stencil.bins.shape[1] for stencil in stencils)
        padding = [((0, 0), (0, terms - stencil.bins.shape[1])) for stencil in stencils]
        return cls(
            np.concatenate([np.pad(s.bins, pad, "edge") for s, pad in zip(stencils, padding, strict=True)]),
            np.concatenate([np.pad(s.weights, pad) for s, pad in zip(stencils, padding, strict=True)]),
        )

    @property
    def is_exact(self) -> bool:
        return self.bins.shape[1] == 1

    def __call__(self, values: Floats) -> Floats:
        return np.einsum("...vt,vt->...v", values.take(self.bins, -1), self.weights)


class Between:
    """A surface, interpolated between its bins on the scale on which it is emulated."""

    def __init__(self, surface: Surface | Refined, stencil: Stencil) -> None:
        self._surface, self._stencil = surface, stencil
        self._inner = surface.warp.whole
        self.warp: Warp = self._inner.select(stencil.bins[:, 0])[0]

    def __call__(self, theta: Floats) -> Floats:
        if len(theta) > (block := max(64, _BLOCK_VALUES // self._stencil.bins.size)):
            return in_blocks(self, theta, block)
        return self.warp.values(self._stencil(self._inner.targets(self._surface(theta))))

    def slopes(self, theta: Floats) -> Floats:
        targets = self._inner.targets(self._surface(theta))
        slopes, gains = self._surface.slopes(theta), self._inner.gains(targets)[:, None]
        np.divide(slopes, gains, out=slopes, where=gains > 0)
        return self._stencil(slopes) * self.warp.gains(self._stencil(targets))[:, None]


def check_spacing(
    wanted: Sequence[Observable], held: Mapping[str, Observable], surface: Surface | Refined, checks: Checks
) -> None:
    """Refuse to interpolate where one neighbour fewer would typically give quite another value."""
    fine, coarse = (Between(surface, Stencil.find(wanted, held, taps)) for taps in (TAPS, TAPS - 1))
    points = checks.points[:32]
    change, counted = fine.warp.errors(coarse(points), fine(points))
    typical = np.median(np.where(counted, np.abs(change), 0.0), axis=0)
    if typical.max() > _ALLOWED_CHANGE:
        labels = [label for item in wanted for label in bin_coordinates({item.key: item})["label"][1]]
        raise GhostgridError(
            f"The emulator's points are too far apart to interpolate to {labels[typical.argmax()]}: the "
            f"result is uncertain by {percent(typical.max())}, and {percent(_ALLOWED_CHANGE)} is allowed. "
            "Ask for its own points, or tabulate more of them and train again."
        )


def _stencil(wanted: Observable, held: Mapping[str, Observable], taps: int) -> Stencil:
    starts = dict(zip(held, np.cumsum([0, *(item.size for item in held.values())]), strict=False))
    for key, item in held.items():
        if item is wanted:  # two outputs may be equal and yet hold different values
            return Stencil(starts[key] + np.arange(item.size)[:, None], np.ones((item.size, 1)))
    refusal = f"{wanted!r}; it has " + ", ".join(f"{key}: {item!r}" for key, item in held.items())
    found = []
    for key in (key for key, item in held.items() if item.identity == wanted.identity):
        if outside := _outside(wanted, held[key]):
            refusal = f"{key} at {outside}"
        else:
            found.append((_within(wanted, held[key], taps), key))
    if not found:
        raise GhostgridError(f"This emulator was not trained on {refusal}. Tabulate that, and train again.")
    stencil, key = min(found, key=lambda entry: (not entry[0].is_exact, -held[entry[1]].size))
    return Stencil(starts[key] + stencil.bins, stencil.weights)


def _outside(wanted: Observable, stored: Observable) -> str:
    for name, values in wanted.coordinates.items():
        nodes, values = stored.coordinates[name], np.atleast_1d(values)
        slack = _slack(nodes, values)
        for value in values[(values < nodes.min() - slack) | (values > nodes.max() + slack)][:1]:
            span = " to ".join(f"{end:.12g}" for end in np.unique([nodes.min(), nodes.max()]))
            return f"{name} = {value:.12g}, only at {span}"
    return ""


def _within(wanted: Observable, stored: Observable, taps: int) -> Stencil:
    """The product of a stencil along each axis."""
    sizes = [values.size for values in stored.coordinates.values()]
    strides = {name: int(np.prod(sizes[i + 1 :])) for i, name in enumerate(stored.coordinates)}
    bins, weights = np.zeros((1, 1), int), np.ones((1, 1))
    for name, values in wanted.coordinates.items():
        nodes, places = np.unique(stored.coordinates[name], return_index=True)
        logarithmic = is_geometric(nodes) or any(a.logarithmic for a in stored.axes if a.name == name)
        along = _along(nodes, np.atleast_1d(values), logarithmic, taps)
        if bins.size * along.bins.size > _MAX_TERMS:
            raise GhostgridError(f"{wanted!r} has too many values to interpolate at once; ask in pieces.")
        shape = (len(bins) * len(along.bins), -1)
        bins = (bins[:, None, :, None] + strides[name] * places[along.bins][:, None]).reshape(shape)
        weights = np.kron(weights, along.weights)
    return Stencil(bins, weights)


def _along(nodes: Floats, values: Floats, logarithmic: bool, taps: int) -> Stencil:
    """Lagrange's weights. If `taps` is less than `TAPS`, they use that many fewer than they could."""
    above = np.searchsorted(nodes, values - _slack(nodes, values)).clip(max=len(nodes) - 1)
    if (np.abs(nodes[above] - values) <= _slack(nodes, values)).all():
        return Stencil(above[:, None], np.ones((len(values), 1)))
    if logarithmic:
        nodes, values = np.log(nodes), np.log(values)
    count = min(TAPS, len(nodes)) - (TAPS - taps)
    first = np.rint(np.interp(values, nodes, np.arange(len(nodes))) - (count - 1) / 2).astype(int)
    bins = first.clip(0, len(nodes) - count)[:, None] + np.arange(count)
    others = ~np.eye(count, dtype=bool)
    gaps = np.where(others, nodes[bins][:, :, None] - nodes[bins][:, None], 1.0)
    return Stencil(bins, np.prod((values[:, None] - nodes[bins])[:, None] / gaps, axis=2, where=others))


def _slack(nodes: Floats, values: Floats) -> Floats:
    """Coordinates this close differ by rounding alone."""
    return 1e-9 * np.abs(values) + 1e-14 * np.abs(nodes).max()
