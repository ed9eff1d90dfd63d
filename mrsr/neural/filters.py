"""Smoothing, interpolation and padding of float32 tensors."""

from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from mrsr.image import kernels, separable
from mrsr.image.grid import Sampling


def to_device(matrices: separable.Matrices, device: torch.device) -> list[Tensor | None]:
    return [m if m is None else torch.from_numpy(m).to(device, torch.float32) for m in matrices]


@lru_cache(64)
@torch.inference_mode(False)  # a tensor made for inference could not serve in training
def _kept(device: torch.device, kernel: Callable[..., np.ndarray], *arguments: object) -> Tensor | None:
    """A kernel's matrix, copied to the device once: each copy makes the host wait for a GPU."""
    return to_device([kernel(*arguments)], device)[0]


def smoothed(image: Tensor, sigma: float) -> Tensor:
    return separable.apply(
        [_kept(image.device, kernels.smoothing, n, sigma) for n in image.shape[-3:]], image
    )


def upsample_linear(cells: Tensor, side: int, box: tuple[slice, ...]) -> Tensor:
    """Interpolate a value for each cell of `side` voxels to the voxels of `box`."""
    along = [
        Sampling(n, s.stop - s.start, (s.start + 0.5) / side - 0.5, 1 / side)
        for n, s in zip(cells.shape[-3:], box, strict=True)
    ]
    return separable.apply([_kept(cells.device, kernels.linear, at) for at in along], cells)


def reflect_pad(image: Tensor, shape: Iterable[int]) -> Tensor:
    """Continue each of the last three axes that is shorter than in `shape` by its reflection."""
    for axis, length in enumerate(shape, -3):
        if (side := image.shape[axis]) < length:
            index = np.pad(np.arange(side), (0, length - side), "symmetric")[side:]
            image = torch.cat(
                [image, image.index_select(axis, torch.from_numpy(index).to(image.device))], axis
            )
    return image
