"""Cubes cut from training scans: turned, mirrored, and with larger voxels where that makes them sharper."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.random import Generator
from torch import Tensor

from mrsr.image import kernels, separable
from mrsr.image.grid import Sampling
from mrsr.neural.data.draws import Array
from mrsr.neural.data.scans import Scan

# Voxels larger than this many of the scan's are cut as slices with a gap, not filtered, and so differ from
# each other as sharply as noise does.
SLICED_STEP, SLICED_WIDTH = 2.51, 0.8


@dataclass(frozen=True)
class Crop:
    voxels: Tensor  # a view of the scan
    matrices: list[Array]  # an axis each, from those voxels to the cube's

    @classmethod
    def draw(
        cls,
        scan: Scan,
        side: int,
        rng: Generator,
        steps: np.ndarray | float = 1.0,
        order: np.ndarray | None = None,
        blur: float = 0.0,
    ) -> Self:
        """Cut around a random point in tissue, mirroring a scan that is too small.

        `steps` is the size of the cube's voxels in the scan's, along each of the scan's axes. Those axes
        come out in `order`, or shuffled. `blur` is a Gaussian's sigma, in the cube's voxels.
        """
        sides = np.round(side * np.broadcast_to(steps, 3)).astype(int)
        centre = scan.tissue[rng.integers(len(scan.tissue))]
        first = np.minimum(centre - sides // 2, scan.data.shape - sides).clip(min=0)
        order = rng.permutation(3) if order is None else order
        voxels = scan.data[tuple(map(slice, first, first + sides, strict=True))].permute(*order.tolist())
        matrices = [
            _resampling(held, int(wanted), side, blur)[:: -1 if mirrored else 1]
            for held, wanted, mirrored in zip(voxels.shape, sides[order], rng.integers(0, 2, 3), strict=True)
        ]
        return cls(voxels, matrices)

    def __call__(self) -> Tensor:
        """Return (batch, x, y, z)."""
        return separable.apply(self.matrices, self.voxels).clamp_(min=0)


def steps_for(scan: Scan, size: float, most: float) -> np.ndarray:
    """The steps that give voxels of about `size` mm. A scan finer than 1 mm keeps some of its edge."""
    return (size * min(scan.voxel.min(), 1.0) ** 0.5 / scan.voxel).clip(1, most)


def reflection(held: int, length: int) -> np.ndarray:
    """The matrix that continues `held` voxels to `length` by mirroring them."""
    return np.eye(held)[np.pad(np.arange(held), (0, length - held), "symmetric")]


@lru_cache(2048)
def _resampling(held: int, length: int, side: int, blur: float) -> np.ndarray:
    at = Sampling(length, side, (length / side - 1) / 2, length / side)
    if at.step > SLICED_STEP:
        matrix = kernels.box(at, SLICED_WIDTH * at.step)
    else:
        matrix = kernels.lanczos(at)
        matrix = matrix @ kernels.smoothing(length, blur * at.step) if blur else matrix
    return kernels.flush_to_zero(matrix @ reflection(held, length)).astype(np.float32)
