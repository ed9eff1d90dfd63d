"""The noise in a scan, as a smooth map: the one estimate that `denoise`, `infer` and `info` share.

A perceptron reads the `noise_features` of each block of voxels, and what it read in the blocks around.
It says how strong the noise is there, and how sure it is, since anatomy hides noise. The map is the
weighted local mean of those answers. It is trained as a part of the denoiser, on torch tensors, and runs
on numpy arrays too, so that a command without a network needs no torch.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np

from mrsr import registry
from mrsr.estimation import noise_features, wild_air, zero_filling
from mrsr.estimation.noise_features import BLOCK, CELL
from mrsr.image import kernels
from mrsr.image.grid import Grid
from mrsr.image.intensity import AIR, Normalised
from mrsr.image.orientation import Orientation
from mrsr.image.separable import SeparableMap
from mrsr.io import checkpoint_metadata

# The local mean is two Gaussians, in blocks. The wide one decides only where all nearby are unsure.
NEAR, FAR, FAR_SHARE = 1.5, 6.0, 0.15
MIN_SIDE = 2 * BLOCK  # a shorter axis is mirrored
SLAB = 2  # layers of blocks that are read at once
BELOW_CLIFF = 0.9  # the share of a zero-filled scan's band that lies clear of its rounded end
PREFIX = "gauge."  # of the perceptron's tensors in a denoiser's checkpoint


@dataclass(frozen=True)
class Reading:
    """What the perceptron says of each block, as (batch, x, y, z); and of each whole scan."""

    levels: Any  # the log of the noise
    log_errors: Any  # the log of that level's likely error
    usable: Any  # the block's weight: little in air, none in a mask
    pooled: Any  # the smooth map of `levels`
    roughnesses: Any  # batch, 6: of the noise along each axis, then of the anatomy


def level(scan: np.ndarray, grid: Grid) -> float:
    """The noise's standard deviation in tissue, in the scan's units."""
    normalised = Normalised.from_scan(readable(Orientation.thickest_last(grid).data(scan)))
    return min(_typical(normalised.data), ceiling(normalised.data)) * normalised.scale.span


def readable(slices: np.ndarray) -> np.ndarray:
    """The scan without what would mislead the perceptron; or itself. Slices lie across the last axis.

    A block with a blank slice through its tissue seems free of noise, so a slice nearby stands in for that.
    """
    slices = wild_air.zeroed(slices)
    counts = np.count_nonzero(slices[::2, ::2], axis=(0, 1))
    (full,), order = np.nonzero(2 * counts > counts.max()), np.arange(len(counts))
    blank = (counts == 0) & np.isin(order, np.add.outer(full, (-2, -1, 1, 2)))
    if 4 * BLOCK * blank.sum() < len(blank):  # most blocks are clear of them
        return slices
    # Not its neighbour, which would make the noise seem smooth across slices.
    order[blank] = full[(np.searchsorted(full, order[blank]) + CELL) % len(full)]
    return slices.take(order, 2)


def ceiling(unit: np.ndarray) -> float:
    """The most that the noise in tissue can be, whatever the perceptron reads in the scan as it is stored."""
    return min(_in_flat_tissue(unit), _in_measured_band(unit))


def _typical(unit: np.ndarray) -> float:
    if min(unit.shape) < MIN_SIDE:
        unit = np.pad(unit, [(0, max(MIN_SIDE - side, 0)) for side in unit.shape], "symmetric")
    blocks = noise_features.whole_blocks(unit[None, None])
    return float(typical(read(blocks, _shipped(), np).pooled, blocks, np)[0])


def _in_measured_band(unit: np.ndarray) -> float:
    """Zero-filling makes noise as smooth as anatomy. On the scanner's own matrix it is white again."""
    bands = zero_filling.bands(unit)
    if min(bands) == 1:
        return np.inf

    pairs = zip(unit.shape, bands, strict=True)
    matrices = [
        kernels.reduction(n, round(n * band * BELOW_CLIFF)) if band < 1 else None for n, band in pairs
    ]
    # The estimator knows a mask by its zeros, which the reduction would fill with ripples.
    nearest = (np.arange(n) if m is None else m.argmax(1) for n, m in zip(unit.shape, matrices, strict=True))
    return _typical(SeparableMap(matrices)(unit) * (unit[np.ix_(*nearest)] != 0))


def _in_flat_tissue(unit: np.ndarray) -> float:
    """About twice the noise, from the flattest tissue. In a small phantom, edges can pass for noise."""
    if min(unit.shape) < 3:
        return np.inf
    cube = unit[::2, ::2, ::2]
    corners = cube[1:, 1:, 1:], cube[:-1, :-1, :-1]
    # Clipped tissue is flat too.
    tissue = (np.minimum(*corners) > AIR) & (np.maximum(*corners) < cube.max())
    mixed = np.diff(np.diff(np.diff(cube, axis=0), axis=1), axis=2)[tissue]
    return 3 * float(np.quantile(np.abs(mixed), 0.2)) if mixed.any() else np.inf


