"""Training a network to treat mirror images alike.

Channels come in groups of eight, one for each way of flipping the three axes. If flipping a kernel
and permuting its channels to match leaves it unchanged, the network commutes with flips, and
likewise with swapping the first two axes. Keeping the gradients in that form makes each patch
teach as much as its sixteen mirror images would, at the cost of one. The layers stay plain convolutions.
"""

from collections.abc import Iterator
from functools import cache

import torch
from torch import Tensor, nn

GROUP = 8
INITIAL_SIZE = 0.7  # of torch's default; small weights are soon outweighed by learnt ones


@torch.no_grad()
def initialise(network: nn.Module) -> None:
    for parameter in _parameters(network):
        size = INITIAL_SIZE * parameter.norm()
        _symmetrise(parameter)
        parameter.mul_(size / parameter.norm().clamp(min=1e-12))


def constrain_gradients(network: nn.Module) -> None:
    for parameter in _parameters(network):
        if parameter.grad is not None:
            _symmetrise(parameter.grad)


def _parameters(network: nn.Module) -> Iterator[nn.Parameter]:
    for layer in network.modules():
        if isinstance(layer, nn.Conv3d | nn.ConvTranspose3d):
            yield from layer.parameters()


def _symmetrise(tensor: Tensor) -> None:
    """Replace each value of a bias or a channels-last kernel by the mean over its mirror images."""
    kernel = tensor if tensor.ndim == 5 else tensor[:, None, None, None, None]
    values = kernel.movedim(1, -1).view(-1)
    images, orbits = _orbits(kernel.shape, tensor.device)
    # Gathering, unlike scattering, adds in one order on a GPU too.
    means = values.gather(0, images.flatten()).view_as(images).mean(0)
    torch.gather(means, 0, orbits, out=values)


@cache
def _orbits(shape: torch.Size, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return the places of each set of values that are each other's images, and each value's set."""
    # A lone channel is a plain image, which no flip permutes.
    outputs, inputs = ((-1, 2, 2, 2) if n > 1 else (1, 1, 1, 1) for n in shape[:2])
    places = (
        torch.arange(shape.numel(), dtype=torch.int32).view(shape[0], *shape[2:], shape[1]).movedim(-1, 1)
    )
    images = [places.unflatten(1, inputs).unflatten(0, outputs)]
    for axis in range(3):
        images += [image.flip(1 + axis, 5 + axis, 8 + axis) for image in images]
    images += [image.permute(0, 2, 1, 3, 4, 6, 5, 7, 9, 8, 10) for image in images]
    table = torch.stack([image.reshape(shape).movedim(1, -1).flatten() for image in images])
    first, orbits = table.amin(0).unique(return_inverse=True)
    return table[:, first].contiguous().to(device, torch.int64), orbits.to(device)
