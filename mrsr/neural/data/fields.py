"""Random fields over a cube, each given by a few numbers and worked out on the device."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from mrsr.neural.data.distributions import LogNormal, Uniform
from mrsr.neural.data.draws import Array

STARTS = 2**22  # in the table of white noise; float32 holds each exactly


@dataclass(frozen=True)
class WhiteNoise:
    """Cubes of standard normal noise.

    Each is the sum of two stretches of a fixed table. So none recurs, and it is the same on any device.
    """

    starts: Array  # cubes, 2

    @classmethod
    def draw(cls, cubes: int, rng: Generator) -> Self:
        return cls(rng.integers(STARTS, size=(cubes, 2)))

    def __call__(self, side: int) -> Tensor:
        """Return (batch, cubes, x, y, z)."""
        stretches = _table(side**3, self.starts.device)[self.starts.long()]
        return stretches.sum(2).unflatten(2, (side,) * 3)


@dataclass(frozen=True)
class Waves:
    """Smooth, nearly Gaussian fields of unit variance, each a sum of plane waves."""

    frequencies: Array  # fields, waves, 3: in radians a voxel
    phases: Array  # fields, waves

    @classmethod
    def draw(cls, spectra: np.ndarray, waves: int, rng: Generator) -> Self:
        """`spectra` has a 3x3 matrix a field, which maps a standard normal vector to a wave's frequency."""
        shape = len(spectra), waves
        return cls(rng.normal(size=(*shape, 3)) @ spectra, rng.uniform(0, 2 * np.pi, shape))

    def __call__(self, side: int) -> Tensor:
        """Return (batch, fields, x, y, z)."""
        index = torch.arange(side, dtype=torch.float32, device=self.phases.device)
        x, y, z = (index[:, None] * along[..., None, :] for along in self.frequencies.unbind(-1))
        plane = (x[..., None, :] + (y + self.phases[..., None, :])[..., None, :, :]).flatten(2, 3)
        total = plane.cos() @ z.cos().mT - plane.sin() @ z.sin().mT
        return total.mul_((2 / self.phases.shape[-1]) ** 0.5).unflatten(2, (side, side))


@dataclass(frozen=True)
class EllipsoidRanges:
    #: The length of each axis, over the radius.
    stretch: LogNormal = LogNormal(0.15)
    #: The voxels over which the edge fades.
    edge: Uniform = Uniform(0.2, 1.6)


@dataclass(frozen=True)
class Ellipsoids:
    """Ellipsoids of any orientation, centred anywhere in the cube. Lengths are in widths of the edge."""

    quadrics: Array  # ellipsoids, 16: the squared distance from the centre, in homogeneous coordinates
    reach: Array  # ellipsoids: the distance at which the edge has faded out

    @classmethod
    def draw(cls, radii: np.ndarray, side: int, ranges: EllipsoidRanges, rng: Generator) -> Self:
        count = len(radii)
        edges = ranges.edge(rng, count)
        axes = rotations(count, rng) / ranges.stretch(rng, (count, 3, 1)) / edges[:, None, None]
        centres = rng.uniform(-side / 2, side / 2, (count, 3, 1))
        affines = np.concatenate([axes, -axes @ centres], axis=2)
        return cls((affines.transpose(0, 2, 1) @ affines).reshape(count, 16), radii / edges + 0.5)

    def __call__(self, side: int, warp: Tensor | None = None) -> Tensor:
        """The share of each voxel inside each: (batch, ellipsoids, x, y, z). `warp` scales the distances."""
        squares = self.quadrics @ _monomials(side, self.quadrics.device)
        distances = squares.clamp_(min=0).sqrt_().unflatten(2, (side,) * 3)
        if warp is not None:
            distances *= warp
        return distances.neg_().add_(self.reach[..., None, None, None]).clamp_(0, 1)


def rotations(count: int, rng: Generator) -> np.ndarray:
    return np.linalg.qr(rng.normal(size=(count, 3, 3)))[0]


@lru_cache(4)
def _table(voxels: int, device: torch.device) -> Tensor:
    """A view with a row for each start. Its variance is a half."""
    values = np.random.default_rng(0).standard_normal(STARTS + voxels, np.float32) * np.float32(0.5**0.5)
    return torch.from_numpy(values).to(device).unfold(0, voxels, 1)


@lru_cache(4)
def _monomials(side: int, device: torch.device) -> Tensor:
    index = torch.arange(side, dtype=torch.float32, device=device) - side / 2
    points = torch.cartesian_prod(index, index, index, index.new_ones(1)).T
    return (points[:, None] * points).flatten(0, 1).contiguous()