def read(scan: Any, weights: Mapping[str, Any], xp: Any) -> Reading:
    """`scan` is (batch, 1, x, y, z), on the unit intensity scale, in whole blocks. `xp` is its library."""

    def layer(name: str, x: Any) -> Any:
        rows = x.reshape(-1, x.shape[-1]) @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]
        return rows.reshape(*x.shape[:-1], -1)

    def silu(x: Any) -> Any:
        return x * (0.5 + 0.5 * xp.tanh(0.5 * x))

    def bounded(x: Any) -> Any:
        return 2.5 * xp.tanh(x / 2.5)

    def alone(sizes: Any, filled: Any) -> tuple[Any, ...]:
        brightness, mean = xp.exp(sizes[..., :1]) / CELL**1.5, sizes[..., : CELL**3].mean(-1)[..., None]
        inputs = xp.concatenate([sizes - mean, mean / 2 + 2, brightness, filled[..., None]], -1)
        hidden = silu(layer("alone.2", silu(layer("alone.0", inputs))))
        return hidden, layer("share", hidden), brightness, mean, filled**4

    def informed(slab: slice) -> tuple[Any]:
        return (layer("answer.2", silu(layer("answer.0", hidden[:, slab] + layer("hear", heard[:, slab])))),)

    # A hidden layer is a fifth of the scan's size, so only one is ever whole.
    length, top = scan.shape[2] // BLOCK, xp.amax(scan, (1, 2, 3, 4))
    hidden, message, brightness, mean, whole = _by_slabs(
        lambda slab: alone(*noise_features.measure(scan, slab, top, xp)), length, xp
    )
    message = xp.moveaxis(message, -1, 1)
    heard = xp.moveaxis(_around(message[:, 1:], xp.exp(bounded(message[:, :1])) * whole[:, None]), 1, -1)
    (answer,) = _by_slabs(informed, length, xp)
    levels, log_errors = mean[..., 0] + answer[..., 0], -1.3 - bounded(answer[..., 1])
    # Air counts for little: scanners suppress its noise, and a magnitude narrows it.
    tissue = brightness[..., 0] / (2 * xp.exp(levels if xp is np else levels.detach())).clip(min=AIR) - 1
    usable = whole * (0.01 + tissue.clip(0, 1))
    shares = xp.exp(bounded(answer[..., 2:4, None])) * usable[..., None, None] + 1e-9
    roughnesses = (shares * answer[..., 4:].reshape(*levels.shape, 2, 3)).sum((1, 2, 3)) / shares.sum(
        (1, 2, 3)
    )
    pooled = _around(levels, usable * xp.exp(-2 * log_errors))
    return Reading(levels, log_errors, usable, pooled, roughnesses.reshape(-1, 6))


def typical(levels: Any, scan: Any, xp: Any) -> Any:
    """Each scan's median noise over the blocks that are brighter than the average one."""
    brightness = scan[:, 0, CELL::BLOCK, CELL::BLOCK, CELL::BLOCK].reshape(len(scan), -1)
    bright = brightness >= xp.minimum(brightness.mean(1), xp.amax(brightness, 1))[:, None]
    return xp.exp(xp.nanquantile(xp.where(bright, levels.reshape(bright.shape), xp.nan), 0.5, 1))


def _by_slabs(function: Callable[[slice], Sequence[Any]], length: int, xp: Any) -> list[Any]:
    """Its results, joined along the second axis. Slabs kept till the end would fragment the heap."""
    joined: list[Any] = []
    for first in range(0, length, SLAB):
        parts = function(slab := slice(first, first + SLAB))
        joined = joined or [
            xp.empty((len(p), length, *p.shape[2:]), dtype=p.dtype, device=p.device) for p in parts
        ]
        for whole, part in zip(joined, parts, strict=True):
            whole[:, slab] = part
    return joined


def _around(values: Any, weights: Any) -> Any:
    """The weighted local mean."""
    near, far = (_smoothing(tuple(values.shape[-3:]), sigma) for sigma in (NEAR, FAR))
    weights = weights + 1e-9
    total, weight = (near(x) + FAR_SHARE * far(x) for x in (weights * values, weights))
    return total / weight


@lru_cache(8)
def _smoothing(shape: tuple[int, ...], sigma: float) -> SeparableMap:
    return SeparableMap([kernels.smoothing(side, sigma) for side in shape])


@cache
def _shipped() -> dict[str, np.ndarray]:
    with checkpoint_metadata.opened(registry.locate(registry.DENOISER), "numpy") as (_, handle):
        names = (name for name in handle.keys() if name.startswith(PREFIX))  # noqa: SIM118
        return {name.removeprefix(PREFIX): handle.get_tensor(name) for name in names}
