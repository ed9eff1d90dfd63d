"""The grid that a command writes on."""

import os
from collections.abc import Sequence
from math import prod

import numpy as np

from mrsr.core.errors import InputError
from mrsr.core.grid import Grid
from mrsr.core.volume import Volume

COARSE, FINE = 1.1, 1.0  # mm
# Restoring a volume holds about this many copies of it at once.
WORKING_COPIES = 5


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


def check(volume: Volume, target: Grid) -> None:
    """Refuse a target that misses the scan, crosses a single slice, or cannot fit in memory."""
    source = volume.grid
    low, high = target.extent_in(source)
    if (high < -0.5).any() or (low > np.subtract(source.shape, 0.5)).any():
        raise InputError("it lies wholly outside the grid asked for; register the two scans first")
    if ((high - low)[np.array(source.shape) == 1] > 0.5).any():
        raise InputError("it is a single slice, and the grid asked for has several across it")
    needed = 4 * prod(target.shape) * (WORKING_COPIES + len(volume.frames))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if needed > memory:
        raise InputError(
            f"{target} need about {needed / 1e9:.0f} GB and this machine has {memory / 1e9:.0f}; "
            "ask for larger voxels, or crop the scan"
        )
