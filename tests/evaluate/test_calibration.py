import numpy as np
import pytest

from mrsr.evaluate import calibration
from mrsr.image.grid import Grid
from mrsr.image.volume import Volume

GRID = Grid((24, 28, 32), np.eye(4))


def volume(data):
    return Volume(np.float32(np.broadcast_to(data, GRID.shape)), GRID)


def test_a_true_map_covers_nine_errors_in_ten_and_air_does_not_count(rng):
    inside = np.arange(32) < 16
    deviation = rng.uniform(1, 9, GRID.shape)
    error = deviation * rng.normal(size=GRID.shape) + 500 * (np.arange(32) > 24)
    truth = 400 * inside
    found = calibration.report(volume(deviation), volume(truth + error), volume(truth))
    assert found["coverage"] == pytest.approx(0.9, abs=0.01)
    assert 0.4 < found["pearson"] < 0.6 and 0.4 < found["spearman"] < 0.6


def test_a_maps_percentage_is_of_bright_tissue_in_the_head():
    image, deviation = 400 * (np.arange(32) < 8), np.where(np.arange(32) < 20, 8, 100)
    assert calibration.percent(volume(deviation), volume(image)) == pytest.approx(2, rel=0.02)


def test_blocks_hold_the_root_mean_square():
    blocks = calibration.blocks(volume(np.resize([1, 7], 32)), 4)
    np.testing.assert_allclose(blocks.data, np.full((6, 7, 8), 5), rtol=1e-5)


def test_sparsification_is_zero_only_for_the_true_ranking(rng):
    error = rng.exponential(size=2000)
    assert calibration.sparsification(3 * error, error) == 0
    noisy, blind = (calibration.sparsification(key, error) for key in (error + rng.random(2000), -error))
    assert 0 < noisy < blind
