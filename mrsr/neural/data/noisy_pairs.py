"""Training pairs for a denoiser: the range of noise that it is trained for."""

from functools import lru_cache

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from mrsr.image import kernels, separable
from mrsr.image.grid import Sampling
from mrsr.neural import filters
from mrsr.neural.data import augmentation
from mrsr.neural.data.pairs import Batch
from mrsr.neural.data.random_acquisitions import vendor_filter
from mrsr.neural.data.scans import Scan
from mrsr.neural.networks.conditioning import NoiseConditioning, roughness

LEVELS = (0.002, 0.3)  # of the noise, on the unit intensity scale


def pair(source: Scan, side: int, rng: Generator) -> Batch:
    """Add noise to a cube of `source`, then do to both what scanners and pipelines do to a scan."""
    thick, signed = rng.random() < 0.11, rng.random() < 0.2
    target = augmentation.denoising_target(source, side, thick, rng)
    mask = augmentation.ellipsoid(target, rng.uniform(0.5, 0.9) * side, rng) if rng.random() < 0.1 else None
    matrices, zero_filled = _resampling(side, thick, rng)
    along = filters.to_device(matrices, target.device)
    x, y, z = (side if m is None else m.shape[1] for m in matrices)
    target, level = target[:x, :y, :z], _level(side, thick, rng).to(target)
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
    if rng.random() < 0.025:
        # A slab of a few slices reaches the network mirrored.
        depth = int(rng.choice([1, 1, 2, 3, 5]))
        scan, target, level = (filters.reflect_pad(x[..., :depth], x.shape) for x in (scan, target, level))
    roughnesses = torch.cat([roughness(scan - target), roughness(target)])
    if mask is not None:
        scan, target = scan * (mask > 0.5), target * (mask > 0.5)
    # The network is told no more than its estimator can find. A cube's anatomy is not quite its scan's.
    assumed = (level * rng.lognormal(0, 0.022 if kept == 1 else 0.05))[None, None]
    errors = np.concatenate([rng.normal(0, 0.025, 3), rng.normal(0, 0.06, 3) + rng.normal(0, 0.15)])
    roughnesses += torch.from_numpy(errors).to(roughnesses)
    typical = assumed.mean()[None] * rng.lognormal(0, 0.15)
    rician = typical.new_tensor([not signed])
    conditioning = NoiseConditioning.from_estimates(rician, typical, roughnesses[None], assumed)
    return Batch(scan[None, None], target[None, None], torch.ones_like(assumed), conditioning)


def _level(side: int, thick: bool, rng: Generator) -> Tensor:
    """The noise at each voxel. Parallel imaging makes it swell towards the middle of a head."""
    faint = rng.random() < (0.6 if thick else 0.17)
    level = rng.lognormal(np.log(0.013), 0.8) if faint else rng.lognormal(np.log(0.065), 0.6)
    slopes = rng.normal(0, 0.006, 3) * (rng.random() < 0.3)
    x, y, z = (slope * (torch.arange(side) - side / 2) for slope in slopes)
    return (x[:, None, None] + y[:, None] + z).exp().mul_(level).clamp_(*LEVELS)


def _resampling(side: int, thick: bool, rng: Generator) -> tuple[list[np.ndarray | None], bool]:
    """Draw what correlates the noise along each axis, and whether that came before the magnitude."""
    if rng.random() < (0.45 if thick else 0.8):
        return [None] * 3, False
    kind = str(rng.choice(["fourier", "linear", "spline"], p=[0.55, 0.25, 0.2]))
    steps = rng.choice([1, 1.06, 1.15, 1.33, 1.5, 2], 3, p=[0.15, 0.25, 0.15, 0.15, 0.1, 0.2])
    steps = np.where(rng.random(3) < 0.5, steps[0], steps)
    tapers = rng.choice([0, 0.25, 0.5, 0.8]) * (rng.random(3) < 0.8) * (kind == "fourier")
    matrices = [
        None if rng.random() < 0.25 else _enlarging(kind, side, step, rng.integers(4) / 6, taper)
        for step, taper in zip(steps, tapers, strict=True)
    ]
    return [*matrices[:2], None] if thick else matrices, kind == "fourier"


@lru_cache(1024)
def _enlarging(kind: str, side: int, step: float, shift: float, taper: float) -> np.ndarray:
    at = Sampling(round(side / step), side, shift - 0.25, 1 / step)
    matrix = kernels.fourier(at, wraps=False) if kind == "fourier" else getattr(kernels, kind)(at)
    return matrix @ vendor_filter(at.length, taper)
