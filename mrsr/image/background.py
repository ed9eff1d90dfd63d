"""A constant region around the tissue, as a mask or padding leaves."""

import numpy as np

from mrsr.image.grid import Grid

MIN_FACES = 0.1  # the share of a volume's faces that a background other than zero takes up


def find(scan: np.ndarray, grid: Grid) -> float:
    """Return the value that fills the most of the volume's faces, if it forms a region; else zero."""
    sides = [axis for axis in range(3) if scan.shape[axis] > 1]
    faces = [np.moveaxis(scan, axis, 0)[end].ravel() for axis in sides for end in (0, -1)]
    values, counts = np.unique(np.concatenate(faces or [scan.ravel()]), return_counts=True)
    value = values[np.argmax(counts)]
    if value and counts.max() >= MIN_FACES * counts.sum():
        equal = scan == value
        # In an integer scan, air's commonest value is scattered through it.
        if 2 * np.count_nonzero(region(equal, grid)) > np.count_nonzero(equal):
            return float(value)
    return 0.0


def region(equal: np.ndarray, grid: Grid) -> np.ndarray:
    """The true voxels in or beside a flat patch of them. In integer data, a lone one is just a value."""
    if not equal.any():
        return equal
    cores = ~equal
    for axis in {0, 1, 2} - {grid.slice_axis if min(grid.shape) > 1 else int(np.argmin(grid.shape))}:
        cores = _grown(cores, [axis])
    cores = ~cores
    for _ in range(3):
        cores = _grown(cores, [0, 1, 2])
    return equal & cores


def _grown(mask: np.ndarray, axes: list[int]) -> np.ndarray:
    result = mask.copy(order="K")
    for axis in axes:
        wider, along = np.moveaxis(result, axis, 0), np.moveaxis(mask, axis, 0)
        wider[1:] |= along[:-1]
        wider[:-1] |= along[1:]
    return result


def continued(scan: np.ndarray, mask: np.ndarray, grid: Grid) -> np.ndarray:
    """Return the scan with each masked voxel given the value of the nearest that is not."""
    from scipy import ndimage

    if mask.all() or not mask.any():
        return scan
    return scan[tuple(ndimage.distance_transform_edt(mask, grid.voxel, False, True))]


def rim(mask: np.ndarray) -> np.ndarray:
    """The voxels outside the mask that touch it, or a face of the volume."""
    touching = _grown(mask, [0, 1, 2])
    for axis in np.flatnonzero(np.array(mask.shape) > 1):
        np.moveaxis(touching, axis, 0)[[0, -1]] = True
    return touching & ~mask
