"""A stack's pixels beside what the other stacks predict for them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from mrsr.image.field import Field, transformed, within
from mrsr.image.intensity import AIR
from mrsr.physics.stack import Placement, Stack

MOST_PIXELS = 40_000
OUTLIER = 3.0  # times the median residual: one this large has half the weight


@dataclass(frozen=True, eq=False)
class Pixels:
    """Those that alignment heeds, in order of slice."""

    points: np.ndarray  # 3, n: where the header puts them
    slices: np.ndarray
    values: np.ndarray

    @classmethod
    def from_stack(cls, stack: Stack) -> Pixels:
        """Those in or beside tissue, and the mask."""
        smooth = ndimage.gaussian_filter(stack.data, 1, axes=(0, 1))
        wanted = smooth > max(AIR, 2.5 * stack.noise)
        wanted = ndimage.maximum_filter(wanted if stack.mask is None else stack.mask > 0.5, (3, 3, 1))
        if stack.measured is not None:
            wanted &= stack.measured > 0.5
        z, x, y = np.nonzero(np.moveaxis(wanted, 2, 0))
        if len(z) > MOST_PIXELS:
            chosen = np.sort(np.random.default_rng(0).permutation(len(z))[:MOST_PIXELS])
            x, y, z = x[chosen], y[chosen], z[chosen]
        return cls(transformed(stack.grid.affine, np.array([x, y, z], np.float32)), z, stack.data[x, y, z])

    def placed(self, placement: Placement) -> np.ndarray:
        """Where they lie in the fused image."""
        ends = np.searchsorted(self.slices, np.arange(1, len(placement.poses)))
        parts = zip(placement.poses, np.split(self.points, ends, 1), strict=True)
        rigid = points = np.concatenate([transformed(pose, part) for pose, part in parts], 1)
        if placement.warp:
            for _ in range(2):
                points = rigid + placement.warp.at(points)
        return points


def measured_by(points: np.ndarray, stacks: Sequence[Stack]) -> np.ndarray:
    """Whether any of the stacks has each point `within` it, and not in its padding."""
    found = np.zeros(points.shape[1:], bool)
    for stack in stacks:
        inside = within(points, [stack.grid])
        if stack.measured is not None:
            inside &= Field(stack.measured[None], stack.grid).at(points)[0] > 0.5
        found |= inside
    return found


@dataclass(frozen=True, eq=False)
class Reference:
    """The image that the other stacks give, blurred by one stack's slice profile, and where they lie."""

    image: Field
    stacks: Sequence[Stack]
    reach: float  # of that profile, in mm


@dataclass(frozen=True, eq=False)
class Comparison:
    """At the pixels that the reference covers. Intensities are the fused image's."""

    points: np.ndarray  # 3, n
    slices: np.ndarray
    measured: np.ndarray
    predicted: np.ndarray
    gradient: np.ndarray  # 3, n: of the prediction, per mm
    weights: np.ndarray  # less for outliers
    reference: Reference

    @classmethod
    def from_pixels(cls, pixels: Pixels, placement: Placement, reference: Reference) -> Comparison:
        points = pixels.placed(placement)
        shared = measured_by(points, reference.stacks) & within(points, [reference.image.grid])
        points, slices = points[:, shared], pixels.slices[shared]
        measured = pixels.values[shared] / placement.gains[slices]
        if placement.bias:
            measured /= np.exp(placement.bias.at(points)[0])
        predicted, gradient = reference.image.with_gradient(points)
        size = np.abs(measured - predicted)
        typical = np.float32(np.median(size[::5]) if len(size) else 0) + 0.003
        weights = 1 / (1 + np.square(size / (OUTLIER * typical)))
        return cls(points, slices, measured, predicted, gradient, weights, reference)

    @property
    def inner(self) -> np.ndarray:
        """Which pixels lie so far within the reference that it holds their slice's whole thickness."""
        return within(self.points, [stack.grid for stack in self.reference.stacks], self.reference.reach)

    @property
    def residual(self) -> np.ndarray:
        return self.measured - self.predicted

    def per_slice(self, values: np.ndarray, count: int) -> np.ndarray:
        return np.bincount(self.slices, values, count)
