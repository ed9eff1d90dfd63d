import numpy as np
import pytest

from mrsr.classical import differences


def test_divergence_is_the_gradients_negative_adjoint(rng):
    x, y = rng.random((2, 5, 6, 7), np.float32)
    field = differences.gradient(y)
    assert np.vdot(differences.gradient(x), field) == pytest.approx(
        -np.vdot(x, differences.divergence(field)), 1e-4
    )
