"""Coarse scans of whole heads, simulated for the blur estimator to learn from."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from scipy import ndimage
from torch import Tensor

from mrsr.estimation import features
from mrsr.estimation.blur import CANDIDATES
from mrsr.image import kernels, separable
from mrsr.image.acquisition import MAX_FACTOR, Profile
from mrsr.image.grid import Grid, Sampling
from mrsr.image.intensity import AIR, Scale
from mrsr.neural import filters
from mrsr.neural.data.augmentation import ContrastRanges, RandomContrast
from mrsr.neural.data.distributions import Choice, LogNormal, LogUniform, Normal, Share, Uniform
from mrsr.neural.data.draws import Draws
from mrsr.neural.data.random_acquisitions import vendor_filter
from mrsr.neural.data.scans import Scan
from mrsr.physics import noise
from mrsr.physics.operators import SeparableOperator

Example = tuple[np.ndarray, np.ndarray, float]  # features and candidate an axis; noise
KSPACE = 0  # its place among the CANDIDATES


@dataclass(frozen=True)
class HeadRanges:
    #: How much of the tissue's extent is cut from each face.
    crop: Uniform = Uniform(-0.1, 0.25)
    #: The voxel size in the header, over the scan's.
    voxel_scale: LogNormal = LogNormal(0.15)
    #: The head is reduced along each axis, so is sharper for its size.
    shrunk: Share = 0.2
    reduction: Uniform = Uniform(1, 1.5)
    #: Intensities go through a random curve; failing that, they are raised to a power.
    curved: Share = 0.12
    contrast: ContrastRanges = ContrastRanges()
    powered: Share = 0.4
    exponent: LogNormal = LogNormal(0.3)
    #: It is masked by an ellipsoid, with this inverse square radius in half-sides along each axis.
    stripped: Share = 0.15
    mask_curvature: Uniform = Uniform(0.8, 1.6)
    #: It was soft to begin with, along most axes: a Gaussian's sigma in voxels.
    soft: Share = 0.25
    softness: Choice = Choice(0, Uniform(0.4, 1.1), weights=(1, 4))


@dataclass(frozen=True)
class BlurRanges:
    """Candidates are given by their place in CANDIDATES."""

    #: One axis is thick.
    thick: Share = 0.45
    slice_factor: Choice = Choice(Choice(2, 3, 4, 5, 6, 7), Uniform(2, MAX_FACTOR), weights=(3, 2))
    in_plane_factor: Choice = Choice(1, Uniform(1.1, 2), weights=(4, 1))
    slice_candidate: Choice = Choice(*range(len(CANDIDATES)), weights=(6, 7, 6, 27, 11, 5, 33, 5))
    #: Otherwise the axes share a factor, or have one each.
    factor: Choice = Choice(2, 3, 4, LogUniform(1.15, 4), 1, weights=(30, 17, 12, 33, 8))
    anisotropic: Share = 0.2
    axis_factor: Choice = Choice(1, Uniform(1.3, 4), weights=(15, 85))
    candidate: Choice = Choice(*range(len(CANDIDATES)), weights=(37, 15, 0.5, 0.5, 6, 0.5, 40, 0.5))
    #: The step is the factor itself, rather than what keeps the field of view.
    exact_step: Share = 0.5
    #: The first sample, from the first voxel (0) to the middle of the first block of them (1).
    offset: Choice = Choice(0, 1, Uniform(0, 1))
    #: A Gaussian one step wide is fslpy's; truncated k-space is periodic.
    as_fsl: Share = 0.7
    wraps: Share = 0.7
    #: A vendor's filter on truncated k-space.
    taper: Choice = Choice(0, Uniform(0.2, 1), weights=(4, 1))
    #: The kernel that resamples with no filter.
    interpolation: Choice = Choice("spline", "linear", "nearest", weights=(45, 40, 15))
    #: The gain of even slices over the mean, less one: banding too faint to be found and removed.
    banding: Choice = Choice(0, Normal(0.004), weights=(4, 1))


@dataclass(frozen=True)
class StorageRanges:
    """What happens to users' files."""

    noise: Choice = Choice(0, Uniform(0.006, 0.045), Uniform(0.04, 0.1), weights=(64, 33, 3))
    noise_model: Choice = Choice("rician", "gaussian", weights=(85, 15))
    #: A scan with no added noise is a magnitude.
    magnitude: Share = 0.9
    #: Voxels are zeroed where the mean over `window` a side is under `threshold` times the level of air.
    masked: Share = 0.12
    window: int = 5
    threshold: Uniform = Uniform(2, 6)
    #: Intensities are rounded, to this many levels.
    rounded: Share = 0.15
    levels: Uniform = Uniform(100, 1000)


@dataclass(frozen=True)
class ExampleRanges:
    head: HeadRanges = HeadRanges()
    blur: BlurRanges = BlurRanges()
    storage: StorageRanges = StorageRanges()


