"""Alignment of two contrasts to a fraction of a voxel, from a start within a voxel or two.

Near any edge, one image's fine detail is about a multiple of the other's. Gauss-Newton steps minimise what
that local multiple leaves unexplained. The images are compared on the slices of the thicker one.
"""

from dataclasses import dataclass

import numpy as np
from nibabel.affines import from_matvec
from scipy import ndimage
from scipy.spatial.transform import Rotation

from mrsr.image import kernels, output_grid, resampling, separable
from mrsr.image.grid import Grid
from mrsr.image.intensity import AIR, Normalised
from mrsr.image.orientation import Orientation
from mrsr.image.volume import Volume
from mrsr.utils import parallel

# Sigmas, in pixels: below which lies fine detail, and over which the multiple and a smooth shift are found.
DETAIL, WINDOW, WARP = 1.5, 3.0, 16.0
SLICE_BLUR = 0.47  # the sigma of a slice once it is interpolated, over the spacing
WIDER = 4.0  # of that sigma: the window grows with it, or blurred images would agree by chance
MAX_SIDE = 200  # pixels
MIN_COMPARED = 10_000  # voxels of tissue; fewer can agree by chance
STEPS, WARP_STEPS = (6, 3), 2  # rigid ones: alone, and where a smooth shift will take up the rest
STRIDE = 1.4  # noise in the slopes makes each step fall short
STIFFNESS = 0.1  # of the smooth shift, where there are few edges
SETTLED = 0.03  # pixels moved in a step
TINY = np.float32(1e-4)


@dataclass(frozen=True)
class Alignment:
    """A point p of the slices, in mm, shows the anatomy at `matrix @ (p + shift(p))` in the other image."""

    matrix: np.ndarray
    agreement: float  # the share of the slices' fine detail that the other image explains
    grid: Grid
    shift: np.ndarray | None  # (3, x, y, z) on `grid`, in its voxels
    blur: float = 0.0  # pixels, by which the slices were blurred to match the other image's


def refine(slices: Volume, other: Volume, matrix: np.ndarray, smooth: bool = False) -> Alignment:
    """With `smooth`, a smooth shift follows, since two sequences distort differently."""
    pair = _Comparison(slices, other, matrix)
    motion, shift = np.eye(4), np.zeros((3, *pair.grid.shape), np.float32)
    if np.count_nonzero(pair.tissue) < MIN_COMPARED:
        return Alignment(matrix, 0.0, pair.grid, None)
    for _ in range(STEPS[smooth]):
        residual, slopes, weights, agreement = pair.linearised(motion, shift)
        step, moved = _rigid_step(residual, slopes, weights, pair.grid)
        motion = motion @ step
        if moved < SETTLED * pair.pixel:
            break
    for _ in range(WARP_STEPS * smooth):
        shift += pair.warp_step(*pair.linearised(motion, shift)[:3])
    moved_by = pair.grid.affine @ motion @ np.linalg.inv(pair.grid.affine)
    return Alignment(matrix @ moved_by, agreement, pair.grid, shift if smooth else None, pair.blurs.max())


