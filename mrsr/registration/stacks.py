"""Where each stack lies as a whole beside the first: the start for finer alignment."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy import ndimage

from mrsr.image import resampling
from mrsr.image.field import Field
from mrsr.image.grid import Grid
from mrsr.image.intensity import AIR
from mrsr.image.volume import Volume
from mrsr.physics.stack import Placement, Stack
from mrsr.registration import coarse, rigid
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
    images = Volume(first.data, first.grid), Volume(stack.data, stack.grid)
    pairs, poses = [rigid.evenly_lit(*images)], []
    if first.mask is None:
        # Shading misleads a search of the plain images, and a large blank region one of the evenly lit.
        pairs.insert(0, images)
    for fixed, moving in pairs:
        with suppress(InputError):
            poses.append(np.linalg.inv(rigid.register(fixed, moving, resolutions.tolist(), region, start)))
    if not poses:
        raise apart(stack)
    return poses[0] if first.mask is not None else _likeliest(first, stack, [*poses, np.eye(4)])


def _likeliest(first: Stack, stack: Stack, poses: Sequence[np.ndarray]) -> np.ndarray:
    """The pose in which the two stacks' coarse detail correlates most surely."""
    fields = coarse.fields([first, stack], [Placement.rigid(s, np.eye(4)) for s in (first, stack)])
    own, other = (_detail(field, coarse.cell([first, stack])) for field in fields)

    def sureness(pose: np.ndarray) -> float:
        moved = replace(other, grid=Grid(other.grid.shape, pose @ other.grid.affine))
        a, b = own.values[0], coarse.seen(moved, own.grid)
        shared = np.isfinite(a + b)
        a, b = a[shared], b[shared]
        return float(a @ b * np.sqrt(a.size / (a @ a * (b @ b) + 1e-12)))

    return max(poses, key=sureness)


def _detail(field: Field, cell: float) -> Field:
    """Each cell over those around it, which shading leaves alone. NaN in air and beside blank regions."""
    values = field.values[0]
    around = ndimage.gaussian_filter(values, 1.5 * cell / field.grid.voxel)
    detail = (values - around) / (np.abs(around) + AIR)
    detail[ndimage.minimum_filter(np.abs(values), (5, 5, 1)) < AIR / 6] = np.nan
    return replace(field, values=detail[None])


def _centre(stack: Stack) -> np.ndarray:
    return apply_affine(stack.grid.affine, ndimage.center_of_mass(stack.mask))
