import numpy as np
import pytest
from scipy import ndimage

from mrsr.image import kernels, prior
from mrsr.image.grid import Sampling


@pytest.mark.parametrize("periodic", [True, False])
def test_wrapped_kspace_is_told_from_cropped(periodic, rng):
    image = ndimage.gaussian_filter(rng.normal(size=(60, 20, 20)), 1) + np.linspace(0, 3, 60)[:, None, None]
    at = Sampling(60, 30, 0.5, 2)
    assert prior.wraps(np.tensordot(kernels.fourier(at, periodic), image, 1), 0, at) == periodic
