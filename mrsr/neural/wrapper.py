"""What every network sits in: a linear start, a learned residual, and agreement with the scan.

With W the linear inverse of the acquisition A, a scan y is restored as

    start = W y,    r = network(start),    x = start + r - W A (trust * r).

Where `trust` is 1, the network can add only what the scanner did not measure.
"""

import torch
from torch import Tensor

from mrsr.core import kernels, separable
from mrsr.core.acquisition import Acquisition
from mrsr.neural.context import Context
from mrsr.neural.networks.base import Network

# Detail is a few percent of the intensity range. Networks learn faster, and bfloat16 loses less,
# if it enters and leaves them at unit scale.
GAIN = 16.0
# Noise at which the scan is half trusted.
HALF_TRUST_NOISE = 0.004


def residuals(network: Network, start: Tensor, context: Context) -> list[Tensor]:
    """Return what each of the network's outputs would add to `start` (batch, 1, x, y, z)."""
    with torch.autocast(start.device.type, enabled=False):
        blurs = [torch.from_numpy(kernels.smoothing(n, 1.2)).to(start) for n in start.shape[2:]]
        low = separable.apply(blurs, start)
        detail = (start - low).mul_(GAIN)
        # A stray voxel thousands of times too bright must not swamp its surroundings.
        bands = [detail.clamp_(-GAIN, GAIN), low.clamp_(-1, 3).mul_(2).sub_(1)]
    return [output.float() / GAIN for output in network.from_bands(*bands, context)]


def trust(operator: Acquisition, start: Tensor) -> Tensor | float:
    """How far the scan is taken at its word, from 0 to 1, everywhere or voxel by voxel."""
    level = 1 / (1 + (operator.noise / HALF_TRUST_NOISE) ** 2)
    pairs = zip(operator.profiles, operator.matrices, strict=True)
    if any(profile.kind == "kspace" and matrix is not None for profile, matrix in pairs):
        # Ringing dips below zero beside edges, and a magnitude image has lost those signs.
        return (start * 10 - 1).clamp_(0, 1).mul_(level)
    return level


def combine(start: Tensor, residual: Tensor, trusted: Tensor | float, context: Context) -> Tensor:
    with torch.autocast(start.device.type, enabled=False):
        return (start + residual).sub_(context.project(residual * trusted))
