"""Training pairs for a denoiser: the range of noise that it is trained for."""

from dataclasses import dataclass
from functools import lru_cache
from math import prod

import numpy as np
import torch
from numpy.random import Generator

from mrsr.image import kernels, separable
from mrsr.image.grid import Sampling
from mrsr.neural.data import augmentation, crops
from mrsr.neural.data.augmentation import TargetRanges
from mrsr.neural.data.crops import Crop
from mrsr.neural.data.distributions import Choice, LogNormal, LogUniform, Normal, Share, Uniform
from mrsr.neural.data.draws import Array, Draws, per_voxel
from mrsr.neural.data.fields import WhiteNoise
from mrsr.neural.data.pairs import Batch, Mask, with_noise
from mrsr.neural.data.random_acquisitions import noise_gain, vendor_filter
from mrsr.neural.data.scans import Scan
from mrsr.neural.networks.conditioning import NoiseConditioning, roughness


@dataclass(frozen=True)
class CleanCropRanges:
    """Most targets are a little reduced and smoothed, which averages their own noise away."""

    #: In mm, by `largest_step` at most.
    voxel: Choice = Choice(
        Uniform(1, 1.25), LogUniform(1.25, 1.5), LogUniform(1.5, 3.25), weights=(73, 12, 15)
    )
    largest_step: float = 3.2
    #: A Gaussian's sigma, in voxels.
    blur: Choice = Choice(0, 0.45, 0.55, 0.65, 0.75, 0.95, weights=(20, 20, 26, 21, 10, 3))
    #: Thick slices average the noise away themselves, and real ones are sharp in plane: few are blurred.
    slice_step: Uniform = Uniform(2.6, 7)
    blurred_slices: Share = 0.3


@dataclass(frozen=True)
class CorrelationRanges:
    """The enlargements that correlate noise. Zero-filling comes before the magnitude; the others, after."""

    #: Of thick slices, which are enlarged in plane only, and of other scans.
    enlarged_slices: Share = 0.55
    enlarged: Share = 0.2
    kind: Choice = Choice("fourier", "linear", "spline", weights=(55, 25, 20))
    factor: Choice = Choice(1, 1.06, 1.15, 1.33, 1.5, 2, weights=(15, 25, 15, 15, 10, 20))
    #: An axis has the first one's factor; it is left alone.
    same_factor: Share = 0.5
    untouched: Share = 0.25
    #: Of the first sample, in voxels.
    shift: Choice = Choice(-1 / 4, -1 / 12, 1 / 12, 1 / 4)
    #: A vendor's filter before zero-filling, and the share of axes that have it.
    taper: Choice = Choice(0, 0.25, 0.5, 0.8)
    tapered: Share = 0.8


@dataclass(frozen=True)
class NoiseRanges:
    """Levels are standard deviations on the unit intensity scale."""

    thick: Share = 0.11
    crop: CleanCropRanges = CleanCropRanges()
    #: Synthetic anatomy has a grain that a denoiser would learn to keep.
    target: TargetRanges = TargetRanges(synthetic_in_slices=0, synthetic=0, phantom=0.03, with_lesions=0.2)
    correlation: CorrelationRanges = CorrelationRanges()
    #: The noise is faint, in thick slices and in other scans.
    faint_in_slices: Share = 0.6
    faint: Share = 0.17
    faint_level: LogNormal = LogNormal(0.8, median=0.013)
    level: LogNormal = LogNormal(0.6, median=0.065)
    limits: tuple[float, float] = (0.002, 0.3)
    #: Parallel imaging makes it swell towards the middle of a head: the slope of its log, a voxel.
    uneven: Share = 0.3
    slope: Normal = Normal(0.006)
    #: The scan keeps its sign, so its noise is Gaussian.
    signed: Share = 0.2
    #: The scan is masked, to this radius in sides of the patch.
    masked: Share = 0.1
    mask_radius: Uniform = Uniform(0.5, 0.9)
    #: The scan is a slab of a few slices, which reaches the network mirrored.
    slab: Share = 0.025
    slab_depth: Choice = Choice(1, 2, 3, 5, weights=(2, 1, 1, 1))
    #: The network is told no more than its estimator can find. These are its errors: in the level of white
    #: and of correlated noise, in the whole scan's typical level, and in the roughness of the noise.
    white_error: LogNormal = LogNormal(0.022)
    correlated_error: LogNormal = LogNormal(0.05)
    typical_error: LogNormal = LogNormal(0.15)
    roughness_error: Normal = Normal(0.025)
    #: A cube's anatomy is not quite as rough as its scan's: along each axis, and along all.
    axis_error: Normal = Normal(0.06)
    anatomy_error: Normal = Normal(0.15)


@dataclass(frozen=True)
class NoisyScan:
    white: WhiteNoise
    log_level: Array  # 3, side: a term an axis
    limits: Array
    matrices: list[Array]  # an axis each: what scanners and pipelines then do to scan and target alike
    gain: Array  # theirs, for white noise
    zero_filled: Array
    signed: Array
    level_error: Array
    typical_error: Array
    roughness_errors: Array


