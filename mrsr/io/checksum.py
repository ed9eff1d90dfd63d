"""A checksum of an output's voxels, by which mrsr knows that another tool has changed them."""

from collections.abc import Iterable, Iterator
from functools import reduce

import numpy as np
from isal import isal_zlib

from mrsr.image.volume import Volume

SLAB, ROWS = 16, 8  # slices, and their rows that are transposed at a time, within a processor's cache


def stored(volume: Volume, dtype: np.dtype) -> Iterator[memoryview]:
    """The voxels' bytes in a file's order, a part at a time."""
    for frame in volume.frames:
        for start in range(0, frame.shape[2], SLAB):
            slab = frame[..., start : start + SLAB].T
            part = np.empty(slab.shape, dtype)
            for row in range(0, slab.shape[1], ROWS):
                part[:, row : row + ROWS] = slab[:, row : row + ROWS]
            yield part.data.cast("B")


def crc32(parts: Iterable[bytes | memoryview]) -> int:
    return reduce(lambda crc, part: isal_zlib.crc32(part, crc), parts, 0)
