"""A stack of slices that may each have moved, and where they cut a fine grid."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from mrsr.image import background, kernels, separable
from mrsr.image.acquisition import Profile
from mrsr.image.field import Field, transformed
from mrsr.image.grid import Grid, Sampling, samplings

SAME_SIZE = 1.1  # pixels and voxels within this ratio hold the same detail
STRIPPED = 0.25  # a stack with less than this share of zeros was padded, and not stripped, to get them
# Anatomy that was stripped leaves more zeros than this in the box around it: an ellipse leaves 0.21.
OBLONG = 0.15
BRAIN = 0.45  # an ellipsoid leaves 0.48 of its box
EDGE = 4  # pixels over which a slice's weight fades in from its border


@dataclass(frozen=True, eq=False)
class Stack:
    """Slices across the last axis, on their own unit intensity scale.

    `profile` lies across them. A kspace one that is wider than 1 was zero-filled by that factor.
    """

    name: str
    data: np.ndarray
    grid: Grid
    profile: Profile
    noise: float
    mask: np.ndarray | None = None  # from 0 to 1: the pixels that alignment heeds
    measured: np.ndarray | None = None  # from 0 in any padding, to 1
    kept: np.ndarray | None = None  # from 0 to 1: what is left, if it was masked after it was acquired
    rician: bool = True  # as in `AcquisitionParameters`

    @property
    def thickness(self) -> float:
        return float(self.profile.relative_width * self.grid.voxel[2])

    def reduced(self, pixel: float | np.ndarray) -> Stack:
        """Return the stack with pixels no smaller than about `pixel` mm. Its noise is taken to be white."""
        factors = pixel / self.grid.voxel[:2]
        if (factors < SAME_SIZE).all():
            return self
        grid = self.grid.scaled([*np.where(factors < SAME_SIZE, 1, factors), 1])
        along = samplings(grid, self.grid)
        sharp = [None if at.is_identity else kernels.lanczos(at) for at in along]
        boxes = [kernels.box(at, at.step) for at in along]
        mask, measured, kept = (
            m if m is None else separable.apply(boxes, m) for m in (self.mask, self.measured, self.kept)
        )
        noise = self.noise / float(np.sqrt(along[0].step * along[1].step))
        data = separable.apply(sharp, self.data)
        return replace(self, data=data, grid=grid, noise=noise, mask=mask, measured=measured, kept=kept)

    @cached_property
    def is_brain(self) -> bool:
        """Whether it has as many zeros as a stripped brain, or a head whose air was blanked."""
        return bool(np.mean(self.data == 0) > BRAIN)

    def interior(self) -> Field:
        """1 where no slice's thickness reaches the zeros around it."""
        sides = 2 * np.ceil(self.thickness / self.grid.voxel - 0.01).astype(int) + 1
        deep = ndimage.minimum_filter(~background.region(self.data == 0, self.grid), sides)
        return Field(deep.astype(np.float32)[None], self.grid)

    def at(self, pixels: np.ndarray) -> np.ndarray:
        """Read each slice by a cubic spline, at `pixels` (2, slice, ...)."""
        pairs = zip(self._coefficients, pixels.swapaxes(0, 1), strict=True)
        return np.stack([ndimage.map_coordinates(c, p, mode="mirror", prefilter=False) for c, p in pairs])

    @cached_property
    def _coefficients(self) -> list[np.ndarray]:
        return [ndimage.spline_filter(plane, output=np.float32) for plane in np.moveaxis(self.data, 2, 0)]


def field_of_view(slices: np.ndarray) -> tuple[slice, ...]:
    """The rows and columns that were imaged. Some scanners pad an oblong with zeros, to make a square."""
    (box,) = ndimage.find_objects(slices.any(axis=2).view(np.uint8))
    inside = slices[box]
    # A few blank lines are distortion correction's, which `unpadded` deals with.
    padded = inside.size < 0.9 * slices.size and np.mean(inside == 0) < OBLONG
    return box if padded else tuple(slice(0, n) for n in slices.shape[:2])


def unpadded(slices: np.ndarray, grid: Grid) -> np.ndarray | None:
    """A stack's `measured`. Distortion correction leaves zeros at the borders, where there may be tissue."""
    blank = background.region(slices == 0, grid)
    if not 0 < blank.mean() < STRIPPED:
        return None
    return (1 - 2 * ndimage.uniform_filter(blank.astype(np.float32), (4 * EDGE + 1,) * 2 + (1,))).clip(
        0
    ) * ~blank


