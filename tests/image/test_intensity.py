import numpy as np
import pytest

from mrsr.image.intensity import Scale


def test_the_intensity_scale_ignores_air_and_outliers(rng):
    tissue = rng.uniform(100, 500, (20, 20, 20)).astype(np.float32)
    spiked = np.pad(tissue, 20)
    spiked[25, 25, 25:28] = [1e9, 1e7, -1e9]
    assert Scale.from_data(spiked).floor == 0
    assert Scale.from_data(spiked).span == pytest.approx(Scale.from_data(tissue).span, rel=0.01)
