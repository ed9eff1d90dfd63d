"""A series cut into blocks, each a matrix of its voxels by its volumes."""

from dataclasses import dataclass
from itertools import product
from math import ceil, prod

import numpy as np

VOXELS = 200  # in a block, at least, if the volume has them


@dataclass(frozen=True)
class Blocks:
    """Blocks of one size that cover a volume. A `row` is those that differ only along the last axis."""

    sides: tuple[int, ...]
    starts: tuple[tuple[int, ...], ...]  # along each axis

    @classmethod
    def covering(cls, shape: tuple[int, ...], overlap: float = 0.0) -> Blocks:
        """Cubes, or in a slab wider blocks. Neighbours share at least the share `overlap` of a side."""
        side = next(
            s for s in range(1, VOXELS + 1) if prod(min(s, n) for n in shape) >= min(VOXELS, prod(shape))
        )
        sides = tuple(min(side, n) for n in shape)
        starts = (
            np.linspace(0, n - s, 1 + ceil((n - s) / (s * (1 - overlap)))).round().astype(int).tolist()
            for n, s in zip(shape, sides, strict=True)
        )
        return cls(sides, tuple(map(tuple, starts)))

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(map(len, self.starts))

    def rows(self) -> list[tuple[int, int]]:
        return list(product(self.starts[0], self.starts[1]))

    def row(self, series: np.ndarray, corner: tuple[int, int]) -> np.ndarray:
        """A copy of the row at `corner`, as (block, voxel, volume)."""
        (x, y), (a, b, c) = corner, self.sides
        beam = np.ascontiguousarray(series[x : x + a, y : y + b])
        return np.stack([beam[:, :, z : z + c] for z in self.starts[2]]).reshape(-1, a * b * c, beam.shape[3])

    def interpolation(self, axis: int) -> np.ndarray:
        """The matrix that takes a value a block to a value a voxel."""
        starts, side = np.array(self.starts[axis]), self.sides[axis]
        at, centres = np.arange(starts[-1] + side), starts + (side - 1) / 2
        return np.stack([np.interp(at, centres, one) for one in np.eye(len(starts))], 1)


def gram(matrices: np.ndarray) -> np.ndarray:
    """The smaller of each matrix's two products with itself; both have the same eigenvalues."""
    return matrices.mT @ matrices if matrices.shape[1] >= matrices.shape[2] else matrices @ matrices.mT
