"""Non-local means in 3D, with the weights of Manjón et al., "Non-local MRI upsampling"."""

from functools import partial
from itertools import product

import numpy as np

from mrsr.classical.common import GREY
from mrsr.image import kernels, separable
from mrsr.image.grid import Sampling
from mrsr.utils import parallel

SEARCH = 3  # voxels each way
SIMILAR = 0.6  # the most that two patches' means may differ, in strengths
BLOCK = 48  # voxels a side, filtered at a time


def strength(image: np.ndarray) -> np.ndarray:
    """Half the local standard deviation, smoothed."""
    return _mean(np.sqrt(np.maximum(_mean(image * image) - _mean(image) ** 2, 0))) / 2


def filtered(image: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """Non-local means of 3x3x3 patches. Voxels whose `strength` is under a grey level are left."""
    active = strength >= GREY
    corners = product(*(range(0, n, BLOCK) for n in image.shape))
    boxes = [box for corner in corners if active[box := tuple(slice(c, c + BLOCK) for c in corner)].any()]
    fields = [np.pad(x, SEARCH + 1, "symmetric") for x in (image, _mean(image), strength.clip(GREY))]
    result = image.copy()
    for box, block in zip(boxes, parallel.each(partial(_block, fields), boxes), strict=True):
        np.copyto(result[box], block, where=active[box])
    return result


def _mean(image: np.ndarray) -> np.ndarray:
    return separable.apply([kernels.box(Sampling(n, n, 0, 1), 3) for n in image.shape], image)


def _block(fields: list[np.ndarray], box: tuple[slice, ...]) -> np.ndarray:
    """Works on the block flattened, where a neighbour is an offset and every operation is contiguous."""
    margin = SEARCH + 1
    cubes = [field[tuple(slice(s.start, s.stop + 2 * margin) for s in box)] for field in fields]
    image, mean, strength = (cube.flatten() for cube in cubes)
    _, rows, columns = cubes[0].shape
    strides = np.array([rows * columns, columns, 1])
    ring = int(strides.sum())
    first, stop = margin * ring, image.size - margin * ring
    limit, falloff = SIMILAR * strength[first:stop], -1 / (2 * 27 * strength[first:stop] ** 2)
    total, weights = np.zeros((2, stop - first), np.float32)
    for offset in np.array(list(product(range(-SEARCH, SEARCH + 1), repeat=3))) @ strides:
        near = slice(first + offset, stop + offset)
        weight = np.square(image[first - ring : stop + ring] - image[near.start - ring : near.stop + ring])
        for stride in strides:
            weight = weight[: -2 * stride] + weight[stride:-stride] + weight[2 * stride :]
        weight *= falloff
        # Below e to the -30, weights would turn subnormal, which is slow.
        weight = np.exp((weight + 1).clip(-30, 0, out=weight), out=weight)
        weight *= np.abs(mean[first:stop] - mean[near]) <= limit
        weights += weight
        weight *= image[near]
        total += weight
    image[first:stop] = total / weights
    return image.reshape(cubes[0].shape)[(slice(margin, -margin),) * 3]