class _Comparison:
    def __init__(self, slices: Volume, other: Volume, matrix: np.ndarray) -> None:
        turn = Orientation.thickest_last(slices.grid)
        data, grid = Normalised.from_scan(turn.data(slices.data)).data, turn.grid(slices.grid)
        bounds = ndimage.find_objects((data > 2 * AIR).view(np.uint8)) or [
            tuple(slice(0, n) for n in data.shape)
        ]
        box, grid = output_grid.part(
            grid, np.array([b.start for b in bounds[0]]), np.array([b.stop for b in bounds[0]])
        )
        self.pixel = max(grid.voxel.min(), other.grid.voxel.min(), (grid.voxel * grid.shape).max() / MAX_SIDE)
        self.grid = grid.scaled(np.where(self.pixel > 1.2 * grid.voxel, self.pixel / grid.voxel, 1))
        data = resampling.onto(data[box], grid, self.grid, "lanczos")
        # If the other image has thick slices in another plane, it lacks the detail across them.
        self.blurs = _missing_blur(self.grid, other.grid, matrix, self.pixel)
        matched = [
            kernels.smoothing(n, s) if s else None for n, s in zip(data.shape, self.blurs, strict=True)
        ]
        self.detail = self._detail(separable.apply(matched, data))

        # The other image, on thin slices along this grid, each averaged over one thick slice's depth.
        self.parts = max(round(self.grid.voxel[2] / self.pixel), 1)
        x, y, z = self.grid.shape
        thin = self.grid.lattice((x, y, (z + 1) * self.parts + 1), (1, 1, 1 / self.parts), (0, 0, -1))
        thin = Grid(thin.shape, matrix @ thin.affine)
        source = Normalised.from_scan(other.data).data
        sampled = ndimage.affine_transform(
            source, thin.indices_in(other.grid), output_shape=thin.shape, order=1, mode="nearest"
        )
        self.other = separable.apply(
            [None, None, kernels.smoothing(thin.shape[2], 0.27 * self.parts)], sampled
        )
        seen = resampling.covered(
            other.data != 0, other.grid, Grid(self.grid.shape, matrix @ self.grid.affine)
        )
        # Two heads cut by one mask would agree along its edge.
        inside = ndimage.minimum_filter(seen & (data != 0), (5, 5, 1), mode="nearest")
        self.tissue = (data > 2 * AIR) & inside

    def linearised(
        self, motion: np.ndarray, shift: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """Return the residual, its slopes against a shift in voxels, its weights, and the agreement."""
        at = np.indices(self.grid.shape, np.float32) + shift
        at = np.tensordot(motion[:3, :3].astype(np.float32), at, 1)
        at += motion[:3, 3, None, None, None]
        at[2] = (at[2] + 1) * self.parts
        half = np.array([0, 0, 0.5], np.float32).reshape(3, 1, 1, 1)
        below, above = parallel.each(
            lambda p: self._detail(ndimage.map_coordinates(self.other, p, order=1, mode="nearest")),
            (at - half, at + half),
        )
        seen = (below + above) / 2
        power = self._pooled(seen * seen, WINDOW) + TINY
        multiple = self._pooled(seen * self.detail, WINDOW) / power
        residual = self.detail - multiple * seen
        within = [np.gradient(seen, axis=axis) if seen.shape[axis] > 1 else 0 * seen for axis in (0, 1)]
        slopes = multiple * np.stack([*within, (above - below) * self.parts])
        # A change that the multiple can absorb is no evidence of a shift.
        slopes -= seen * (self._pooled(slopes * seen, WINDOW) / power)
        weights = self.tissue / (self._pooled(residual * residual, WINDOW) + TINY)
        left, whole = (np.square(x).sum(where=self.tissue, dtype=float) for x in (residual, self.detail))
        return residual, slopes, weights, float(1 - left / whole) if whole > TINY else 0.0

    def warp_step(self, residual: np.ndarray, slopes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """One step of Lucas and Kanade's method, solved on cells much smaller than its window."""
        cells = self.grid.scaled(np.maximum(WARP * self.pixel / 2 / self.grid.voxel, 1))
        pool = resampling.pooling(self.grid, cells, WARP * self.pixel)
        slopes = slopes / self.grid.voxel.astype(np.float32).reshape(3, 1, 1, 1)
        normal = np.moveaxis(
            np.stack([pool(slopes * (slope * weights)) for slope in slopes]), (0, 1), (-2, -1)
        )
        pull = np.moveaxis(pool(slopes * (residual * weights)), 0, -1)
        typical = np.median(np.trace(normal, 0, -1, -2)[pool(np.float32(self.tissue)) >= self.tissue.mean()])
        step = np.linalg.solve(normal + (STIFFNESS * typical + 1e-12) * np.eye(3), pull[..., None])[..., 0]
        step = np.moveaxis(
            (STRIDE * step.clip(-self.pixel, self.pixel) / self.grid.voxel).astype(np.float32), -1, 0
        )
        return np.stack([resampling.onto(part, cells, self.grid, "linear") for part in step])

    def _pooled(self, x: np.ndarray, pixels: float) -> np.ndarray:
        sigmas = np.hypot(pixels * self.pixel / self.grid.voxel, WIDER * self.blurs)
        return separable.apply(
            [kernels.smoothing(n, s) for n, s in zip(self.grid.shape, sigmas, strict=True)], x
        )

    def _detail(self, x: np.ndarray) -> np.ndarray:
        return x - separable.apply([*(kernels.smoothing(n, DETAIL) for n in x.shape[:2]), None], x)


def _missing_blur(grid: Grid, other: Grid, matrix: np.ndarray, pixel: float) -> np.ndarray:
    """The sigma, in voxels along each axis of `grid`, by which the other's slices blur its own in plane."""
    if other.thick_axis is None:
        return np.zeros(3)
    across = np.abs(np.linalg.solve(matrix @ grid.affine, other.affine)[:3, other.thick_axis])
    return SLICE_BLUR * np.sqrt((across**2 - (2 * pixel / grid.voxel) ** 2).clip(0)) * (1, 1, 0)


def _rigid_step(
    residual: np.ndarray, slopes: np.ndarray, weights: np.ndarray, grid: Grid
) -> tuple[np.ndarray, float]:
    """Return the step as a map of voxel indices, and how far it moves a typical point, in mm."""
    index = np.nonzero(weights)
    axes = grid.affine[:3, :3]
    middle = np.array([along.mean() for along in index])
    arms, along = (
        np.float32(axes @ (index - middle[:, None])),
        np.float32(np.linalg.inv(axes).T) @ slopes[:, weights != 0],
    )
    radius = float(np.sqrt(np.square(arms).sum(axis=0).mean())) or 1.0
    design = np.concatenate([along, np.cross(arms, along, axis=0) / radius])
    weighted = design * weights[index]
    pose = (
        STRIDE * np.linalg.lstsq(np.float64(weighted @ design.T), weighted @ residual[index], rcond=1e-4)[0]
    )
    turn = np.linalg.solve(axes, Rotation.from_rotvec(pose[3:] / radius).as_matrix() @ axes)
    return from_matvec(turn, middle - turn @ middle + np.linalg.solve(axes, pose[:3])), float(
        np.linalg.norm(pose)
    )
