"""Filters as gains at the frequencies of `rfftn`, and grids that suit it."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.fft import next_fast_len
from torch import Tensor

from mrsr.image.acquisition import UNFILTERED_KINDS
from mrsr.image.grid import Grid
from mrsr.image.kernels import FWHM_TO_SIGMA
from mrsr.physics.stack import SAME_SIZE, Placement, Stack

SHOULDER = 0.1  # the sigma by which a real slice's edges are rounded, in thicknesses


def frequencies(shape: Sequence[int], device: torch.device) -> list[Tensor]:
    """Those of `rfftn` along each axis, in cycles a voxel, shaped to broadcast."""
    x, y = (torch.fft.fftfreq(n, device=device) for n in shape[:2])
    return [x[:, None, None], y[:, None], torch.fft.rfftfreq(shape[2], device=device)]


def roughness(shape: Sequence[int], device: torch.device) -> Tensor:
    """The gains of the filter P for which xᵀ P x sums the squared differences between neighbours."""
    x, y, z = ((2 * (np.pi * f).sin()).square() for f in frequencies(shape, device))
    return x + y + z


def padded(grid: Grid, low: ArrayLike, high: ArrayLike, margin: ArrayLike) -> Grid:
    """The voxels of `grid` between two indices and a margin, and more until each side suits the FFT."""
    first = np.floor(np.asarray(low) - np.asarray(margin))
    sides = np.ceil(np.add(high, margin)) - first + 1
    shape = np.array([4 * next_fast_len(max(int(-(-n // 4)), 4)) for n in sides])
    return grid.lattice(shape, 1, first - (shape - sides) // 2)


def transfer(stack: Stack, placement: Placement, fine: Grid, device: torch.device) -> Tensor:
    """The stack's gain at each of the fine grid's frequencies."""
    to_fine, along = placement.grid(stack).indices_in(fine), frequencies(fine.shape, device)

    def cycles(axis: int) -> Tensor:
        x, y, z = (f * float(step) for f, step in zip(along, to_fine[:3, axis], strict=True))
        return x + y + z

    def band(cycles: Tensor) -> Tensor:
        return cycles.abs_().sub_(0.5).mul_(-25).sigmoid_()

    across = cycles(2).mul_(stack.profile.relative_width)
    match stack.profile.kind:
        case "kspace":
            gain = band(across)
        case "box":
            gain = across.sinc() * _gaussian(across, SHOULDER)
        case kind:
            gain = _gaussian(across, SHOULDER if kind in UNFILTERED_KINDS else FWHM_TO_SIGMA)
    for axis in range(2):
        if np.linalg.norm(to_fine[:3, axis]) > SAME_SIZE:
            gain *= band(cycles(axis))
    # A Nyquist frequency is its own negative, and a real filter has one gain for both.
    for plane in (gain[..., 0], gain[..., -1]):
        plane.copy_((plane + plane.flip(0, 1).roll((1, 1), (0, 1))) / 2)
    return gain


def between_slices(stack: Grid, fine: Grid, device: torch.device) -> Tensor:
    """A blur across the slices, after which it hardly matters where they fell."""
    steps = stack.indices_in(fine)[:3, 2].tolist()
    x, y, z = (f * step for f, step in zip(frequencies(fine.shape, device), steps, strict=True))
    return _gaussian(x + y + z, 0.5)


def _gaussian(cycles: Tensor, sigma: float) -> Tensor:
    return cycles.square().mul_(-2 * (np.pi * sigma) ** 2).clamp_(min=-20).exp_()
