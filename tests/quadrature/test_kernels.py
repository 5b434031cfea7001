"""Each kernel against the plain sum that it stands for."""

import numpy as np
import pytest
from scipy import stats

from ghostgrid.quadrature.deposit import Grid, Response
from ghostgrid.quadrature.gaussians import gaussian_sums, mixture_density
from ghostgrid.quadrature.lattice import COS, MAX_NODES, SIN, lattice_sums
from ghostgrid.quadrature.nodes import place_nodes, smoothing_filters
from ghostgrid.quadrature.pairs import PairSums, Side
from ghostgrid.quadrature.panels import integrate_panels, split_evenly, through_fits
from ghostgrid.quadrature.targets import Targets

AT = np.array([-7.0, -1.3, 0.4, 6.0])
LIMITS = {"points": (AT, AT), "bins": (AT, AT + 0.3), "above": (AT, AT + np.inf), "below": (AT - np.inf, AT)}


@pytest.mark.parametrize("kind", LIMITS)
def test_gaussian_sums(kind):
    rng, starts = np.random.default_rng(0), np.array([0, 37, 50])
    mean, sigma, weight = rng.uniform(-1, 1, (2, 50)), rng.uniform(0.3, 0.8, (2, 50)), rng.random((2, 50))
    low, high = (limit[:, None, None] for limit in LIMITS[kind])
    peer = stats.norm(mean, sigma)
    terms = (
        peer.pdf(low)
        if kind == "points"
        else np.where(low > mean, peer.sf(low) - peer.sf(high), peer.cdf(high) - peer.cdf(low))
    )
    total, alias = gaussian_sums(*LIMITS[kind], mean, sigma, weight, starts, COS, SIN)
    expected = lattice_sums((terms * weight).sum(axis=1), starts)
    np.testing.assert_allclose(total, expected[0], rtol=1e-7)
    np.testing.assert_allclose(alias / total, expected[1] / total, atol=1e-7)


def test_mixture_density_at_unsorted_points():
    rng = np.random.default_rng(1)
    mean, sigma, weight, x = (
        np.sort(rng.uniform(0, 9, 300)),
        rng.uniform(0.02, 0.2, 300),
        rng.random(300),
        rng.uniform(0, 9, 40),
    )
    density, _ = mixture_density(
        x, np.array([0, 40]), mean, sigma, weight, np.array([0, 300]), 1e-10, COS, SIN
    )
    np.testing.assert_allclose(density, stats.norm.pdf(x[:, None], mean, sigma) @ weight, rtol=1e-7)


@pytest.mark.parametrize("seed", range(5))
def test_uneven_nodes_integrate_to_the_ends(seed):
    density = 10 ** np.random.default_rng(seed).uniform(1, 2.5, (1, 16))
    x, weight, _, _ = place_nodes(density, 1.0, 4.0, smoothing_filters(2.0), 1.0)
    assert weight @ np.exp(-2 * x) == pytest.approx((np.exp(-2) - np.exp(-8)) / 2, rel=1e-5)


def test_too_many_nodes_are_marked_and_spare_the_rest():
    _, weight, owner, _ = place_nodes(
        np.array([[2.0 * MAX_NODES], [10.0]]), 0.0, 1.0, smoothing_filters(2.0), 1.0
    )
    assert np.isnan(weight[owner == 0]).all()
    assert weight[owner == 1].sum() == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("feature", [np.abs, np.sign])
def test_the_alias_bounds_the_error_at_a_kink_or_step_wherever_it_falls(feature):
    def integrand(x, place):
        return np.exp(-0.5 * x**2) * (1 + feature(x - place))

    x, fine = np.arange(-40, 41) * 0.25, np.linspace(-10, 10, 400_001)
    for place in np.linspace(0.01, 0.49, 13):
        total, alias = lattice_sums(0.25 * integrand(x, place)[None], np.array([0, len(x)]))
        assert abs(total.item() - np.trapezoid(integrand(fine, place), fine)) < 1.1 * alias.item()


