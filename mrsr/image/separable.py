"""One matrix an axis, applied to a volume."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

# None leaves an axis as it is.
Matrices = Sequence[np.ndarray | None]
SLAB = 2**21  # voxels


class SeparableMap:
    """A linear map of volumes that is one matrix an axis. It takes numpy arrays or torch tensors."""

    def __init__(self, matrices: Matrices) -> None:
        self._matrices = matrices
        self._by_device: dict[Any, list[Any]] = {}

    def __call__(self, x: Any, box: Sequence[slice] | None = None) -> Any:
        """Map the last three axes of `x`. With `box`, make only that part of the result."""
        return apply(self._beside(x), x) if box is None else part(self._beside(x), x, box)

    def from_slabs(self, slabs: Iterable[Any], join: Callable[[list[Any]], Any]) -> Any:
        """Map a volume that is never whole, but comes in `slabs` across its first axis."""
        x = join([apply([None, *self._beside(slab)[1:]], slab) for slab in slabs])
        return apply([self._beside(x)[0], None, None], x)

    def __matmul__(self, first: SeparableMap) -> SeparableMap:
        pairs = zip(self._matrices, first._matrices, strict=True)
        return SeparableMap([a if b is None else b if a is None else a @ b for a, b in pairs])

    def each(self, change: Callable[[np.ndarray], np.ndarray]) -> SeparableMap:
        """Return the map with each of its matrices changed."""
        return SeparableMap([m if m is None else change(m) for m in self._matrices])

    @cached_property
    def transposed(self) -> SeparableMap:
        return self.each(np.transpose)

    def svd(self) -> tuple[SeparableMap, np.ndarray, SeparableMap]:
        """Return U, the singular values as a volume, and Vᵀ."""
        parts = [None if m is None else np.linalg.svd(m, full_matrices=False) for m in self._matrices]
        x, y, z = (np.ones(1) if p is None else p.S for p in parts)
        values = (x[:, None, None] * np.outer(y, z)).astype(np.float32)
        return SeparableMap([p and p.U for p in parts]), values, SeparableMap([p and p.Vh for p in parts])

    def dense(self, shape: Sequence[int]) -> list[np.ndarray]:
        """A matrix for every axis of an input of this shape, so that several maps can be stacked."""
        return [np.eye(n) if m is None else m for m, n in zip(self._matrices, shape, strict=True)]

    def _beside(self, x: Any) -> Sequence[Any]:
        if isinstance(x, np.ndarray):
            return self._matrices
        # A tensor made for inference cannot take part in training.
        if (place := (x.device, x.is_inference())) not in self._by_device:
            self._by_device[place] = [m if m is None else x.new_tensor(m) for m in self._matrices]
        return self._by_device[place]


def apply(matrices: Sequence[Any], x: Any) -> Any:
    """Multiply each of the last three axes of `x` by its matrix.

    Takes numpy arrays or torch tensors. Matrices may share the leading batch axes of `x`.
    """
    if isinstance(x, np.ndarray):
        if x.ndim == 3 and abs(x.strides[0]) < abs(x.strides[2]):
            return apply(matrices[::-1], x.T).T  # NIfTI's order, taken without a copy
        x = np.ascontiguousarray(x)
        matrices = [m if m is None else m.astype(x.dtype, copy=False) for m in matrices]
    used = [axis for axis in range(3) if matrices[axis] is not None]
    # Shrinking first and growing last keeps the intermediate volumes small.
    for axis in sorted(used, key=lambda a: matrices[a].shape[-2] / matrices[a].shape[-1]):
        matrix, (*batch, a, b, c) = matrices[axis], x.shape
        if axis == 0:
            x = (matrix @ x.reshape(*batch, a, b * c)).reshape(*batch, -1, b, c)
        elif axis == 1:
            x = matrix[..., None, :, :] @ x
        else:
            x = (x.reshape(*batch, a * b, c) @ matrix.mT).reshape(*batch, a, b, -1)
    return x


def part(matrices: Sequence[Any], x: Any, box: Sequence[slice]) -> Any:
    """Return the `box` of `apply(matrices, x)`, without making the rest."""
    pairs = list(zip(matrices, box, strict=True))
    crop = (s if m is None else slice(None) for m, s in pairs)
    return apply([m if m is None else m[s] for m, s in pairs], x[..., *crop])


def slabs(shape: Sequence[int], voxels: int | None = None) -> Iterator[tuple[slice, slice, slice]]:
    """Boxes across the first axis, by which to work on a volume without a second copy of it."""
    rows = max((voxels or SLAB) // prod(shape[1:]), 8)
    return ((slice(start, start + rows), slice(None), slice(None)) for start in range(0, shape[0], rows))
