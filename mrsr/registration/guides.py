"""A sharp scan in another contrast, aligned to a coarse one and read on any of its grids."""

import numpy as np
from scipy import ndimage

from mrsr.image import resampling
from mrsr.image.grid import Grid
from mrsr.image.intensity import AIR, Normalised
from mrsr.image.volume import Volume
from mrsr.registration import contrasts
from mrsr.utils import parallel

ORDER = 2  # of the spline through the guide: a cubic is no truer, and takes twice as long


class AlignedGuide:
    def __init__(self, guide: Volume, scan: Volume) -> None:
        self.alignment, self.grid = contrasts.align(scan, guide, smooth=True), guide.grid
        self.coefficients = ndimage.spline_filter(
            Normalised.from_scan(guide.data).data, ORDER, output=np.float32, mode="nearest"
        )

    def on(self, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
        """The guide on a grid along the scan's axes, by one interpolation; and where it has a view."""
        found = self.alignment
        shifts = found.shift
        assert shifts is not None
        to_guide = np.linalg.solve(self.grid.affine, found.matrix)
        linear, offset = np.hsplit((to_guide @ grid.affine)[:3].astype(np.float32), [3])
        per_shift = np.float32((to_guide @ found.grid.affine)[:3, :3])
        image, seen = np.zeros(grid.shape, np.float32), np.zeros(grid.shape, bool)
        sides = np.array(self.grid.shape)[:, None]

        def sample(first: int) -> None:
            box, shape = slice(first, first + 8), (min(8, grid.shape[0] - first), *grid.shape[1:])
            slab = grid.lattice(shape, 1, (first, 0, 0))
            shift = np.stack([resampling.onto(part, found.grid, slab, "linear").ravel() for part in shifts])
            at = linear @ np.indices(shape, np.float32).reshape(3, -1)
            at += offset + first * linear[:, :1] + per_shift @ shift
            seen[box] = ((at > 0.5) & (at < sides - 1.5)).all(axis=0).reshape(shape)
            # A spline is slow, and air needs none.
            values = ndimage.map_coordinates(self.coefficients, at, order=0, mode="nearest")
            tissue = ndimage.maximum_filter(np.abs(values.reshape(shape)) > AIR / 2, 3).ravel()
            values[tissue] = ndimage.map_coordinates(
                self.coefficients, at[:, tissue], order=ORDER, prefilter=False, mode="nearest"
            )
            image[box] = values.reshape(shape)

        list(parallel.each(sample, range(0, grid.shape[0], 8)))
        return image.clip(0), seen
