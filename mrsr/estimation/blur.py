"""The blur along each axis, worked out from the scan itself by a small perceptron over `features`."""

from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from mrsr.estimation import features
from mrsr.image.acquisition import RESAMPLED, SLICE_KINDS, SMOOTH, Profile
from mrsr.image.grid import ALIKE, Grid
from mrsr.image.intensity import Normalised
from mrsr.image.orientation import Orientation
from mrsr.physics import banding
from mrsr.physics.profiles import response

WEIGHTS = Path(__file__).parents[1] / "weights" / "estimator.safetensors"
# From sharpest to softest. Truncated k-space behind a vendor's filter counts as k-space:
# the filter cannot be told from soft anatomy, so it is left in.
CANDIDATES = (
    Profile("kspace"),
    Profile("point"),
    Profile("box", 0.6),
    Profile("box", 0.8),
    Profile("box", 1.0),
    Profile("gaussian", 0.83),
    Profile("gaussian", 1.0),
    Profile("gaussian", 1.25),
)
UNBLURRED, GAUSSIANS = slice(0, 2), slice(5, None)
# Sharpening a scan that was never blurred is the one mistake that ends far below a spline.
# So until the unblurred candidates are ruled out, their chances count this many times over.
CAUTION = 4.0
SMOOTH_CHANCE = 0.35  # of a Gaussian blur, from which an axis that is not a slice axis is only interpolated
# So is one with under SHORTEST samples, and one with under SHORT unless it is clearly truncated k-space.
SHORTEST, SHORT = 14, 20
# What is bright, on the unit scale; and the most of that which is solid, in an angiogram.
BRIGHT, SOLID = 0.25, 0.1
# Below this `roughness`, an axis is smoother than any that the perceptron learnt from. Within thick slices
# a wrong guess costs the least, and across them the most.
MIN_ROUGHNESS = {"volume": 2.05, "within slices": 1.6, "across slices": 2.35}


def profiles(scan: np.ndarray, grid: Grid) -> tuple[Profile, ...]:
    """Return the profiles of least expected cost. Only a slice axis is ever taken to be blurred."""
    turn = Orientation.nearest(grid.affine)
    data, turned = Normalised.from_scan(turn.data(scan)).data, turn.grid(grid)
    data = banding.removed(data, turn.order.index(grid.slice_axis))
    # Only the voxels' proportions count, so that a mouse is judged as a person is.
    voxel = turned.voxel / turned.voxel.min() * (2 if turned.thick_axis is None else 1)
    logits = _perceptron(features.gather(data, voxel))[list(turn.inverse.order), : len(CANDIDATES)]
    roughness = np.array([features.roughness(data, axis) for axis in turn.inverse.order])
    return safe(tuple(_conclude(logits, roughness, grid, axis) for axis in range(3)), grid)


def is_sparse(scan: np.ndarray, grid: Grid) -> bool:
    """Whether all that is bright is thin, as in an angiogram. The perceptron learnt from no such scan."""
    slices = Orientation.thickest_last(grid).data(scan)
    slices = Normalised.from_scan(slices[..., :: slices.shape[2] // 12 + 1]).data
    bright = slices > BRIGHT
    solid = bright[3:-3, 3:-3] & bright[6:, 3:-3] & bright[:-6, 3:-3] & bright[3:-3, 6:] & bright[3:-3, :-6]
    return bool(solid.size and solid.sum() < SOLID * bright.sum())


def safe(guessed: tuple[Profile, ...], grid: Grid) -> tuple[Profile, ...]:
    """Leave any blur in that does not lie across slices: a smooth scan cannot be told from a blurred one."""
    instead = {"fsl": SMOOTH, "gaussian": SMOOTH, "box": RESAMPLED}
    return tuple(
        p if axis == grid.thick_axis and p.kind in SLICE_KINDS else instead.get(p.kind, p)
        for axis, p in enumerate(guessed)
    )


def _conclude(logits: np.ndarray, roughness: np.ndarray, grid: Grid, axis: int) -> Profile:
    # Axes with like voxels were acquired alike, so they pool their evidence.
    alike = np.abs(np.log(grid.voxel / grid.voxel[axis])) <= np.log(ALIKE)
    alike &= np.array(grid.shape) >= (features.MIN_SIDE if axis == grid.thick_axis else SHORTEST)
    if not alike.any():
        return Profile("box", 0.8) if axis == grid.thick_axis else SMOOTH
    place = (
        "volume"
        if grid.thick_axis is None
        else "across slices"
        if axis == grid.thick_axis
        else "within slices"
    )
    if roughness[alike].mean() < MIN_ROUGHNESS[place]:
        return SMOOTH
    pooled = logits[alike].mean(axis=0)
    chances = np.exp(pooled - np.logaddexp.reduce(pooled))
    if axis == grid.thick_axis:
        return _across_slices(chances)
    if chances[GAUSSIANS].sum() > SMOOTH_CHANCE:
        return SMOOTH
    if max(np.compress(alike, grid.shape)) < SHORT:
        return Profile("kspace") if chances[0] > 0.8 else SMOOTH
    return Profile("kspace") if chances[0] > 0.5 else RESAMPLED


def _across_slices(chances: np.ndarray) -> Profile:
    kspace, point = chances[UNBLURRED]
    ruled_out = kspace < 0.03 and point < 0.35
    chances[UNBLURRED] *= 0 if ruled_out else CAUTION
    return CANDIDATES[np.argmin(chances @ _cost())]


@cache
def _cost() -> np.ndarray:
    """The squared error in gain near the Nyquist frequency, were row the truth and column assumed."""
    gain = np.array([response(profile, (0.85,))[0] for profile in CANDIDATES])
    cost = (gain[:, None] / gain - 1) ** 2
    # Aliases that are there but not expected, or expected but not there, cost on their own.
    cost[0, 1:] += 0.05
    cost[1:, 0] += 0.1
    return cost


@cache
def _weights() -> dict[str, np.ndarray]:
    return load_file(WEIGHTS)


def _perceptron(rows: np.ndarray) -> np.ndarray:
    """Average the members of the shipped ensemble."""
    weights = _weights()
    x = np.arcsinh((rows - weights["centre"]) / weights["spread"])
    for layer in range(3):
        x = (np.maximum(x, 0) if layer else x) @ weights[f"weight{layer}"] + weights[f"bias{layer}"]
    return x.mean(axis=0)
