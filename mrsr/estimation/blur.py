"""The acquisition, worked out from the scan itself by a small perceptron over `features`."""

from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from mrsr.estimation import features
from mrsr.image.acquisition import AcquisitionParameters, Origin, Profile
from mrsr.image.grid import ALIKE, Grid
from mrsr.image.normalisation import Normalised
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
# Up to this many mm, a blurred scan cannot be told from a soft one, and a spline loses little.
FINE_VOXEL = 1.55


def parameters(scan: np.ndarray, grid: Grid) -> AcquisitionParameters:
    """Return the profiles of least expected cost, and the noise."""
    turn = Orientation.nearest(grid.affine)
    normalised = Normalised.from_scan(turn.data(scan))
    data, turned = normalised.data, turn.grid(grid)
    if turned.thick_axis is not None:
        data = banding.removed(data, turned.thick_axis)
    outputs = _perceptron(features.gather(data, turned.voxel))
    return _conclude(outputs[list(turn.inverse.order)], grid, normalised.scale.span)


def _conclude(outputs: np.ndarray, grid: Grid, span: float) -> AcquisitionParameters:
    """Decide from a row an axis: the candidates' logits, the logit of noise, and the log of its level."""
    profiles = []
    for axis in range(3):
        thick = axis == grid.thick_axis
        # Axes with like voxels were acquired alike, so they pool their evidence.
        alike = np.abs(np.log(grid.voxel / grid.voxel[axis])) <= np.log(ALIKE)
        profile = _choose(outputs[alike, : len(CANDIDATES)].mean(axis=0), grid.voxel[axis], thick)
        if grid.shape[axis] < features.MIN_SIDE:
            profile = Profile("box", 0.8) if thick else Profile("kspace")
        elif profile.kind == "gaussian" and not thick:
            profile = Profile("fsl")  # by far the commonest Gaussian that blurs several axes
        profiles.append(profile)
    noisy, level = outputs[:, len(CANDIDATES) :].mean(axis=0)
    noise = float(np.exp(min(level, -1.0))) if noisy > 0 else 0.0
    return AcquisitionParameters(tuple(profiles), noise * span, Origin.VOXELS)


def _choose(logits: np.ndarray, voxel: float, thick: bool) -> Profile:
    if voxel <= FINE_VOXEL:
        return CANDIDATES[np.argmax(logits[UNBLURRED])]
    chances = np.exp(logits - np.logaddexp.reduce(logits))
    kspace, point = chances[UNBLURRED]
    # Soft anatomy sampled at points looks like a box, so it takes slices or a wider blur to rule that out.
    ruled_out = kspace < 0.03 and point < (0.35 if thick else 0.1 + 0.4 * chances[GAUSSIANS].sum())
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
