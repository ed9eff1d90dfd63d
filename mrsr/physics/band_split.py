"""Working on larger pixels than a scan's, where those are much finer than the slices being made."""

import numpy as np

from mrsr.image import kernels, separable
from mrsr.image.grid import Grid, samplings
from mrsr.image.separable import SeparableMap
from mrsr.physics.operators import SeparableOperator


class BandSplit:
    """Parts a scan into a low band on fewer pixels, for a solver; and the rest, which is only interpolated.

    The two add up to the scan, so no measured detail is lost. `steps` are the new pixels, in old ones.
    """

    def __init__(self, scan: np.ndarray, whole: SeparableOperator, steps: np.ndarray) -> None:
        fine, coarse = whole.fine.scaled(steps), whole.coarse.scaled(steps)
        self.whole, self.operator = whole, SeparableOperator(fine, coarse, whole.profiles, whole.noise)
        self.enlarge = _fourier(fine, whole.fine)
        self.scan = _fourier(whole.coarse, coarse)(scan)
        self.rest = scan - self.enlarge(self.scan)

    def joined(self, solution: np.ndarray) -> np.ndarray:
        image = self.enlarge(solution)
        for box in separable.slabs(image.shape):
            image[box] += self.whole.wiener(self.rest, box)
        return image


def _fourier(source: Grid, target: Grid) -> SeparableMap:
    along = samplings(target, source)
    return SeparableMap([None if at.is_identity else kernels.fourier(at, wraps=False) for at in along])
