"""Values on a grid that can be read at any point in the world."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from mrsr.image import separable
from mrsr.image.grid import Grid


def transformed(affine: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Map float32 points, which are (3, ...) so that each coordinate is contiguous."""
    affine = affine.astype(np.float32)
    return (affine[:3, :3] @ points.reshape(3, -1) + affine[:3, 3:]).reshape(points.shape)


def within(points: np.ndarray, grids: Sequence[Grid], margin: float = 0) -> np.ndarray:
    """Whether each point lies between the outermost voxels of any of the grids.

    Along their first two axes, it must also lie `margin` mm inside.
    """
    found = np.zeros(points.shape[1:], bool)
    for grid in grids:
        indices = transformed(np.linalg.inv(grid.affine), points)
        low = (margin / grid.voxel * (1, 1, 0))[:, None]
        found |= ((indices > low) & (indices < np.subtract(grid.shape, 1)[:, None] - low)).all(axis=0)
    return found


@dataclass(frozen=True, eq=False)
class Field:
    """`values` is (channel, x, y, z). It is linear between voxels, and level beyond the outermost."""

    values: np.ndarray
    grid: Grid

    def at(self, points: np.ndarray) -> np.ndarray:
        """Return (channel, ...) for points (3, ...) in mm."""
        indices = transformed(np.linalg.inv(self.grid.affine), points)
        return np.stack([ndimage.map_coordinates(v, indices, order=1, mode="nearest") for v in self.values])

    def with_gradient(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the first channel at points (3, n), and its gradient per mm."""
        to_index, shape = np.linalg.inv(self.grid.affine), np.array(self.grid.shape)[:, None]
        indices = transformed(to_index, points).clip(0, (shape - 1.001).astype(np.float32))
        low = np.floor(indices)
        x, y, z = indices - low
        corners = np.ravel_multi_index(tuple(np.indices((2, 2, 2))), self.grid.shape)[..., None]
        cube = self.values[0].ravel()[corners + np.ravel_multi_index(tuple(low.astype(int)), self.grid.shape)]

        def between(ends: np.ndarray, share: np.ndarray) -> np.ndarray:
            return ends[0] + share * (ends[1] - ends[0])

        square = between(cube, x)
        line = between(square, y)
        slopes = [
            between(between(cube[1] - cube[0], y), z),
            between(square[1] - square[0], z),
            line[1] - line[0],
        ]
        return between(line, z), to_index[:3, :3].T.astype(np.float32) @ np.stack(slopes)


def pooled(values: np.ndarray, points: np.ndarray, grid: Grid, sigma: float) -> np.ndarray:
    """Sum `values` (channel, n) at the voxel nearest each point, then smooth by `sigma` voxels."""
    nearest = np.rint(transformed(np.linalg.inv(grid.affine), points)).astype(int)
    cells = np.ravel_multi_index(tuple(nearest), grid.shape, mode="clip")
    sums = np.stack([np.bincount(cells, v, np.prod(grid.shape)).reshape(grid.shape) for v in values])
    blurs = [ndimage.gaussian_filter1d(np.eye(n), sigma, mode="constant") for n in grid.shape]
    return separable.apply(blurs, sums.astype(np.float32))
