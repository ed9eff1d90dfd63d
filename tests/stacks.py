"""Stacks of thick slices cut from a real brain by scipy, independently of mrsr's operators."""

from functools import cache

import nibabel as nib
import numpy as np
from helpers import COLIN, image_of, rician, world
from scipy import ndimage
from scipy.spatial.transform import Rotation

from mrsr.image.acquisition import Profile
from mrsr.image.field import Field
from mrsr.image.grid import Grid
from mrsr.physics.stack import Stack
from mrsr.registration.comparison import Comparison, Pixels, Reference

SHAPE, THICKNESS, NOISE = (44, 48, 40), 4, 0.015
CENTRE = np.array([66, 112, 100])  # Colin27's voxel that is the world's origin here
GRID = Grid(SHAPE, nib.affines.from_matvec(np.eye(3), -(np.array(SHAPE) // 2)))
INNER = (slice(5, -5),) * 3


@cache
def _coefficients():
    data = nib.load(COLIN).get_fdata(dtype=np.float32)
    return ndimage.spline_filter(data[*(slice(c - 60, c + 60) for c in CENTRE)] / np.percentile(data, 99))


def anatomy(points):
    """At points (..., 3) in mm."""
    at = np.moveaxis(points + 60, -1, 0)
    return ndimage.map_coordinates(_coefficients(), at, prefilter=False, mode="mirror").astype(np.float32)


def truth(grid=GRID):
    return anatomy(world(grid.shape, grid.affine))


def rigid(turn=(0, 0, 0), shift=(0, 0, 0)):
    return nib.affines.from_matvec(Rotation.from_rotvec(turn, degrees=True).as_matrix(), shift)


def cut(axis, *, tilt=(0, 0, 0), shift=(0, 0, 0), moved=None, warp=None, noise=NOISE, shape=SHAPE):
    """Slices across `axis`, stored last. The header shows the `tilt` and `shift`, and not the rest.

    `moved` is a 4x4 map, or one for each slice; `warp` maps points to their displacements.
    """
    order = [*(a for a in range(3) if a != axis), axis]
    sides, steps = np.take(shape, order) // (1, 1, THICKNESS), np.eye(3)[:, order] * (1, 1, THICKNESS)
    affine = rigid(tilt, shift) @ nib.affines.from_matvec(steps, -steps @ (sides // 2 - (0, 0, 0.375)))
    poses = np.broadcast_to(np.eye(4) if moved is None else moved, (sides[2], 4, 4))
    data = 0
    for depth in (np.arange(6) - 2.5) / 6:
        points = world(sides, affine) + depth * affine[:3, 2]
        points = np.einsum("kij,xykj->xyki", poses[:, :3, :3], points) + poses[:, :3, 3]
        data = data + anatomy(points + (warp(points) if warp else 0)) / 6
    return image_of(rician(data, noise, axis) if noise else data, affine)


def as_stack(image, mask=None):
    data = image.get_fdata(dtype=np.float32)
    return Stack("a stack", data, Grid(data.shape, image.affine), Profile("box"), NOISE, mask)


@cache
def blurred():
    """The truth, averaged over a slice's thickness along the last axis."""
    depths = (np.arange(6) - 2.5) / 6 * THICKNESS
    return np.mean([anatomy(world(SHAPE, GRID.affine) + (0, 0, depth)) for depth in depths], axis=0)


def compared(stack, placement):
    """A stack cut across the last axis, beside a perfect reference."""
    whole = Stack("", blurred(), GRID, Profile("box"), 0)
    reference = Reference(Field(blurred()[None], GRID), [whole], THICKNESS / 2)
    return Comparison.from_pixels(Pixels.from_stack(stack), placement, reference)


def shaken(count, seed):
    """A pose for each slice: interleaved, so that odd and even slices lie a step apart, and about zero."""
    rng = np.random.default_rng(seed)
    poses = rng.normal(0, 0.25, (count, 6)) + np.outer((-1) ** np.arange(count), rng.uniform(0.6, 1, 6))
    return np.array([rigid(pose[:3], pose[3:]) for pose in poses - poses.mean(axis=0)])


def error(data, box=INNER):
    return float(np.sqrt(np.mean(np.square(data - truth())[box])))
