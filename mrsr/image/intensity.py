"""A scan's intensity scale, robust to air and to outlying voxels; and the scan on that scale."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

# On the unit scale, tissue is brighter than this and air is darker.
AIR = 0.06
HEAD = 0.08  # figures of error are taken over what is brighter than this
# And a voxel further from zero than this is an outlier.
CEILING = 4.0
RIPPLE = 0.003  # a value no further below zero than this is an interpolator's
RINGING = 0.12  # the most of a magnitude image's dark voxels that a spline takes below zero


@dataclass(frozen=True)
class Scale:
    """The map that takes `floor` to 0 and bright tissue, `floor + span`, to 1."""

    floor: float
    span: float

    @classmethod
    def from_data(cls, data: np.ndarray) -> Scale:
        values = data.ravel(order="K")
        # A prime stride cannot lock on to a row length.
        values = np.sort(values[:: 7 if values.size > 2**23 else 1])
        top = _percentile(values[np.searchsorted(values, np.float32(0), "right") :], 99.5)
        low = _percentile(values, 0.5)
        # Noise about zero is not an offset. A background well below zero is, or a level one well above.
        level = _percentile(values, 4) - low < 0.025 * (top - low)
        floor = _percentile(values, 3) if low < -0.12 * top or (level and low > 0.08 * top) else 0.0
        floor = min(floor, 0.0) if low < 0 else floor
        tissue = values[np.searchsorted(values, np.float32(floor + 0.1 * (top - floor)), "right") :]
        span = _percentile(tissue, 99) - floor
        return cls(floor, span if span > 0 else 1.0)

    @property
    def bright(self) -> float:
        """Bright tissue's level above zero, or above a negative background: what noise is a percentage of."""
        return self.span + max(self.floor, 0)

    def to_unit(self, data: np.ndarray, order: Literal["K", "C"] = "K") -> np.ndarray:
        unit = np.subtract(data, np.float32(self.floor), order=order)
        unit /= np.float32(self.span)
        return unit

    def from_unit(self, data: np.ndarray) -> np.ndarray:
        """Undo `to_unit`, in place."""
        data *= np.float32(self.span)
        if self.floor:
            data += np.float32(self.floor)
        return data


@dataclass(frozen=True, eq=False)
class Normalised:
    """`data` is on the unit intensity scale, in C order, with no outliers.

    A filter would make an outlying voxel ring through the volume, so its `excess` is kept apart.
    """

    data: np.ndarray
    scale: Scale
    excess: np.ndarray | None

    @classmethod
    def from_scan(cls, scan: np.ndarray, scale: Scale | None = None) -> Normalised:
        """Give the whole scan's `scale` for a part of it."""
        scale = scale or Scale.from_data(scan)
        unit = scale.to_unit(scan, "C")
        tame = without_outliers(unit)
        return cls(tame, scale, None if tame is unit else unit - tame)


def is_magnitude(unit: np.ndarray) -> bool:
    """Noise about zero makes half of the air negative. Resampling a magnitude image leaves far less so."""
    if unit.min() >= 0:
        return True
    negative = np.count_nonzero(unit < -RIPPLE)
    return bool(
        negative < RINGING * (negative + np.count_nonzero((unit != 0) & (unit >= -RIPPLE) & (unit < AIR)))
    )


def without_outliers(unit: np.ndarray) -> np.ndarray:
    """Give each outlier the median of its neighbours, up to CEILING. With none, return `unit` itself."""
    if unit.min() >= -CEILING and unit.max() <= CEILING:
        return unit
    tame, places = unit.clip(-CEILING, CEILING), np.argwhere(np.abs(unit) > CEILING)
    steps = np.concatenate([np.eye(3, dtype=int), -np.eye(3, dtype=int)])
    near = [tame[tuple((places + step).clip(0, np.subtract(unit.shape, 1)).T)] for step in steps]
    tame[tuple(places.T)] = np.median(near, axis=0)
    return tame


def _percentile(ordered: np.ndarray, percent: float) -> float:
    return float(ordered[int((ordered.size - 1) * percent / 100)]) if ordered.size else 0.0
