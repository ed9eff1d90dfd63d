"""A method's name and a volume in, the volume without its noise out."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import numpy as np

from mrsr import models
from mrsr.core import hints as hinting
from mrsr.core.hints import Hints
from mrsr.core.intensity import Scale, masked, without_outliers
from mrsr.core.orientation import Orientation
from mrsr.core.runtime import Runtime
from mrsr.core.volume import Volume

# Takes a scan on the unit intensity scale, its noise if known, and whether that is Rician.
# Returns the denoised scan, and the noise that it assumed. It may write over the scan.
Method = Callable[[np.ndarray, float | None, bool], tuple[np.ndarray, float]]


class Denoiser:
    """Loads a method once, to denoise any number of scans."""

    def __init__(self, method: str = models.DENOISER, runtime: Runtime | None = None) -> None:
        self.runtime = runtime or Runtime()
        self.record: dict[str, Any] = {"command": "denoise", "model": method}
        self.method: Method
        self.copies = 2  # of a volume, held beside the input and the output
        if method in models.PATCH_PCA:
            from mrsr.classical import patch_pca

            self.copies = patch_pca.COPIES
            self.method = partial(
                patch_pca.literal if method.endswith("literal") else patch_pca.gated, quiet=self.runtime.quiet
            )
        else:
            path = models.locate(method, choices=[models.DENOISER, *models.PATCH_PCA])
            from mrsr.neural.denoise import Net

            self.method = Net(path, self.runtime)
            self.record |= models.identity(method)

    def __call__(
        self, volume: Volume, sigma: float | None = None, model: str | None = None, hints: Hints | None = None
    ) -> Volume:
        """`sigma` is in the scan's units. The noise `model` is Rician unless some values are negative."""
        self.runtime.check(prod(volume.grid.shape), self.copies + 2 * len(volume.frames))
        # One axis order whatever the file's: the thickest last, and otherwise right, anterior, superior.
        turn = Orientation.nearest(volume.grid.affine)
        sizes = np.where(np.array(volume.grid.shape) == 1, np.inf, volume.grid.voxel)
        turn = turn.ascending(sizes / sizes.min())
        magnitude, levels = volume.data.min() >= 0, []

        def denoise(scan: np.ndarray) -> np.ndarray:
            scale = Scale.of(scan)
            rician = model == "rician" if model else magnitude and not scale.floor
            unit = scale.to_unit(turn.data(scan), "C")
            tame = without_outliers(unit)
            stray = None if tame is unit else tame != unit
            image, level = self.method(tame, sigma and sigma / scale.span, rician)
            if stray is not None:
                np.copyto(image, unit, where=stray)
            levels.append(level * scale.span)
            image = scale.from_unit(turn.inverse.data(image))
            # Exact zeros are a mask, and other tools read them so.
            image[masked(scan)] = 0
            return np.maximum(image, 0, out=image) if magnitude else image

        record = self.record | hinting.carried(volume, hints or Hints(), noise=0.0)
        result = volume.map(denoise, volume.grid, record)
        record["sigma"] = float(np.median(levels))
        return result
