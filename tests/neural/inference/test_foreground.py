import numpy as np

from mrsr.neural.inference import foreground


def test_air_is_left_out_unless_it_is_noisy(rng):
    sample = rng.random((24, 8, 8), np.float32) * 0.03
    sample[:6] += 0.8
    clean, noisy = (foreground.weights(sample, noise) for noise in (0, 0.03))
    assert clean[:3].all() and not clean[6:].any() and noisy.all()
