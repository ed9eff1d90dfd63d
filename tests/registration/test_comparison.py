from dataclasses import replace

import numpy as np
from stacks import GRID, as_stack, compared, cut, rigid

from mrsr.image.field import within
from mrsr.physics.stack import Placement
from mrsr.registration.comparison import Pixels


def test_a_stack_in_its_true_place_differs_from_the_reference_by_its_noise():
    moved = rigid((3, 0, -2), (1, 2, 0))
    stack = as_stack(cut(2, moved=moved))
    right, wrong = (compared(stack, Placement.rigid(stack, pose)).residual for pose in (moved, np.eye(4)))
    assert right.std() < 1.5 * stack.noise < wrong.std() / 2


def test_an_outlier_has_little_weight():
    stack = as_stack(cut(2))
    stack.data[20, 20, 5] += 2
    comparison = compared(stack, Placement.rigid(stack, np.eye(4)))
    assert comparison.weights[comparison.measured.argmax()] < 0.01 < 0.8 < np.median(comparison.weights)


def test_only_pixels_in_or_beside_the_mask_are_heeded():
    stack = as_stack(cut(2))
    mask = np.zeros(stack.grid.shape, np.float32)
    mask[10:20, 10:22, 3:5] = 1
    pixels = Pixels.from_stack(replace(stack, mask=mask))
    np.testing.assert_array_equal(np.sort(pixels.values), np.sort(stack.data[9:21, 9:23, 3:5], None))


def test_a_margin_applies_within_the_slices_and_not_across_them():
    points = np.float32([[0, 0, 0], [19, 0, 0], [0, 0, 18], [0, 0, 25]]).T
    assert within(points, [GRID]).tolist() == [True, True, True, False]
    assert within(points, [GRID], 4).tolist() == [True, False, True, False]
