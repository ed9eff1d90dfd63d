import numpy as np
import pytest
from helpers import OBLIQUE
from scipy import ndimage

from mrsr.image import resampling
from mrsr.image.grid import Grid


@pytest.mark.parametrize(("method", "order"), [("nearest", 0), ("linear", 1), ("spline", 3)])
def test_interpolators_are_scipys(method, order, rng):
    source = Grid((9, 10, 11), OBLIQUE)
    target = source.scaled((0.5, 1 / 3, 0.3))
    data = rng.normal(size=source.shape).astype(np.float32)
    expected = ndimage.affine_transform(
        data, target.indices_in(source), output_shape=target.shape, order=order, mode="nearest"
    )
    np.testing.assert_allclose(resampling.onto(data, source, target, method), expected, atol=1e-4)
