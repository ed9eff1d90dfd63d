from functools import partial

import numpy as np
import pytest

from mrsr.classical import local_pca


@pytest.mark.parametrize("shape", [(14, 17, 11, 20), (1, 31, 22, 20), (7, 8, 9, 230)])
def test_a_local_pattern_is_taken_out_and_the_noise_stays(shape, rng):
    noise, pattern = rng.standard_normal(shape, np.float32), np.zeros(shape, np.float32)
    pattern[-4:, 2:7, 3:8] = 4 * rng.normal(size=shape[3])
    residual = noise + pattern
    local_pca.subtract_signal(residual, partial(local_pca.low_rank, redundancy=1))
    assert abs(np.vdot(residual, pattern)) < 0.02 * np.vdot(pattern, pattern)
    assert np.std(residual - noise) < 0.3


def test_one_voxel_or_value_far_above_the_noise_is_taken_out(rng):
    noise = rng.standard_normal((6, 7, 8, 40), np.float32)
    residual = noise.copy()
    residual[1, 2, 3], residual[4, 4, 4, 4] = 4, 30
    local_pca.subtract_outliers(residual)
    assert residual[1, 2, 3].max() < 1 and residual[4, 4, 4, 4] < 3
    np.testing.assert_allclose(residual[2:4], noise[2:4], atol=0.1)
