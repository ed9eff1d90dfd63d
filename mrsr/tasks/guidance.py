"""Detail between a scan's slices, borrowed from a sharp scan of the same person in another contrast.

The guide is translated into the scan's contrast, put through the scan's acquisition, and restored as the scan
is. What it loses on the way is what the scan has lost too, as far as a local regression between their thick
slices bears that out. Where the scan does not follow the guide there is no slope, and nothing is added.
Nor is anything added that the scanner would have measured.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy import ndimage

from mrsr.estimation.content import Content
from mrsr.image import kernels, resampling, separable
from mrsr.image.grid import Grid
from mrsr.image.intensity import AIR, Normalised
from mrsr.image.volume import Volume
from mrsr.physics.inverse_problem import Solver
from mrsr.physics.operators import SeparableOperator
from mrsr.registration import contrasts
from mrsr.utils import parallel
from mrsr.utils.errors import InputError, concerning

# The translation is piecewise linear, since fluid, grey and white matter need not keep their order. It has a
# part for the guide under each of these Gaussians, in voxels, with this many pieces up to TOP.
PIECES, TOP = {0.4: 10, 0.9: 6, 2.0: 5}, 1.2
RIDGE = 1e-5  # of that fit, for each of the scan's voxels
DETAIL, WINDOWS = 0.8, (10.0, 2.5)  # the sigmas, in voxels, of fine detail and of the local regressions
SHRINKAGE = 0.7  # in the guide's typical power, towards the wider window's slope
SPOT = 2.5  # the sigma of the small structure that the scan must bear out
BENEFIT = 0.2  # of the doubt, in that structure's typical power
MIN_SHARPER = 1.4  # times finer than the scan, along its slice axis
SHARE = 0.9  # of the borrowed detail that is true of the scan


class Guide:
    """Aligns a sharp `guide` to one scan. `name` is for messages."""

    def __init__(self, guide: Volume, name: str, scan: Volume) -> None:
        with concerning(f"its guide {name}"):
            content = Content.from_volume(guide)
            content.check_intensities(labels_too=True)
            if guide.data.ndim > 3:
                raise InputError("it is a series; give one volume")
            across = scan.grid.affine[:3, scan.grid.slice_axis]
            if np.linalg.norm(np.linalg.solve(guide.grid.affine[:3, :3], across)) < MIN_SHARPER:
                raise InputError(
                    "it is no sharper than the scan across the slices; give a finer one, or none"
                )
            guide = content.standard()
            self.alignment = contrasts.align(scan, guide, smooth=True)
        self.grid = guide.grid
        self.coefficients = ndimage.spline_filter(
            Normalised.from_scan(guide.data).data, output=np.float32, mode="nearest"
        )

    def detail(self, scan: np.ndarray, operator: SeparableOperator, solver: Solver) -> np.ndarray:
        """What to add to `solver`'s result for the scan."""
        sharp, seen = self._on(operator.fine)
        sharp, operator = _translated(sharp, scan, operator), replace(operator, noise=0.0)
        slices = operator.forward(sharp)
        slope = _slope(slices, scan, operator)
        slope *= _borne_out(slices, scan, operator.coarse, slope) ** 2
        lost = (
            (sharp - solver(slices, operator))
            * resampling.onto(slope, operator.coarse, operator.fine, "linear")
            * seen
        )
        return np.float32(SHARE) * (lost - operator.wiener(operator.forward(lost)))

    def _on(self, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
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
            # A cubic spline is slow, and air needs none.
            values = ndimage.map_coordinates(self.coefficients, at, order=0, mode="nearest")
            tissue = ndimage.maximum_filter(np.abs(values.reshape(shape)) > AIR / 2, 3).ravel()
            values[tissue] = ndimage.map_coordinates(
                self.coefficients, at[:, tissue], prefilter=False, mode="nearest"
            )
            image[box] = values.reshape(shape)

        list(parallel.each(sample, range(0, grid.shape[0], 8)))
        return image.clip(0), seen


def _translated(guide: np.ndarray, scan: np.ndarray, operator: SeparableOperator) -> np.ndarray:
    """The function of the guide whose thick slices best match the scan's, above all at their edges."""
    knots = [np.linspace(0, TOP, count + 1, dtype=np.float32) for count in PIECES.values()]
    blurred = [separable.apply([kernels.smoothing(n, sigma) for n in guide.shape], guide) for sigma in PIECES]

    def edges(slices: np.ndarray) -> np.ndarray:
        values = (slices - np.float32(0.9) * _smoothed(slices, operator.coarse, 2 * DETAIL)).ravel()
        return values - values.mean()

    design = np.stack(
        [
            edges(operator.forward(x.clip(*ends)))
            for x, k in zip(blurred, knots, strict=True)
            for ends in pairwise(k)
        ]
    )
    slopes = np.linalg.solve(
        design @ design.T + RIDGE * scan.size * np.eye(len(design)), design @ edges(scan)
    )
    image = np.zeros_like(guide)
    for x, k, part in zip(blurred, knots, np.split(slopes, np.cumsum([*PIECES.values()])[:-1]), strict=True):
        image += np.interp(x, k, np.r_[0, np.cumsum(part * np.diff(k))])
    low, high = np.percentile(image[::3, ::3, ::3], [1, 99]).tolist()
    return ((image - low) / max(high - low, AIR)).clip(0)


def _slope(guide: np.ndarray, scan: np.ndarray, operator: SeparableOperator) -> np.ndarray:
    """Regress the scan's fine detail on the guide's, place by place."""
    grid, voxel = operator.coarse, operator.fine.voxel.min()
    tissue, slope = scan > 2 * AIR, np.zeros_like(scan)
    guide, scan = (x - _smoothed(x, grid, DETAIL) for x in (guide, scan))
    for window, share in zip(WINDOWS, (0.1, 1), strict=True):
        pool = resampling.pooling(grid, grid, window * voxel)
        power = pool(guide * guide)
        ridge = _ridge(power, tissue, share * SHRINKAGE)
        slope = (pool(guide * scan) + ridge * slope) / (power + ridge)
    return slope


def _borne_out(guide: np.ndarray, scan: np.ndarray, grid: Grid, slope: np.ndarray) -> np.ndarray:
    """How much of the small structure that the guide predicts the scan shows too, from 0 to 1."""
    tissue = scan > 2 * AIR
    guide, scan = (x - _smoothed(x, grid, SPOT) for x in (guide, scan))
    predicted = slope * guide
    power = _smoothed(predicted * predicted, grid, 1.0)
    ridge = _ridge(power, tissue, BENEFIT)
    share = ((_smoothed(predicted * scan, grid, 1.0) + ridge) / (power + ridge)).clip(0, 1)
    return ndimage.minimum_filter(share, [1 if axis == grid.thick_axis else 3 for axis in range(3)])


def _ridge(power: np.ndarray, tissue: np.ndarray, share: float) -> np.float32:
    """A `share` of the typical power in tissue, and never zero."""
    return np.float32(share * (np.median(power[tissue]) if tissue.any() else 0) + 1e-7)


def _smoothed(slices: np.ndarray, grid: Grid, sigma: float) -> np.ndarray:
    """Within each slice, if there are slices."""
    blurs = [
        None if axis == grid.thick_axis else kernels.smoothing(n, sigma) for axis, n in enumerate(grid.shape)
    ]
    return separable.apply(blurs, slices)
