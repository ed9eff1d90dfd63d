"""What a guide proposes between a scan's slices, and how far the slices bear it out.

There are two proposals: the guide translated into the scan's contrast, and the guide as it is. Each is put
through the scan's acquisition, and scaled place by place by a regression of the scan on the result. Where the
scan does not follow the guide there is no slope, and nothing is proposed.
"""

from collections.abc import Iterator

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from mrsr.image import kernels, resampling, separable
from mrsr.image.grid import samplings
from mrsr.image.intensity import AIR
from mrsr.neural import filters
from mrsr.neural.device import precision
from mrsr.neural.guidance.translation import within_slices
from mrsr.neural.inference.tiling import Box, inside
from mrsr.neural.inference.wrappers import BANDS_APART, GAIN
from mrsr.neural.networks.gate import BANDS
from mrsr.physics.operators import SeparableOperator

# Sigmas, in the image's voxels.
DETAIL, SPOT = 1.1, 2.5  # of fine detail within slices, and of small structure in any direction
WINDOWS = 10.0, 2.5  # of the regressions on the translated guide
RAW_WINDOWS = 6.0, 1.8  # and on the raw one
NEARBY = 1.2  # over which agreement is judged
SHRINKAGE = 0.07, 0.7  # in the guide's typical power: towards no slope, then towards the wider window's
STEEPEST = 4.0
BENEFIT = 0.2  # of the doubt, in the typical power of the guide's small structure
ENOUGH, CAUTION = 0.6, 1.5  # the share that is borne out from which all is allowed, and the power below that


class Evidence:
    """`solution` is the scan restored without a guide. It and both guides are on the operator's fine grid.

    The operator enlarges some axis.
    """

    def __init__(
        self,
        guide: np.ndarray,
        translated: np.ndarray,
        scan: np.ndarray,
        solution: np.ndarray,
        operator: SeparableOperator,
        device: torch.device,
    ) -> None:
        self.operator, self.tissue = operator, scan > 2 * AIR
        images = solution, translated, guide
        slices = [operator.forward(image) for image in images]
        fine, small = within_slices(operator.coarse, DETAIL), self._pooling(SPOT)
        shown, proposed, raw = (x - small(x) for x in (scan, *slices[1:]))
        slope = self._slope(slices[1] - fine(slices[1]), scan - fine(scan), WINDOWS)
        raw_slope = self._slope(raw, shown, RAW_WINDOWS)
        proposed *= slope
        raw *= raw_slope
        agreements = self._agreement(proposed, shown), self._agreement(raw, shown)
        maps = slope, raw_slope, *agreements, self._borne_out(slices[1], scan, slope)

        self.images = [torch.from_numpy(np.ascontiguousarray(image)).to(device) for image in images]
        self.slices, self.maps = (
            torch.from_numpy(np.stack(each)).to(device) for each in ([*slices, shown - proposed], maps)
        )
        along = samplings(operator.fine, operator.coarse)
        self.between = separable.SeparableMap(
            [None if at.is_identity else kernels.linear(at) for at in along]
        )

    @property
    def solution(self) -> Tensor:
        return self.images[0]

    def bands(self, box: Box) -> Tensor:
        """What `networks.gate.Gate` takes, as (1, band, x, y, z)."""
        like = inside(self.solution, box)
        bands = like.new_empty(1, BANDS, *like.shape, dtype=precision(like.device))
        for band, values in zip(bands[0], self._bands(box), strict=True):
            band.copy_(values)
        return bands

    def _bands(self, box: Box) -> Iterator[Tensor]:
        """One at a time, since each is as large as a tile."""

        def scaled(detail: Tensor, slope: Tensor | float = 1) -> Tensor:
            return detail.mul_(slope).mul_(GAIN).clamp_(-GAIN, GAIN)

        def at_voxels(values: Tensor, along: separable.SeparableMap = self.between) -> Tensor:
            return along(values, box)

        solution, translated, guide = (inside(image, box) for image in self.images)
        *slices, unexplained = self.slices
        slope, raw_slope, *agreements, _ = self.maps
        slope, wiener = at_voxels(slope), self.operator.wiener
        yield scaled(at_voxels(slices[0], wiener).neg_().add_(solution))
        yield scaled(at_voxels(slices[1], wiener).neg_().add_(translated), slope)
        yield scaled(at_voxels(slices[2], wiener).neg_().add_(guide), at_voxels(raw_slope))
        low = filters.smoothed(solution, BANDS_APART)
        yield scaled(solution - low)
        yield scaled(filters.smoothed(translated, BANDS_APART).neg_().add_(translated), slope)
        yield scaled(filters.smoothed(guide, BANDS_APART).neg_().add_(guide))
        yield scaled(at_voxels(unexplained, wiener))
        yield from map(at_voxels, agreements)
        yield low.clamp_(-1, 3).mul_(2).sub_(1)

    def allowed(self, box: Box) -> Tensor:
        """The share of the gate's output that may be added. Either neighbouring slice can lower it."""
        return self.between(self.maps[-1], box).div_(ENOUGH).clamp_(0, 1).pow_(CAUTION)

    def _slope(self, guide: np.ndarray, scan: np.ndarray, windows: tuple[float, float]) -> np.ndarray:
        slope, own, shared = np.zeros_like(scan), guide * guide, guide * scan
        for window, share in zip(windows, SHRINKAGE, strict=True):
            pool = self._pooling(window)
            power = pool(own)
            ridge = share * self._typical(power)
            slope = (pool(shared) + ridge * slope) / (power + ridge)
        return slope.clip(-STEEPEST, STEEPEST)

    def _agreement(self, proposed: np.ndarray, shown: np.ndarray) -> np.ndarray:
        """Twice their concordance: 2 where they are equal, and 0 where only one shows anything."""
        pool = self._pooling(NEARBY)
        power = pool(proposed * proposed + shown * shown)
        return 4 * pool(proposed * shown) / (power + 0.2 * self._typical(power))

    def _borne_out(self, guide: np.ndarray, scan: np.ndarray, slope: np.ndarray) -> np.ndarray:
        """How much of the small structure that the guide's slices propose the scan shows too, from 0 to 1."""
        grid = self.operator.coarse
        small, pool = within_slices(grid, SPOT), within_slices(grid, 1.0)
        proposed = slope * (guide - small(guide))
        power = pool(proposed * proposed)
        ridge = BENEFIT * self._typical(power)
        share = ((pool(proposed * (scan - small(scan))) + ridge) / (power + ridge)).clip(0, 1)
        return ndimage.minimum_filter(share, [1 if axis == grid.thick_axis else 3 for axis in range(3)])

    def _pooling(self, sigma: float) -> separable.SeparableMap:
        coarse = self.operator.coarse
        return resampling.pooling(coarse, coarse, sigma * self.operator.fine.voxel.min())

    def _typical(self, power: np.ndarray) -> float:
        """In tissue, and never zero."""
        sample = power[::2, ::2][self.tissue[::2, ::2]]
        return float(np.median(sample)) + 1e-6 if sample.size else 1e-6
