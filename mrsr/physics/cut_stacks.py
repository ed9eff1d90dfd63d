"""Stacks that were masked after they were acquired, as by skull stripping. The cut is no edge of anatomy."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mrsr.image import background, resampling
from mrsr.image.grid import Grid
from mrsr.physics.stack import Placement, Stack

WHOLE = 0.9  # of a pixel, which the mask must have kept for its value to count


def continued(stack: Stack) -> Stack:
    """Carry the tissue on past the cut, as values that were not `measured`."""
    assert stack.kept is not None
    inside = stack.kept > WHOLE
    measured = inside.astype(np.float32) if stack.measured is None else inside * stack.measured
    return replace(stack, data=background.continued(stack.data, ~inside), measured=measured)


def outline(stacks: Sequence[Stack], placements: Sequence[Placement], grid: Grid) -> np.ndarray:
    """The voxels that some stack's mask has kept."""
    inside = np.zeros(grid.shape, bool)
    for stack, placement in zip(stacks, placements, strict=True):
        assert stack.kept is not None
        inside |= resampling.onto(stack.kept, placement.grid(stack), grid, "linear") > 0.5
    return inside
