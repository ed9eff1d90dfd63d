import numpy as np
from helpers import image_of, voxels, world
from stacks import as_stack, cut

from mrsr.physics.stack import Placement
from mrsr.registration.artefacts import excluded


def measured(*images):
    stacks = list(map(as_stack, images))
    return [s.measured for s in excluded(stacks, [Placement.rigid(s, np.eye(4)) for s in stacks])[0]]


def with_band(image, gain):
    return image_of(
        voxels(image) * np.where(world(image.shape, image.affine)[..., 1] > 8, gain, 1), image.affine
    )


def test_movement_and_gain_are_no_loss():
    moved = cut(1, shift=(2, 1, 2))
    assert measured(cut(2), image_of(voxels(moved) / 2, cut(1).affine)) == [None, None]


def test_only_the_band_of_the_dark_stack_is_left_out():
    dark = with_band(cut(0), 0.1)
    first, second = measured(cut(2), dark)
    y = world(dark.shape, dark.affine)[..., 1]
    assert first is None and second[y > 7].mean() < 0.05 and second[y < -6].min() > 0.99


def test_two_dark_stacks_outvote_a_bright_one_but_two_blank_ones_do_not():
    def kept(gain):
        return [m is None for m in measured(cut(2), with_band(cut(0), gain), with_band(cut(1), gain))]

    assert kept(0.1) == [True, True, True]
    assert kept(0) == [True, False, False]


def test_tissue_between_two_losses_is_kept_by_both_stacks():
    first, second = cut(2), cut(0)
    ys = [world(image.shape, image.affine)[..., 1] for image in (first, second)]
    voxels(first)[ys[0] > 3] = voxels(second)[ys[1] < -3] = 0
    for kept, y, side in zip(measured(first, second), ys, (1, -1), strict=True):
        assert kept[np.abs(y) < 1].mean() > 0.5 and kept[side * y > 10].mean() < 0.05
