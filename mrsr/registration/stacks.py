"""Where each stack lies as a whole beside the first: the start for finer alignment."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy import ndimage

from mrsr.image import resampling
from mrsr.image.volume import Volume
from mrsr.physics.stack import Placement, Stack
from mrsr.registration import rigid
from mrsr.utils.errors import InputError

MIN_PIXELS = 100  # that two stacks must share
RESOLUTIONS = (8, 4)  # in the fused image's voxels


def apart(stack: Stack) -> InputError:
    return InputError(
        f"{stack.name}: it shares too little anatomy with the other stacks to be aligned; "
        "give stacks of one session that each overlap the first"
    )


def placed(stacks: Sequence[Stack], voxel: float, moves: bool) -> tuple[list[Stack], list[Placement]]:
    """Return the stacks, and a rigid placement for each. If only the first has a mask, the rest get it."""
    first, *rest = stacks
    placements = [Placement.rigid(first, np.eye(4))]
    placements += [Placement.rigid(s, _pose(first, s, voxel) if moves else np.eye(4)) for s in rest]
    if first.mask is not None:
        rest = [
            s
            if s.mask is not None
            else replace(s, mask=resampling.onto(first.mask, first.grid, p.grid(s), "linear"))
            for s, p in zip(rest, placements[1:], strict=True)
        ]
    return [first, *rest], placements


def _pose(first: Stack, stack: Stack, voxel: float) -> np.ndarray:
    region, start, resolutions = None, np.eye(4), voxel * np.array(RESOLUTIONS)
    if first.mask is not None:
        region = ndimage.maximum_filter(first.mask > 0.5, (5, 5, 1))
        if stack.mask is not None:
            # The masks bring the stacks near, and blurred further, what lies around them would seep in.
            start, resolutions = from_matvec(np.eye(3), _centre(stack) - _centre(first)), resolutions[1:]
    try:
        images = rigid.evenly_lit(Volume(first.data, first.grid), Volume(stack.data, stack.grid))
        return np.linalg.inv(rigid.register(*images, resolutions.tolist(), region, start))
    except InputError as error:
        raise apart(stack) from error


def _centre(stack: Stack) -> np.ndarray:
    return apply_affine(stack.grid.affine, ndimage.center_of_mass(stack.mask))
