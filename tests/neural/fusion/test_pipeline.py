"""Alignment, against the movement that the stacks were cut with."""

import numpy as np
import pytest
import torch
from helpers import world
from stacks import as_stack, cut, rigid, shaken

from mrsr.neural.fusion.pipeline import align
from mrsr.registration.comparison import Pixels

CPU, SHAPE = torch.device("cpu"), (64, 68, 60)
MOVED = rigid((3, -2, 4), (2, -3, 1.5))


def misplacement(stack, placement, poses, warp=None):
    """The root mean square in mm, around the centre."""
    pixels = Pixels.from_stack(stack)
    poses = np.broadcast_to(poses, placement.poses.shape)[pixels.slices]
    true = np.einsum("nij,jn->ni", poses[:, :3, :3], pixels.points) + poses[:, :3, 3]
    true += warp(true) if warp else 0
    return np.sqrt(
        np.square(pixels.placed(placement).T - true).sum(axis=1)[np.abs(true).max(axis=1) < 22].mean()
    )


def test_a_rigid_movement_and_a_bias_are_found_and_nothing_else_is():
    first, second = as_stack(cut(2, shape=SHAPE)), as_stack(cut(0, moved=MOVED, tilt=(0, 12, 0), shape=SHAPE))
    second.data[...] *= 1.3 + 0.003 * world(second.grid.shape, second.grid.affine)[..., 1]
    (_, placement), (_, row) = align([first, second], 1, "auto", CPU)
    assert misplacement(second, placement, MOVED) < 0.2
    assert (row["slice_motion_mm"], row["warp_mm"], row["rejected_slices"]) == (0, 0, [])
    assert row["rotation_degrees"] == pytest.approx(np.linalg.norm([3, -2, 4]), abs=0.3)
    ends = np.float32([[0, 0], [-15, 15], [0, 0]])
    np.testing.assert_allclose(np.exp(placement.bias.at(ends)[0]), [1.265, 1.355], atol=0.02)


def test_motion_none_trusts_the_headers():
    stacks = [as_stack(cut(2)), as_stack(cut(0, moved=rigid(shift=(0.5, 0, 0))))]
    np.testing.assert_allclose(align(stacks, 1, "none", CPU)[0][1].poses[0], np.eye(4), atol=1e-9)


def test_a_smooth_deformation_is_found():
    def bend(points):
        return 1.5 * np.sin(points[..., [1, 2, 0]] / 12)

    stacks = [as_stack(cut(2, shape=SHAPE)), as_stack(cut(1, warp=bend, shape=SHAPE))]
    placements, _ = align(stacks, 1, "auto", CPU)
    assert placements[0].warp is None
    assert misplacement(stacks[1], placements[1], np.eye(4), bend) < 0.6  # 1.8 as cut


def test_each_slices_movement_is_found_and_a_dark_slice_is_rejected():
    poses = [shaken(SHAPE[axis] // 4, axis) for axis in range(3)]
    stacks = [as_stack(cut(axis, moved=poses[axis], shape=SHAPE)) for axis in range(3)]
    stacks[1].data[..., 6] *= 0.4
    placements, rows = align(stacks, 1, "auto", CPU)
    assert max(map(misplacement, stacks, placements, poses, strict=True)) < 0.35  # 1.6 as cut
    assert [row["rejected_slices"] for row in rows] == [[], [6], []]
    assert [row["slice_motion_mm"] for row in align(stacks[:2], 1, "stack", CPU)[1]] == [0, 0]


def test_a_mask_aligns_what_moved_within_still_surroundings():
    first, still, moved = (
        as_stack(cut(a, moved=m, shape=SHAPE)) for a, m in ((2, None), (0, None), (0, MOVED))
    )
    inside = np.linalg.norm(world(still.grid.shape, still.grid.affine), axis=-1) < 25
    still.data[inside] = moved.data[inside]
    mask = np.float32(np.linalg.norm(world(first.grid.shape, first.grid.affine), axis=-1) < 18)
    placements, _ = align([as_stack(cut(2, shape=SHAPE), mask), still], 1, "stack", CPU)
    assert misplacement(still, placements[1], MOVED) < 0.6  # 4.3 with the surroundings


def test_the_rounds_for_stacks_that_agree_poorly_follow_an_organ_that_moved_far(monkeypatch):
    monkeypatch.setattr("mrsr.neural.fusion.alignment.FAR", 1)

    def slid(points):
        return np.exp(-(np.square(np.linalg.norm(points, axis=-1, keepdims=True) / 28) ** 2)) * (4, -5, 3)

    stacks = [as_stack(cut(2, shape=(84, 88, 80))), as_stack(cut(1, warp=slid, shape=(84, 88, 80)))]
    placements, _ = align(stacks, 1, "stack", CPU)
    assert misplacement(stacks[1], placements[1], np.eye(4), slid) < 1  # 2.0 without them
