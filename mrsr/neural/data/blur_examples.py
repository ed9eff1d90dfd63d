"""Coarse scans of whole heads, simulated for `estimator` to learn from."""

import numpy as np
import torch
from numpy.random import Generator
from scipy import ndimage
from torch import Tensor

from mrsr.estimation import features
from mrsr.estimation.blur import CANDIDATES
from mrsr.image import kernels, separable
from mrsr.image.acquisition import Profile
from mrsr.image.grid import Grid, Sampling
from mrsr.image.intensity import AIR, Scale
from mrsr.neural import filters
from mrsr.neural.data.augmentation import ContrastRanges, RandomContrast
from mrsr.neural.data.draws import Draws
from mrsr.neural.data.random_acquisitions import vendor_filter
from mrsr.neural.data.scans import Scan
from mrsr.physics import noise
from mrsr.physics.operators import SeparableOperator

Example = tuple[np.ndarray, np.ndarray, float]  # evidence and candidate an axis; noise


def example(scan: Scan, rng: Generator) -> Example:
    """Simulate a coarse scan of most of a head."""
    low, high = scan.tissue.min(axis=0), scan.tissue.max(axis=0)
    start = (low + (high - low) * rng.uniform(-0.1, 0.25, 3)).clip(0).astype(int)
    stop = (high - (high - low) * rng.uniform(-0.1, 0.25, 3)).astype(int)
    truth = _varied(scan.data[tuple(map(slice, start, stop))].float(), rng)
    fine = Grid(truth.shape, np.diag([*scan.voxel * rng.lognormal(0, 0.15), 1]))
    factors, labels = _acquisition(rng)
    counts = np.maximum(np.round(fine.shape / factors), 1)
    steps = np.where(rng.random() < 0.5, factors, fine.shape / counts)
    coarse = fine.lattice(counts, steps, (steps - 1) / 2 * rng.choice([0, 1, rng.random()]))
    as_fsl, wraps = rng.random() < 0.7, rng.random() < 0.7
    profiles = [Profile("kspace", wraps=wraps) if i == 0 else CANDIDATES[i] for i in labels]
    profiles = [Profile("fsl") if as_fsl and p == Profile("gaussian") else p for p in profiles]

    operator = SeparableOperator(fine, coarse, profiles)
    matrices = operator.sampling.dense(fine.shape)
    softness = rng.uniform(0.4, 1.1, 3) * (rng.random(3) < 0.8) * (rng.random() < 0.25)
    taper = rng.uniform(0.2, 1) * (rng.random() < 0.2)
    regrid = [kernels.spline, kernels.linear, kernels.nearest][rng.choice(3, p=[0.45, 0.4, 0.15])]
    for axis, matrix in enumerate(matrices):
        if profiles[axis].kind == "point":
            matrix = regrid(operator.samplings[axis])
        if softness[axis]:
            matrix = matrix @ kernels.smoothing(fine.shape[axis], softness[axis])
        matrices[axis] = vendor_filter(len(matrix), taper * (labels[axis] == 0)) @ matrix
        if axis == coarse.thick_axis and rng.random() < 0.2:
            # Banding too faint to be found and removed.
            matrices[axis] = (
                matrices[axis] * (1 + rng.normal(0, 0.004) * (-1) ** np.arange(len(matrix)))[:, None]
            )
    data, sigma = _as_stored(separable.apply(matrices, truth), rng)
    scale = Scale.from_data(data)
    return features.gather(scale.to_unit(data), coarse.voxel), labels, sigma / scale.span


def _varied(head: Tensor, rng: Generator) -> np.ndarray:
    """Make a head sharper for its size, give it another contrast, or strip it."""
    if rng.random() < 0.2:
        counts = np.ceil(head.shape / rng.uniform(1, 1.5, 3)).astype(int)
        along = [Sampling(n, count, 0, n / count) for n, count in zip(head.shape, counts, strict=True)]
        reduce = filters.to_device([kernels.fourier(at, wraps=False) for at in along], head.device)
        head = separable.apply(reduce, head).abs_()
    if rng.random() < 0.12:
        head = Draws([[RandomContrast.draw(ContrastRanges(), rng)]], head.device)[RandomContrast](head[None])[
            0
        ]
    elif rng.random() < 0.4:
        head = head ** rng.lognormal(0, 0.3)
    if rng.random() < 0.15:
        x, y, z = (torch.linspace(-1, 1, n) ** 2 * rng.uniform(0.8, 1.6) for n in head.shape)
        head = head * (x[:, None, None] + y[:, None] + z < 1)
    return head.numpy()


def _acquisition(rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draw factors and candidates. An axis left as it was acquired counts as k-space."""
    if rng.random() < 0.45:
        within = 1 if rng.random() < 0.8 else rng.uniform(1.1, 2)
        through = rng.integers(2, 8) if rng.random() < 0.6 else rng.uniform(2, 8)
        label = rng.choice(len(CANDIDATES), p=[0.06, 0.07, 0.06, 0.27, 0.11, 0.05, 0.33, 0.05])
        order = rng.permutation(3)
        return np.array([within, within, through], float)[order], np.array([0, 0, label])[order]
    factors = np.full(
        3, rng.choice([2, 3, 4, 1.15 * 3.5 ** rng.random(), 1], p=[0.3, 0.17, 0.12, 0.33, 0.08])
    )
    if rng.random() < 0.2:
        factors = np.where(rng.random(3) < 0.15, 1, rng.uniform(1.3, 4, 3))
    label = rng.choice(len(CANDIDATES), p=[0.37, 0.15, 0.005, 0.005, 0.06, 0.005, 0.4, 0.005])
    return factors, np.where(factors > 1, label, 0)


def _as_stored(data: np.ndarray, rng: Generator) -> tuple[np.ndarray, float]:
    """Add noise, take the magnitude, and perhaps strip and round, as happens to users' files."""
    sigma = rng.choice([0, rng.uniform(0.006, 0.045), rng.uniform(0.04, 0.1)], p=[0.64, 0.33, 0.03])
    if sigma:
        data = noise.add(data, sigma, "rician" if rng.random() < 0.85 else "gaussian", rng)
    elif rng.random() < 0.9:
        data = np.abs(data)
    if rng.random() < 0.12:
        data = data * (ndimage.uniform_filter(data, 5) > rng.uniform(2, 6) * AIR)
    if rng.random() < 0.15:
        levels = np.float32(rng.uniform(100, 1000))
        data = np.round(data * levels) / levels
    return data, sigma
