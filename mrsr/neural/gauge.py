"""A denoiser's estimate of the noise, as a smooth map.

A perceptron reads the spectrum of each block of voxels. It says how strong the noise is there, and how
sure it is, since anatomy hides noise. The map is the weighted local mean of those answers.
"""

import numpy as np
import torch
from torch import Tensor, nn

from mrsr.core import kernels, separable
from mrsr.core.grid import Sampling
from mrsr.core.intensity import AIR

CELL = 4  # voxels a side in each cosine transform
BLOCK = 2 * CELL
REACH = 1.5  # blocks: the sigma of the local mean
WIDTH = 96


class Gauge(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(CELL**3 + 3, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH), nn.SiLU(), nn.Linear(WIDTH, 2)
        )

    def forward(self, scan: Tensor) -> Tensor:
        """Return the log of the noise in each block of a scan whose sides are multiples of BLOCK."""
        parts = [_measure(slab) for slab in scan.split(2 * BLOCK, 2)]
        sizes, filled = (torch.cat(part, 1) for part in zip(*parts, strict=True))
        spectrum, brightness = (sizes + 1e-4).log(), sizes[..., :1] / CELL**1.5
        level = spectrum.mean(-1, keepdim=True)
        offset, sureness = self.layers(
            torch.cat([spectrum - level, level / 2 + 2, brightness, filled], -1)
        ).unbind(-1)
        # A mask holds no noise, and scanners suppress that of air.
        usable = filled**4 * (0.03 + (brightness / AIR - 1).clamp(0, 1))
        weights = (4 * sureness.tanh()).exp() * usable[..., 0] + 1e-9
        blurs = [torch.from_numpy(kernels.smoothing(n, REACH)).to(scan) for n in weights.shape[1:]]
        return separable.apply(blurs, weights * (level[..., 0] + offset)) / separable.apply(blurs, weights)

    def loss(self, scan: Tensor, noise: Tensor) -> Tensor:
        x, y, z = (slice(n // BLOCK * BLOCK) for n in scan.shape[2:])
        scan, noise = scan[..., x, y, z], noise[..., x, y, z]
        counted = (_cells(scan) != 0).float().mean((-2, -1))
        # An error matters less in noise too faint to see.
        truth = _cells(noise).mean((-2, -1))
        return (counted * (truth / (truth + 0.01)) * (self(scan) - truth.log()).abs()).mean()


def _measure(scan: Tensor) -> tuple[Tensor, Tensor]:
    """Each block's mean size of each cosine coefficient, and its share of voxels that are not masked."""
    cells = _cells(scan.clamp(-2, 4))
    waves = np.cos(np.pi / CELL * np.outer(np.arange(CELL) + 0.5, np.arange(CELL)))
    waves /= np.linalg.norm(waves, axis=0)
    transform = torch.from_numpy(np.kron(np.kron(waves, waves), waves)).to(scan)
    return (cells @ transform).abs_().mean(-2), cells.sign().abs_().mean((-2, -1))[..., None]


def of(network: nn.Module) -> Gauge:
    assert isinstance(network.gauge, Gauge)
    return network.gauge


def spread(blocks: Tensor, box: tuple[slice, ...]) -> Tensor:
    """Interpolate a value a block to the voxels of `box`, as (batch, 1, x, y, z)."""
    along = [
        Sampling(n, s.stop - s.start, (s.start + 0.5) / BLOCK - 0.5, 1 / BLOCK)
        for n, s in zip(blocks.shape[1:], box, strict=True)
    ]
    return separable.apply([torch.from_numpy(kernels.linear(at)).to(blocks) for at in along], blocks[:, None])


def typical(blocks: Tensor, scan: Tensor) -> float:
    """The median noise over the blocks that are brighter than the average one."""
    brightness = scan[:, 0, CELL::BLOCK, CELL::BLOCK, CELL::BLOCK]
    return blocks[brightness >= brightness.mean().clamp(max=brightness.max())].median().exp().item()


def _cells(image: Tensor) -> Tensor:
    """Rearrange as (batch, x / BLOCK, y / BLOCK, z / BLOCK, cell of the block, voxel of the cell)."""
    x, y, z = (n // BLOCK for n in image.shape[2:])
    cells = image.reshape(-1, x, 2, CELL, y, 2, CELL, z, 2, CELL).permute(0, 1, 4, 7, 2, 5, 8, 3, 6, 9)
    return cells.reshape(-1, x, y, z, 8, CELL**3)