def draw(scan: Scan, side: int, ranges: NoiseRanges, rng: Generator) -> list[object]:
    """The draws of one patch."""
    thick = rng.random() < ranges.thick
    draws = [
        _clean_crop(scan, side, thick, ranges.crop, rng),
        *augmentation.draw(side, thick, ranges.target, rng),
    ]
    if rng.random() < ranges.masked:
        draws.append(Mask.draw(side, ranges.mask_radius, rng))
    matrices, zero_filled = _enlargement(side, thick, ranges.correlation, rng)
    gain = prod(map(noise_gain, matrices))
    if rng.random() < ranges.slab:
        depth = ranges.slab_depth(rng)
        matrices[2] = crops.reflection(depth, side) @ matrices[2][:depth]
    faint = rng.random() < (ranges.faint_in_slices if thick else ranges.faint)
    level = (ranges.faint_level if faint else ranges.level)(rng)
    slopes = ranges.slope(rng, (3, 1)) * (rng.random() < ranges.uneven)
    anatomy_errors = ranges.axis_error(rng, 3) + ranges.anatomy_error(rng)
    noisy = NoisyScan(
        WhiteNoise.draw(2, rng),
        np.log(level) / 3 + slopes * (np.arange(side) - side / 2),
        np.array(ranges.limits),
        [np.pad(matrix, [(0, 0), (0, side - matrix.shape[1])]) for matrix in matrices],
        gain,
        zero_filled,
        signed=rng.random() < ranges.signed,
        level_error=(ranges.white_error if gain == 1 else ranges.correlated_error)(rng),
        typical_error=ranges.typical_error(rng),
        roughness_errors=np.concatenate([ranges.roughness_error(rng, 3), anatomy_errors]),
    )
    return [*draws, noisy]


def simulate(draws: Draws) -> Batch:
    """Add noise to the targets, then do to both what scanners and pipelines do to a scan."""
    targets, scan = augmentation.targets(draws)[0], draws[NoisyScan]
    x, y, z = scan.log_level.unbind(1)
    levels = (x[:, :, None, None] + y[:, None, :, None] + z[:, None, None]).exp_()
    levels.clamp_(*per_voxel(scan.limits).unbind(1))
    real, imaginary = (scan.white(targets.shape[-1]) * (levels / per_voxel(scan.gain))[:, None]).unbind(1)
    stack = torch.stack(
        [with_noise(targets, real, imaginary, scan.signed), targets, real, imaginary, levels], 1
    )
    enlarged = separable.apply([matrix[:, None] for matrix in scan.matrices], stack)
    scans, targets, real, imaginary, levels = enlarged.unbind(1)
    zero_filled = with_noise(targets, real, imaginary, scan.signed)
    scans = torch.where(per_voxel(scan.zero_filled) > 0, zero_filled, scans)
    roughnesses = torch.cat([torch.vmap(roughness)(x) for x in (scans - targets, targets)], 1)
    if Mask in draws:
        inside = Mask.of_batch(draws, targets) > 0.5
        scans, targets = scans * inside, targets * inside
    assumed = (levels * per_voxel(scan.level_error))[:, None]
    typical = assumed.mean((1, 2, 3, 4)) * scan.typical_error
    conditioning = NoiseConditioning.from_estimates(
        1 - scan.signed, typical, roughnesses + scan.roughness_errors, assumed
    )
    return Batch(scans[:, None], targets[:, None].contiguous(), torch.ones_like(assumed), conditioning)


def _clean_crop(scan: Scan, side: int, thick: bool, ranges: CleanCropRanges, rng: Generator) -> Crop:
    """With `thick`, the last axis has thick slices."""
    steps = crops.steps_for(scan, ranges.voxel(rng), ranges.largest_step)
    order, blur = rng.permutation(3), ranges.blur(rng)
    if thick:
        steps[order[2]], blur = ranges.slice_step(rng), blur * (rng.random() < ranges.blurred_slices)
    return Crop.draw(scan, side, rng, steps, order, blur)


def _enlargement(
    side: int, thick: bool, ranges: CorrelationRanges, rng: Generator
) -> tuple[list[np.ndarray], bool]:
    """Draw a matrix an axis, and whether they come before the magnitude."""
    matrices = [np.eye(side)] * 3
    if rng.random() >= (ranges.enlarged_slices if thick else ranges.enlarged):
        return matrices, False
    kind, factors = ranges.kind(rng), ranges.factor(rng, 3)
    factors = np.where(rng.random(3) < ranges.same_factor, factors[0], factors)
    tapers = ranges.taper(rng) * (rng.random(3) < ranges.tapered) * (kind == "fourier")
    for axis in range(2 if thick else 3):
        if rng.random() >= ranges.untouched:
            matrices[axis] = _enlarging(kind, side, factors[axis], ranges.shift(rng), tapers[axis])
    return matrices, kind == "fourier"


@lru_cache(1024)
def _enlarging(kind: str, side: int, factor: float, shift: float, taper: float) -> np.ndarray:
    at = Sampling(round(side / factor), side, shift, 1 / factor)
    matrix = kernels.fourier(at, wraps=False) if kind == "fourier" else getattr(kernels, kind)(at)
    return matrix @ vendor_filter(at.length, taper)
