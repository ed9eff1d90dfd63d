"""From a scan and any target grid to the tidy problem that a solver expects, and back."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod

import numpy as np

from mrsr.image import background, kernels, output_grid, prior, quality, resampling, separable
from mrsr.image.acquisition import MAX_FACTOR, SMOOTH, AcquisitionParameters, Profile
from mrsr.image.grid import ALIKE, Grid, Sampling, samplings
from mrsr.image.intensity import CEILING, Normalised, Scale
from mrsr.image.orientation import Orientation
from mrsr.physics.band_split import BandSplit
from mrsr.physics.operators import SeparableOperator

# Takes a scan on the unit intensity scale and its acquisition; returns the image on the fine grid.
Solver = Callable[[np.ndarray, SeparableOperator], np.ndarray]

# An axis enlarged by less than this is only resampled.
MIN_FACTOR = 1.05
# On the unit intensity scale. Sharp scans have this much noise of their own, so it is left in.
KEPT_NOISE = 0.009
MARGIN = 12  # the scan's voxels kept around a target that covers only a part of it
# Networks are trained for MAX_FACTOR on one axis, and this on the rest. Past that, a spline goes on.
MAX_OTHER_FACTORS = 4.0


class InverseProblem:
    """Gives a solver its `scan` and `operator`, and puts what it returns on the target.

    The solver gets a fine grid that covers the scan, with the same axes in one order whatever
    the file's: factors ascending, then right, anterior, superior.
    """

    def __init__(
        self,
        scan: np.ndarray,
        source: Grid,
        target: Grid,
        parameters: AcquisitionParameters,
        wild: np.ndarray | None = None,
    ) -> None:
        """The voxels that are `wild` would ring through the rest, so they are only interpolated."""
        given, scan = scan, scan if wild is None else background.continued(scan, wild)
        self.target, self.scale = target, Scale.from_data(scan)
        if parameters.fitted:
            self.scale = _below_all(scan, self.scale, parameters.noise)
        box, source = _around(source, target)
        fine = _covering(source, target)
        turn = Orientation.nearest(source.affine).ascending(source.voxel / fine.voxel)
        scan, self.source, fine = turn.data(scan[box]), turn.grid(source), turn.grid(fine)
        normalised = Normalised.from_scan(scan, self.scale)
        self.excess = normalised.excess  # only interpolated
        self.wild = None if wild is None else turn.data(given[box]) - scan  # in the scan's units
        if self.wild is not None:
            self.excess = self.wild / np.float32(self.scale.span) + (
                0 if self.excess is None else self.excess
            )
        self.fine, profiles = fine, [parameters.profiles[axis] for axis in turn.order]
        bands = np.array(parameters.bands)[list(turn.order)]
        scan, coarse = _matched(normalised.data, self.source, fine, profiles, bands)
        for axis, at in enumerate(samplings(coarse, fine)):
            if profiles[axis].kind == "kspace" and not at.is_identity:
                profiles[axis] = replace(profiles[axis], wraps=prior.wraps(scan, axis, at))
        noise = np.sqrt(max((parameters.noise / self.scale.span) ** 2 - KEPT_NOISE**2, 0))
        self.scan = scan
        self.operator = SeparableOperator(fine, coarse, profiles, float(noise), parameters.rician)

        # Networks know voxels that are near cubes. Much finer pixels add mostly zero-filling or grain.
        kept = [axis not in self.operator.sampled_axes for axis in range(3)]
        steps = fine.voxel[self.operator.sampled_axes].min(initial=np.inf) / fine.voxel
        steps = np.where(kept & (steps > ALIKE) & (np.array(fine.shape) > MARGIN * steps), steps, 1)
        self.split = BandSplit(scan, self.operator, steps) if steps.max() > 1 else None
        if self.split:
            self.scan, self.operator = self.split.scan, self.split.operator

    def image(self, solution: np.ndarray) -> np.ndarray:
        solution = self.split.joined(solution) if self.split else solution
        if self.excess is not None:
            solution += resampling.onto(self.excess, self.source, self.fine, "spline")
        return resampling.onto(self.scale.from_unit(solution), self.fine, self.target, "spline")

    def misfit(self, solution: np.ndarray) -> float | None:
        """How far `solution`, acquired again, is from the scan's tissue: a root mean square, of a sample."""
        box = quality.sample(self.scan.shape)
        return quality.in_tissue(self.operator.sampling(solution, box) - self.scan[box], self.scan[box])

    def percent(self, value: float | None) -> float | None:
        """A difference on the unit intensity scale, as a percentage of bright tissue."""
        return value and 100 * value * self.scale.span / self.scale.bright

    def deviation(self, deviation: np.ndarray) -> np.ndarray:
        """The same for the solution's standard deviation."""
        deviation *= np.float32(self.scale.span)
        deviation = resampling.onto(deviation, self.operator.fine, self.target, "linear")
        if self.wild is None:
            return deviation
        # What was only interpolated is as uncertain as it is rough.
        variance = resampling.blurred(np.square(self.wild - resampling.blurred(self.wild, 1)), 1).clip(0)
        return np.hypot(deviation, resampling.onto(np.sqrt(variance), self.source, self.target, "linear"))


