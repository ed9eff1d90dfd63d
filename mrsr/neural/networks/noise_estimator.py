"""The weights of `estimation.noise`, as a part of a denoiser; and the loss that trains them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from mrsr.estimation import noise, noise_features
from mrsr.neural import filters
from mrsr.neural.networks.conditioning import ROUGHNESSES, NoiseConditioning

WIDTH, SHARED = 96, 16


@dataclass(frozen=True)
class NoiseEstimate:
    levels: Tensor  # batch, x, y, z: the log of the noise in each block
    typical: Tensor  # batch: the noise in tissue
    roughnesses: Tensor

    def conditioning(self, rician: Tensor, box: tuple[slice, ...]) -> NoiseConditioning:
        """What a denoiser is told of the voxels in `box`."""
        return NoiseConditioning.from_estimates(rician, self.typical, self.roughnesses, self.at_voxels(box))

    def at_voxels(self, box: tuple[slice, ...]) -> Tensor:
        return filters.upsample_linear(self.levels[:, None], noise_features.BLOCK, box).exp_()


class NoiseEstimator(nn.Module):
    """Its layers' names are keys in checkpoints, as is `gauge`, its own name within a denoiser."""

    def __init__(self) -> None:
        super().__init__()
        self.alone = nn.ModuleDict(
            {"0": nn.Linear(noise_features.SIZES + 3, WIDTH), "2": nn.Linear(WIDTH, WIDTH)}
        )
        self.share, self.hear = nn.Linear(WIDTH, SHARED + 1), nn.Linear(SHARED, WIDTH)
        self.answer = nn.ModuleDict({"0": nn.Linear(WIDTH, WIDTH), "2": nn.Linear(WIDTH, 4 + ROUGHNESSES)})

    def estimate(self, scan: Tensor, sigma: float | None = None) -> NoiseEstimate:
        """With `sigma`, the level is known, and only the roughnesses are estimated."""
        scan = noise_features.whole_blocks(filters.reflect_pad(scan, [noise.MIN_SIDE] * 3))
        reading = noise.read(scan, dict(self.named_parameters()), torch)
        levels = reading.pooled if sigma is None else reading.pooled.fill_(np.log(sigma))
        return NoiseEstimate(levels, noise.typical(levels, scan, torch), reading.roughnesses)

    def loss(self, scan: Tensor, truth: NoiseConditioning) -> Tensor:
        reading = noise.read(noise_features.whole_blocks(scan), dict(self.named_parameters()), torch)
        levels = noise_features.cells(noise_features.whole_blocks(truth.noise), torch).mean((-2, -1)).log()
        alone = (reading.levels - levels).abs() * (-reading.log_errors).exp() + reading.log_errors
        # Too high a level takes anatomy away, which is worse than leaving some noise.
        error = reading.pooled - levels
        together = error.abs() + error.relu() ** 2 + 0.15 * error
        mistaken = (reading.roughnesses - truth.roughnesses).abs().mean()
        total = (reading.usable.sign() * (0.1 * alone + together)).mean() + 0.5 * mistaken
        # Only its gradient counts, so that the logged loss stays the image's.
        return total - total.detach()


def from_network(network: nn.Module) -> NoiseEstimator:
    assert isinstance(network.gauge, NoiseEstimator)
    return network.gauge
