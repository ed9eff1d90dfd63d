"""Training targets: patches of real scans, varied beyond what a small data set holds."""

from functools import lru_cache

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from mrsr.core import kernels, separable
from mrsr.core.grid import Sampling
from mrsr.neural.scans import Scan


def cut(scan: Scan, centre: np.ndarray, sides: np.ndarray) -> Tensor:
    """Cut a box as near `centre` as fits, mirroring a scan that is too small."""
    data = scan.data
    for axis, (middle, side, length) in enumerate(zip(centre, sides, data.shape, strict=True)):
        if side <= length:
            data = data.narrow(axis, int(np.clip(middle - side // 2, 0, length - side)), int(side))
        else:
            index = np.pad(np.arange(length), (0, side - length), "symmetric")
            data = data.index_select(axis, torch.from_numpy(index).to(data.device))
    return data.float()


def plain(scan: Scan, side: int, rng: Generator) -> Tensor:
    return cut(scan, rng.choice(scan.tissue), np.full(3, side))


def varied(scan: Scan, side: int, rng: Generator) -> Tensor:
    patch = _shrunk(scan, side, rng) if rng.random() < 0.3 else plain(scan, side, rng)
    return _altered(patch.permute(*rng.permutation(3).tolist()), rng)


def quiet(scan: Scan, side: int, rng: Generator) -> Tensor:
    """A target for a denoiser. Most are a little reduced and smoothed, which averages their own noise away.

    Some are sharp or coarse, and some have thick slices, along the last axis.
    """
    size = rng.uniform(1, 1.25) if rng.random() < 0.87 else rng.uniform(1.25, 3)
    steps = np.maximum(size * min(scan.voxel.min(), 1.0) ** 0.5 / scan.voxel, 1).clip(max=3)
    order = rng.permutation(3)
    blur = rng.choice([0, 0.5, 0.6, 0.7, 0.8], p=[0.22, 0.18, 0.22, 0.22, 0.16])
    if rng.random() < 0.1:
        steps[order[2]], blur = rng.uniform(2.5, 6.5), 0
    patch = _resampled(scan, side, steps, rng, blur)
    return _altered(patch.permute(*order.tolist()), rng)


def _altered(patch: Tensor, rng: Generator) -> Tensor:
    """Mirror the patch, change its contrast, and paint shapes into it."""
    side = len(patch)
    patch = patch.flip(np.flatnonzero(rng.random(3) < 0.5).tolist())
    if rng.random() < 0.12:
        patch = _recoloured(patch, rng)
    elif rng.random() < 0.5:
        patch = patch ** rng.lognormal(0, 0.2)
    if rng.random() < 0.03:
        patch = torch.full_like(patch, rng.uniform(0, 1))
        for _ in range(rng.integers(1, 8)):
            patch = _with_blob(patch, rng.uniform(2, side), rng)
    elif rng.random() < 0.15:
        for _ in range(rng.integers(2, 9)):
            patch = _with_blob(patch, rng.uniform(1.8, 4), rng)
    return patch.contiguous() * rng.lognormal(0, 0.15)


def _shrunk(scan: Scan, side: int, rng: Generator) -> Tensor:
    """A patch with larger voxels than the scan's, so sharper and cleaner for its size."""
    steps = np.maximum(rng.uniform(1.1, 1.6) * min(scan.voxel.min(), 1.0) ** 0.5 / scan.voxel, 1).clip(
        max=2.5
    )
    return _resampled(scan, side, steps, rng)


def _resampled(scan: Scan, side: int, steps: np.ndarray, rng: Generator, blur: float = 0.0) -> Tensor:
    """`blur` is a Gaussian's sigma, in the scan's voxels."""
    sides = np.round(side * steps).astype(int)
    samplings = [Sampling(n, side, (n / side - 1) / 2, n / side) for n in sides]
    patch = cut(scan, rng.choice(scan.tissue), sides)
    matrices = [_resampling(at, blur) for at in samplings]
    return separable.apply([torch.from_numpy(m).to(patch) for m in matrices], patch).clamp_(min=0)


@lru_cache(1024)
def _resampling(at: Sampling, blur: float) -> np.ndarray:
    # Thick slices are cut, not filtered, and so differ from each other as sharply as noise does.
    matrix = kernels.box(at, 0.8 * at.step) if at.step > 2.51 else kernels.lanczos(at)
    return matrix @ kernels.smoothing(at.length, blur) if blur else matrix


def _recoloured(patch: Tensor, rng: Generator) -> Tensor:
    """Map intensities through a random curve that keeps air dark but may swap the order of tissues."""
    knots = torch.tensor([0, *rng.uniform(0.1, 1.1, 3)]).to(patch)
    position = (patch * rng.uniform(2.5, 3.5)).clamp(max=2.999)
    index = position.long()
    return torch.lerp(knots[index], knots[index + 1], position - index) * 0.8 + 0.2 * patch


def ellipsoid(patch: Tensor, radius: float, rng: Generator) -> Tensor:
    """The share of each voxel inside a random ellipsoid that is centred in the patch."""
    side = len(patch)
    axes = np.linalg.qr(rng.normal(size=(3, 3)))[0] * rng.lognormal(0, 0.15, 3)
    index = torch.arange(side).to(patch)
    offsets = torch.cartesian_prod(index, index, index) - torch.tensor(rng.uniform(0, side, 3)).to(patch)
    distance = (offsets @ torch.tensor(axes).to(patch)).norm(dim=1).reshape(patch.shape)
    return ((radius - distance) / rng.uniform(0.2, 1.6) + 0.5).clamp_(0, 1)


def _with_blob(patch: Tensor, radius: float, rng: Generator) -> Tensor:
    """Paint in an ellipsoid of any brightness, as a lesion or a phantom's insert."""
    texture = (patch - patch.mean()) * rng.uniform(0, 0.3)
    return torch.lerp(patch, (rng.uniform(0, 1.4) + texture).clamp_(min=0), ellipsoid(patch, radius, rng))
