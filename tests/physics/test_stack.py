import numpy as np
import pytest
from stacks import as_stack, cut, rigid

from mrsr.image.grid import Grid
from mrsr.physics.stack import Placement, unpadded


def test_reducing_keeps_the_slices_and_lowers_white_noise_as_it_says(rng):
    stack = as_stack(cut(2, noise=0))
    stack.data[...] = rng.normal(0, stack.noise, stack.data.shape)
    reduced = stack.reduced(2)
    assert reduced.grid.shape == (22, 24, 10)
    assert reduced.data.std() == pytest.approx(reduced.noise, rel=0.15)


def test_a_stacks_pose_leaves_out_its_rejected_slices():
    poses = np.array(
        [rigid((0, 0, 2), (1, 0, 0)), rigid((0, 0, 4), (3, 0, 0)), rigid((40, 0, 0), (0, 50, 0))]
    )
    placement = Placement(poses, np.ones(3), np.array([1.0, 1, 0]))
    np.testing.assert_allclose(placement.pose, rigid((0, 0, 3), (2, 0, 0)), atol=1e-3)


def test_a_zero_border_is_padding_but_a_stripped_scans_zeros_were_measured():
    slices, grid = np.ones((60, 50, 5), np.float32), Grid((60, 50, 5), np.diag([1, 1, 4, 1]))
    slices[:6] = 0
    measured = unpadded(slices, grid)
    assert not measured[:6].any() and measured[20:].min() > 0.999
    slices[:30] = 0
    assert unpadded(slices, grid) is None
