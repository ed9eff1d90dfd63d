"""`mrsr denoise`, without the files."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mrsr import registry
from mrsr.commands import settings
from mrsr.commands.command import SILENT, Command
from mrsr.estimation.acquisition import Overrides
from mrsr.image.acquisition import NOISE_MODELS
from mrsr.image.volume import Volume
from mrsr.tasks.denoise import Denoiser
from mrsr.utils import checks
from mrsr.utils.runtime import Runtime


class Denoise(Command):
    """Remove a scan's noise, and the bias that Rician noise gives it.

    Args:
        method: net, patch-pca or patch-pca-literal; or a checkpoint's path.
        sigma: The noise's standard deviation, in the scan's units. By default, estimated place by place.
        noise_model: rician or gaussian. By default, rician if the scan is a magnitude image.
        apart: Denoise each volume of a series by itself. By default a network pools them.
        residual: Make `outputs` give what was removed, after the denoised scan.
        noise_map: Make `outputs` end with a 3D map of the noise's standard deviation.
        kind: magnitude, map, signed, labels or phase. auto asks the image's name, header and values.
        runtime: The device, the memory limit, and whether to show progress.

    Example:
        >>> clean, noise = Denoise(residual=True).outputs(nib.load("t2.nii.gz"))
    """

    def __init__(
        self,
        method: str | Path = registry.DENOISER,
        *,
        sigma: float | None = None,
        noise_model: str | None = None,
        apart: bool = False,
        residual: bool = False,
        noise_map: bool = False,
        kind: str = "auto",
        runtime: Runtime = SILENT,
    ) -> None:
        checks.positive(sigma=sigma)
        sigma = sigma and float(sigma)
        checks.choice("noise_model", noise_model, (None, *NOISE_MODELS))
        self.overrides = Overrides(kind=settings.kind(kind))
        self.sigma, self.noise_model, self.residual = sigma, noise_model, residual
        self.noise_map = noise_map
        self.runtime, self.denoiser = runtime, Denoiser(str(method), runtime, 1 + residual, apart)
        self.settings_hash = settings.hashed(
            self.denoiser.provenance.method_record(),
            sigma,
            noise_model,
            *settings.stated(kind, apart or None),
        )

    def _run(self, volume: Volume, path: str | None, name: str) -> list[Volume]:
        overrides = self._overrides(path)
        clean, noise_map = self.denoiser.run(volume, self.sigma, self.noise_model, overrides, self.noise_map)
        maps = [noise_map] if noise_map else []
        if not self.residual:
            return [clean, *maps]
        removed = replace(clean, data=np.nan_to_num(volume.data - clean.data, copy=False))
        return [clean, removed.noting(residual=True, acquisition=None, known_from=None), *maps]
