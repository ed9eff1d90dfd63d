"""What the three solvers do alike, so that they differ only in their priors."""

import numpy as np

from mrsr.classical import patch_pca
from mrsr.physics import banding
from mrsr.physics.operators import SeparableOperator

GREY = 1 / 190  # a level of the papers' 0 to 255 scale, on the unit one


def prepared(scan: np.ndarray, operator: SeparableOperator) -> np.ndarray:
    """The scan without banding and, if it is noisy, after `patch_pca`."""
    if operator.slice_axis is not None:
        scan = banding.removed(scan, operator.slice_axis)
    if operator.noise:
        scan = patch_pca.gated(scan, operator.noise, rician=scan.min() >= 0)[0]
    return scan


def back_projected(image: np.ndarray, scan: np.ndarray, operator: SeparableOperator) -> np.ndarray:
    """Add what the scan holds and the image lacks. The inverse does in one step what Aᵀ does in many."""
    return image + operator.wiener(scan - operator.forward(image))
