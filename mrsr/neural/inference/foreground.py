"""Where a network has work to do: a weight for each cell, from 0 in air or where all is flat, to 1."""

import numpy as np
import torch
from torch import Tensor

from mrsr.image.intensity import AIR
from mrsr.neural import filters
from mrsr.neural.inference.tiling import CELL, Box

FLAT = 0.004  # a region whose intensities span less than this share of the scale has no detail to restore
FAINT_NOISE = 0.01  # up to this, air that is left as it is shows no border
SAMPLE = (slice(None, None, CELL // 2),) * 3  # the voxels of an image from which the weights are read


def everywhere(sample: np.ndarray) -> np.ndarray:
    return np.ones([-(-n // 2) for n in sample.shape], np.float32)


def weights(sample: np.ndarray, noise: float) -> np.ndarray:
    high, low = _highest_nearby(sample), -_highest_nearby(-sample)
    varies = np.clip((high - low) / FLAT - 1, 0, 1)
    # Noisy air is cleaned with the rest; left out, it would frame the head in a halo.
    return varies if noise > FAINT_NOISE else varies * np.clip(2 * np.maximum(high, -low) / AIR - 1.5, 0, 1)


def varying(sample: np.ndarray) -> np.ndarray:
    """A denoiser's foreground: all but where the scan is exactly constant, as in a mask."""
    return (_highest_nearby(sample) > -_highest_nearby(-sample)).astype(np.float32)


def _highest_nearby(sample: np.ndarray) -> np.ndarray:
    """The maximum over each cell and those that touch it, from two samples a cell and axis."""
    for _ in range(3):
        padded = np.concatenate([sample[:1], sample[:1], sample, *[sample[-1:]] * (2 + len(sample) % 2)])
        cells = np.maximum(padded[::2], padded[1::2])
        sample = np.moveaxis(np.maximum(np.maximum(cells[:-2], cells[1:-1]), cells[2:]), 0, -1)
    return sample


def at_voxels(cells: np.ndarray, box: Box, device: torch.device) -> Tensor:
    """The weight of each voxel in `box`: continuous, and zero throughout a cell that has none."""
    return filters.upsample_linear(torch.from_numpy(2 * cells - 1).to(device), CELL, box).clamp_(min=0)
