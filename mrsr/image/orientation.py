"""Reordering and reversing axes, which moves no anatomy."""

from dataclasses import dataclass

import numpy as np
from nibabel import orientations

from mrsr.image.grid import Grid

SLAB = 8  # slices: fewer make an axis count as the thick one


@dataclass(frozen=True)
class Orientation:
    """New axis i is old axis `order[i]`, reversed if `flips[i]`."""

    order: tuple[int, ...]
    flips: tuple[bool, ...]

    @classmethod
    def nearest(cls, mapping: np.ndarray) -> Orientation:
        """Return the orientation that best lines indices up with the axes that `mapping` takes them to."""
        axes, signs = orientations.io_orientation(mapping).T
        order = np.argsort(axes)
        return cls(tuple(order.tolist()), tuple((signs[order] < 0).tolist()))

    @classmethod
    def thickest_last(cls, grid: Grid) -> Orientation:
        """One axis order whatever the file's: the thickest last, and otherwise right, anterior, superior."""
        sides = np.array(grid.shape)
        sizes = np.where(sides < SLAB, SLAB * grid.voxel.max() / sides, grid.voxel)
        return cls.nearest(grid.affine).ascending(sizes / sizes.min())

    def ascending(self, values: np.ndarray) -> Orientation:
        """Reorder the axes by a value of each old axis. Those within a tenth or so keep their order."""
        order = np.argsort(np.round(values, 1)[list(self.order)], kind="stable")
        return Orientation(tuple(self.order[a] for a in order), tuple(self.flips[a] for a in order))

    @property
    def inverse(self) -> Orientation:
        order = np.argsort(self.order).tolist()
        return Orientation(tuple(order), tuple(self.flips[a] for a in order))

    def data(self, data: np.ndarray) -> np.ndarray:
        return np.flip(
            data.transpose(*self.order, *range(3, data.ndim)), tuple(a for a in range(3) if self.flips[a])
        )

    def grid(self, grid: Grid) -> Grid:
        turned = Grid(tuple(grid.shape[a] for a in self.order), grid.affine[:, [*self.order, 3]])
        flips = np.array(self.flips)
        return turned.lattice(turned.shape, 1 - 2 * flips, flips * np.subtract(turned.shape, 1))
