"""Signal that is left in what a denoiser would take from a series.

Noise has no low rank. So whatever stands above the law of Marchenko and Pastur in a block is signal: a
crossing of fibres, a moved edge, an artefact or an activation. Unlike MP-PCA, this reads the residual.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from mrsr.estimation.blocks import Blocks, gram
from mrsr.estimation.series_noise import edge
from mrsr.image import kernels, separable
from mrsr.physics.noise import surprising
from mrsr.utils import parallel

FOUND = 10.0  # the weight of a block with signal against one without, which may hold too little to see it
RARE = 1e-5  # the chance that noise passes for an outlier
PATTERN_BLUR = 0.8  # voxels
# The excess of power, blurred, over which a voxel comes to follow a time course. All grey matter is perfused.
FOLLOWS, PERFUSED = (0.4, 0.9), (0.0, 0.4)
SLOW = 4  # volumes to each sample of a slow time course

# Takes a row of blocks; returns the signal of each that has any, by its number.
Finder = Callable[[np.ndarray, Blocks], dict[int, np.ndarray]]


def values(shape: tuple[int, ...]) -> int:
    """How many are held beside a residual of this shape."""
    side = Blocks.covering(shape[:3]).sides[0]
    return side * (shape[1] + 64) * shape[2] * (shape[3] + 1)


def subtract_signal(residual: np.ndarray, finder: Finder) -> None:
    """Take what `finder` finds out of `residual`, which is (x, y, z, volume) in units of its noise."""
    blocks = Blocks.covering(residual.shape[:3], 0.5)
    a, b, c = blocks.sides
    # A slab at a time: its first planes are finished once the next slab starts beyond them.
    total = np.zeros((a, *residual.shape[1:]), np.float32)
    weight = np.zeros((*total.shape[:3], 1), np.float32)
    for x, following in zip(blocks.starts[0], [*blocks.starts[0][1:], len(residual)], strict=True):
        corners = [(x, y) for y in blocks.starts[1]]
        found = parallel.each(lambda corner: finder(blocks.row(residual, corner), blocks), corners)
        for (_, y), signals in zip(corners, found, strict=True):
            for number, z in enumerate(blocks.starts[2]):
                weight[:, y : y + b, z : z + c] += FOUND if number in signals else 1
                if number in signals:
                    total[:, y : y + b, z : z + c] += FOUND * signals[number].reshape(a, b, c, -1)
        done = following - x
        total[:done] /= weight[:done]
        residual[x:following] -= total[:done]
        for held in (total, weight):
            held[: a - done], held[a - done :] = held[done:], 0


def subtract_outliers(residual: np.ndarray) -> None:
    """The same for signal in one voxel, or in one value, which is too little for a block to show."""
    from scipy.special import chdtri

    limit = np.float32(chdtri(residual.shape[3], RARE))
    for plane in np.moveaxis(residual, 2, 0):
        plane *= limit / np.maximum(np.square(plane).sum(2, keepdims=True), limit)
        plane *= 1 - surprising(plane)


def low_rank(row: np.ndarray, blocks: Blocks, redundancy: float) -> dict[int, np.ndarray]:
    """The components that are too large for noise of this `redundancy`."""
    products, limits = gram(row), edge(row.any(2).sum(1).clip(1), row.shape[2], redundancy)
    blur = [kernels.smoothing(side, PATTERN_BLUR) for side in blocks.sides]
    signals = {}
    for number in np.flatnonzero(np.linalg.eigvalsh(products)[:, -1] > limits).tolist():
        block, (powers, vectors) = row[number], np.linalg.eigh(products[number])
        above = vectors[:, powers >= min(limits[number], powers[-1])]
        patterns = above if len(block) < block.shape[1] else block @ above
        # A faint pattern is found with noise of its own, and would keep only a part of its signal.
        smooth = separable.apply(blur, patterns.T.reshape(-1, *blocks.sides)).reshape(-1, len(block)).T
        basis = np.linalg.qr(np.hstack([patterns, smooth]))[0]
        signals[number] = basis @ (basis.T @ block)
    return signals


def faint_changes(row: np.ndarray, blocks: Blocks, perfusion: bool) -> dict[int, np.ndarray]:
    """The voxels that follow a time course which stands out at half the resolution, in less noise.

    Each is given whole. With only its noise along a task's course left, it would pass a t-test by chance.
    """
    x, y, z = (kernels.reduction(side, -(-side // 2)) for side in blocks.sides)
    coarse = np.kron(np.kron(x, y), z).astype(np.float32) @ row
    coarse -= coarse.mean(2, keepdims=True)
    courses = defaultdict(list)
    for in_time in _paces(row.shape[2]):
        seen = coarse @ in_time.T
        powers, patterns = np.linalg.eigh(seen @ seen.mT)
        limits = edge(np.array(seen.shape[1]), seen.shape[2], 1) * np.square(seen).mean((1, 2))
        for number in np.flatnonzero(powers[:, -1] > limits).tolist():
            courses[number].append(
                in_time.T @ (seen[number].T @ patterns[number][:, powers[number] > limits[number]])
            )
    blur = [kernels.smoothing(side, PATTERN_BLUR) for side in blocks.sides]
    signals = {}
    for number, found in courses.items():
        block, basis = row[number], np.linalg.qr(np.hstack(found))[0]
        # The power along those courses, in standard deviations above the noise's.
        excess = (np.square(block @ basis).sum(1) - basis.shape[1]) / (2 * basis.shape[1]) ** 0.5
        excess = separable.apply(blur, excess.reshape(blocks.sides)).reshape(-1, 1)
        shares = np.interp(excess, PERFUSED if perfusion else FOLLOWS, (0, 1))
        signals[number] = shares * (block - block.mean(1, keepdims=True))
    return signals


@lru_cache(1)
def _paces(volumes: int) -> list[np.ndarray]:
    """Maps of a time course: as it is, and its slow part. Blood responds slowly, and noise does not."""
    slow = [kernels.reduction(volumes, volumes // SLOW)] if volumes >= 4 * SLOW else []
    return [matrix.astype(np.float32) for matrix in (np.eye(volumes), *slow)]
