"""Training targets: patches of real scans, varied beyond what a small data set holds."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from mrsr.neural.data import crops
from mrsr.neural.data.anatomy import Anatomy, AnatomyRanges
from mrsr.neural.data.crops import Crop
from mrsr.neural.data.distributions import LogNormal, Share, Uniform
from mrsr.neural.data.draws import Array, Draws, per_voxel
from mrsr.neural.data.lesions import IRREGULAR, LesionRanges, Lesions
from mrsr.neural.data.scans import Scan


@dataclass(frozen=True)
class ContrastRanges:
    """A piecewise linear curve that keeps air dark, but may swap the order of tissues."""

    #: Its value at three knots after zero, and how many knots there are to a unit of intensity.
    knots: Uniform = Uniform(0.1, 1.1)
    density: Uniform = Uniform(2.5, 3.5)
    #: How much of the scan's own contrast stays.
    kept: float = 0.2


@dataclass(frozen=True)
class TargetRanges:
    #: Axes along which the scan is soft are reduced to its true resolution, so as not to teach blur.
    sharpened: Share = 0.85
    #: Voxels are enlarged to `voxel` mm, by `largest_step` at most: sharper and cleaner for their size.
    shrunk: Share = 0.3
    voxel: Uniform = Uniform(1.1, 1.6)
    largest_step: float = 2.5
    #: Synthetic anatomy, for a thick-slice acquisition and for any other.
    synthetic_in_slices: Share = 0.15
    synthetic: Share = 0.03
    anatomy: AnatomyRanges = AnatomyRanges()
    #: Intensities go through a random curve; failing that, they are raised to a power.
    curved: Share = 0.12
    contrast: ContrastRanges = ContrastRanges()
    powered: Share = 0.5
    exponent: LogNormal = LogNormal(0.2)
    gain: LogNormal = LogNormal(0.15)
    #: A phantom: a level background, with inserts up to the size of the patch.
    phantom: Share = 0.02
    background: Uniform = Uniform(0, 1)
    inserts: Uniform = Uniform(1, 8)
    #: Lesions are painted in, and those of a patch are all irregular or all smooth.
    with_lesions: Share = 0.22
    irregular: Share = 0.25
    irregular_lesions: LesionRanges = IRREGULAR
    smooth_lesions: LesionRanges = LesionRanges()


@dataclass(frozen=True)
class RandomContrast:
    knots: Array
    density: Array
    kept: Array

    @classmethod
    def draw(cls, ranges: ContrastRanges, rng: Generator) -> Self:
        return cls(np.array([0, *ranges.knots(rng, 3)]), ranges.density(rng), ranges.kept)

    def __call__(self, images: Tensor) -> Tensor:
        position, curve = images * per_voxel(self.density), torch.zeros_like(images)
        for knot, rise in enumerate(self.knots.diff().unbind(1)):
            curve.addcmul_((position - knot).clamp_(0, 1), per_voxel(rise))
        return curve.lerp_(images, per_voxel(self.kept))


@dataclass(frozen=True)
class Gamma:
    exponent: Array

    def __call__(self, images: Tensor) -> Tensor:
        return images.clamp(min=1e-6).log_().mul_(per_voxel(self.exponent)).exp_()


@dataclass(frozen=True)
class Gain:
    gain: Array
    offset: Array

    def __call__(self, images: Tensor) -> Tensor:
        return torch.addcmul(per_voxel(self.offset), images, per_voxel(self.gain))


def sharp_crop(scan: Scan, side: int, ranges: TargetRanges, rng: Generator) -> Crop:
    steps = scan.resolution if rng.random() < ranges.sharpened else np.ones(3)
    if rng.random() < ranges.shrunk:
        steps = np.maximum(steps, crops.steps_for(scan, ranges.voxel(rng), ranges.largest_step))
    return Crop.draw(scan, side, rng, steps)


def draw(side: int, thick: bool, ranges: TargetRanges, rng: Generator) -> list[object]:
    """Draw what is done to a crop. `thick` says that it is to be seen in thick slices."""
    if rng.random() < ranges.phantom:
        smooth = ranges.smooth_lesions
        inserts = replace(smooth, count=ranges.inserts, radius=Uniform(smooth.radius.low, side))
        return [Gain(0, ranges.background(rng)), Lesions.draw(side, inserts, rng)]
    draws: list[object] = [Gain(ranges.gain(rng), 0)]
    if rng.random() < (ranges.synthetic_in_slices if thick else ranges.synthetic):
        return [*draws, Anatomy.draw(ranges.anatomy, rng)]
    if rng.random() < ranges.curved:
        draws.append(RandomContrast.draw(ranges.contrast, rng))
    elif rng.random() < ranges.powered:
        draws.append(Gamma(ranges.exponent(rng)))
    if rng.random() < ranges.with_lesions:
        kind = ranges.irregular_lesions if rng.random() < ranges.irregular else ranges.smooth_lesions
        draws.append(Lesions.draw(side, kind, rng))
    return draws


def targets(draws: Draws) -> tuple[Tensor, Tensor | None]:
    """Return the targets as (batch, x, y, z), and the maps of their lesions if any has one."""
    images = draws[Crop]()
    for kind in (Anatomy, RandomContrast, Gamma, Gain):
        images = draws.apply(kind, images)
    if Lesions not in draws:
        return images, None
    rows = draws.rows(Lesions)
    painted, maps = draws[Lesions](images.index_select(0, rows))
    all_maps = maps.new_zeros(len(images), *maps.shape[1:]).index_copy_(0, rows, maps)
    return images.index_copy_(0, rows, painted), all_maps
