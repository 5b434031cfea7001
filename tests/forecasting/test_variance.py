"""The real-space integral against three calculations in Fourier space, with Colossus's cosmology."""

import math

import numpy as np
import pytest
from colossus.cosmology.cosmology import Cosmology
from scipy.integrate import simpson
from scipy.special import eval_legendre, j1, spherical_jn

import ghostgrid as gg
from ghostgrid.forecasting.variance import MatterField
from ghostgrid.physics.power import EisensteinHu98

H = 0.67
PEER = Cosmology("peer", H0=67, Om0=0.32, Ob0=0.049, ns=0.962, sigma8=0.834, relspecies=False, persistence="")
FIELD = MatterField(EisensteinHu98(), gg.Cosmology())
DEG2 = math.radians(1) ** 2


def ours(z, area, other_z=None, other_area=None):
    return FIELD.covariance(np.array([z]), area, np.array([other_z or z]), other_area or area)[0]


def power(k):
    return PEER.matterPowerSpectrum(k * (1 / H), model="eisenstein98") / H**3


def distance(z):
    return PEER.comovingDistance(0.0, z) / H


def harmonic(volumes, degrees, k):
    """The sum over spherical harmonics, with no approximation."""
    ell, windows = np.arange(degrees), []
    nodes, weights = np.polynomial.legendre.leggauss(48)
    for (low, high), area in volumes:
        z = low + (high - low) * (nodes + 1) / 2
        volume = weights * distance(z) ** 2 / PEER.Ez(z)
        radial = spherical_jn(ell[:, None, None], k[:, None] * distance(z)) @ (volume * PEER.growthFactor(z))
        rim = 1 - area * DEG2 / (2 * math.pi)
        cap = (eval_legendre(ell - 1, rim) - eval_legendre(ell + 1, rim)) / ((2 * ell + 1) * (1 - rim))
        windows.append(cap[:, None] * radial / volume.sum())
    return simpson(k**2 * power(k) * ((2 * ell + 1) @ (windows[0] * windows[-1])), x=k) / (2 * math.pi**2)


def test_the_whole_sky_nearby_is_a_top_hat_sphere():
    z = 0.0027
    expected = PEER.sigma(H * distance(z), 0.75 * z)
    assert math.sqrt(ours((0, z), 41253)) == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize(("z", "area"), [((2.0, 2.1), 5.0), ((1.0, 1.05), 0.04), ((3.0, 3.2), 100.0)])
def test_a_distant_field_is_a_cylinder(z, area):
    middle = np.mean(z)
    depth, radius = np.diff(distance(np.array(z)))[0], distance(middle) * math.sqrt(area * DEG2 / math.pi)
    across, along = np.geomspace(1e-3, 300, 900) / radius, np.linspace(0, 600, 1501)[:, None] / depth
    window = (2 * j1(across * radius) / (across * radius) * np.sinc(along * depth / (2 * math.pi))) ** 2
    inner = simpson(across * window * power(np.hypot(across, along).ravel()).reshape(window.shape), x=across)
    expected = simpson(inner, x=along[:, 0]) / (2 * math.pi**2) * PEER.growthFactor(middle) ** 2
    assert ours(z, area) == pytest.approx(expected, rel=5e-3)


@pytest.mark.parametrize(
    "volumes",
    [
        [((0.0, 0.05), 18_000)],
        [((0.02, 0.06), 30_000)],
        [((0.02, 0.04), 20_000), ((0.03, 0.06), 5_000)],
        [((0.01, 0.03), 14_000), ((0.03, 0.05), 14_000)],
    ],
)
def test_wide_fields_agree_with_spherical_harmonics(volumes):
    scale = math.sqrt(ours(*volumes[0]) * ours(*volumes[-1]))
    expected = harmonic(volumes, 70, np.linspace(1e-4, 0.5, 251))
    assert ours(*volumes[0], *volumes[-1]) == pytest.approx(expected, abs=5e-3 * scale)


@pytest.mark.parametrize("area", [1e-3, 5, 18_000, 41_253])
def test_the_covariances_of_a_volumes_parts_add_up_to_its_variance(area):
    edges = np.sort(np.append(np.random.default_rng(3).uniform(0.2, 1.2, 4), [0.2, 1.2]))
    bins = np.column_stack([edges[:-1], edges[1:]])
    rows, columns = np.indices((5, 5)).reshape(2, -1)
    matrix = FIELD.covariance(bins[rows], area, bins[columns], area).reshape(5, 5)
    shares = np.diff(gg.Cosmology().volume(edges)) / np.diff(gg.Cosmology().volume(edges[[0, -1]]))
    assert shares @ matrix @ shares == pytest.approx(ours((0.2, 1.2), area), rel=2e-3)


def test_thin_bins_far_apart_still_add_up_to_the_whole():
    edges = np.linspace(0.5, 2, 41)
    bins = np.column_stack([edges[:-1], edges[1:]])
    volumes = np.diff(gg.Cosmology().comoving_distance(edges) ** 3)
    whole = FIELD.covariance(edges[None, [0, -1]], 30, edges[None, [0, -1]], 30)
    parts = volumes @ FIELD.covariance_matrix(bins, 30, bins, 30) @ volumes / volumes.sum() ** 2
    assert parts == pytest.approx(whole.item(), rel=1e-3)
