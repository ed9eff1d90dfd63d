import numpy as np
import pytest
from helpers import phantom, rician
from scipy import signal

from mrsr.estimation import series_noise
from mrsr.estimation.series_noise import SeriesNoise


@pytest.mark.parametrize(("voxels", "volumes"), [(216, 4), (216, 30), (27, 100)])
def test_noise_seldom_passes_the_edge(voxels, volumes, rng):
    largest = np.linalg.svd(rng.normal(size=(400, voxels, volumes)), compute_uv=False)[:, 0] ** 2
    assert np.quantile(largest, 0.96) < series_noise.edge(voxels, volumes, 1) < 1.15 * largest.max()


@pytest.mark.parametrize("volumes", [3, 20, 240])
def test_the_level_is_found_where_a_magnitude_narrows_the_noise(volumes):
    series = rician(phantom((12, 14, 18))[..., None] * np.linspace(1, 0.1, volumes), 100)
    found = SeriesNoise.from_series(series, series[..., -1] - series[..., -2], 1)
    assert found.typical == pytest.approx(100, rel=0.2 if volumes == 3 else 0.06)


def test_noise_that_zero_filling_has_correlated_is_not_taken_for_signal(rng):
    grain = signal.resample(signal.resample(rng.normal(0, 10, (15, 17, 12, 20)), 30, axis=0), 34, axis=1)
    found = SeriesNoise.from_series(phantom((30, 34, 12))[..., None] + grain, grain[..., 0], None)
    assert found.redundancy == pytest.approx(4, rel=0.2)
    assert found.typical == pytest.approx(10, rel=0.05)
