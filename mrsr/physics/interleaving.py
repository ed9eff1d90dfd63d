"""Parallel stacks whose slices fall between each other's, and so make up one stack of closer slices."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mrsr.physics.stack import SAME_SIZE, Placement, Stack

SLACK = 0.2  # in slice spacings: how much wider than an even share the widest gap may be


def is_even(stacks: Sequence[Stack], placements: Sequence[Placement]) -> bool:
    """Whether the slices of all the stacks are about evenly spaced, over most of the first."""
    grids = [placement.grid(stack) for stack, placement in zip(stacks, placements, strict=True)]
    if any(s.profile.kind == "kspace" or not p.is_whole for s, p in zip(stacks, placements, strict=True)):
        return False
    rows = np.stack([grids[0].indices_in(grid)[2] for grid in grids])
    if np.abs(np.log(np.abs(rows[:, 2]) + 1e-9)).max() > np.log(SAME_SIZE):
        return False
    rows *= np.sign(rows[:, 2:3])
    points = np.random.default_rng(0).integers(grids[0].shape, size=(200, 3))
    phases = np.sort((points @ rows[:, :3].T + rows[:, 3]) % 1)
    gaps = np.diff(phases, append=phases[:, :1] + 1).max(axis=1)
    return bool(np.quantile(gaps, 0.7) < 1 / len(stacks) + SLACK)


def with_room(stack: Stack, placement: Placement, times: int) -> tuple[Stack, Placement]:
    """With `times` as many slices. The new ones have no weight, so that reslicing fills them."""
    own = np.arange((stack.grid.shape[2] - 1) * times + 1) / times
    nearest = own.astype(int)
    closer = replace(
        stack,
        data=stack.data[..., nearest],
        grid=stack.grid.lattice((*stack.grid.shape[:2], len(own)), (1, 1, 1 / times), 0),
        profile=replace(stack.profile, relative_width=stack.profile.relative_width * times),
        mask=None,
        measured=None if stack.measured is None else stack.measured[..., nearest],
    )
    weights = placement.weights[nearest] * (own == nearest)
    return closer, replace(
        placement, poses=placement.poses[nearest], gains=placement.gains[nearest], weights=weights
    )
