"""Convolutions a few planes at a time. What lies between two layers is then never whole.

On a CPU, touching fresh memory can cost more than the arithmetic. A slab is (planes, y, z, channels).
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

import torch
from torch import Tensor

from mrsr.neural import device

# A 3x3x3 convolution of a slab, which comes in parts. It pads each plane, but returns two planes fewer.
Layer = Callable[[Sequence[Tensor]], Tensor]
PADDING = [0, 1, 1]
VALUES, MIN_PLANES = 2**22, 4  # in a slab


def as_planes(batch: Tensor) -> Tensor:
    """View a batch of one image as a slab."""
    return batch[0].movedim(0, -1)


def as_batch(slab: Tensor) -> Tensor:
    return slab[None].movedim(-1, 1)


def conv3d(kernel: Tensor, bias: Tensor | None, parts: Sequence[Tensor]) -> Tensor:
    """With its weights given, a `Layer`."""
    return as_planes(
        torch.conv3d(as_batch(torch.cat(list(parts)).contiguous()), kernel, bias, padding=PADDING)
    )


def convolved(
    images: Sequence[Tensor], layers: Sequence[Layer], channels: int, residual: bool = False
) -> Tensor:
    """Join the channels of `images`, each a batch of one, and run the layers in turn.

    With `residual`, the result is added to the first image, in place.
    """
    wholes = [as_planes(image) for image in images]
    planes, y, z, _ = wholes[0].shape
    step = max(VALUES // (y * z * channels), MIN_PLANES)
    parts = zip(*(whole.split(step) for whole in wholes), strict=True)
    slabs: Iterable[Tensor] = (torch.cat(each, 3) if len(each) > 1 else each[0] for each in parts)
    for layer in layers:
        slabs = _streamed(slabs, planes, layer)
    result = (
        wholes[0]
        if residual
        else torch.empty(planes, y, z, channels, dtype=device.precision(images[0].device))
    )
    first = 0
    for slab in slabs:
        place = result[first : (first := first + len(slab))]
        place.add_(slab) if residual else place.copy_(slab)
    return as_batch(result)


def _streamed(slabs: Iterable[Tensor], planes: int, layer: Layer) -> Iterator[Tensor]:
    """The layer's output, which lags a plane behind. A slab may be changed once it has been taken."""
    behind = None
    for slab in slabs:
        planes -= len(slab)
        blank = slab.new_zeros(1, *slab.shape[1:])
        parts = [blank if behind is None else behind, slab, *[blank] * (not planes)]
        behind = torch.cat([parts[0][-1:], slab[-2:]])[-2:]
        yield layer(parts)


def plus(x: Tensor, addend: Callable[[int, int], Tensor]) -> Tensor:
    """Add to a batch what `addend` gives between two even planes. Inference on a CPU adds in place."""
    if torch.is_grad_enabled() or not x.is_cpu:
        return addend(0, x.shape[2]).add_(x)
    step = 2 * max(VALUES // (2 * x[:, :, 0].numel()), MIN_PLANES)
    for first in range(0, x.shape[2], step):
        x[:, :, first : first + step].add_(addend(first, first + step))
    return x
