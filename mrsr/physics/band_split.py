"""Working on larger pixels than a scan's, where those are much finer than the slices being made."""

from dataclasses import replace

import numpy as np

from mrsr.image import kernels, separable
from mrsr.image.grid import Grid, samplings
from mrsr.image.intensity import AIR
from mrsr.image.separable import SeparableMap
from mrsr.physics.operators import SeparableOperator

WINDOW = 1.5  # the sigma, in pixels, over which the finest detail's power is taken
FLATTEST = 0.3  # the share of tissue in which that detail is no more than noise
MARGIN = 1.5  # times the noise's power, below which it is removed whole


class BandSplit:
    """Parts a scan into a low band on fewer pixels, for a solver; and the rest, which is only interpolated.

    The two add up to the scan, so no measured detail is lost. `steps` are the new pixels, in old ones.
    """

    def __init__(self, scan: np.ndarray, whole: SeparableOperator, steps: np.ndarray) -> None:
        fine, coarse = whole.fine.scaled(steps), whole.coarse.scaled(steps)
        self.whole, self.enlarge = whole, _lanczos(fine, whole.fine)
        self.scan = _lanczos(whole.coarse, coarse)(scan)
        self.rest = scan - self.enlarge(self.scan)
        variance = whole.noise**2
        if variance:
            variance -= self._remove_grain(scan > AIR, steps, variance * (1 - 1 / steps.prod()))
        self.operator = replace(whole, fine=fine, coarse=coarse, noise=float(np.sqrt(variance)))

    def joined(self, solution: np.ndarray) -> np.ndarray:
        image = self.enlarge(solution)
        for box in separable.slabs(image.shape):
            image[box] += self.whole.wiener(self.rest, box)
        return image

    def _remove_grain(self, tissue: np.ndarray, steps: np.ndarray, if_white: float) -> float:
        """A local Wiener filter on the rest, whose grain would come out as streaks. Return its variance.

        Zero-filling and vendors' filters leave less noise here than white noise would.
        """
        pairs = zip(self.rest.shape, steps, strict=True)
        power = separable.apply(
            [kernels.smoothing(n, WINDOW) if s > 1 else None for n, s in pairs], self.rest**2
        )
        sample = power[::3, ::3][tissue[::3, ::3]]
        variance = min(float(np.quantile(sample, FLATTEST)), if_white) if sample.size else 0.0
        self.rest *= np.maximum(1 - np.float32(MARGIN * variance) / (power + np.float32(1e-12)), 0)
        return variance


def _lanczos(source: Grid, target: Grid) -> SeparableMap:
    # A sharper filter would ring far from edges once the solver had changed the low band.
    return SeparableMap([None if at.is_identity else kernels.lanczos(at) for at in samplings(target, source)])
