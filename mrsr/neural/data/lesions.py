"""Lesions painted into training targets, and the penalty that keeps them from coming back too strong."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from mrsr.neural.data.distributions import Choice, LogNormal, LogUniform, Share, Uniform
from mrsr.neural.data.draws import Array, per_voxel
from mrsr.neural.data.fields import EllipsoidRanges, Ellipsoids, Waves

OVERSHOOT = 9.0  # how many more times an error counts where it takes a lesion past its own level
BRIGHTEST = 8.0  # on the unit intensity scale


@dataclass(frozen=True)
class LesionRanges:
    """The defaults are for smooth ellipsoids with crisp edges, as cysts are. Lengths are in voxels."""

    count: Uniform = Uniform(3, 13)
    radius: Uniform | LogUniform = Uniform(1.8, 4.5)
    shape: EllipsoidRanges = EllipsoidRanges()
    #: The standard deviation of the log of the radius around the outline, and its correlation length.
    roughness: Uniform = Uniform(0, 0)
    roughness_size: Uniform = Uniform(1.3, 2.5)
    waves: int = 16
    #: A lesion has a `level` of its own. Otherwise its level is a `ratio` of that of the tissue under it.
    own_level: Share = 0.4
    level: Uniform = Uniform(0, 1.4)
    ratio: LogNormal | Choice = LogNormal(0.5)
    #: How much of the tissue's detail shows through.
    transparency: Uniform = Uniform(0, 0.3)


#: Small, ragged and mostly bright, with soft edges, as in the white matter.
IRREGULAR = LesionRanges(
    count=Uniform(5, 16),
    radius=LogUniform(1.3, 4.2),
    shape=EllipsoidRanges(stretch=LogNormal(0.28), edge=Uniform(1, 3)),
    roughness=Uniform(0.1, 0.3),
    own_level=0.1,
    ratio=Choice(Uniform(1.2, 1.9), Uniform(0.45, 0.85), weights=(3, 1)),
    transparency=Uniform(0.1, 0.5),
)


@dataclass(frozen=True)
class Lesions:
    ellipsoids: Ellipsoids
    outline: Waves
    roughness: Array
    level: Array  # a value a lesion
    ratio: Array  # likewise; one of the two is zero
    transparency: Array

    @classmethod
    def draw(cls, side: int, ranges: LesionRanges, rng: Generator) -> Self:
        count = int(ranges.count(rng))
        own = rng.random(count) < ranges.own_level
        return cls(
            Ellipsoids.draw(ranges.radius(rng, count), side, ranges.shape, rng),
            Waves.draw(np.eye(3)[None] / ranges.roughness_size(rng), ranges.waves, rng),
            ranges.roughness(rng),
            ranges.level(rng, count) * own,
            ranges.ratio(rng, count) * ~own,
            ranges.transparency(rng),
        )

    def __call__(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """Return the painted patches, and the maps that `penalised` takes."""
        side = patches.shape[-1]
        warp = self.outline(side).mul_(per_voxel(self.roughness[:, None])).exp_()
        shares = self.ellipsoids(side, warp).flatten(2)
        under = (patches.flatten(1)[:, None] @ shares.mT)[:, 0] / shares.sum(2).clamp_(min=1e-6)
        offsets = self.level + (self.ratio - self.transparency[:, None]) * under
        # Where lesions overlap, their levels are averaged.
        sums = torch.stack([offsets, torch.ones_like(offsets)], 1) @ shares
        offset, total = sums.unflatten(2, patches.shape[1:]).unbind(1)
        paint = (offset / total.clamp(min=1e-6)).addcmul_(patches, per_voxel(self.transparency))
        paint, share = paint.clamp_(0, BRIGHTEST), total.clamp(max=1)
        maps = [(paint - patches).sign_().mul_(share > 0.5), paint]
        return patches.lerp(paint, share), torch.stack(maps, 1)


def penalised(image: Tensor, maps: Tensor) -> Tensor:
    """Return `image` with its overshoot in lesions magnified, for any loss to score.

    `maps` has two channels: 1 in bright lesions and -1 in dark ones; and the level that each must not pass.
    """
    sign, level = maps.split(1, 1)
    return image + OVERSHOOT * sign * (sign * (image - level)).relu()
