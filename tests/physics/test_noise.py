import numpy as np
import pytest
import torch
from scipy import stats

from mrsr.physics import noise


@pytest.mark.parametrize(
    ("model", "expected"), [("rician", stats.rice(1.5, scale=2)), ("gaussian", stats.norm(3, 2))]
)
def test_noise_has_its_distribution(model, expected, rng):
    noisy = noise.add(np.full(20_000, 3, np.float32), 2, model, rng)
    assert noisy.dtype == np.float32 and stats.kstest(noisy, expected.cdf).statistic < 0.015


def test_a_seed_gives_the_real_channel_and_then_the_imaginary_for_arrays_and_tensors_alike():
    signal = np.arange(5, dtype=np.float32)
    channels = np.random.default_rng(1).standard_normal((2, 5), np.float32)
    noisy = noise.add(signal, 1, "rician", np.random.default_rng(1))
    np.testing.assert_array_equal(noisy, np.hypot(signal + channels[0], channels[1]))
    np.testing.assert_allclose(noise.rician(torch.tensor(signal), *torch.tensor(channels)), noisy, rtol=1e-6)