RANGES = ExampleRanges()


def example(scan: Scan, rng: Generator, ranges: ExampleRanges = RANGES) -> Example:
    """Simulate a coarse scan of most of a head."""
    head, blur = ranges.head, ranges.blur
    truth = _augmented(_cropped(scan, head, rng), head, rng)
    fine = Grid(truth.shape, np.diag([*scan.voxel * head.voxel_scale(rng), 1]))
    factors, labels = _acquisition(blur, rng)
    counts = np.maximum(np.round(fine.shape / factors), 1)
    steps = factors if rng.random() < blur.exact_step else fine.shape / counts
    coarse = fine.lattice(counts, steps, (steps - 1) / 2 * blur.offset(rng))
    as_fsl, wraps = rng.random() < blur.as_fsl, rng.random() < blur.wraps
    profiles = [Profile("kspace", wraps=wraps) if i == KSPACE else CANDIDATES[i] for i in labels]
    profiles = [Profile("fsl") if as_fsl and p == Profile("gaussian") else p for p in profiles]

    operator = SeparableOperator(fine, coarse, profiles)
    matrices = operator.sampling.dense(fine.shape)
    softness = head.softness(rng, 3) * (rng.random() < head.soft)
    taper, interpolate = blur.taper(rng), getattr(kernels, blur.interpolation(rng))
    for axis, matrix in enumerate(matrices):
        if profiles[axis].kind == "point":
            matrix = interpolate(operator.samplings[axis])
        if softness[axis]:
            matrix = matrix @ kernels.smoothing(fine.shape[axis], softness[axis])
        matrices[axis] = vendor_filter(len(matrix), taper * (labels[axis] == KSPACE)) @ matrix
        if axis == coarse.thick_axis:
            matrices[axis] *= 1 + blur.banding(rng) * (-1) ** np.arange(len(matrix))[:, None]
    data, sigma = _as_stored(separable.apply(matrices, truth), ranges.storage, rng)
    scale = Scale.from_data(data)
    return features.gather(scale.to_unit(data), coarse.voxel), labels, sigma / scale.span


def _cropped(scan: Scan, ranges: HeadRanges, rng: Generator) -> Tensor:
    low, high = scan.tissue.min(axis=0), scan.tissue.max(axis=0)
    start = (low + (high - low) * ranges.crop(rng, 3)).clip(0).astype(int)
    stop = (high - (high - low) * ranges.crop(rng, 3)).astype(int)
    return scan.data[tuple(map(slice, start, stop, strict=True))].float()


def _augmented(head: Tensor, ranges: HeadRanges, rng: Generator) -> np.ndarray:
    if rng.random() < ranges.shrunk:
        counts = np.ceil(head.shape / ranges.reduction(rng, 3)).astype(int)
        along = [Sampling(n, count, 0, n / count) for n, count in zip(head.shape, counts, strict=True)]
        reduce = filters.to_device([kernels.fourier(at, wraps=False) for at in along], head.device)
        head = separable.apply(reduce, head).abs_()
    if rng.random() < ranges.curved:
        draws = Draws([[RandomContrast.draw(ranges.contrast, rng)]], head.device)
        head = draws.apply(RandomContrast, head[None])[0]
    elif rng.random() < ranges.powered:
        head = head ** ranges.exponent(rng)
    if rng.random() < ranges.stripped:
        x, y, z = (torch.linspace(-1, 1, n) ** 2 * ranges.mask_curvature(rng) for n in head.shape)
        head = head * (x[:, None, None] + y[:, None] + z < 1)
    return head.numpy()


def _acquisition(ranges: BlurRanges, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draw factors and candidates. An axis left as it was acquired counts as k-space."""
    if rng.random() < ranges.thick:
        within, order = ranges.in_plane_factor(rng), rng.permutation(3)
        factors = np.array([within, within, ranges.slice_factor(rng)], float)
        return factors[order], np.array([KSPACE, KSPACE, ranges.slice_candidate(rng)])[order]
    anisotropic = rng.random() < ranges.anisotropic
    factors = (ranges.axis_factor(rng, 3) if anisotropic else np.full(3, ranges.factor(rng))).astype(float)
    return factors, np.where(factors > 1, ranges.candidate(rng), KSPACE)


def _as_stored(data: np.ndarray, ranges: StorageRanges, rng: Generator) -> tuple[np.ndarray, float]:
    if sigma := ranges.noise(rng):
        data = noise.add(data, sigma, ranges.noise_model(rng), rng)
    elif rng.random() < ranges.magnitude:
        data = np.abs(data)
    if rng.random() < ranges.masked:
        data = data * (ndimage.uniform_filter(data, ranges.window) > ranges.threshold(rng) * AIR)
    if rng.random() < ranges.rounded:
        levels = np.float32(ranges.levels(rng))
        data = np.round(data * levels) / levels
    return data, sigma
