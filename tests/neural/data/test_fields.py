import numpy as np
import pytest
import torch

from mrsr.neural.data.distributions import LogNormal, Uniform
from mrsr.neural.data.draws import Draws
from mrsr.neural.data.fields import EllipsoidRanges, Ellipsoids, Waves, WhiteNoise


def field(draw, side):
    return Draws([[draw]], torch.device("cpu"))[type(draw)](side)[0].numpy()


def test_white_noise_is_standard_and_uncorrelated(rng):
    a, b = field(WhiteNoise.draw(2, rng), 32)
    np.testing.assert_allclose(np.cov([a.ravel(), b.ravel(), np.roll(a, 1).ravel()]), np.eye(3), atol=0.03)


def test_waves_are_the_sum_of_their_cosines(rng):
    waves = Waves.draw(np.diag([1, 0.5, 0.1])[None], 8, rng)
    angles = np.moveaxis(np.indices((6, 6, 6)), 0, -1) @ waves.frequencies[0].T + waves.phases[0]
    np.testing.assert_allclose(field(waves, 6)[0], np.cos(angles).sum(-1) / 2, atol=1e-5)


def test_a_sphere_has_its_volume(rng):
    spheres = Ellipsoids.draw(np.full(12, 3.0), 32, EllipsoidRanges(LogNormal(0), Uniform(1, 1)), rng)
    # The largest is one that no face has cut.
    assert field(spheres, 32).sum((1, 2, 3)).max() == pytest.approx(4 / 3 * np.pi * 27, rel=0.05)
