"""A guide redrawn in a scan's contrast."""

from itertools import pairwise

import numpy as np

from mrsr.image import kernels, resampling, separable, shading
from mrsr.image.grid import Grid
from mrsr.physics.operators import SeparableOperator

# The translation is piecewise linear, since fluid, grey and white matter need not keep their order. It has a
# part for the guide under each of these Gaussians, in voxels, and one for the guide without its shading.
BLURS, SHADING = (0.4, 2.0), 5.0
PIECES, TOP = (10, 5, 10), 1.2  # of each part, and where the last ends
TABLE = 4096  # entries
RIDGE = 1e-5  # of the fit, for each of the scan's voxels
EDGES = 1.6  # the sigma below which detail counts most in it
FITTED, STRIP = 3_000_000, 12  # voxels that suffice for the fit, and the rows in a strip
KNOTS = [np.linspace(0, TOP, count + 1, dtype=np.float32) for count in PIECES]


class Translation:
    """The function of the guide whose thick slices best match the scan's, above all at their edges.

    `image` is its value for the guide that it was fitted to.
    """

    def __init__(self, guide: np.ndarray, scan: np.ndarray, operator: SeparableOperator) -> None:
        self.grid = operator.fine
        # A large scan is fitted on strips of it, laid side by side. Their seams are alike in both images.
        every = 1 if 0 in operator.sampled_axes else max(round(guide.size / FITTED), 1)
        rows = slice(None) if every == 1 else np.arange(len(scan)) // STRIP % every == 0
        scan = scan[rows]
        blur = within_slices(operator.coarse.lattice(scan.shape, 1, 0), EDGES)

        def edges(slices: np.ndarray) -> np.ndarray:
            values = (slices - np.float32(0.9) * blur(slices)).ravel()
            return values - values.mean()

        parts = self._parts(guide)
        design = np.stack(
            [
                edges(operator.forward(part.clip(*ends)))
                for part, knots in zip((part[rows] for part in parts), KNOTS, strict=True)
                for ends in pairwise(knots)
            ]
        )
        slopes = np.linalg.solve(
            design @ design.T + RIDGE * scan.size * np.eye(len(design)), design @ edges(scan)
        )
        # A table is several times quicker than interpolating at every voxel.
        entries = np.linspace(0, TOP, TABLE)
        self.tables = [
            np.interp(entries, knots, np.r_[0, np.cumsum(own * np.diff(knots))]).astype(np.float32)
            for knots, own in zip(KNOTS, np.split(slopes, np.cumsum(PIECES)[:-1]), strict=True)
        ]
        self.image = self._looked_up(parts)

    def __call__(self, guide: np.ndarray) -> np.ndarray:
        return self._looked_up(self._parts(guide))

    def _parts(self, guide: np.ndarray) -> list[np.ndarray]:
        parts = [resampling.blurred(guide, sigma) for sigma in BLURS]
        return [*parts, shading.removed(parts[0], self.grid, SHADING * self.grid.voxel.min())]

    def _looked_up(self, parts: list[np.ndarray]) -> np.ndarray:
        image = np.zeros_like(parts[0])
        for part, table in zip(parts, self.tables, strict=True):
            image += table[(part.clip(0, TOP) * ((TABLE - 1) / TOP) + 0.5).astype(np.uint16)]
        return image


def within_slices(grid: Grid, sigma: float) -> separable.SeparableMap:
    """A Gaussian of `sigma` pixels within each slice, if there are slices."""
    return separable.SeparableMap(
        [
            None if axis == grid.thick_axis else kernels.smoothing(n, sigma)
            for axis, n in enumerate(grid.shape)
        ]
    )
