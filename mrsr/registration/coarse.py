"""Stacks blurred to the resolution that all of them have, so that their brightness can be compared."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from mrsr.image import kernels, separable
from mrsr.image.field import Field, transformed, within
from mrsr.image.grid import Grid, samplings
from mrsr.image.intensity import AIR
from mrsr.physics.stack import Placement, Stack


def cell(stacks: Sequence[Stack]) -> float:
    """The side of a field's pixels, in mm."""
    return max(stack.thickness for stack in stacks) / 2


def fields(stacks: Sequence[Stack], placements: Sequence[Placement]) -> list[Field]:
    return [field(s, p, cell(stacks)) for s, p in zip(stacks, placements, strict=True)]


def field(stack: Stack, placement: Placement, side: float) -> Field:
    placed = replace(stack, grid=placement.grid(stack)).reduced(side)
    return Field(ndimage.gaussian_filter(placed.data, 0.7 * side / placed.grid.voxel)[None], placed.grid)


def seen(other: Field, grid: Grid) -> np.ndarray:
    """What the field shows at each voxel of `grid`; NaN beyond it."""
    points = transformed(grid.affine, np.indices(grid.shape, np.float32).reshape(3, -1))
    inside, values = within(points, [other.grid.outline]), np.full(points.shape[1], np.nan, np.float32)
    if inside.any():
        values[inside] = other.at(points[:, inside])[0]
    return values.reshape(grid.shape)


def gain(own: np.ndarray, other: np.ndarray) -> float:
    """The first's brightness over the second's; NaN if they share no tissue."""
    tissue = np.minimum(own, other) > 3 * AIR
    return float(np.median(own[tissue] / other[tissue])) if tissue.any() else np.nan


def on_pixels(values: np.ndarray, cells: Grid, pixels: Grid) -> np.ndarray:
    return separable.apply([kernels.linear(at) for at in samplings(pixels, cells)], values)


def without(stack: Stack, region: np.ndarray, cells: Grid, placement: Placement) -> Stack:
    """Return the stack with that region of its field no longer `measured`."""
    faded = ndimage.uniform_filter(region.astype(np.float32), (3, 3, 1))
    kept = (1 - on_pixels(faded, cells, placement.grid(stack))).clip(0, 1)
    return replace(stack, measured=kept if stack.measured is None else kept * stack.measured)
