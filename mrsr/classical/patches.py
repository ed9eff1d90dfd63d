"""Overlapping patches of a volume: sampling them, filtering them and putting them back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mrsr.utils import parallel

SLAB = 2**20  # values of patches handled at a time, to stay in the cache


def sample(
    image: np.ndarray, size: Sequence[int], where: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return up to `count` patches as rows, centred on voxels that `where` marks."""
    centres = np.flatnonzero(where) if where.any() else np.arange(where.size)
    centres = rng.choice(centres, min(count, len(centres)), replace=False)
    padded = np.pad(image, [(n // 2, n // 2) for n in size], "symmetric")
    return sliding_window_view(padded, size)[np.unravel_index(centres, image.shape)].reshape(len(centres), -1)


@dataclass(frozen=True)
class Lattice:
    """Patches of `size` every `stride` voxels, moved back by `shift`, over a volume mirrored at its faces.

    With `tapered`, a patch counts most at its middle when patches are merged; else equally throughout.
    """

    shape: tuple[int, ...]
    size: tuple[int, ...]
    stride: int = 1
    shift: tuple[int, ...] = (0, 0, 0)
    tapered: bool = False

    def filtered(self, image: np.ndarray, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Merge what `function` makes of the patches, which it gets as rows, many at a time."""
        counts, taps = [self._count(axis) for axis in range(3)], list(np.ndindex(self.size))
        window = reduce(np.multiply.outer, map(self._window, range(3))).reshape(-1, 1)
        padded = np.pad(image, [self._padding(axis) for axis in range(3)], "symmetric")
        down = max(1, min(counts[1], SLAB // (len(taps) * counts[2])))
        deep = max(1, SLAB // (len(taps) * counts[2] * down))

        def slab(corner: tuple[int, int]) -> tuple[tuple[slice, ...], np.ndarray]:
            held = [min(deep, counts[0] - corner[0]), min(down, counts[1] - corner[1]), counts[2]]
            reach = [(n - 1) * self.stride + 1 for n in held]
            box = tuple(
                slice(c * self.stride, c * self.stride + r + n - 1)
                for c, r, n in zip((*corner, 0), reach, self.size, strict=True)
            )
            windows = sliding_window_view(padded[box], self.size)[
                :: self.stride, :: self.stride, :: self.stride
            ]
            columns = np.multiply(function(windows.reshape(-1, len(taps))).T, window, order="C")
            merged = np.zeros_like(padded[box])
            for tap, values in zip(taps, columns.reshape(-1, *held), strict=True):
                merged[tuple(slice(t, t + r, self.stride) for t, r in zip(tap, reach, strict=True))] += values
            return box, merged

        total = np.zeros_like(padded)
        corners = [(i, j) for i in range(0, counts[0], deep) for j in range(0, counts[1], down)]
        for box, merged in parallel.each(slab, corners):
            total[box] += merged
        total = total[
            tuple(slice(self._padding(a)[0], self._padding(a)[0] + self.shape[a]) for a in range(3))
        ]
        x, y, z = (self._cover(axis) for axis in range(3))
        return total / (x[:, None, None] * np.outer(y, z))

    def _padding(self, axis: int) -> tuple[int, int]:
        before = self.size[axis] // 2 + self.shift[axis]
        return before, self.size[axis] // 2 + -(self.shape[axis] + self.shift[axis] - 1) % self.stride

    def _count(self, axis: int) -> int:
        return (self.shape[axis] + sum(self._padding(axis)) - self.size[axis]) // self.stride + 1

    def _window(self, axis: int) -> np.ndarray:
        side = self.size[axis]
        return (np.hanning(side + 2)[1:-1] if self.tapered else np.ones(side)).astype(np.float32)

    def _cover(self, axis: int) -> np.ndarray:
        """The summed weight of the patches at each voxel along one axis."""
        starts = np.arange(self._count(axis) * self.stride) % self.stride == 0
        return np.convolve(starts, self._window(axis))[self._padding(axis)[0] :][: self.shape[axis]]
