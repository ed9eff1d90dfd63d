"""A denoiser's estimate of the noise, as a smooth map, and of the scan's `traits`.

A perceptron reads the `spectra` of each block of voxels, and what it read in the blocks around. It says
how strong the noise is there, and how sure it is, since anatomy hides noise. The map is the weighted
local mean of those answers, and the traits are weighted means over the whole scan.
"""

import torch
from torch import Tensor, nn

from mrsr.image.intensity import AIR
from mrsr.neural import filters
from mrsr.neural.networks import noise_conditioning, noise_features
from mrsr.neural.networks.conditioning import Context
from mrsr.neural.networks.noise_features import BLOCK, CELL

# The local mean is two Gaussians, in blocks. The wide one decides only where all nearby are unsure.
NEAR, FAR, FAR_SHARE = 1.5, 6.0, 0.15
WIDTH, SHARED = 96, 16


class Gauge(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.alone = nn.Sequential(
            nn.Linear(noise_features.SIZES + 3, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH), nn.SiLU()
        )
        self.share, self.hear = nn.Linear(WIDTH, SHARED + 1), nn.Linear(SHARED, WIDTH)
        self.answer = nn.Sequential(
            nn.Linear(WIDTH, WIDTH), nn.SiLU(), nn.Linear(WIDTH, 4 + noise_conditioning.ROUGHNESSES)
        )

    def forward(self, scan: Tensor) -> tuple[Tensor, Tensor]:
        """Return the log of the noise in each block, and the roughnesses. Sides are multiples of BLOCK."""
        levels, doubts, usable, roughnesses = self._read(*noise_features.measure(scan))
        return _around(levels, usable * (-2 * doubts).exp()), roughnesses

    def loss(self, scan: Tensor, context: Context) -> Tensor:
        assert context.noise is not None
        measures = noise_features.measure(noise_features.whole_blocks(scan))
        truth = noise_features.cells(noise_features.whole_blocks(context.noise)).mean((-2, -1)).log()
        total = self._error(*measures, truth, noise_conditioning.roughnesses(context.condition))
        # Only its gradient counts, so that the logged loss stays the image's.
        return total - total.detach()

    def _error(self, sizes: Tensor, filled: Tensor, truth: Tensor, true_roughnesses: Tensor) -> Tensor:
        levels, doubts, usable, roughnesses = self._read(sizes, filled)
        alone = (levels - truth).abs() * (-doubts).exp() + doubts
        # Too high a level takes anatomy away, which is worse than leaving some noise.
        error = _around(levels, usable * (-2 * doubts).exp()) - truth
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


def of(network: nn.Module) -> Gauge:
    assert isinstance(network.gauge, Gauge)
    return network.gauge


def typical(blocks: Tensor, scan: Tensor) -> Tensor:
    """Each scan's median noise over the blocks that are brighter than the average one."""
    brightness = scan[:, 0, CELL::BLOCK, CELL::BLOCK, CELL::BLOCK].flatten(1)
    bright = brightness >= brightness.mean(1, True).minimum(brightness.amax(1, True))
    return blocks.flatten(1).where(bright, torch.nan).nanquantile(0.5, 1).exp()
