"""A denoiser's estimate of the noise, as a smooth map, and of how smooth the noise and the anatomy are.

A perceptron reads the `noise_features` of each block of voxels, and what it read in the blocks around.
It says how strong the noise is there, and how sure it is, since anatomy hides noise. The map is the
weighted local mean of those answers, and the roughnesses are weighted means over the whole scan.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from mrsr.image.intensity import AIR
from mrsr.neural import filters
from mrsr.neural.networks import noise_features
from mrsr.neural.networks.conditioning import ROUGHNESSES, NoiseConditioning
from mrsr.neural.networks.noise_features import BLOCK, CELL

# The local mean is two Gaussians, in blocks. The wide one decides only where all nearby are unsure.
NEAR, FAR, FAR_SHARE = 1.5, 6.0, 0.15
WIDTH, SHARED = 96, 16


@dataclass(frozen=True)
class NoiseEstimate:
    levels: Tensor  # batch, x, y, z: the log of the noise in each block
    typical: Tensor  # batch: the noise in tissue
    roughnesses: Tensor

    def conditioning(self, rician: Tensor, box: tuple[slice, ...]) -> NoiseConditioning:
        """What a denoiser is told of the voxels in `box`."""
        noise = filters.upsample_linear(self.levels[:, None], BLOCK, box).exp_()
        return NoiseConditioning.from_estimates(rician, self.typical, self.roughnesses, noise)


class NoiseEstimator(nn.Module):
    """Its layers' names are keys in checkpoints, as is `gauge`, its own name within a denoiser."""

    def __init__(self) -> None:
        super().__init__()
        self.alone = nn.Sequential(
            nn.Linear(noise_features.SIZES + 3, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH), nn.SiLU()
        )
        self.share, self.hear = nn.Linear(WIDTH, SHARED + 1), nn.Linear(SHARED, WIDTH)
        self.answer = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.SiLU(), nn.Linear(WIDTH, 4 + ROUGHNESSES))

    def estimate(self, scan: Tensor, sigma: float | None = None) -> NoiseEstimate:
        """With `sigma`, the level is known, and only the roughnesses are estimated."""
        scan = noise_features.whole_blocks(filters.reflect_pad(scan, [2 * BLOCK] * 3))
        levels, log_errors, usable, roughnesses = self._read(*noise_features.measure(scan))
        levels = _around(levels, usable * (-2 * log_errors).exp())
        if sigma is not None:
            levels.fill_(np.log(sigma))
        return NoiseEstimate(levels, _typical(levels, scan), roughnesses)

    def loss(self, scan: Tensor, conditioning: NoiseConditioning) -> Tensor:
        measures = noise_features.measure(noise_features.whole_blocks(scan))
        truth = noise_features.cells(noise_features.whole_blocks(conditioning.noise)).mean((-2, -1)).log()
        total = self._error(*measures, truth, conditioning.roughnesses)
        # Only its gradient counts, so that the logged loss stays the image's.
        return total - total.detach()

    def _error(self, sizes: Tensor, filled: Tensor, truth: Tensor, true_roughnesses: Tensor) -> Tensor:
        levels, log_errors, usable, roughnesses = self._read(sizes, filled)
        alone = (levels - truth).abs() * (-log_errors).exp() + log_errors
        # Too high a level takes anatomy away, which is worse than leaving some noise.
        error = _around(levels, usable * (-2 * log_errors).exp()) - truth
        together = error.abs() + error.relu() ** 2 + 0.15 * error
        mistaken = (roughnesses - true_roughnesses).abs().mean()
        return (usable.sign() * (0.1 * alone + together)).mean() + 0.5 * mistaken

    def _read(self, sizes: Tensor, filled: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return each block's log level, the log of its likely error and its weight; then roughnesses."""
        brightness, level = sizes[..., :1].exp() / CELL**1.5, sizes[..., : CELL**3].mean(-1, keepdim=True)
        hidden = self.alone(torch.cat([sizes - level, level / 2 + 2, brightness, filled[..., None]], -1))
        message, whole = self.share(hidden).movedim(-1, 1), filled**4
        heard = _around(message[:, 1:], _bounded(message[:, :1]).exp() * whole[:, None]).movedim(1, -1)
        answer = self.answer(hidden + self.hear(heard))
        level = level[..., 0] + answer[..., 0]
        # Air counts for little: scanners suppress its noise, and a magnitude narrows it.
        tissue = brightness[..., 0] / (2 * level.detach().exp()).clamp(min=AIR) - 1
        usable = whole * (0.01 + tissue.clamp(0, 1))
        weights = _bounded(answer[..., 2:4]).exp().repeat_interleave(3, -1) * usable[..., None] + 1e-9
        roughnesses = (weights * answer[..., 4:]).sum((1, 2, 3)) / weights.sum((1, 2, 3))
        return level, -1.3 - _bounded(answer[..., 1]), usable, roughnesses


def _bounded(x: Tensor) -> Tensor:
    return 2.5 * (x / 2.5).tanh()


def _around(values: Tensor, weights: Tensor) -> Tensor:
    """The weighted local mean."""
    weights = weights + 1e-9
    total, weight = (
        filters.smoothed(x, NEAR) + FAR_SHARE * filters.smoothed(x, FAR) for x in (weights * values, weights)
    )
    return total / weight


def from_network(network: nn.Module) -> NoiseEstimator:
    assert isinstance(network.gauge, NoiseEstimator)
    return network.gauge


def _typical(blocks: Tensor, scan: Tensor) -> Tensor:
    """Each scan's median noise over the blocks that are brighter than the average one."""
    brightness = scan[:, 0, CELL::BLOCK, CELL::BLOCK, CELL::BLOCK].flatten(1)
    bright = brightness >= brightness.mean(1, True).minimum(brightness.amax(1, True))
    return blocks.flatten(1).where(bright, torch.nan).nanquantile(0.5, 1).exp()
