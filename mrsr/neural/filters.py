"""Smoothing, interpolation and padding of float32 tensors."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from mrsr.image import kernels, separable
from mrsr.image.grid import Sampling


def to_device(matrices: separable.Matrices, device: torch.device) -> list[Tensor | None]:
    return [m if m is None else torch.from_numpy(m).to(device, torch.float32) for m in matrices]


def smoothed(image: Tensor, sigma: float) -> Tensor:
    blurs = [kernels.smoothing(n, sigma) for n in image.shape[-3:]]
    return separable.apply(to_device(blurs, image.device), image)


def upsample_linear(cells: Tensor, side: int, box: tuple[slice, ...]) -> Tensor:
    """Interpolate a value for each cell of `side` voxels to the voxels of `box`."""
    along = [
        Sampling(n, s.stop - s.start, (s.start + 0.5) / side - 0.5, 1 / side)
        for n, s in zip(cells.shape[-3:], box, strict=True)
    ]
    return separable.apply(to_device([kernels.linear(at) for at in along], cells.device), cells)


def reflect_pad(image: Tensor, shape: Iterable[int]) -> Tensor:
    """Continue each of the last three axes that is shorter than in `shape` by its reflection."""
    for axis, length in enumerate(shape, -3):
        if (side := image.shape[axis]) < length:
            index = np.pad(np.arange(side), (0, length - side), "symmetric")[side:]
            image = torch.cat(
                [image, image.index_select(axis, torch.from_numpy(index).to(image.device))], axis
            )
    return image
