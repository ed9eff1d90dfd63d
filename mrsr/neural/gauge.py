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
# The local mean is two Gaussians, in blocks. The wide one decides only where all nearby are unsure.
NEAR, FAR, FAR_SHARE = 1.5, 6.0, 0.15
WIDTH = 96


class Gauge(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(CELL**3 + 3, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH), nn.SiLU(), nn.Linear(WIDTH, 2)
        )

    def forward(self, scan: Tensor) -> Tensor:
        """Return the log of the noise in each block of a scan whose sides are multiples of BLOCK."""
        return _pooled(*self._read(scan))

    def loss(self, scan: Tensor, noise: Tensor) -> Tensor:
        x, y, z = (slice(n // BLOCK * BLOCK) for n in scan.shape[2:])
        levels, doubts, usable = self._read(scan[..., x, y, z])
        truth = _cells(noise[..., x, y, z]).mean((-2, -1)).log()
        alone = (levels - truth).abs() * (-doubts).exp() + doubts
        # Too high a level takes anatomy away, which is worse than leaving some noise.
        error = _pooled(levels, doubts, usable) - truth
        together = error.abs() + 0.3 * error
        # Only its gradient counts, so that the logged loss stays the image's.
        total = (usable.sign() * (0.1 * alone + together)).mean()
        return total - total.detach()

    def _read(self, scan: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return each block's log level, the log of that's likely error, and how far the block counts."""
        top = scan.amax((1, 2, 3, 4), keepdim=True)
        parts = [_measure(slab, top) for slab in scan.split(2 * BLOCK, 2)]
        sizes, filled = (torch.cat(part, 1) for part in zip(*parts, strict=True))
        spectrum, brightness = (sizes + 1e-4).log(), sizes[..., :1] / CELL**1.5
        level = spectrum.mean(-1, keepdim=True)
        features = torch.cat([spectrum - level, level / 2 + 2, brightness, filled], -1)
        offset, sureness = self.layers(features).unbind(-1)
        level = level[..., 0] + offset
        # Air counts for little: scanners suppress its noise, and a magnitude narrows it.
        tissue = brightness[..., 0] / (2 * level.detach().exp()).clamp(min=AIR) - 1
        return level, -1.3 - 2 * (sureness / 2).tanh(), filled[..., 0] ** 4 * (0.01 + tissue.clamp(0, 1))


def _pooled(levels: Tensor, doubts: Tensor, usable: Tensor) -> Tensor:
    weights = (-2 * doubts).exp() * usable + 1e-9

    def around(values: Tensor) -> Tensor:
        near, far = (
            separable.apply(
                [torch.from_numpy(kernels.smoothing(n, reach)).to(values) for n in values.shape[1:]], values
            )
            for reach in (NEAR, FAR)
        )
        return near + FAR_SHARE * far

    return around(weights * levels) / around(weights)


def _measure(scan: Tensor, top: Tensor) -> tuple[Tensor, Tensor]:
    """Each block's mean size of each cosine coefficient, and its share of voxels that can hold noise.

    Those that were masked to zero or clipped at the `top` cannot.
    """
    waves = np.cos(np.pi / CELL * np.outer(np.arange(CELL) + 0.5, np.arange(CELL)))
    waves /= np.linalg.norm(waves, axis=0)
    transform, cells = torch.from_numpy(np.kron(np.kron(waves, waves), waves)).to(scan), _cells(scan)
    filled = (top[..., None] - cells).mul_(cells).sign_().abs_().mean((-2, -1))
    return (cells @ transform).abs_().mean(-2), filled[..., None]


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
