"""A scan as every method sees it, whatever its units and axis order."""

from dataclasses import dataclass

import numpy as np

from mrsr.image.intensity import Scale, without_outliers


@dataclass(frozen=True, eq=False)
class Normalised:
    """`data` is on the unit intensity scale, in C order, with no outliers.

    A filter would make an outlying voxel ring through the volume, so its `excess` is kept apart.
    """

    data: np.ndarray
    scale: Scale
    excess: np.ndarray | None

    @classmethod
    def from_scan(cls, scan: np.ndarray, scale: Scale | None = None) -> "Normalised":
        """Give the whole scan's `scale` for a part of it."""
        scale = scale or Scale.from_data(scan)
        unit = scale.to_unit(scan, "C")
        tame = without_outliers(unit)
        return cls(tame, scale, None if tame is unit else unit - tame)
