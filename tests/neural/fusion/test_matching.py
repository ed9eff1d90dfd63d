import nibabel as nib
import numpy as np
import pytest
import torch
from helpers import voxels, world
from nibabel.affines import from_matvec
from stacks import as_stack, cut, rigid

from mrsr.neural.fusion.matching import DOUBTFUL, matched
from mrsr.utils.errors import InputError

CPU, SHAPE = torch.device("cpu"), (64, 68, 60)


def misshapen(turn, mask=None):
    """Two stacks that differ in shape as much as two people do."""

    def bend(points):
        return 3.5 * np.cos(points[..., [1, 2, 0]] / 10)

    second = cut(1, moved=rigid((0, 0, turn)), warp=bend, shape=SHAPE)
    return [as_stack(cut(2, shape=SHAPE), mask), as_stack(second)]


def test_a_deformed_stack_matches_if_the_body_lay_still():
    assert matched(misshapen(0), 1, "stack", CPU).agreements.min() > DOUBTFUL


def test_a_stack_that_matches_only_when_turned_and_deformed_is_refused():
    with pytest.raises(InputError, match="does not match"):
        matched(misshapen(15), 1, "stack", CPU)


def test_under_a_mask_it_may_be_both():
    stacks = misshapen(15, np.ones((64, 68, 15), np.float32))
    assert matched(stacks, 1, "stack", CPU).agreements.min() > DOUBTFUL


def test_aliasing_across_very_thick_slices_does_not_pass_for_a_warp():
    thin = cut(2, shape=SHAPE, noise=0)
    thick = nib.Nifti1Image(
        voxels(thin)[..., :14].reshape(64, 68, 7, 2).mean(-1),
        thin.affine @ from_matvec(np.diag([1, 1, 2]), (0, 0, 0.5)),
    )
    assert matched([as_stack(thick), as_stack(cut(1))], 0.5, "auto", CPU).placements[1].warp is None


def test_stripped_brains_that_share_only_their_outline_are_refused():
    stacks = misshapen(0)
    for stack in stacks:
        stack.data[np.linalg.norm(world(stack.grid.shape, stack.grid.affine), axis=-1) > 30] = 0
    with pytest.raises(InputError, match="does not match"):
        matched(stacks, 1, "stack", CPU)
