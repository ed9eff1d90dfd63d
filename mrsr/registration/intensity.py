"""A stack's gain and bias against a reference, and how well it and each of its slices agree with that."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from mrsr.image.field import Field, pooled, transformed, within
from mrsr.image.grid import Grid
from mrsr.physics.stack import Placement, Stack
from mrsr.registration.comparison import Comparison

NEAR, FAR, FAR_SHARE = 3.5, 8.0, 0.03  # the bias is pooled by two Gaussians, in its own voxels
DROPOUT = (0.25, 0.45)  # the log of a slice's gain at which its weight begins to fall, and is zero
MISFIT = (2.5, 5.0)  # the same for its squared error over that of the slices around
# A small bright lesion must not get its slice rejected, so a pixel counts for no more than this level, and
# than this many times its usual squared error.
BRIGHT, WORST = 1.5, 20
INVERTED = 3  # times that a negative correlation counts: movement blurs detail, but seldom inverts it
DARK = 2  # the percentile that stands for the darkest part of what two stacks share


def levelled(stack: Stack, first: Stack, sign: int) -> tuple[Stack, float]:
    """Return `stack`, times `sign`, with the levels that `first` has where both lie; and the factor used.

    It is for signed stacks, whose sign and zero each depend on what it covers. No gain mends that.
    Their means and dark ends hardly depend on movement, so the headers' positions serve.
    """
    pair, sigma = (first, stack), max(first.thickness, stack.thickness) / 2
    coarse = stack.grid.with_voxel(sigma)
    points = transformed(coarse.affine, np.indices(coarse.shape, np.float32).reshape(3, -1))
    points = points[:, within(points, [first.grid]) & within(points, [stack.grid])]
    (target, blank), (own, own_blank) = (
        Field(
            ndimage.gaussian_filter(np.stack([s.data, s.data == 0]), (0, *sigma / s.grid.voxel)), s.grid
        ).at(points)
        for s in pair
    )
    shared = blank + own_blank < 0.05
    target, own = target[shared], sign * own[shared]
    if not (shared.any() and np.ptp(target) and np.ptp(own)):
        return stack, 1.0
    dark, own_dark = (float(np.percentile(values, DARK)) for values in (target, own))
    factor = float((target.mean() - dark) / (own.mean() - own_dark))
    data = np.where(stack.data == 0, 0, (sign * stack.data - own_dark) * factor + dark)
    return replace(stack, data=data), factor


def with_bias(placement: Placement, comparison: Comparison, lattice: Grid) -> Placement:
    """The ratio of two local means, which unlike a regression is blind to a difference in blur."""
    weights = np.sqrt(comparison.weights) * placement.weights[comparison.slices]
    terms = np.stack([comparison.measured, comparison.predicted]).clip(0) * weights
    overall = (terms.sum(axis=1) + 1e-6)[:, None, None, None]
    sums = sum(
        share * pooled(terms, comparison.points, lattice, s) for s, share in ((NEAR, 1), (FAR, FAR_SHARE))
    )
    measured, predicted = sums + 1e-3 * overall / np.prod(lattice.shape)
    current = placement.bias.values if placement.bias else 0
    return replace(
        placement, bias=Field((current + np.log(measured / predicted)[None]).astype(np.float32), lattice)
    )


def with_slice_weights(placement: Placement, comparison: Comparison) -> Placement:
    """Find each slice's gain beside its neighbours', and reject those that lost signal or fit badly."""
    count = len(placement.gains)
    measured, predicted = (
        comparison.per_slice(v.clip(0, BRIGHT), count) for v in (comparison.measured, comparison.predicted)
    )
    # Slices that share little anatomy with the reference are taken on trust.
    trust = 0.03 * np.percentile(predicted, 90) + 1e-6
    gains = np.log((measured * placement.gains + trust) / (predicted + trust))
    usual = predicted * (np.abs(gains - np.median(gains[comparison.slices])) < DROPOUT[0]) + 1e-3 * trust
    trend = ndimage.gaussian_filter1d(gains * usual, 2) / ndimage.gaussian_filter1d(usual, 2)
    gains -= trend * predicted / (predicted + trust)

    # Edges are predicted less well than flat tissue, whatever the slice.
    edges, inner = np.square(comparison.gradient).sum(axis=0), comparison.inner
    expected = comparison.per_slice((edges + edges.mean()) * inner, count) + 1e-9
    rescaled = comparison.measured * (placement.gains / np.exp(gains))[comparison.slices]
    squares = np.square(rescaled - comparison.predicted) * inner
    typical = np.median((comparison.per_slice(squares, count) / expected)[comparison.slices]) + 1e-9
    usual_edges = edges.clip(max=np.percentile(edges, 90))
    most = WORST * typical * (usual_edges + usual_edges.mean())
    errors = comparison.per_slice(np.minimum(squares, most), count)
    prior = 0.1 * np.percentile(expected, 90)
    misfit = (errors / typical + prior) / (expected + prior)
    misfit /= ndimage.median_filter(misfit, 7, mode="mirror").clip(1)
    weights = np.interp(np.abs(gains), DROPOUT, (1, 0)) * np.interp(misfit, MISFIT, (1, 0))
    return replace(placement, gains=np.exp(gains).astype(np.float32), weights=weights.astype(np.float32))


def correlation(images: Field, points: np.ndarray, lattice: Grid) -> float:
    """The correlation of two `images` within a voxel of the `lattice`, around the typical one of the points.

    Two people's heads have one outline, so a correlation over the whole of them is high.
    """
    a, b = images.at(points)
    terms = np.stack([np.ones_like(a), a, b, a * a, b * b, a * b])
    count, *sums = pooled(terms, points, lattice, 0.5).astype(float)
    a, b, aa, bb, ab = (s[count > 0.1 * count.max()] / count[count > 0.1 * count.max()] for s in sums)
    spread = np.sqrt((aa - a * a).clip(1e-9) * (bb - b * b).clip(1e-9))
    local = (ab - a * b) / spread
    # By the root, so that neither flat places, which hold only noise, nor the outline decides.
    return max(float(np.average(np.minimum(local, INVERTED * local), weights=np.sqrt(spread))), 0.0)
