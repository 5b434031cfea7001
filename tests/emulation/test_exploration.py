import numpy as np
import pytest

import ghostgrid as gg
from tests.emulation.toys import runs_of, schechter


def test_sobol_indices_of_the_ishigami_function():
    def ishigami(theta):
        a, b, c = theta.T
        return np.column_stack([np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2, np.ones(len(a))])

    emulator = gg.Emulator.fit(runs_of(ishigami, dict.fromkeys("abc", (-np.pi, np.pi)), 2048))
    indices = gg.sensitivity(emulator, n=16384)["y"]
    alone_a, alone_b, joint = (1 + 0.02 * np.pi**4) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * (1 / 18 - 1 / 50)
    shares = np.array([[alone_a, alone_b, 0], [alone_a + joint, alone_b, joint]]) / (
        alone_a + alone_b + joint
    )
    np.testing.assert_allclose(indices[..., 0], shares, atol=0.01)
    assert indices.sel(order="total", parameter="c")[0] > 0.2


def test_a_product_has_no_interactions_in_the_logarithm():
    emulator = gg.Emulator.fit(runs_of(lambda x: np.exp(x @ [1, 2]), dict.fromkeys("ab", (-1, 1)), 32))
    np.testing.assert_allclose(gg.sensitivity(emulator, log=True)["y"], [[0.2, 0.8]] * 2, atol=0.005)


def test_a_sweep_moves_one_parameter_at_a_time(polynomial):
    curves = gg.sweep(polynomial, "r", steps=3)
    np.testing.assert_allclose(curves["value"].sel(parameter="norm"), [1e-3, 10**-2.5, 1e-2])
    exact = schechter(np.array([[10**-2.5, knee, -1.2] for knee in (-21, -20.5, -20)]))["r"]
    np.testing.assert_allclose(curves["r"].sel(parameter="knee")[:, 5:], exact[:, 5:], 1e-3)


def test_refuses(polynomial):
    with pytest.raises(gg.GhostgridError, match="not positive"):
        gg.sensitivity(polynomial, log=True)
    with pytest.raises(gg.GhostgridError, match="knee = -22"):
        gg.sweep(polynomial, box=polynomial.box.to_dict() | {"knee": (-22, -20)})
