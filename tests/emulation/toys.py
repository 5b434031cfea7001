"""Closed-form stand-ins for a model."""

import numpy as np

import ghostgrid as gg

BOX = {"norm": (1e-3, 1e-2, "log"), "knee": (-21.0, -20.0), "slope": (-1.4, -1.0)}
MAGNITUDES = np.arange(-26.0, -15.9, 1.0)  # the brightest two are always under the floor
OUTPUTS = {
    "r": gg.LuminosityFunction("r", at=MAGNITUDES),
    "offset": gg.Output("offset", at={"x": [0.0, 1.0, 2.0]}),
}


def schechter(theta):
    """A luminosity function, and an output that changes sign."""
    norm, knee, slope = theta.T[:, :, None]
    x = 10 ** (0.4 * (knee - MAGNITUDES))
    return {"r": norm * x ** (slope + 1) * np.exp(-x), "offset": np.sin(3 * knee + np.arange(3) * slope)}


def flat(theta):
    return np.hstack(list(schechter(theta).values()))


def runs_of(function, box, n, seed=0):
    points = gg.Sobol(box, n, seed).points()
    return gg.Runs.from_arrays(dict(zip(box, points.T, strict=True)), {"y": function(points)}, box)


RIDGE_BOX = dict.fromkeys("abcdefgh", (-1.0, 1.0))


def ridges(theta):
    """Sharp bends along oblique directions, which polynomials follow badly."""
    along = theta @ np.linspace(0.2, 1.0, 8)
    return np.exp(np.tanh(2 * along[:, None] + np.linspace(-1, 1, 5)) + 0.3 * theta[:, :1] * theta[:, 1:2])
