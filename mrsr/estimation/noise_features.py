"""What the noise estimator reads: statistics of the cosine transforms in each block of a scan.

Scans are (batch, 1, x, y, z), as numpy arrays or torch tensors; `xp` is their library.
"""

from functools import cache
from typing import Any

import numpy as np

CELL = 4  # voxels a side in each cosine transform
BLOCK = 2 * CELL
BANDS = 3  # of frequency, from low to high
POWERS = (-2.0, -0.5, 1.0)  # of the means over a block's cells; the low ones heed the flattest
SIZES = CELL**3 + 2 * BANDS * len(POWERS)


def measure(scan: Any, slab: slice, top: Any, xp: Any) -> tuple[Any, Any]:
    """For each block of a slab: SIZES log sizes, the first its brightness; and its share of unmasked voxels.

    `top` is each scan's maximum. Noise is as strong in one cell as in the next, and anatomy is not.
    Thick slices have anatomy in every cell, so the planes across the last axis are also read one by one.
    """
    voxels = cells(scan[:, :, slab.start * BLOCK : slab.stop * BLOCK], xp)
    blocks, rows = voxels.shape[:4], voxels.reshape(-1, CELL**3)
    solid, flat, solid_bands, flat_bands = _matrices(xp, scan.device)
    coefficients = xp.abs(rows @ solid)
    sizes = [xp.log(coefficients.reshape(voxels.shape).mean(-2) + 1e-4)]
    for bands in (coefficients @ solid_bands, xp.abs(rows @ flat) @ flat_bands):
        # The cells come first, so that the means run over whole rows.
        logs = xp.log(bands + 1e-4).reshape(np.prod(blocks), -1, BANDS).swapaxes(0, 1)
        logs = logs.reshape(len(logs), -1)
        sizes += [(xp.log(xp.exp(logs * power).mean(0)) / power).reshape(*blocks, BANDS) for power in POWERS]
    # A voxel that was masked to zero, or clipped at the top, holds no noise.
    filled = xp.abs(xp.sign((top.reshape(-1, 1, 1, 1, 1, 1) - voxels) * voxels)).mean((-2, -1))
    return xp.concatenate(sizes, -1), filled


def whole_blocks(image: Any) -> Any:
    """Crop away what does not fill a block."""
    x, y, z = (slice(n // BLOCK * BLOCK) for n in image.shape[2:])
    return image[..., x, y, z]


def cells(image: Any, xp: Any) -> Any:
    """Rearrange as (batch, x / BLOCK, y / BLOCK, z / BLOCK, cell of the block, voxel of the cell)."""
    x, y, z = (n // BLOCK for n in image.shape[2:])
    parts = image.reshape(-1, x, 2, CELL, y, 2, CELL, z, 2, CELL)
    return xp.moveaxis(parts, (1, 4, 7, 2, 5, 8, 3, 6, 9), tuple(range(1, 10))).reshape(
        -1, x, y, z, 8, CELL**3
    )


@cache
def _matrices(xp: Any, device: Any) -> list[Any]:
    """The transform of a cell and of each of its planes, then the means over the bands of each."""
    index, each = np.arange(CELL), np.eye(CELL)
    waves = np.cos(np.pi / CELL * np.outer(index + 0.5, index))
    waves /= np.linalg.norm(waves, axis=0)
    plane, order = np.kron(waves, waves), np.add.outer(index, index).ravel()

    def bands(orders: np.ndarray, edges: list[int]) -> np.ndarray:
        member = np.digitize(orders, edges)[:, None] == np.arange(1, BANDS + 1)
        return member / member.sum(axis=0)

    matrices = (
        np.kron(plane, waves),
        np.kron(plane, each),
        bands(np.add.outer(order, index).ravel(), [1, 4, 6]),
        np.einsum("pb,zw->pzwb", bands(order, [1, 3, 4]), each).reshape(CELL**3, -1),
    )
    return [xp.asarray(matrix.astype(np.float32), device=device) for matrix in matrices]
