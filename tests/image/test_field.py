import numpy as np
from helpers import SHEARED, world

from mrsr.image.field import Field, pooled
from mrsr.image.grid import Grid

GRID = Grid((7, 9, 11), SHEARED)


def test_a_ramp_in_the_world_is_read_with_its_slope(rng):
    slope = np.array([0.3, -0.7, 0.2])
    ramp = Field((world(GRID.shape, SHEARED) @ slope).astype(np.float32)[None], GRID)
    points = (SHEARED[:3, :3] @ rng.uniform(0, 6, (3, 50)) + SHEARED[:3, 3:]).astype(np.float32)
    values, gradient = ramp.with_gradient(points)
    np.testing.assert_allclose(values, slope @ points, atol=1e-4)
    np.testing.assert_allclose(ramp.at(points)[0], slope @ points, atol=1e-4)
    np.testing.assert_allclose(gradient.T, np.tile(slope, (50, 1)), atol=1e-4)


def test_pooling_keeps_a_value_and_centres_it_on_its_point():
    point = world(GRID.shape, SHEARED)[3, 4, 6].astype(np.float32)[:, None]
    sums = pooled(np.array([[2.0]]), point, GRID, 0.6)[0]
    assert np.unravel_index(sums.argmax(), GRID.shape) == (3, 4, 6)
    np.testing.assert_allclose(sums.sum(), 2, rtol=1e-5)
