"""A method's name and a volume in, the volume without its noise out."""

from collections.abc import Callable
from functools import partial
from math import prod
from pkgutil import resolve_name

import numpy as np

from mrsr import registry
from mrsr.estimation import acquisition
from mrsr.estimation.acquisition import Overrides
from mrsr.estimation.content import Content
from mrsr.image.kind import Kind
from mrsr.image.normalisation import Normalised
from mrsr.image.orientation import Orientation
from mrsr.image.provenance import Provenance
from mrsr.image.volume import Volume
from mrsr.utils.errors import InputError
from mrsr.utils.resources import Budget
from mrsr.utils.runtime import Runtime

# Takes a scan on the unit intensity scale, its noise if known, and whether that is Rician.
# Returns the denoised scan, and the noise that it assumed. It may write over the scan.
Method = Callable[[np.ndarray, float | None, bool], tuple[np.ndarray, float]]


class Denoiser:
    """Loads a method once, to denoise any number of scans. The caller will hold `outputs` of each."""

    def __init__(self, method: str, runtime: Runtime, outputs: int) -> None:
        self.runtime, self.outputs = runtime, outputs
        self.budget = Budget(self.runtime.max_memory)
        self.provenance = Provenance("denoise", method)
        self.method: Method
        self.copies = 2  # of a volume, held beside the input and the output
        if method in registry.PATCH_PCA:
            from mrsr.classical import patch_pca

            self.copies = patch_pca.COPIES
            self.method = partial(resolve_name(registry.PATCH_PCA[method]), quiet=self.runtime.quiet)
        else:
            path = registry.locate(method, "denoise")
            from mrsr.neural.inference.denoising import DenoisingNetwork

            self.method = DenoisingNetwork(path, self.runtime, self.budget)
            self.provenance = Provenance("denoise", *registry.identity(method))

    def __call__(
        self, volume: Volume, sigma: float | None, model: str | None, overrides: Overrides
    ) -> Volume:
        """`sigma` is in the scan's units. The noise `model` is Rician if the scan is a magnitude image."""
        self.budget.reserve(self.copies * prod(volume.grid.shape) + (1 + self.outputs) * volume.data.size)
        content = Content.from_volume(volume, overrides.kind, overrides.named_kind)
        content.check_intensities(labels_too=True)
        volume = content.standard()
        if sigma and 0 < (spread := np.ptp(volume.data)) < sigma:
            raise InputError(
                f"sigma {sigma:g} exceeds the scan's whole range, {spread:g}; give it in those units"
            )
        turn = Orientation.thickest_last(volume.grid)
        rician, levels = model == "rician" if model else content.kind is Kind.MAGNITUDE, []

        def denoise(scan: np.ndarray) -> np.ndarray:
            normalised = Normalised.from_scan(turn.data(scan))
            unit, scale = normalised.data, normalised.scale
            image, level = self.method(
                unit,
                sigma and min(max(sigma / scale.span, 1e-6), 1),
                rician and (bool(model) or not scale.floor),
            )
            if normalised.excess is not None:
                np.copyto(image, scale.to_unit(turn.data(scan)), where=normalised.excess != 0)
            levels.append(level * scale.span)
            return scale.from_unit(turn.inverse.data(image))

        provenance = acquisition.carried(self.provenance, volume, overrides, 0.0)
        return content.restored(volume.map(denoise, volume.grid, provenance)).noting(
            kind=content.kind, sigma=float(np.median(levels))
        )
