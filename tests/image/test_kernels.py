import numpy as np
import pytest
from scipy import signal

from mrsr.image import kernels
from mrsr.image.grid import Sampling


@pytest.mark.parametrize(("length", "count"), [(24, 12), (25, 12), (24, 7), (25, 9)])
def test_fourier_kernel_is_scipys_resample_both_ways(length, count, rng):
    x, y = rng.normal(size=length), rng.normal(size=count)
    down = kernels.fourier(Sampling(length, count, 0, length / count), wraps=True)
    up = kernels.fourier(Sampling(count, length, 0, count / length), wraps=True)
    np.testing.assert_allclose(down @ x, signal.resample(x, count), atol=1e-10)
    np.testing.assert_allclose(up @ y, signal.resample(y, length), atol=1e-10)
