import numpy as np
import pytest
import torch

from mrsr.neural.data import crops
from mrsr.neural.data.crops import Crop
from mrsr.neural.data.draws import Draws
from mrsr.neural.data.scans import Scan


def ramp(shape, voxel=(1, 1, 1)):
    """Rises by 1, 2 and 4 a voxel along its axes."""
    data = np.tensordot([1, 2, 4], np.indices(shape), 1)
    return Scan(torch.tensor(data).half(), np.array(voxel), np.array([shape]) // 2, np.ones(3))


def cut(crop):
    return Draws([[crop]], torch.device("cpu"))[Crop]()[0]


def test_steps_follow_the_scans_axes_whatever_their_order_and_mirroring(rng):
    signs = set()
    for _ in range(8):
        cube = cut(Crop.draw(ramp((30, 34, 40)), 12, rng, np.array([1, 1.5, 3]), np.array([2, 0, 1])))
        slopes = [cube.diff(dim=axis).median().item() for axis in range(3)]
        assert np.abs(slopes) == pytest.approx([12, 1, 3], rel=0.01)
        signs |= {(axis, slope > 0) for axis, slope in enumerate(slopes)}
    assert len(signs) == 6


def test_a_small_scan_is_mirrored(rng):
    cube = cut(Crop.draw(ramp((4, 10, 12)), 8, rng, order=np.arange(3)))
    assert (cube[:, 0, 0] - cube[:, 0, 0].min()).tolist() == pytest.approx([0, 1, 2, 3, 3, 2, 1, 0])


def test_voxels_that_are_large_enough_are_left_alone():
    assert crops.steps_for(ramp((4, 4, 4), (1, 1.25, 2)), 1.5, 1.4) == pytest.approx([1.4, 1.2, 1])
