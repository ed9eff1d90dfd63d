"""A constant region around the tissue, as a mask or padding leaves."""

import numpy as np

from mrsr.image.grid import Grid

CLIFF = 0.55  # the last voxel over the last but one, at three quarters of a cut edge
FADE = (3, 10)  # voxels into the mask
MIN_FACES = 0.1  # the share of a volume's faces that a background other than zero takes up


def find(scan: np.ndarray, grid: Grid) -> float:
    """Return the value that fills the most of the volume's faces, if it forms a region; else zero."""
    values, counts = np.unique(faces(scan), return_counts=True)
    value = values[np.argmax(counts)]
    if value and counts.max() >= MIN_FACES * counts.sum():
        equal = scan == value
        # In an integer scan, air's commonest value is scattered through it.
        if 2 * np.count_nonzero(region(equal, grid)) > np.count_nonzero(equal):
            return float(value)
    return 0.0


def faces(scan: np.ndarray) -> np.ndarray:
    sides = [np.moveaxis(scan, axis, 0)[[0, -1]].ravel() for axis in range(3) if scan.shape[axis] > 1]
    return np.concatenate(sides or [scan.ravel()])


def region(equal: np.ndarray, grid: Grid) -> np.ndarray:
    """The true voxels in or beside a flat patch of them. In integer data, a lone one is just a value."""
    if not equal.any():
        return equal
    near = cores(equal, grid)
    for _ in range(3):
        near = _grown(near, [0, 1, 2])
    return equal & near


def cores(equal: np.ndarray, grid: Grid) -> np.ndarray:
    """The true voxels whose neighbours within the slice are all true."""
    others = ~equal
    for axis in {0, 1, 2} - {grid.slice_axis if min(grid.shape) > 1 else int(np.argmin(grid.shape))}:
        others = _grown(others, [axis])
    return ~others


def _grown(mask: np.ndarray, axes: list[int]) -> np.ndarray:
    result = mask.copy(order="K")
    for axis in axes:
        wider, along = np.moveaxis(result, axis, 0), np.moveaxis(mask, axis, 0)
        wider[1:] |= along[:-1]
        wider[:-1] |= along[1:]
    return result


def is_cliff(scan: np.ndarray, mask: np.ndarray, grid: Grid) -> bool:
    """Whether the mask was cut after the scan was made. If before, voxels at its edge are partly filled."""
    axis = grid.slice_axis if scan.shape[grid.slice_axis] > 2 else int(np.argmax(scan.shape))
    values, outside = (np.moveaxis(x, axis, 0)[:, ::2, ::2] for x in (scan, mask))
    ratios = []
    for x, out in ((values, outside), (values[::-1], outside[::-1])):
        edge = out[:-2] & ~out[1:-1] & ~out[2:] & (x[2:] > 0)
        ratios.append(x[1:-1][edge] / x[2:][edge])
    found = np.concatenate(ratios)
    return bool(found.size and np.quantile(found, 0.25) > CLIFF)


def continued(scan: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Carry the nearest values into the mask, and then fade them out, so that no edge rings."""
    from scipy import ndimage

    if mask.all() or not mask.any():
        return np.where(mask, 0, scan)
    distance, nearest = ndimage.distance_transform_edt(mask, return_indices=True)
    faded = np.clip((distance.astype(np.float32) - FADE[0]) / (FADE[1] - FADE[0]), 0, 1)
    return scan[tuple(nearest)] * (1 - faded**2 * (3 - 2 * faded))


def rim(mask: np.ndarray) -> np.ndarray:
    """The voxels outside the mask that touch it, or a face of the volume."""
    touching = _grown(mask, [0, 1, 2])
    for axis in np.flatnonzero(np.array(mask.shape) > 1):
        np.moveaxis(touching, axis, 0)[[0, -1]] = True
    return touching & ~mask
