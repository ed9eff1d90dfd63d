"""How far each stack was moved, in a few numbers."""

from dataclasses import replace
from typing import Any

import numpy as np

from mrsr.image.field import transformed
from mrsr.physics.stack import Placement
from mrsr.registration.comparison import Pixels

REJECTED = 0.5  # a slice with less weight than this is reported


def row(placement: Placement, pixels: Pixels, agreement: float) -> dict[str, Any]:
    """The shift is that of the anatomy's centre. The other lengths are root mean squares over it."""
    whole = transformed(placement.pose, pixels.points)
    sliced, warped = pixels.placed(replace(placement, warp=None)), pixels.placed(placement)

    def apart(a: np.ndarray, b: np.ndarray) -> float:
        return round(float(np.sqrt(np.square(a - b).sum(axis=0).mean())), 2)

    return {
        "shift_mm": round(float(np.linalg.norm((whole - pixels.points).mean(axis=1))), 2),
        "rotation_degrees": round(placement.degrees, 2),
        "slice_motion_mm": apart(sliced, whole),
        "warp_mm": apart(warped, sliced),
        "rejected_slices": np.flatnonzero(placement.weights < REJECTED).tolist(),
        "agreement": round(agreement, 3),
        "gain": float(np.exp(np.median(placement.bias.at(warped)))) if placement.bias else 1.0,
    }
