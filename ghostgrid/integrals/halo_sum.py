"""The stellar mass function: the sum over halos that every other integral starts from."""

import functools

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.errors import GhostgridError
from ghostgrid.integrals.cases import Cases
from ghostgrid.physics.cosmology import Cosmology
from ghostgrid.physics.distributions import Delta, Normal
from ghostgrid.physics.domain import LOG_MSTAR_RANGE
from ghostgrid.physics.halos import Halos
from ghostgrid.physics.relations.base import exp10
from ghostgrid.quadrature.gaussians import mixture_density
from ghostgrid.quadrature.lattice import COS, FREQUENCY, SIN, Effort, lattice_sums
from ghostgrid.quadrature.nodes import place_nodes, smoothing_filters

_PILOT = 19
_SHARPNESS = 5.0  # per dex, of the halo mass function and of changes in the scatter
_GRADES_PER_DOUBLING = 3  # node counts come in grades, so that their halo densities can be kept
_FINEST_GRADE = 37
_FLOOR = 1e-10


class HaloSum:
    """Galaxies per Mpc^3 and dex of stellar mass, for each of the `cases`.

    `retries` says how often each case's nodes have proved too few. After `density`, `error` holds
    each case's worst relative error.
    """

    def __init__(self, cases: Cases, effort: Effort, retries: Ints):
        self._span = cases.chain.halos.log_mhalo_range
        self._cases = cases
        grades = self._grades(effort) + retries * _GRADES_PER_DOUBLING
        tables = self._tables(np.minimum(grades, _FINEST_GRADE).tolist(), effort.smoothing)
        counts = [table.shape[1] for table in tables]
        self._log_mhalo, self._weight = tables[0] if len(tables) == 1 else np.concatenate(tables, axis=1)
        self._starts = np.cumsum([0, *counts])
        owner = np.arange(len(cases)).repeat(counts)
        self._distribution = cases.distribution("smhm", owner, log_mhalo=self._log_mhalo)
        self.error = np.zeros(len(cases))

    def density(self, log_mstar: Floats, starts: Ints) -> Floats:
        """At each case's own masses, which begin at `starts`."""
        if type(self._distribution) is not Normal:
            return self._any_density(log_mstar, starts)
        mean, sigma = (
            filled(field, self._weight.shape) for field in (self._distribution.mean, self._distribution.sigma)
        )
        density, self.error = mixture_density(
            log_mstar, starts, mean, sigma, self._weight, self._starts, _FLOOR, COS, SIN
        )
        return density

    def _any_density(self, log_mstar: Floats, starts: Ints) -> Floats:
        density = np.empty_like(log_mstar)
        self.error = np.zeros(len(self._cases))
        for case in range(len(self._cases)):
            halos = slice(*self._starts[case : case + 2])
            log_mhalo, weight = self._log_mhalo[halos], self._weight[halos]
            pdf = self._cases.distribution("smhm", np.full(len(weight), case), log_mhalo=log_mhalo).pdf
            block = max(1, 2**16 // len(weight))
            for start in range(starts[case], starts[case + 1], block):
                points = slice(start, min(start + block, starts[case + 1]))
                total, alias = lattice_sums(weight * pdf(log_mstar[points, None]), np.array([0, len(weight)]))
                density[points] = total[0]
                self.error[case] = max(self.error[case], (alias / (total + _FLOOR)).max())
        return density

    def _grades(self, effort: Effort) -> Ints:
        """Enough nodes that the mean stellar mass moves less than its scatter from one to the next."""
        owner, log_mhalo = _pilot(len(self._cases), *self._span)
        distribution = self._cases.distribution("smhm", owner, log_mhalo=log_mhalo)
        if isinstance(distribution, Delta):
            raise GhostgridError(
                "The smhm relation must have scatter: return a Normal with sigma of 0.005 or more."
            )
        median = filled(distribution.from_normal(0.0), owner.shape).reshape(-1, _PILOT)
        sigma = filled(distribution.from_normal(1.0), owner.shape).reshape(-1, _PILOT) - median
        jump = np.abs(median[:, 1:] - median[:, :-1]) / np.minimum(sigma[:, 1:], sigma[:, :-1])
        matters = (median + 7 * sigma)[:, 1:] > LOG_MSTAR_RANGE[0]
        rate = (jump * matters).max(axis=1) * ((_PILOT - 1) / (self._span[1] - self._span[0]))
        density = np.hypot(rate, _SHARPNESS) * ((2 * effort.depth) ** 0.5 / FREQUENCY)
        return np.fmin(np.ceil(_GRADES_PER_DOUBLING * np.log2(density)), _FINEST_GRADE).astype(np.int64)

    def _tables(self, grades: list[int], smoothing: float) -> list[Floats]:
        cases = self._cases
        redshifts = np.broadcast_to(cases.settings["z"], len(cases)).tolist()
        if cases.varies("halos") or cases.varies("cosmology"):
            return [
                _halo_nodes(
                    cases.component("halos", case), cases.component("cosmology", case), z, grade, smoothing
                )
                for case, (z, grade) in enumerate(zip(redshifts, grades, strict=True))
            ]
        keys = list(zip(redshifts, grades, strict=True))
        tables = {
            key: _halo_nodes(cases.chain.halos, cases.chain.cosmology, *key, smoothing) for key in set(keys)
        }
        return [tables[key] for key in keys]


def filled(values: Floats | float, shape: tuple[int, ...]) -> Floats:
    """`values` as a C-ordered float array of this shape, copied only if it is not one."""
    if (
        type(values) is np.ndarray
        and values.shape == shape
        and values.dtype.char == "d"
        and values.flags.carray
    ):
        return values
    result = np.empty(shape)
    result[...] = values
    return result


@functools.lru_cache(maxsize=64)
def _pilot(count: int, low: float, high: float) -> tuple[Ints, Floats]:
    return np.arange(count).repeat(_PILOT), np.tile(np.linspace(low, high, _PILOT), count)


@functools.lru_cache(maxsize=1024)
def _halo_nodes(halos: Halos, cosmology: Cosmology, z: float, grade: int, smoothing: float) -> Floats:
    """Rows of log halo mass, and of the halos per Mpc^3 that each node stands for."""
    density = np.array([[2.0 ** (grade / _GRADES_PER_DOUBLING)]])
    log_mhalo, width, _, _ = place_nodes(density, *halos.log_mhalo_range, smoothing_filters(smoothing))
    # The limit keeps slow denormal numbers out of the sums.
    number = exp10(np.maximum(halos.log_density(log_mhalo, z, cosmology), -60.0))
    if not np.isfinite(number).all():
        raise GhostgridError(f"The halo mass function, {type(halos).__name__}, is not finite at z = {z:g}.")
    return np.array([log_mhalo, width * number])