@pytest.mark.parametrize("direction", [1, -1])
def test_deposited_boxes(direction):
    rng, at = np.random.default_rng(2), np.array([-1.0, 0.2, 3.0])
    centre, weight = rng.uniform(-9, 9, (8, 60)), rng.random((8, 60))
    low, width = rng.uniform(0, 1, (1, 60)), 10 ** rng.uniform(-6, 2, (1, 60))
    grid = Grid.covering(*(-4.0, 6.0)[::direction], 0.02)
    response = Response.sampled(grid, lambda x: stats.norm.pdf(at[:, None], x, 0.3))
    total, _ = response.sums(centre, low, low + width, weight, np.arange(60) % 5, np.array([0, 60]))
    edges = [stats.norm.cdf(at[:, None, None], centre + low + shift, 0.3) for shift in (0, width)]
    np.testing.assert_allclose(total[0], (weight * (edges[0] - edges[1]) / width).sum(axis=(1, 2)), rtol=1e-4)


@pytest.mark.parametrize("kinds", [("points", "points"), ("below", "bins"), ("points", "below")])
def test_deposited_segments(kinds):
    rng = np.random.default_rng(3)
    start, weight = rng.uniform(-12, 6, (2, 8, 40)), rng.random((8, 40))
    ends = np.concatenate([start, start + 10 ** rng.uniform(-2, 1.2, (2, 8, 40))])
    targets = tuple(Targets(*(limit[1:3] for limit in LIMITS[kind]), np.zeros(2)) for kind in kinds)
    sides = tuple(Side.covering(wanted.span, (-3.5, 3.5), 0.07) for wanted in targets)
    sums = PairSums(sides, targets, lambda x, y: stats.norm.pdf(x, 0, 0.5) * stats.norm.pdf(y, 0, 0.5))
    grid = sums.empty()
    sums.deposit(grid, ends, weight, np.arange(40) % 5, (0.5, 0.5))
    along = (np.arange(2000)[:, None, None] + 0.5) / 2000
    factors = []
    for axis, wanted in enumerate(targets):
        peer = stats.norm((ends[axis] + along * (ends[axis + 2] - ends[axis])).ravel(), 0.5)
        low, high = wanted.low[:, None], wanted.high[:, None]
        factors.append(peer.pdf(low) if wanted.pointwise else peer.cdf(high) - peer.cdf(low))
    expected = (factors[0] * np.tile(weight.ravel(), 2000)) @ factors[1].T / 2000
    np.testing.assert_allclose(sums.results(grid)[0], expected, rtol=1e-4)


def test_panels_adapt_to_each_integral_and_mark_those_that_diverge():
    def integrand(owner, x):
        return np.choose(owner, [np.cos(x), np.abs(x - 0.37), stats.norm.pdf(x, 1.1, 0.05), 1 / x])[:, None]

    values = integrate_panels(integrand, *split_evenly(np.zeros(4), np.full(4, 2.0), 1.0), 1e-5, 0.0)[:, 0]
    np.testing.assert_allclose(values, [np.sin(2), (0.37**2 + 1.63**2) / 2, 1, np.nan], rtol=1e-5)


def test_crowded_points_are_read_from_fits_only_where_those_hold():
    asked = []

    def function(owner, x):
        asked.extend(owner)
        return np.choose(owner, [np.exp(-(x**3)), np.abs(x - 0.77), np.maximum(x - 1.3, 0) ** 2])[:, None]

    owner, x = np.arange(3).repeat(500), np.random.default_rng(4).uniform(0, 2, 1500)
    values = through_fits(function, owner, x, np.array([0.0, 1.0, 2.0]), 1e-4, 1e-6)
    assert asked.count(0) == 14
    np.testing.assert_allclose(values, function(owner, x)[:, 0], rtol=1e-4, atol=1e-10)
