"""A method's name and a volume in, the volume without its noise out."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import numpy as np

from mrsr import registry
from mrsr.estimation import acquisition
from mrsr.estimation.acquisition import Hints
from mrsr.image.grid import Grid
from mrsr.image.intensity import Scale, is_magnitude, masked, without_outliers
from mrsr.image.orientation import Orientation
from mrsr.image.volume import Volume
from mrsr.utils.errors import InputError
from mrsr.utils.resources import Budget
from mrsr.utils.runtime import Runtime

# Takes a scan on the unit intensity scale, its noise if known, and whether that is Rician.
# Returns the denoised scan, and the noise that it assumed. It may write over the scan.
Method = Callable[[np.ndarray, float | None, bool], tuple[np.ndarray, float]]
SLAB = 8  # slices: fewer make an axis count as the thick one


class Denoiser:
    """Loads a method once, to denoise any number of scans. The caller will hold `outputs` of each."""

    def __init__(self, method: str, runtime: Runtime, outputs: int) -> None:
        self.runtime, self.outputs = runtime, outputs
        self.budget = Budget(self.runtime.max_memory)
        self.record: dict[str, Any] = {"command": "denoise", "model": method}
        self.method: Method
        self.copies = 2  # of a volume, held beside the input and the output
        if method in registry.PATCH_PCA:
            from mrsr.classical import patch_pca

            self.copies = patch_pca.COPIES
            self.method = partial(
                patch_pca.literal if method.endswith("literal") else patch_pca.gated, quiet=self.runtime.quiet
            )
        else:
            path = registry.locate(method, "denoise")
            from mrsr.neural.inference.denoising import Net

            self.method = Net(path, self.runtime, self.budget)
            self.record |= registry.identity(method)

    def __call__(self, volume: Volume, sigma: float | None, model: str | None, hints: Hints) -> Volume:
        """`sigma` is in the scan's units. The noise `model` is Rician if the scan is a magnitude image."""
        self.budget.reserve(self.copies * prod(volume.grid.shape) + (1 + self.outputs) * volume.data.size)
        if sigma and 0 < (spread := np.ptp(volume.data)) < sigma:
            raise InputError(
                f"sigma {sigma:g} exceeds the scan's whole range, {spread:g}; give it in those units"
            )
        turn = _turn(volume.grid)
        positive, levels = volume.data.min() >= 0, []

        def denoise(scan: np.ndarray) -> np.ndarray:
            scale = Scale.of(scan)
            unit = scale.to_unit(turn.data(scan), "C")
            rician = model == "rician" if model else not scale.floor and is_magnitude(unit)
            tame = without_outliers(unit)
            stray = None if tame is unit else tame != unit
            image, level = self.method(tame, sigma and min(max(sigma / scale.span, 1e-6), 1), rician)
            if stray is not None:
                np.copyto(image, unit, where=stray)
            levels.append(level * scale.span)
            image = scale.from_unit(turn.inverse.data(image))
            # Exact zeros are a mask, and other tools read them so.
            image[masked(scan)] = 0
            return np.maximum(image, 0, out=image) if positive else image

        record = self.record | acquisition.carried(volume, hints, noise=0.0)
        result = volume.map(denoise, volume.grid, record)
        record["sigma"] = float(np.median(levels))
        return result


def _turn(grid: Grid) -> Orientation:
    """One axis order whatever the file's: the thickest last, and otherwise right, anterior, superior."""
    sides = np.array(grid.shape)
    sizes = np.where(sides < SLAB, SLAB * grid.voxel.max() / sides, grid.voxel)
    return Orientation.nearest(grid.affine).ascending(sizes / sizes.min())
