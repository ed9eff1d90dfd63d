"""Where a network has work to do: a weight for each cell, from 0 in air or where all is flat, to 1."""

import numpy as np
import torch
from torch import Tensor

from mrsr.core import kernels, separable
from mrsr.core.grid import Sampling
from mrsr.core.intensity import AIR
from mrsr.neural.tiling import CELL, Box

FLAT = 0.004  # a region whose intensities span less than this share of the scale has no detail to restore


def everywhere(start: np.ndarray) -> np.ndarray:
    return np.ones([-(-n // CELL) for n in start.shape], np.float32)


def of(start: np.ndarray, noise: float) -> np.ndarray:
    sample = start[::2, ::2, ::2]
    high, low = _highest_nearby(sample), -_highest_nearby(-sample)
    need = np.clip((high - low) / FLAT - 1, 0, 1)
    # Noisy air is cleaned with the rest; left out, it would frame the head in a halo.
    return need if noise else need * np.clip(2 * np.maximum(high, -low) / AIR - 1.5, 0, 1)


def varying(scan: np.ndarray) -> np.ndarray:
    """A denoiser's need: all but where the scan is exactly constant, as in a mask."""
    sample = scan[::2, ::2, ::2]
    return (_highest_nearby(sample) > -_highest_nearby(-sample)).astype(np.float32)


def _highest_nearby(sample: np.ndarray) -> np.ndarray:
    """The maximum over each cell and those that touch it, from two samples a cell and axis."""
    for _ in range(3):
        padded = np.concatenate([sample[:1], sample[:1], sample, *[sample[-1:]] * (2 + len(sample) % 2)])
        cells = np.maximum(padded[::2], padded[1::2])
        sample = np.moveaxis(np.maximum(np.maximum(cells[:-2], cells[1:-1]), cells[2:]), 0, -1)
    return sample


def spread(cells: np.ndarray, box: Box, device: torch.device) -> Tensor:
    """The weight of each voxel in `box`: continuous, and zero throughout a cell that has none."""
    along = [
        Sampling(n, s.stop - s.start, (s.start + 0.5) / CELL - 0.5, 1 / CELL)
        for n, s in zip(cells.shape, box, strict=True)
    ]
    matrices = [torch.from_numpy(kernels.linear(at)).to(device, torch.float32) for at in along]
    return separable.apply(matrices, torch.from_numpy(2 * cells - 1).to(device)).clamp_(min=0)
