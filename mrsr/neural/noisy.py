"""Training pairs for a denoiser: the range of noise that it is trained for."""

from functools import lru_cache

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from mrsr.core import kernels, separable
from mrsr.core.grid import Sampling
from mrsr.neural import targets
from mrsr.neural.acquisitions import vendor_filter
from mrsr.neural.context import Context
from mrsr.neural.pairs import Batch

LEVELS = (0.002, 0.3)  # of the noise, on the unit intensity scale


def pair(target: Tensor, rng: Generator) -> Batch:
    """Add noise to a cube, then do to both what scanners and pipelines do to a scan."""
    side, signed = len(target), rng.random() < 0.2
    mask = targets.ellipsoid(target, rng.uniform(0.5, 0.9) * side, rng) if rng.random() < 0.1 else None
    matrices, zero_filled = _resampling(side, rng)
    along = [m if m is None else torch.from_numpy(m).to(target) for m in matrices]
    x, y, z = (side if m is None else m.shape[1] for m in matrices)
    target, level = target[:x, :y, :z], _level(side, rng).to(target)
    kept = np.prod([np.sqrt((m**2).sum(axis=1).mean()) for m in matrices if m is not None])
    noise = torch.from_numpy(rng.standard_normal((2, x, y, z), np.float32)).to(target)
    channels = noise * level[:x, :y, :z] / kept
    channels[0] += target

    def magnitude(channels: Tensor) -> Tensor:
        return channels[0] if signed else torch.hypot(*channels)

    if zero_filled:
        scan = magnitude(separable.apply(along, channels))
    else:
        scan = separable.apply(along, magnitude(channels))
    target, level = separable.apply(along, target), separable.apply(along, level[:x, :y, :z])
    if mask is not None:
        scan, target = scan * (mask > 0.5), target * (mask > 0.5)
    if rng.random() < 0.025:
        # A slab of a few slices reaches the network mirrored.
        depth = int(rng.choice([1, 1, 2, 3, 5]))
        index = np.pad(np.arange(depth), (0, side - depth), "symmetric")
        scan, target, level = (image[..., index] for image in (scan, target, level))
    # The network is told the level only as well as the gauge can find it.
    told = (level * rng.lognormal(0, 0.04))[None, None]
    context = Context([], torch.tensor([[float(not signed)]]).to(target), told)
    return Batch(scan[None, None], target[None, None], torch.ones_like(told), context)


def _level(side: int, rng: Generator) -> Tensor:
    """The noise at each voxel. Parallel imaging makes it swell towards the middle of a head."""
    level = rng.lognormal(np.log(0.07), 0.6) if rng.random() < 0.8 else rng.lognormal(np.log(0.013), 0.8)
    slopes = rng.normal(0, 0.006, 3) * (rng.random() < 0.3)
    x, y, z = (slope * (torch.arange(side) - side / 2) for slope in slopes)
    return (x[:, None, None] + y[:, None] + z).exp().mul_(level).clamp_(*LEVELS)


def _resampling(side: int, rng: Generator) -> tuple[list[np.ndarray | None], bool]:
    """Draw what correlates the noise along each axis, and whether that came before the magnitude."""
    if rng.random() < 0.76:
        return [None] * 3, False
    kind = str(rng.choice(["fourier", "linear", "spline"], p=[0.55, 0.25, 0.2]))
    steps = rng.choice([1, 1.06, 1.15, 1.33, 1.5, 2], 3, p=[0.15, 0.25, 0.15, 0.15, 0.1, 0.2])
    steps = np.where(rng.random(3) < 0.5, steps[0], steps)
    tapers = rng.choice([0, 0.25, 0.5, 0.8]) * (rng.random(3) < 0.8) * (kind == "fourier")
    matrices = [
        None if rng.random() < 0.25 else _enlarging(kind, side, step, rng.integers(4) / 6, taper)
        for step, taper in zip(steps, tapers, strict=True)
    ]
    return matrices, kind == "fourier"


@lru_cache(1024)
def _enlarging(kind: str, side: int, step: float, shift: float, taper: float) -> np.ndarray:
    at = Sampling(round(side / step), side, shift - 0.25, 1 / step)
    matrix = kernels.fourier(at, wraps=False) if kind == "fourier" else getattr(kernels, kind)(at)
    return matrix @ vendor_filter(at.length, taper)
