"""Wrap-around: anatomy beyond one side of a stack's field of view shows inside the opposite side."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from scipy import ndimage

from mrsr.image.field import Field
from mrsr.image.intensity import AIR
from mrsr.physics.stack import Placement, Stack
from mrsr.registration import coarse

MIN_CELLS = 50
# A stack is wrapped if its excess follows what another shows a field of view away this closely and strongly.
CORRELATION, SLOPE = 0.6, 0.4


def removed(stacks: Sequence[Stack], placements: Sequence[Placement], fields: Sequence[Field]) -> list[Stack]:
    """Return the stacks with any such place no longer `measured`, and filled in from another stack.

    In their `coarse.fields`, those places become NaN.
    """
    result = []
    for stack, placement, own in zip(stacks, placements, fields, strict=True):
        region, excess = np.zeros(own.grid.shape, bool), np.zeros(own.grid.shape, np.float32)
        for other in (field for field in fields if field is not own):
            wrapped, more = _wrapped(own, other)
            region, excess = region | wrapped, np.where(wrapped & ~region, more, excess)
        if region.any():
            data = stack.data - coarse.on_pixels(excess, own.grid, placement.grid(stack))
            stack = coarse.without(replace(stack, data=data), region, own.grid, placement)
            own.values[0, region] = np.nan  # so that no place loses every stack
        result.append(stack)
    return result


def _wrapped(own: Field, other: Field) -> tuple[np.ndarray, np.ndarray]:
    """The cells that `other` shows to be wrapped, and by how much each is brighter than it shows."""
    there = coarse.seen(other, own.grid)
    gain = coarse.gain(own.values[0], there)
    excess, region = own.values[0] - gain * there, np.zeros(own.grid.shape, bool)
    for axis, side in product((0, 1), (-1, 1)):
        beyond = own.grid.lattice(own.grid.shape, 1, side * np.eye(3)[axis] * own.grid.shape)
        ghost = gain * coarse.seen(other, beyond)
        known = np.isfinite(ghost + excess)
        if np.count_nonzero(ghost[known] > 3 * AIR) < MIN_CELLS:
            continue
        (spread, shared), (_, own_spread) = np.cov(ghost[known], excess[known])
        if shared > max(SLOPE * spread, CORRELATION * np.sqrt(spread * own_spread)):
            region |= ndimage.maximum_filter(ghost > 2 * AIR, (5, 5, 1))
    return region & np.isfinite(excess), excess
