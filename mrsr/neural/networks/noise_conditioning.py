"""What a denoiser is told of a whole scan. A few layers of convolutions could not work it out."""

import torch
from torch import Tensor

ROUGHNESSES = 6  # of the noise along each axis, then of the anatomy
CONDITIONS = 2 + ROUGHNESSES
WHITE = 1.15  # the roughness of white noise


def roughness(image: Tensor) -> Tensor:
    """Along each axis, the log of the size of third differences over that of first ones."""
    first, third = (torch.stack([image.diff(n, axis).abs().mean() for axis in range(3)]) for n in (1, 3))
    return (third / (first + 1e-6)).clamp(min=0.3).log()


def logged(level: Tensor) -> Tensor:
    """The log of the noise, held near the range of training; far outside it a network's output explodes."""
    return level.clamp(1e-3, 0.5).log_()


def condition(rician: Tensor, level: Tensor, roughnesses: Tensor) -> Tensor:
    """The network's input, (batch, CONDITIONS). `level` is the noise's, on the unit intensity scale."""
    noise, anatomy = roughnesses.chunk(2, 1)
    return torch.cat([rician[:, None], logged(level)[:, None] + 3, 3 * (WHITE - noise), 2.5 * anatomy], 1)


def roughnesses(condition: Tensor) -> Tensor:
    """Read them back from a batch's conditions."""
    return torch.cat([WHITE - condition[:, 2:5] / 3, condition[:, 5:] / 2.5], 1)
