import numpy as np

from mrsr.classical import lrtv


def test_shrinking_is_the_svds(rng):
    image = rng.random((5, 6, 7), np.float32)
    u, s, v = np.linalg.svd(np.moveaxis(image, 1, 0).reshape(6, -1), full_matrices=False)
    expected = np.moveaxis((u * np.maximum(s - 1.6, 0) @ v).reshape(6, 5, 7), 0, 1)
    np.testing.assert_allclose(lrtv.shrunk(image, 1, 1.6), expected, atol=1e-4)


def test_the_priors_add_to_the_linear_inverse(gain_over_wiener):
    assert gain_over_wiener(lrtv.solve) > 0.2
