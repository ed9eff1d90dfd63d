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


@pytest.mark.parametrize("coils", [1, 8, 128])
def test_the_moments_are_those_of_simulated_coils(coils, rng):
    signals = np.array([4.0, 8, 11, 13, 40, 2000])
    draws = np.sqrt(rng.noncentral_chisquare(2 * coils, signals**2, (40_000, 6)))
    np.testing.assert_allclose(noise.variance(draws.mean(0), coils), draws.var(0), rtol=0.04)
    found = noise.remove_bias(np.float32(3 * draws.mean(0)).reshape(1, 2, 3), 3, coils)
    np.testing.assert_allclose(found.ravel(), 3 * signals, atol=0.15)
