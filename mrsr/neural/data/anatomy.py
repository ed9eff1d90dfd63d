"""Synthetic anatomy, for what heads lack: compartments of fat, muscle and marrow, parted by thin sheets."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from mrsr.neural.data.distributions import Choice, LogUniform, Normal, Share, Uniform
from mrsr.neural.data.draws import Array, per_voxel
from mrsr.neural.data.fields import Waves, WhiteNoise, rotations


@dataclass(frozen=True)
class AnatomyRanges:
    """Lengths are in voxels, and levels on the unit intensity scale."""

    #: Each compartment covers a part of those before it.
    compartments: int = 4
    #: The first is the real scan's patch.
    over_scan: Share = 0.35
    #: Dark as suppressed fat, marrow or tendon; grey as muscle; bright as fat or fluid.
    level: Choice = Choice(Uniform(0.04, 0.2), Uniform(0.2, 0.55), Uniform(0.55, 1.1), weights=(3, 4, 3))
    #: The correlation length of the field whose level set bounds a compartment, and where that set lies.
    size: LogUniform = LogUniform(5, 20)
    threshold: Uniform = Uniform(-0.1, 0.9)
    #: The scale of the logistic curve across a boundary.
    edge: Uniform = Uniform(0.22, 0.55)
    #: How much longer than wide the structures are along the fibres, and along one more axis.
    elongation: LogUniform = LogUniform(1, 7)
    flattening: LogUniform = LogUniform(1, 2.5)
    #: A compartment's fibres run as the first one's do, as in a limb.
    parallel: Share = 0.6
    #: A compartment is wrapped in a sheet: fascia, cortex, cartilage or fluid. Its half-width is a sigma.
    wrapped: Share = 0.65
    sheet_width: LogUniform = LogUniform(0.5, 2)
    sheet_level: Choice = Choice(Uniform(0.02, 0.15), Uniform(0.3, 1.15))
    #: Septa run through a compartment, as fat does through muscle: their spacing, half-width and opacity.
    marbled: Share = 0.6
    septum_spacing: LogUniform = LogUniform(2, 7)
    septum_width: Uniform = Uniform(0.45, 0.9)
    septum_opacity: Uniform = Uniform(0.15, 0.8)
    #: Fine texture: its correlation length across the fibres, and its share of the level.
    texture_size: LogUniform = LogUniform(0.6, 2.5)
    texture: LogUniform = LogUniform(0.025, 0.22)
    #: The slope of a compartment's level away from its boundary, as a share of the level.
    shading: Normal = Normal(0.12)
    #: The standard deviation of white grain, which every real target has.
    grain: Uniform = Uniform(0.002, 0.014)
    #: Plane waves in each field.
    waves: int = 48


@dataclass(frozen=True)
class Anatomy:
    """Three fields a compartment give its boundary, septa and texture. Most fields have a value for each."""

    waves: Waves
    white: WhiteNoise
    grain: Array
    over_scan: Array
    level: Array
    shading: Array
    texture: Array
    size: Array
    threshold: Array
    edge: Array
    sheet_level: Array
    sheet_width: Array
    sheet_opacity: Array
    septum_level: Array
    septum_width: Array  # in units of its field
    septum_opacity: Array

    @classmethod
    def draw(cls, ranges: AnatomyRanges, rng: Generator) -> Self:
        n = ranges.compartments
        axes = rotations(n, rng)
        axes[rng.random(n) < ranges.parallel] = axes[0].copy()
        stretch = np.stack([np.ones(n), ranges.flattening(rng, n), ranges.elongation(rng, n)], axis=1)
        size, spacing = ranges.size(rng, n), ranges.septum_spacing(rng, n)
        lengths = np.stack([size, spacing, ranges.texture_size(rng, n)])
        spectra = axes / stretch[..., None] / lengths[..., None, None]
        # A field's typical gradient, times its correlation length.
        slope = np.linalg.norm(1 / stretch, axis=1)
        return cls(
            Waves.draw(spectra.reshape(-1, 3, 3), ranges.waves, rng),
            WhiteNoise.draw(1, rng),
            grain=ranges.grain(rng),
            over_scan=rng.random() < ranges.over_scan,
            level=ranges.level(rng, n),
            shading=ranges.shading(rng, n),
            texture=ranges.texture(rng, n),
            size=size / slope,
            threshold=ranges.threshold(rng, n),
            edge=ranges.edge(rng, n),
            sheet_level=ranges.sheet_level(rng, n),
            sheet_width=ranges.sheet_width(rng, n),
            sheet_opacity=rng.random(n) < ranges.wrapped,
            septum_level=ranges.sheet_level(rng, n),
            septum_width=ranges.septum_width(rng, n) * slope / spacing,
            septum_opacity=ranges.septum_opacity(rng, n) * (rng.random(n) < ranges.marbled),
        )

    def __call__(self, patches: Tensor) -> Tensor:
        side, v = patches.shape[-1], per_voxel
        boundary, septa, texture = self.waves(side).chunk(3, 1)
        tissue = (texture * v(self.texture)).addcmul_(boundary, v(self.shading)).exp_().mul_(v(self.level))
        # Septa come and go with another compartment's field, so that they end.
        opacity = septa.roll(1, 1).mul_(2).sigmoid_().mul_(v(self.septum_opacity))
        tissue.lerp_(v(self.septum_level), _bell(septa / v(self.septum_width)).mul_(opacity))
        depth = (boundary - v(self.threshold)).mul_(v(self.size))
        inside = (depth / v(self.edge)).clamp_(-20, 20).sigmoid_()
        sheet = _bell(depth / v(self.sheet_width)).mul_(v(self.sheet_opacity))
        image = torch.lerp(tissue[:, 0], patches, v(self.over_scan))
        for k in range(1, tissue.shape[1]):
            image.lerp_(tissue[:, k], inside[:, k]).lerp_(v(self.sheet_level[:, k]), sheet[:, k])
        return image.addcmul_(self.white(side)[:, 0], v(self.grain)).abs_()


def _bell(x: Tensor) -> Tensor:
    """A Gaussian of height one, in place. Its tails are cut short of subnormal numbers, which are slow."""
    return x.square_().clamp_(max=40).mul_(-0.5).exp_()
