"""Matrices that sample one axis: a row a sample, a column a voxel. Every row sums to one."""

from collections.abc import Callable
from functools import lru_cache
from math import comb

import numpy as np

from mrsr.image.grid import Sampling

FWHM_TO_SIGMA = 1 / np.sqrt(8 * np.log(2))


def _windowed(at: Sampling, radius: float, shape: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Weigh the voxels within `radius` of each sample by `shape(distance)`, reflecting at the borders."""
    reach = int(np.ceil(radius))
    taps = np.floor(at.positions).astype(int)[:, None] + np.arange(-reach, reach + 2)
    offsets = taps - at.positions[:, None]
    weights = shape(offsets)
    weights /= weights.sum(axis=1, keepdims=True)
    # A kernel read off between voxels can be off centre, which would move anatomy: tilt it back.
    centre = (weights * offsets).sum(axis=1, keepdims=True)
    spread = (np.abs(weights) * offsets**2).sum(axis=1, keepdims=True)
    weights -= centre * np.abs(weights) * offsets / np.maximum(spread, 1e-6)
    weights /= weights.sum(axis=1, keepdims=True)

    folded = taps % (2 * at.length)
    columns = np.minimum(folded, 2 * at.length - 1 - folded)
    matrix = np.zeros((at.count, at.length))
    np.add.at(matrix, (np.arange(at.count)[:, None], columns), weights)
    return matrix


def nearest(at: Sampling) -> np.ndarray:
    return np.eye(at.length)[np.clip(np.floor(at.positions + 0.5).astype(int), 0, at.length - 1)]


def linear(at: Sampling) -> np.ndarray:
    positions = np.clip(at.positions, 0, at.length - 1)
    return np.maximum(1 - np.abs(positions[:, None] - np.arange(at.length)), 0)


def spline(at: Sampling, degree: int = 3) -> np.ndarray:
    """The interpolating spline, of odd degree, of the axis continued by its end values."""
    margin, reach = 6 * (degree - 1), (degree + 1) // 2  # the prefilter's response is down to 1e-7 by here
    knots = np.arange(-margin, at.length + margin)

    def basis(positions: np.ndarray) -> np.ndarray:
        distance = np.abs(positions[:, None] - knots)
        near = distance < reach
        terms = (
            (-1) ** k * comb(degree + 1, k) * np.maximum(reach - k - distance[near], 0) ** degree
            for k in range(reach)
        )
        values = np.zeros(distance.shape)
        values[near] = sum(terms)
        return values

    continued = np.eye(at.length)[np.clip(knots, 0, at.length - 1)]
    positions = np.clip(at.positions, -2, at.length + 1)
    matrix = basis(positions) @ np.linalg.solve(basis(knots), continued)
    return flush_to_zero(matrix / matrix.sum(axis=1, keepdims=True))


def quintic(at: Sampling) -> np.ndarray:
    """Truer than the cubic spline, which takes over near the ends, since it rings less far there."""
    inward = np.minimum(at.positions, at.length - 1 - at.positions)
    share = np.clip((inward[:, None] - 2) / 2, 0, 1)
    return share * spline(at, 5) + (1 - share) * spline(at)


def flush_to_zero(matrix: np.ndarray) -> np.ndarray:
    """Zero the far tails, whose products are subnormal in float32 and slow on most processors."""
    return np.where(np.abs(matrix) < 1e-9, 0, matrix)


def lanczos(at: Sampling) -> np.ndarray:
    """A three-lobed windowed sinc, widened to keep out aliases where samples are sparser than voxels."""
    scale = max(at.step, 1)
    return _windowed(
        at, 3 * scale, lambda d: np.sinc(d / scale) * np.sinc(d / scale / 3) * (np.abs(d) < 3 * scale)
    )


def gaussian(at: Sampling, sigma: float) -> np.ndarray:
    sigma = max(sigma, 0.4)  # narrower than this, it falls between voxels
    radius = int(4 * sigma + 0.5)
    return _windowed(at, radius, lambda d: np.exp(-0.5 * (d / sigma) ** 2) * (np.abs(d) <= radius + 0.5))


@lru_cache(64)
def smoothing(length: int, sigma: float) -> np.ndarray:
    """A Gaussian filter, equal to scipy's with its reflecting border. It is shared: never write to it."""
    return gaussian(Sampling(length, length, 0, 1), sigma)


def box(at: Sampling, width: float) -> np.ndarray:
    """Each voxel counts by its overlap with a slab `width` voxels thick."""
    reach = (max(width, 1) + 1) / 2
    return _windowed(at, reach, lambda d: np.clip(reach - np.abs(d), 0, 1))


def fsl(at: Sampling) -> np.ndarray:
    """fslpy's `resample`: a Gaussian of 0.425 steps (none under a step of 1.1), then linear interpolation."""
    return linear(at) @ smoothing(at.length, 0.425 * at.step) if at.step >= 1.1 else linear(at)


def reduction(length: int, count: int) -> np.ndarray:
    """Keep an axis's `count` lowest cosines, on as many voxels."""
    return fourier(Sampling(length, count, (length / count - 1) / 2, length / count), wraps=False)


def fourier(at: Sampling, wraps: bool) -> np.ndarray:
    """Keep the frequencies that both the voxels and the samples can hold.

    With `wraps` the axis is periodic, as in a scanner and in `scipy.signal.resample`.
    Without, it is mirrored, which suits a scan that was cropped afterwards.
    """
    period = at.length if wraps else 2 * at.length
    held = at.length if at.step <= 1 else min(at.count, at.length)
    highest = held // 2 if wraps else held - 1
    frequencies = np.arange(highest + 1)
    # Zero and the voxels' own Nyquist frequency have no negative twin.
    twins = np.where((frequencies == 0) | (2 * frequencies == period), 1, 2)
    there = 2 * np.pi / period * np.outer(at.positions + 0.5, frequencies)
    here = 2 * np.pi / period * np.outer(frequencies, np.arange(at.length) + 0.5)
    matrix = (twins * np.cos(there)) @ np.cos(here)
    if wraps:
        matrix += (twins * np.sin(there)) @ np.sin(here)
    return matrix / at.length
