"""From a scan and any target grid to the tidy problem that a solver expects, and back."""

from collections.abc import Callable
from dataclasses import replace
from math import prod

import numpy as np

from mrsr.image import kernels, prior, resampling, separable
from mrsr.image.acquisition import MAX_FACTOR, AcquisitionParameters
from mrsr.image.grid import Grid, samplings
from mrsr.image.intensity import Scale
from mrsr.image.normalisation import Normalised
from mrsr.image.orientation import Orientation
from mrsr.physics.operators import SeparableOperator

# Takes a scan on the unit intensity scale and its acquisition; returns the image on the fine grid.
Solver = Callable[[np.ndarray, SeparableOperator], np.ndarray]

# An axis enlarged by less than this is only resampled.
MIN_FACTOR = 1.05
MARGIN = 12  # the scan's voxels kept around a target that covers only a part of it
# Networks are trained for MAX_FACTOR on one axis, and this on the rest. Past that, a spline goes on.
MAX_OTHER_FACTORS = 4.0


class InverseProblem:
    """Gives a solver its `scan` and `operator`, and puts what it returns on the target.

    The solver gets a fine grid that covers the scan, with the same axes in one order whatever
    the file's: factors ascending, then right, anterior, superior.
    """

    def __init__(
        self, scan: np.ndarray, source: Grid, target: Grid, parameters: AcquisitionParameters
    ) -> None:
        self.whole, self.target, self.scale = scan, target, Scale.from_data(scan)
        box, source = _around(source, target)
        fine = _covering(source, target)
        turn = Orientation.nearest(source.affine).ascending(source.voxel / fine.voxel)
        scan, self.source, fine = turn.data(scan[box]), turn.grid(source), turn.grid(fine)
        self.filled = np.not_equal(scan, 0, order="C")
        normalised = Normalised.from_scan(scan, self.scale)
        self.excess = normalised.excess  # only interpolated
        self.scan, coarse = _matched(normalised.data, self.source, fine)

        profiles = [parameters.profiles[axis] for axis in turn.order]
        for axis, at in enumerate(samplings(coarse, fine)):
            if profiles[axis].kind == "kspace" and not at.is_identity:
                profiles[axis] = replace(profiles[axis], wraps=prior.wraps(self.scan, axis, at))
        self.operator = SeparableOperator(fine, coarse, profiles, parameters.noise / self.scale.span)

    def image(self, solution: np.ndarray) -> np.ndarray:
        if self.excess is not None:
            solution += resampling.onto(self.excess, self.source, self.operator.fine, "spline")
        return resampling.signed_like(self.whole, self._placed(self.scale.from_unit(solution), "spline"))

    def deviation(self, deviation: np.ndarray) -> np.ndarray:
        """The same for the solution's standard deviation."""
        deviation *= np.float32(self.scale.span)
        return self._placed(deviation, "linear")

    def _placed(self, image: np.ndarray, method: str) -> np.ndarray:
        if not self.filled.all():
            # Exact zeros are a mask, and other tools read them so: between them, nothing may ring.
            along, filled = samplings(self.operator.fine, self.source), self.filled.astype(np.float32)
            near = [None if at.is_identity else kernels.linear(at).astype(np.float32) for at in along]
            for box in separable.slabs(image.shape):
                image[box] *= separable.part(near, filled, box) > 0
        return resampling.onto(image, self.operator.fine, self.target, method)


def values(source: Grid, target: Grid, copies: int) -> int:
    """How many an inversion holds beside its output, if its solver works in `copies` of the fine volume."""
    fine = _covering(_around(source, target)[1], target)
    placed = Orientation.nearest(target.indices_in(fine)).grid(target).matches(fine)
    # Resampling holds the solution, and scipy a padded copy and its spline's coefficients in float64.
    return prod(fine.shape) * (copies + (0 if placed else 5))


def _around(source: Grid, target: Grid) -> tuple[tuple[slice, ...], Grid]:
    """The part of the scan that surrounds the target."""
    low, high = target.extent_in(source)
    first = np.maximum(np.floor(low) - MARGIN, 0).astype(int)
    stop = np.minimum(np.ceil(high) + MARGIN + 1, source.shape).astype(int)
    return tuple(map(slice, first, stop)), source.lattice(stop - first, 1, first)


def _covering(source: Grid, target: Grid) -> Grid:
    """Return a grid along the source's axes, over its field of view, on the target's voxels if possible."""
    turned = Orientation.nearest(target.indices_in(source)).grid(target)
    factors = source.voxel / turned.voxel
    limits = np.where(np.arange(3) == np.argmax(factors), MAX_FACTOR, MAX_OTHER_FACTORS)
    if (factors > 1.05 * limits).any() or not turned.is_parallel_to(source):
        return source.with_voxel(source.voxel / np.minimum(factors, limits))
    starts, stops = [], []
    for at in samplings(source, turned):
        low, high = at.first - at.step / 2 + 0.5, at.positions[-1] + at.step / 2 + 0.5
        # The target's own end stands if it is within a coarse voxel or so of the scan's.
        starts.append(0 if -at.step / 2 - 0.01 <= low <= at.step else round(low))
        stops.append(at.length if -at.step / 2 - 0.01 <= at.length - high <= at.step else round(high))
    return turned.lattice(np.maximum(np.subtract(stops, starts), 1), 1, starts)


def _matched(data: np.ndarray, coarse: Grid, fine: Grid) -> tuple[np.ndarray, Grid]:
    """Put the axes that gain no resolution on the fine grid's voxels."""
    along = samplings(fine, coarse)
    same = [at.step > 1 / MIN_FACTOR for at in along]
    matrices = [
        kernels.lanczos(at) if s and not at.is_identity else None for at, s in zip(along, same, strict=True)
    ]
    grid = coarse.lattice(
        np.where(same, fine.shape, coarse.shape),
        np.where(same, [at.step for at in along], 1),
        np.where(same, [at.first for at in along], 0),
    )
    return separable.apply(matrices, data), grid
