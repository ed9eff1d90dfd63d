"""A Gaussian prior on the voxels along a line, and what follows from it."""

import numpy as np

from mrsr.image import kernels
from mrsr.image.grid import Sampling

CORRELATION = 0.92  # voxels k apart correlate by CORRELATION ** k
RIDGE = 1e-4  # the variance allowed for rounding, beside the prior's 1


def covariance(length: int) -> np.ndarray:
    index = np.arange(length)
    # The constant leaves the mean free, so that nothing fades towards zero past the last sample.
    return CORRELATION ** np.abs(index[:, None] - index) + 100


def wiener(matrix: np.ndarray, ridge: float) -> np.ndarray:
    """Return C Aᵀ (A C Aᵀ + ridge I)⁻¹ for the `matrix` A and the covariance C, scaled to keep constants."""
    blurred = matrix @ covariance(matrix.shape[1])
    inverse = np.linalg.solve(blurred @ matrix.T + ridge * np.eye(len(matrix)), blurred).T
    return kernels.flush_to_zero(inverse / inverse.sum(axis=1, keepdims=True))


def wraps(scan: np.ndarray, axis: int, at: Sampling) -> bool:
    """Whether the scan is likelier as periodic truncated k-space along `axis` than as mirrored.

    Assuming the wrong one would draw ringing along the faces of the volume.
    """
    lines = np.moveaxis(scan, axis, -1)[::3, ::3].reshape(-1, at.count).astype(np.float64)
    gram = lines.T @ lines

    def negative_log_likelihood(periodic: bool) -> float:
        matrix = kernels.fourier(at, periodic)
        expected = matrix @ covariance(at.length) @ matrix.T + RIDGE * np.eye(at.count)
        energy = np.trace(np.linalg.solve(expected, gram))
        return at.count * np.log(max(energy, 1e-300)) + np.linalg.slogdet(expected)[1]

    return negative_log_likelihood(True) < negative_log_likelihood(False)
