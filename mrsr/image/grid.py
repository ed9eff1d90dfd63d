"""Where voxels lie in the world."""

from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mrsr.utils.errors import InputError

MAX_SIDE = 4096
MAX_VOXELS = 2**31
# In voxels. Headers hold float32, and a qform loses more than that.
TOLERANCE = 0.01
# Axes whose voxel sizes are within this ratio count as alike.
ALIKE = 1.4


def triple(values: ArrayLike) -> str:
    return "x".join(str(v) if isinstance(v, int) else f"{v:.3g}" for v in np.ravel(values).tolist())


@dataclass(frozen=True, eq=False)
class Grid:
    """A 3D shape, and the affine from its voxel indices to millimetres."""

    shape: tuple[int, ...]
    affine: np.ndarray
    # The NIfTI header that it was read from, if any. An output on this grid has that header's forms.
    header: Any = field(default=None, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", tuple(int(n) for n in self.shape))
        if min(self.shape) < 1:
            raise InputError(f"a grid of {triple(self.shape)} voxels is empty")
        if max(self.shape) > MAX_SIDE or prod(self.shape) > MAX_VOXELS:
            raise InputError(
                f"a grid of {triple(self.shape)} voxels is past the limit "
                f"of {MAX_SIDE} a side and {MAX_VOXELS:,} in all"
            )
        if not np.isfinite(self.affine).all() or np.linalg.matrix_rank(self.affine[:3, :3]) < 3:
            raise InputError("the affine is singular or not finite, so the voxels have no position")

    def __str__(self) -> str:
        return f"{triple(self.shape)} voxels of {triple(self.voxel)} mm"

    @property
    def voxel(self) -> np.ndarray:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def slice_axis(self) -> int:
        """The axis with the longest voxels; of equals the last, where converters put slices."""
        return int(np.flatnonzero(self.voxel >= 0.99 * self.voxel.max())[-1])

    @property
    def thick_axis(self) -> int | None:
        """The slice axis, if its voxels are clearly longer than those of both others."""
        return self.slice_axis if self.voxel.max() > ALIKE * np.median(self.voxel) else None

    @property
    def outline(self) -> Grid:
        """The eight outer corners of the field of view, half a voxel past the outermost centres."""
        return self.lattice([2] * 3, self.shape, -0.5)

    def indices_in(self, other: Grid) -> np.ndarray:
        """Return the 4x4 map from this grid's voxel indices to `other`'s."""
        return np.linalg.solve(other.affine, self.affine)

    def extent_in(self, other: Grid) -> tuple[np.ndarray, np.ndarray]:
        """Return the lowest and highest of `other`'s indices that this grid's voxel centres reach."""
        corners = np.array([(*c, 1) for c in product(*((0, n - 1) for n in self.shape))]).T
        indices = (self.indices_in(other) @ corners)[:3]
        return indices.min(axis=1), indices.max(axis=1)

    def matches(self, other: Grid) -> bool:
        """Whether both grids have the same voxels in the same places, but for rounding."""
        corners = np.array([(*c, 1) for c in product(*((-0.5, n - 0.5) for n in self.shape))]).T
        drift = np.abs(self.indices_in(other) @ corners - corners).max()
        return self.shape == other.shape and bool(drift < TOLERANCE)

    def is_parallel_to(self, other: Grid) -> bool:
        """Whether each axis runs along the same axis of `other`, in the same direction."""
        linear = self.indices_in(other)[:3, :3]
        skew = np.abs(linear - np.diag(np.diag(linear))) @ self.shape / np.abs(linear).max(axis=1)
        return bool((np.diag(linear) > 0).all() and skew.max() < TOLERANCE)

    def planes_across(self, other: Grid, axis: int) -> tuple[int, Sampling] | None:
        """This grid's axis whose planes are parallel to `other`'s across `axis`, and where they lie there."""
        row = self.indices_in(other)[axis]
        own = int(np.argmax(np.abs(row[:3])))
        if np.delete(np.abs(row[:3]) * self.shape, own).sum() >= TOLERANCE:
            return None
        return own, Sampling(other.shape[axis], self.shape[own], float(row[3]), float(row[own]))

    def lattice(self, shape: ArrayLike, step: ArrayLike, first: ArrayLike) -> Grid:
        """Return the grid whose voxel i lies at this one's index `first + step * i`."""
        mapping = np.eye(4)
        mapping[:3, :3], mapping[:3, 3] = np.diag(np.broadcast_to(step, 3)), first
        return Grid(tuple(np.ravel(shape)), self.affine @ mapping)

    def scaled(self, factor: ArrayLike) -> Grid:
        """Return the same field of view in whole voxels about `factor` times as long."""
        shape = self._count(factor)
        return self._centred(shape, self.shape / shape)

    def with_voxel(self, millimetres: ArrayLike) -> Grid:
        """Return a grid of exactly this voxel size, centred on this one."""
        step = np.divide(millimetres, self.voxel)
        return self._centred(self._count(step), step)

    def _count(self, step: ArrayLike) -> np.ndarray:
        # Rounded twice, so that float32 noise in an affine cannot tip a count that ends in a half.
        return (self.shape / np.asarray(step)).round(3).round().clip(1, MAX_VOXELS)

    def _centred(self, shape: np.ndarray, step: np.ndarray) -> Grid:
        return self.lattice(shape, step, (np.subtract(self.shape, 1) - step * (shape - 1)) / 2)


@dataclass(frozen=True)
class Sampling:
    """`count` points along an axis of `length` voxels, at the indices `first + step * i`."""

    length: int
    count: int
    first: float
    step: float

    @property
    def positions(self) -> np.ndarray:
        return self.first + self.step * np.arange(self.count)

    @property
    def is_identity(self) -> bool:
        drift = np.abs(self.positions - np.arange(self.count)).max()
        return self.count == self.length and abs(self.step - 1) < TOLERANCE and bool(drift < TOLERANCE)

    @property
    def is_selection(self) -> bool:
        """Whether the points are consecutive voxels, in either direction."""
        nearest = np.clip(np.round(self.positions), 0, self.length - 1)
        return abs(abs(self.step) - 1) < TOLERANCE and bool(abs(self.positions - nearest).max() < TOLERANCE)


def samplings(points: Grid, within: Grid) -> list[Sampling]:
    """Return where the voxels of `points` lie along each axis of `within`, whose axes are parallel."""
    mapping = points.indices_in(within)
    return [Sampling(within.shape[a], points.shape[a], mapping[a, 3], mapping[a, a]) for a in range(3)]
