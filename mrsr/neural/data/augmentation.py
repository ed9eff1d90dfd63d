"""Training targets: patches of real scans, varied beyond what a small data set holds."""

from functools import lru_cache

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from mrsr.image import kernels, separable
from mrsr.image.grid import Sampling
from mrsr.neural import filters
from mrsr.neural.data.scans import Scan
from mrsr.neural.inference import tiling


def cut(scan: Scan, centre: np.ndarray, sides: np.ndarray) -> Tensor:
    """Cut a box as near `centre` as fits, mirroring a scan that is too small."""
    first = np.minimum(centre - sides // 2, scan.data.shape - sides).clip(min=0)
    return filters.reflect_pad(tiling.inside(scan.data, map(slice, first, first + sides)), sides).float()


def plain(scan: Scan, side: int, rng: Generator) -> Tensor:
    return cut(scan, rng.choice(scan.tissue), np.full(3, side))


def turned(patch: Tensor, rng: Generator) -> Tensor:
    """Shuffle the axes, since acquisitions are coarsest along the last."""
    return patch.permute(*rng.permutation(3).tolist())


def augmented(scan: Scan, side: int, rng: Generator) -> tuple[Tensor, Tensor]:
    """Return a patch, and a map that is 1 inside the bright shapes painted on it and -1 inside dark ones."""
    patch = _shrunk(scan, side, rng) if rng.random() < 0.3 else plain(scan, side, rng)
    return _altered(turned(patch, rng), rng)


def denoising_target(scan: Scan, side: int, thick: bool, rng: Generator) -> Tensor:
    """A target for a denoiser. Most are a little reduced and smoothed, which averages their own noise away.

    Some are sharp or coarse. With `thick`, the last axis has thick slices.
    """
    size = 1.25 * 2.6 ** rng.random() ** 2 if rng.random() < 0.27 else rng.uniform(1, 1.25)
    steps = _steps(scan, size, 3.2)
    order = rng.permutation(3)
    blur = rng.choice([0, 0.45, 0.55, 0.65, 0.75, 0.95], p=[0.2, 0.2, 0.26, 0.21, 0.1, 0.03])
    if thick:
        # Thick slices average the noise away themselves, and real ones are sharp in plane.
        steps[order[2]], blur = rng.uniform(2.6, 7), blur * (rng.random() < 0.3)
    patch = _resampled(scan, side, steps, rng, blur)
    return _altered(patch.permute(*order.tolist()), rng)[0]


def _altered(patch: Tensor, rng: Generator) -> tuple[Tensor, Tensor]:
    """Mirror the patch, change its contrast, and paint shapes into it."""
    patch = patch.flip(np.flatnonzero(rng.random(3) < 0.5).tolist())
    if rng.random() < 0.12:
        patch = random_contrast(patch, rng)
    elif rng.random() < 0.5:
        patch = patch ** rng.lognormal(0, 0.2)
    radii = np.empty(0)
    if rng.random() < 0.03:
        patch, radii = (
            torch.full_like(patch, rng.uniform(0, 1)),
            rng.uniform(2, len(patch), rng.integers(1, 8)),
        )
    elif rng.random() < 0.2:
        radii = rng.uniform(1.8, 4, rng.integers(3, 14))
    patch = patch.contiguous()
    shapes = torch.zeros_like(patch)
    for radius in radii:
        # An ellipsoid of any brightness, as a lesion or a phantom's insert.
        share = ellipsoid(patch, radius, rng)
        under = (patch * share).sum() / share.sum()
        level = rng.uniform(0, 1.4) if rng.random() < 0.4 else under * rng.lognormal(0, 0.5)
        paint = (patch - under).mul_(rng.uniform(0, 0.3)).add_(level).clamp_(0, 8)
        patch, shapes = patch.lerp(paint, share), shapes.lerp((paint - patch).sign_(), share.floor())
    return patch * rng.lognormal(0, 0.15), shapes


def _shrunk(scan: Scan, side: int, rng: Generator) -> Tensor:
    """A patch with larger voxels than the scan's, so sharper and cleaner for its size."""
    return _resampled(scan, side, _steps(scan, rng.uniform(1.1, 1.6), 2.5), rng)


def _steps(scan: Scan, size: float, most: float) -> np.ndarray:
    """The steps that give voxels of about `size` mm. A scan finer than 1 mm keeps some of its edge."""
    return (size * min(scan.voxel.min(), 1.0) ** 0.5 / scan.voxel).clip(1, most)


def _resampled(scan: Scan, side: int, steps: np.ndarray, rng: Generator, blur: float = 0.0) -> Tensor:
    """`blur` is a Gaussian's sigma, in the patch's voxels."""
    sides = np.round(side * steps).astype(int)
    samplings = [Sampling(n, side, (n / side - 1) / 2, n / side) for n in sides]
    patch = cut(scan, rng.choice(scan.tissue), sides)
    matrices = [_resampling(at, blur) for at in samplings]
    return separable.apply(filters.to_device(matrices, patch.device), patch).clamp_(min=0)


@lru_cache(1024)
def _resampling(at: Sampling, blur: float) -> np.ndarray:
    if at.step > 2.51:
        # Voxels this large are cut, not filtered, and so differ from each other as sharply as noise does.
        return kernels.box(at, 0.8 * at.step)
    matrix = kernels.lanczos(at)
    return matrix @ kernels.smoothing(at.length, blur * at.step) if blur else matrix


def random_contrast(patch: Tensor, rng: Generator) -> Tensor:
    """Map intensities through a random curve that keeps air dark but may swap the order of tissues."""
    knots = torch.tensor([0, *rng.uniform(0.1, 1.1, 3)]).to(patch)
    position = (patch * rng.uniform(2.5, 3.5)).clamp(max=2.999)
    index = position.long()
    return torch.lerp(knots[index], knots[index + 1], position - index) * 0.8 + 0.2 * patch


def ellipsoid(patch: Tensor, radius: float, rng: Generator) -> Tensor:
    """The share of each voxel inside a random ellipsoid that is centred in the patch."""
    side = len(patch)
    axes = np.linalg.qr(rng.normal(size=(3, 3)))[0] * rng.lognormal(0, 0.15, 3)
    # One term an axis, summed by broadcasting.
    terms = (np.arange(side) - rng.uniform(0, side, (3, 1)))[:, None] * axes[..., None]
    x, y, z = torch.from_numpy(terms).to(patch)
    distance = (x[..., None, None] + y[:, None, :, None] + z[:, None, None]).square_().sum(0).sqrt_()
    return ((radius - distance) / rng.uniform(0.2, 1.6) + 0.5).clamp_(0, 1)
