"""A map that was fitted voxel by voxel, with no mask, has random values for air. A scan's air is quiet.

Slices lie across the last axis.
"""

import numpy as np

SIDE, FEWEST = 6, 5  # the pixels along a patch, and the patches along a slice
SLICES = 9  # that are read to decide
WHITE = 0.4  # the least share of a patch's deviation that is pixel-fine, if it is noise, even resampled
QUIET = 0.2  # the quantile of the middle's patches that shows the tissue's noise
WILD = 4.0, 0.12  # the least that it has: times that noise, and as a share of the bright patches' level
LEAST_RIM = 0.35  # the share of the outermost patches that must be wild


def is_present(scan: np.ndarray) -> bool:
    slices = scan[..., :: scan.shape[2] // SLICES + 1]
    slices = slices[np.ix_(slices.any((1, 2)), slices.any((0, 2)))]  # without any padding
    if min(slices.shape[:2]) < FEWEST * SIDE:
        return False
    wild = _patches(slices)[0]
    return bool(np.concatenate([wild[[0, -1]], wild[:, [0, -1]]], axis=None).mean() > LEAST_RIM)


def zeroed(scan: np.ndarray) -> np.ndarray:
    """Without any such air, and the patches beside it, which would pass for the tissue's noise."""
    return scan * ~_widely(_patches(scan)[0], scan.shape) if is_present(scan) else scan


def region(scan: np.ndarray) -> np.ndarray | None:
    """The voxels of any such air, and those that touch it."""
    if not is_present(scan):
        return None
    from scipy import ndimage

    wild, least = _patches(scan)
    bends = ndimage.laplace(scan, axes=(0, 1), mode="nearest")
    # The Laplacian has 20 times the variance of white noise.
    rough = ndimage.uniform_filter(np.square(bends), (3, 3, 1)) > 20 * least**2
    return ndimage.binary_dilation(rough, np.ones((3, 3, 1))) & _widely(wild, scan.shape)


def _widely(wild: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The voxels of those patches, and of their neighbours."""
    from scipy import ndimage

    rows, columns = (np.minimum(np.arange(shape[a]) // SIDE, wild.shape[a] - 1) for a in range(2))
    return ndimage.maximum_filter(wild, (3, 3, 1))[np.ix_(rows, columns)]


def _patches(scan: np.ndarray) -> tuple[np.ndarray, float]:
    """Whether each holds only noise, far more than the quiet tissue in the middle; and the threshold."""
    rows, columns = (side // SIDE for side in scan.shape[:2])
    patches = scan[: rows * SIDE, : columns * SIDE].reshape(rows, SIDE, columns, SIDE, -1)
    fine = np.diff(np.diff(patches, axis=1), axis=3).std((1, 3), float) / 2
    middle = fine[rows // 4 : rows - rows // 4, columns // 4 : columns - columns // 4]
    noise = np.quantile(middle[middle > 0], QUIET) if middle.any() else np.inf
    least = max(WILD[0] * noise, WILD[1] * np.quantile(patches.mean((1, 3)), 0.9))
    return (fine > least) & (fine > WHITE * patches.std((1, 3), float)), least
