"""Masks and label maps on another grid: no new value, smooth outlines, and every region's volume kept."""

from dataclasses import replace
from functools import partial

import numpy as np

from mrsr.image import contest, kernels, output_grid, resampling, separable
from mrsr.image.grid import Grid
from mrsr.image.provenance import Provenance
from mrsr.image.volume import Volume

MAX_LABEL = 2**24  # float32 holds every integer up to here
SLOPE_ERROR = 0.25
COPIES = 14  # of the output, held at once
SMOOTHING = 0.5  # the sigma by which outlines are rounded, in the source's longest voxel side
CERTAIN = 0.8  # a voxel this near to the centres of a region's own stays in it


def are_whole(values: np.ndarray) -> bool:
    """Whether they are whole numbers, but for the error that storing a few of them with a slope leaves."""
    error = np.abs(values - np.round(values)).max(initial=0)
    if error > SLOPE_ERROR or np.abs(values).max(initial=0) > MAX_LABEL:
        return False
    distinct = np.unique(values) if error else np.zeros(0)
    return len(distinct) == len(np.unique(np.round(distinct))) and not (
        len(distinct) and np.abs(distinct).max() < 0.5
    )


def onto(volume: Volume, target: Grid, provenance: Provenance) -> Volume:
    """The result has the narrowest of the usual integer types that holds the labels."""
    if are_whole(volume.data):
        whole = np.round(volume.data)
        kind = next(
            k
            for k in (np.uint8, np.int16, np.int32)
            if np.iinfo(k).min <= whole.min() and whole.max() <= np.iinfo(k).max
        )
        volume = replace(volume, data=whole.astype(kind))
    resample = (
        np.asarray if target.matches(volume.grid) else partial(_resampled, source=volume.grid, target=target)
    )
    return volume.map(resample, target, replace(provenance, model=None, weights=None))


def _resampled(labels: np.ndarray, source: Grid, target: Grid) -> np.ndarray:
    """Each connected region takes as many voxels as its volume needs, those deepest within it first.

    A voxel that two labels claim, or that none does amid the labels, goes by a `contest`.
    """
    from scipy import ndimage

    values, index = np.unique(labels, return_inverse=True)
    # Samples further apart than the voxels would miss small regions.
    widths = np.linalg.norm(target.indices_in(source)[:3, :3], axis=1)
    antialias = 0.45 * np.sqrt(np.maximum(np.round(widths, 2) ** 2 - 1, 0))
    rounding = np.maximum(SMOOTHING * source.voxel.max() / source.voxel, antialias)
    margin = np.ceil(2 * rounding + 2).astype(int)

    # Outside the field of view lies zero or, in a map that has none, its commonest label.
    outside = 0 if 0 in values else values[np.argmax(np.bincount(index.ravel()))]
    claims = {}
    for value, bounds in zip(values, ndimage.find_objects(index.reshape(labels.shape) + 1), strict=True):
        if value == outside:
            continue
        box, near = output_grid.part(
            source, [b.start for b in bounds] - margin, [b.stop for b in bounds] + margin
        )
        low, high = near.outline.extent_in(target)
        if (high < 0).any() or (low > np.subtract(target.shape, 1)).any():
            continue
        there, points = output_grid.part(target, np.floor(low), np.ceil(high) + 1)
        claim = _claim(labels[box] == value, near, points, antialias, rounding)
        places = np.nonzero(claim > -np.inf)
        shifted = [along + part.start for along, part in zip(places, there, strict=True)]
        claims[value] = contest.Claim(np.ravel_multi_index(shifted, target.shape), claim[places])
    enclosed = resampling.onto((labels != outside).astype(np.float32), source, target, "linear") > 0.999
    winners = contest.settled(list(claims.values()), enclosed.ravel())
    return np.array([outside, *claims], labels.dtype)[winners].reshape(target.shape)


def _claim(
    inside: np.ndarray, source: Grid, target: Grid, antialias: np.ndarray, rounding: np.ndarray
) -> np.ndarray:
    """One label's claim on each voxel: zero or more within its volume, less beside it, else -inf."""
    from scipy import ndimage

    def smoothed(sigmas: np.ndarray) -> np.ndarray:
        blurs = [kernels.smoothing(n, s) if s else None for n, s in zip(inside.shape, sigmas, strict=True)]
        return resampling.onto(separable.apply(blurs, inside.astype(np.float32)), source, target, "linear")

    share = smoothed(antialias)
    reached = np.nonzero(share > 1e-4)
    mapping = target.indices_in(source)
    at = mapping[:3, :3] @ reached + mapping[:3, 3:]
    in_view = (
        np.abs(at - (np.array(inside.shape)[:, None] - 1) / 2) <= np.array(inside.shape)[:, None] / 2
    ).all(axis=0)
    reached, nearest = tuple(axis[in_view] for axis in reached), np.round(at[:, in_view]).astype(int)
    share = share[reached]
    depth = share + 1.5 * smoothed(rounding)[reached] + 3 * (share > CERTAIN)

    regions = ndimage.label(inside, np.ones((3, 3, 3)))[0]
    regions = np.where(
        inside, regions, ndimage.maximum_filter(regions, 2 * np.ceil(2 * antialias).astype(int) + 3)
    )
    region = regions[tuple(nearest.clip(0, np.subtract(inside.shape, 1)[:, None]))]

    order = np.lexsort((-depth, region))
    sizes = np.bincount(region)
    firsts = np.cumsum(sizes) - sizes
    # Rounding the running total keeps the label's volume even if all its regions are under a voxel.
    quotas = np.diff(np.round(np.cumsum(np.bincount(region, share))), prepend=0).astype(int)
    depth, region = depth[order], region[order]
    taken = np.arange(len(order)) < (firsts + quotas)[region]
    level = depth[(firsts + np.maximum(quotas, 1) - 1).clip(max=len(order) - 1)[region]]
    claim = np.full(target.shape, -np.inf, np.float32)
    claim[tuple(axis[order] for axis in reached)] = depth - level - 1e-6 * ~taken
    return claim
