"""What the noise estimator reads: statistics of the cosine transforms in each block of a scan."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

CELL = 4  # voxels a side in each cosine transform
BLOCK = 2 * CELL
BANDS = 3  # of frequency, from low to high
POWERS = (-2.0, -0.5, 1.0)  # of the means over a block's cells; the low ones heed the flattest
SIZES = CELL**3 + 2 * BANDS * len(POWERS)


def measure(scan: Tensor) -> tuple[Tensor, Tensor]:
    """Return each block's SIZES log sizes, the first its brightness, and its share of unmasked voxels.

    Noise is as strong in one cell as in the next, and anatomy is not. Thick slices have anatomy in
    every cell, so the planes across the last axis are also read one by one.
    """
    top = scan.amax((1, 2, 3, 4), keepdim=True)
    sizes, filled = zip(*(_slab(slab, top) for slab in scan.split(2 * BLOCK, 2)), strict=True)
    return torch.cat(sizes, 1), torch.cat(filled, 1)


def whole_blocks(image: Tensor) -> Tensor:
    """Crop away what does not fill a block."""
    x, y, z = (slice(n // BLOCK * BLOCK) for n in image.shape[2:])
    return image[..., x, y, z]


def cells(image: Tensor) -> Tensor:
    """Rearrange as (batch, x / BLOCK, y / BLOCK, z / BLOCK, cell of the block, voxel of the cell)."""
    x, y, z = (n // BLOCK for n in image.shape[2:])
    parts = image.reshape(-1, x, 2, CELL, y, 2, CELL, z, 2, CELL).permute(0, 1, 4, 7, 2, 5, 8, 3, 6, 9)
    return parts.reshape(-1, x, y, z, 8, CELL**3)


def _slab(scan: Tensor, top: Tensor) -> tuple[Tensor, Tensor]:
    voxels = cells(scan)
    solid, flat, solid_bands, flat_bands = _matrices(scan.device)
    coefficients = (voxels @ solid).abs_()
    sizes = [coefficients.mean(-2).add_(1e-4).log_()]
    for bands in (coefficients @ solid_bands, (voxels @ flat).abs_() @ flat_bands):
        logs = bands.add_(1e-4).log_().unflatten(-1, (-1, BANDS)).flatten(-3, -2).mT.contiguous()
        sizes += [(logs * power).exp_().mean(-1).log_() / power for power in POWERS]
    # A voxel that was masked to zero, or clipped at the top, holds no noise.
    filled = (top[..., None] - voxels).mul_(voxels).sign_().abs_().mean((-2, -1))
    return torch.cat(sizes, -1), filled


@cache
def _matrices(device: torch.device) -> list[Tensor]:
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
    return [torch.from_numpy(matrix).to(device, torch.float32) for matrix in matrices]
