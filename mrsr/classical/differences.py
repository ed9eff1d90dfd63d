"""Forward differences, and their negative adjoint."""

import numpy as np


def gradient(image: np.ndarray) -> np.ndarray:
    """Return (3, x, y, z), zero at the far face of each axis."""
    result = np.zeros((3, *image.shape), np.float32)
    for axis in range(3):
        along = np.moveaxis(image, axis, 0)
        np.subtract(along[1:], along[:-1], out=np.moveaxis(result[axis], axis, 0)[:-1])
    return result


def divergence(field: np.ndarray) -> np.ndarray:
    """Of a field that is zero where `gradient` is."""
    result = field.sum(axis=0)
    for axis in range(3):
        np.moveaxis(result, axis, 0)[1:] -= np.moveaxis(field[axis], axis, 0)[:-1]
    return result