@dataclass(frozen=True, eq=False)
class Placement:
    """How a stack relates to the fused image.

    A pixel of slice k that the header puts at p shows the image at q, where q = poses[k] p + warp(q),
    times gains[k] exp(bias(q)).
    """

    poses: np.ndarray  # slice, 4, 4
    gains: np.ndarray  # slice
    weights: np.ndarray  # slice: from 0, rejected, to 1
    warp: Field | None = None
    bias: Field | None = None

    @classmethod
    def rigid(cls, stack: Stack, pose: np.ndarray) -> Placement:
        count = stack.grid.shape[2]
        return cls(np.tile(pose, (count, 1, 1)), np.ones(count, np.float32), np.ones(count, np.float32))

    @property
    def pose(self) -> np.ndarray:
        """The stack's as a whole: the rigid transform nearest to the mean of its slices'."""
        pose = np.average(self.poses, 0, self.weights + 1e-6)
        left, _, right = np.linalg.svd(pose[:3, :3])
        pose[:3, :3] = left @ right
        return pose

    @property
    def degrees(self) -> float:
        """By which the stack turned as a whole."""
        return float(np.degrees(np.arccos(np.clip((self.pose[:3, :3].trace() - 1) / 2, -1, 1))))

    @property
    def is_whole(self) -> bool:
        """Whether the slices moved as one."""
        return bool(np.ptp(self.poses, axis=0).max() < 1e-6)

    def grid(self, stack: Stack) -> Grid:
        """Where the stack lies as a whole."""
        return Grid(stack.grid.shape, self.pose @ stack.grid.affine)


@dataclass(frozen=True, eq=False)
class Crossings:
    """A stack's values where its slices cross a fine grid's columns. Arrays are (slice, row, row).

    A slice is fully sampled in its own plane, so it can be read anywhere in it. Read on the columns,
    only its depth along each is left between voxels, however it is tilted, moved or warped.
    """

    axis: int  # the fine grid's, along which the columns run
    depths: np.ndarray  # in voxels
    values: np.ndarray  # on the image's intensity scale
    weights: np.ndarray  # the inverse of each value's variance; zero outside the slice or the grid

    @classmethod
    def from_stack(cls, stack: Stack, placement: Placement, fine: Grid) -> Crossings:
        whole = fine.indices_in(placement.grid(stack))
        axis = column_axis(placement.grid(stack), fine)
        rows = [a for a in range(3) if a != axis]
        to_stack = np.linalg.inv(placement.poses @ stack.grid.affine)
        maps = (to_stack @ fine.affine).astype(np.float32)
        numbers = np.arange(len(maps), dtype=np.float32)[:, None, None]
        at = np.zeros((3, len(maps), *np.take(fine.shape, rows)), np.float32)
        at[rows] = np.indices(at.shape[2:])[:, None]

        def per_slice(matrices: np.ndarray, points: np.ndarray) -> np.ndarray:
            flat = matrices[:, :3, :3] @ points.reshape(3, len(maps), -1).swapaxes(0, 1)
            return flat.swapaxes(0, 1).reshape(points.shape)

        # The stack's indices where each column starts, and their change a voxel along it.
        start = per_slice(maps, at) + maps[:, :3, 3].T[..., None, None]
        step = maps[:, :3, axis].T[..., None, None]
        at[axis], warped = (numbers - start[2]) / step[2], start
        if placement.warp:
            for _ in range(2):
                warped = start - per_slice(to_stack.astype(np.float32), _smooth(placement.warp, fine, at))
                at[axis] = (numbers - warped[2]) / step[2]
        pixels = warped[:2] + step[:2] * at[axis]

        gain = placement.gains[:, None, None] * np.ones_like(at[0])
        if placement.bias:
            gain *= np.exp(_smooth(placement.bias, fine, at)[0])
        # Columns closer than the pixels repeat their noise, so each counts for less.
        share = min(abs(np.linalg.det(whole[:3, :3]) / whole[2, axis]), 1)
        weights = placement.weights[:, None, None] * np.square(
            gain * np.float32(np.sqrt(share) / stack.noise)
        )
        for index, length in zip(pixels, stack.grid.shape, strict=False):
            weights *= ((np.minimum(index, length - 1 - index) + 0.5) / EDGE).clip(0, 1)
        if stack.measured is not None:
            x, y = (
                np.rint(p).astype(int).clip(0, n - 1) for p, n in zip(pixels, stack.grid.shape, strict=False)
            )
            weights *= stack.measured[x, y, numbers.astype(int)]
        # The image is filtered as if periodic, so a slice must lie within it.
        reach = max(stack.profile.relative_width / abs(whole[2, axis]) / 2, 1)
        weights *= (at[axis] >= reach) & (at[axis] <= fine.shape[axis] - 1 - reach)
        depths = at[axis].clip(1, fine.shape[axis] - 2)
        return cls(axis, depths, stack.at(pixels) / gain, weights)


def column_axis(stack: Grid, fine: Grid) -> int:
    """The fine grid's axis that is nearest the slices' normal."""
    return int(np.argmax(np.abs(fine.indices_in(stack)[2, :3]) / fine.voxel))


def _smooth(field: Field, fine: Grid, at: np.ndarray) -> np.ndarray:
    """Read a smooth field at every few columns, and interpolate between them."""
    few = [Sampling(n, n // 3 + 2, 0, (n - 1) / (n // 3 + 1)) for n in at.shape[2:]]
    sparse = [kernels.linear(f) for f in few]
    dense = [kernels.linear(Sampling(f.count, f.length, 0, 1 / f.step)) for f in few]
    points = transformed(fine.affine, separable.apply([None, *sparse], at))
    return separable.apply([None, *dense], field.at(points))
