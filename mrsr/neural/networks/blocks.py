"""Layers that several networks share."""

import torch
from torch import Tensor, nn


def conv(inputs: int, outputs: int) -> nn.Conv3d:
    return nn.Conv3d(inputs, outputs, 3, padding=1)


def double_conv(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(conv(inputs, outputs), nn.ReLU(True), conv(outputs, outputs), nn.ReLU(True))


def _cells(x: Tensor) -> Tensor:
    """View as (batch, x/2, 2, y/2, 2, z/2, 2, channel)."""
    batch, channels, a, b, c = x.shape
    return x.movedim(1, -1).reshape(batch, a // 2, 2, b // 2, 2, c // 2, 2, channels)


def pool(x: Tensor) -> Tensor:
    """Average each 2x2x2 cell. Unlike `avg_pool3d`, this runs in bfloat16 on a CPU."""
    cells = _cells(x)
    for axis in (2, 3, 4):
        first, second = cells.unbind(axis)
        cells = first + second
    return cells.mul_(0.125).movedim(-1, 1)


def unshuffle(x: Tensor) -> Tensor:
    """Move each 2x2x2 cell into the channels."""
    if x.is_contiguous() and not x.requires_grad:
        return fold(list(x.split(1, 1)), x.dtype)
    return _cells(x).permute(0, 1, 3, 5, 7, 2, 4, 6).flatten(4).movedim(-1, 1)


def fold(images: list[Tensor], dtype: torch.dtype) -> Tensor:
    """`unshuffle` of one-channel images joined, several times faster, and with no gradient."""
    # Neighbours along z stay together, so each pair moves as one integer.
    pairs = [
        image.to(dtype).contiguous().view(torch.int32 if dtype.itemsize == 2 else torch.int64)
        for image in images
    ]
    corners = [pair[:, 0, x::2, y::2] for pair in pairs for x in (0, 1) for y in (0, 1)]
    return torch.stack(corners, -1).view(dtype).movedim(-1, 1)


def shuffle(x: Tensor) -> Tensor:
    """The inverse of `unshuffle`."""
    batch, _, a, b, c = x.shape
    cells = x.unflatten(1, (-1, 2, 2, 2)).permute(0, 1, 5, 2, 6, 3, 7, 4)
    return cells.reshape(batch, -1, 2 * a, 2 * b, 2 * c)


def gradient_magnitude(image: Tensor) -> Tensor:
    """The first paper's Sobel magnitude: along axis a, the neighbour at offset d weighs d[a] / |d|²."""
    steps = torch.arange(-1.0, 2.0, device=image.device)
    offsets = torch.stack(torch.meshgrid(steps, steps, steps, indexing="ij"))
    kernels = offsets / offsets.square().sum(0).clamp(min=1)
    gradient = nn.functional.conv3d(image, kernels[:, None], padding=1).float()
    # The root's slope is infinite at zero, which flat regions would reach.
    return (gradient.square().sum(1, keepdim=True) + 1e-12).sqrt()
