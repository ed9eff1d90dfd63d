"""A scan's predicted error as one number, for a small part of what the whole map costs."""

from collections.abc import Callable

import numpy as np

from mrsr.image.intensity import HEAD
from mrsr.neural.inference.tiling import Box

TILES, SIDE, MARGIN = 12, 12, 4  # lengths in voxels, and multiples of any pooling


def estimate(initial: np.ndarray, image: np.ndarray, error_in: Callable[[Box], np.ndarray]) -> float | None:
    """The root mean square in tissue of the map that `error_in` gives parts of. None if nothing was restored.

    `initial` is every other voxel of the first estimate of `image`. The error is largest where the network
    changed most, and that change is known everywhere. So tiles are drawn in proportion to it, and only the
    ratio of the two is taken from them.
    """
    tissue = np.abs(initial) > HEAD
    change = np.subtract(image[::2, ::2, ::2], initial)
    change *= change
    change *= tissue
    energy, count = _sums(change), _sums(tissue)
    if not energy.any():
        return None
    order = np.argsort(energy / np.maximum(count, 1), axis=None, kind="stable")
    shares = np.cumsum(energy.flat[order], dtype=float) / energy.sum(dtype=float)
    drawn, times = np.unique(order[shares.searchsorted((np.arange(TILES) + 0.5) / TILES)], return_counts=True)
    ratios = []
    for cell in np.transpose(np.unravel_index(drawn, energy.shape)).tolist():
        starts = [SIDE * index for index in cell]
        box = tuple(
            slice(max(start - MARGIN, 0), min(start + SIDE + MARGIN, length))
            for start, length in zip(starts, image.shape, strict=True)
        )
        core = (slice(s - b.start, s - b.start + SIDE, 2) for s, b in zip(starts, box, strict=True))
        error = error_in(box)[*core][tissue[*(slice(s // 2, (s + SIDE) // 2) for s in starts)]]
        ratios.append(np.sqrt(np.square(error).sum() / energy[*cell]))
    return float(np.average(ratios, weights=times) * np.sqrt(energy.sum() / count.sum()))


def _sums(sample: np.ndarray) -> np.ndarray:
    """Over each tile's voxels."""
    for _ in range(3):
        parts = np.split(sample, range(SIDE // 2, len(sample), SIDE // 2))
        sample = np.stack([part.sum(axis=0, dtype=np.float32) for part in parts], -1)
    return sample