def values(source: Grid, target: Grid, copies: int) -> int:
    """How many an inversion holds beside its output, if its solver works in `copies` of the fine volume."""
    fine = _covering(_around(source, target)[1], target)
    placed = Orientation.nearest(target.indices_in(fine)).grid(target).matches(fine)
    # Resampling holds the solution, and scipy a padded copy and its spline's coefficients in float64.
    return prod(fine.shape) * (copies + (0 if placed else 5))


def reached(source: Grid, target: Grid) -> np.ndarray | None:
    """Which of the target's voxels a solution is put on; None, if all."""
    fine = _covering(_around(source, target)[1], target)
    low, high = target.extent_in(fine)
    if (low > -1).all() and (high < fine.shape).all():
        return None
    return resampling.covered(np.ones(fine.shape, bool), fine, target)


def _below_all(scan: np.ndarray, scale: Scale, noise: float) -> Scale:
    """A network knows that no tissue is darker than air, and would erase a signed map's negative regions."""
    if (least := float(scan.min())) >= scale.floor:
        return scale
    # Lone voxels are left out, and so is how far noise reaches.
    depth = max(2 * (scale.floor - float(resampling.blurred(scan, 1).min())), 5 * noise)
    depth = min(depth, scale.floor - least + noise, CEILING * scale.span)
    return Scale(scale.floor - depth, scale.span + depth)


def _around(source: Grid, target: Grid) -> tuple[tuple[slice, ...], Grid]:
    """The part of the scan that surrounds the target."""
    low, high = target.extent_in(source)
    return output_grid.part(source, np.floor(low) - MARGIN, np.ceil(high) + MARGIN + 1)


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


def _matched(
    data: np.ndarray, coarse: Grid, fine: Grid, profiles: Sequence[Profile], bands: np.ndarray
) -> tuple[np.ndarray, Grid]:
    """Put axes that can gain nothing on the fine grid's voxels, and zero-filled ones on their true ones."""
    matrices, along = [], []
    for axis, (at, back) in enumerate(zip(samplings(fine, coarse), samplings(coarse, fine), strict=True)):
        if at.step > 1 / MIN_FACTOR:
            kernel = kernels.lanczos
        elif profiles[axis] == SMOOTH:
            kernel = kernels.quintic
        else:
            longest = MAX_FACTOR if axis == 2 else MAX_OTHER_FACTORS
            count = min(round(at.length * max(bands[axis], back.step / longest)), at.length)
            at = Sampling(at.length, count, (at.length / count - 1) / 2, at.length / count)
            kernel = kernels.quintic  # a low-pass filter would spread the kinks that the magnitude made
        matrices.append(None if at.is_identity else kernel(at))
        along.append(at)
    grid = coarse.lattice([at.count for at in along], [at.step for at in along], [at.first for at in along])
    return separable.apply(matrices, data), grid
