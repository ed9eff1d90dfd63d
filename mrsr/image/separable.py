"""One matrix an axis, applied to a volume."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any

import numpy as np

# None leaves an axis as it is.
Matrices = Sequence[np.ndarray | None]
SLAB = 2**21  # voxels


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


def slabs(shape: Sequence[int]) -> Iterator[tuple[slice, slice, slice]]:
    """Boxes across the first axis, by which to work on a volume without a second copy of it."""
    rows = max(SLAB // prod(shape[1:]), 8)
    return ((slice(start, start + rows), slice(None), slice(None)) for start in range(0, shape[0], rows))
