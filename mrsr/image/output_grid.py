"""The grid that a command writes on."""

from collections.abc import Sequence

import numpy as np

from mrsr.image.grid import Grid
from mrsr.utils.errors import InputError

COARSE, FINE = 1.1, 1.0  # mm


def default(grid: Grid) -> Grid:
    coarse = (grid.voxel > COARSE + 1e-4) & (np.array(grid.shape) > 1)
    return grid.with_voxel(np.where(coarse, FINE, grid.voxel))


def scaled(grid: Grid, factor: Sequence[float]) -> Grid:
    """Voxels about `factor` times as long. One number leaves the thickness of a single slice alone."""
    return grid.scaled(_in_plane(grid, factor, np.ones(3)))


def with_voxel(grid: Grid, millimetres: Sequence[float]) -> Grid:
    return grid.with_voxel(_in_plane(grid, millimetres, grid.voxel))


def _in_plane(grid: Grid, values: Sequence[float], unchanged: np.ndarray) -> np.ndarray:
    single = np.array(grid.shape) == 1
    if len(values) == 3 and not np.allclose(np.array(values)[single], unchanged[single], rtol=0.01):
        raise InputError(
            "it is a single slice, so nothing can change across it; give one number to work in plane"
        )
    return np.where(single, unchanged, values)


def part(grid: Grid, first: np.ndarray, stop: np.ndarray) -> tuple[tuple[slice, ...], Grid]:
    """The voxels from `first` up to `stop`, as far as the grid has them: their slices, and their grid."""
    first, stop = np.maximum(first, 0).astype(int), np.minimum(stop, grid.shape).astype(int)
    return tuple(map(slice, first, stop, strict=True)), grid.lattice(stop - first, 1, first)


def _reaches(grid: Grid, other: Grid) -> bool:
    """Whether any of some points spread through `grid` lies within `other`."""
    points = np.stack(np.meshgrid(*(np.linspace(0, n - 1, min(n, 40)) for n in grid.shape), [1])).reshape(
        4, -1
    )
    indices = (grid.indices_in(other) @ points)[:3].T
    return bool(((indices >= -0.5) & (indices <= np.subtract(other.shape, 0.5))).all(axis=1).any())


def check(source: Grid, target: Grid) -> None:
    """Refuse a target that misses the scan, or crosses a single slice."""
    low, high = target.extent_in(source)
    if not (_reaches(target, source) or _reaches(source, target)):
        raise InputError("it lies wholly outside the grid asked for; register the two scans first")
    if ((high - low)[np.array(source.shape) == 1] > 0.5).any():
        raise InputError("it is a single slice, and the grid asked for has several across it")
