import numpy as np

from mrsr.image import shading
from mrsr.image.grid import Grid


def test_a_ramp_goes_and_a_small_structure_stays():
    scan = np.ones((60, 20, 10), np.float32) * np.float32(np.linspace(0.3, 1, 60))[:, None, None]
    scan[30, 10, 5] *= 2
    even = shading.removed(scan, Grid(scan.shape, np.diag([1, 1, 4, 1.0])), 5, 0.01)
    np.testing.assert_allclose(even[10:50, 3, 2], even[30, 3, 2], rtol=0.04)
    assert even[30, 10, 5] > 1.9 * even[30, 3, 2]
