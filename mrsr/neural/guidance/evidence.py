"""What a guide proposes between a scan's slices, and how far the slices bear it out.

There are two proposals: the guide translated into the scan's contrast, and the guide as it is. Each is put
through the scan's acquisition, and scaled place by place by a regression of the scan on the result. Where the
scan does not follow the guide there is no slope, and nothing is proposed.
"""

import numpy as np
import torch
from torch import Tensor

from mrsr.image import kernels, resampling, separable
from mrsr.image.grid import samplings
from mrsr.image.intensity import AIR
from mrsr.neural import filters
from mrsr.neural.guidance.translation import within_slices
from mrsr.neural.inference.tiling import Box, inside
from mrsr.neural.inference.wrappers import BANDS_APART, GAIN
from mrsr.physics.operators import SeparableOperator

# Sigmas, in the image's voxels.
DETAIL, SPOT = 1.1, 2.5  # of fine detail within slices, and of small structure in any direction
WINDOWS, RAW_WINDOWS = (
    (10.0, 2.5),
    (6.0, 1.8),
)  # of the regressions on the translated guide and on the raw one
NEARBY = 1.2  # over which agreement is judged
SHRINKAGE = 0.07, 0.7  # in the guide's typical power: towards no slope, then towards the wider window's
STEEPEST = 4.0


class Evidence:
    """`solution` is the scan restored without a guide. It and both guides are on the operator's fine grid."""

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
        maps = slope, raw_slope, self._agreement(proposed, shown), self._agreement(raw, shown)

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
        solution, translated, guide = (inside(image, box).contiguous() for image in self.images)
        *measured, unexplained = self.operator.wiener(self.slices, box)
        slope, raw_slope, *agreements = self.between(self.maps, box)
        low = filters.smoothed(solution, BANDS_APART)
        details = [
            solution - measured[0],
            (translated - measured[1]).mul_(slope),
            (guide - measured[2]).mul_(raw_slope),
            solution - low,
            (translated - filters.smoothed(translated, BANDS_APART)).mul_(slope),
            guide - filters.smoothed(guide, BANDS_APART),
            unexplained.clone(),
        ]
        bands = [detail.mul_(GAIN).clamp_(-GAIN, GAIN) for detail in details]
        return torch.stack([*bands, *agreements, low.clamp_(-1, 3).mul_(2).sub_(1)])[None]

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

    def _pooling(self, sigma: float) -> separable.SeparableMap:
        coarse = self.operator.coarse
        return resampling.pooling(coarse, coarse, sigma * self.operator.fine.voxel.min())

    def _typical(self, power: np.ndarray) -> float:
        """In tissue, and never zero."""
        sample = power[::2, ::2][self.tissue[::2, ::2]]
        return float(np.median(sample)) + 1e-6 if sample.size else 1e-6
