"""mrsr from Python: a nibabel image in, a nibabel image out.

Each class takes the options of the command of its name, loads its model once, and is called with any
number of images. The commands are these classes with files around them. Bad input raises `InputError`.
"""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from mrsr import registry
from mrsr.estimation.acquisition import Hints
from mrsr.evaluate import calibration
from mrsr.image import output_grid
from mrsr.image.acquisition import KINDS, NOISE_MODELS, check_thickness
from mrsr.image.grid import Grid
from mrsr.image.volume import Volume
from mrsr.io import files, images, sidecar
from mrsr.tasks import downsample
from mrsr.tasks.denoise import Denoiser
from mrsr.tasks.uncertainty import STRENGTHS, Doubter
from mrsr.tasks.upsample import Upsampler
from mrsr.utils import checks
from mrsr.utils.errors import InputError, concerning
from mrsr.utils.runtime import Runtime

__all__ = ["Denoise", "Downsample", "Infer", "InputError", "Runtime", "Uncertainty"]
log = logging.getLogger(__name__)

Sizes = float | Sequence[float] | None
SILENT = Runtime(quiet=True)


class Command:
    stamp: str  # a digest of the options and weights, by which `--skip-existing` knows its own outputs

    def __call__(self, image: Any) -> nib.Nifti1Image:
        return self.outputs(image)[0]

    def outputs(self, image: Any) -> list[nib.Nifti1Image]:
        """The command's output, and any second one that it can write."""
        images.check_image(image, "the input")
        path = image.get_filename()
        volume = images.from_image(image, path or "the image")
        return [images.to_image(result) for result in self.run(volume, path)]

    def run(self, volume: Volume, path: str | None) -> list[Volume]:
        """The same for a volume. `path` is where it came from, for its sidecar and for messages."""
        name = files.describe(path or "the image")
        with concerning(name):
            first, *rest = self._run(volume, path, name)
        return [replace(first, record=first.record | {"settings": self.stamp}), *rest]

    def _run(self, volume: Volume, path: str | None, name: str) -> list[Volume]:
        raise NotImplementedError


class Infer(Command):
    """`like` is an image, whose grid alone counts."""

    def __init__(
        self,
        model: str | Path = registry.DEFAULT,
        *,
        factor: Sizes = None,
        voxel: Sizes = None,
        like: Any = None,
        acquisition: str = "auto",
        slice_thickness: float | None = None,
        runtime: Runtime = SILENT,
    ) -> None:
        if sum(option is not None for option in (factor, voxel, like)) > 1:
            raise InputError("give only one of factor, voxel and like")
        checks.check_choice("acquisition", acquisition, ("auto", *KINDS))
        check_thickness(acquisition, slice_thickness)
        self.factor, self.voxel = _sizes("factor", factor), _sizes("voxel", voxel)
        self.like = like if like is None or isinstance(like, Grid) else images.grid_of_image(like, "like")
        self.hints, self.upsampler = Hints(acquisition, slice_thickness), Upsampler(str(model), runtime)
        grid = self.like and (self.like.shape, self.like.affine.round(3).tolist())
        self.stamp = _digest(
            self.upsampler.record, self.factor, self.voxel, grid, acquisition, slice_thickness
        )

    def _run(self, volume: Volume, path: str | None, name: str) -> list[Volume]:
        return [self.upsampler(volume, self._target(volume.grid, name), self._hints(path))]

    def _hints(self, path: str | None) -> Hints:
        wanted = self.upsampler.model not in registry.INTERPOLATORS
        return replace(self.hints, sidecar=sidecar.beside(path)) if wanted else self.hints

    def _target(self, grid: Grid, name: str) -> Grid:
        if self.factor:
            return output_grid.scaled(grid, [1 / f for f in self.factor])
        if self.voxel or self.like:
            return self.like or output_grid.with_voxel(grid, self.voxel)
        if (target := output_grid.default(grid)).matches(grid):
            message = (
                "%s: no axis is coarser than %g mm, so it is left unchanged; --factor or --voxel go finer"
            )
            log.info(message, name, output_grid.COARSE)
        return target


class Uncertainty(Infer):
    """Takes `Infer`'s options too. Its second output is the restored image."""

    def __init__(
        self,
        model: str | Path = registry.DEFAULT,
        *,
        method: str | None = None,
        strengths: Sequence[float] = STRENGTHS,
        repeats: int = 1,
        seed: int = 0,
        variance: bool = False,
        blocks: float | None = None,
        reference: Any = None,
        **options: Any,
    ) -> None:
        checks.check_seed(seed)
        if blocks is not None and np.size(blocks) != 1:
            raise InputError("blocks is one size, in mm")
        if len(strengths := checks.strengths(strengths)) * repeats < 2:
            raise InputError("a spread needs two or more passes; give more strengths or repeats")
        if reference is not None and not isinstance(reference, Volume):
            reference = images.from_image(reference, "reference")
        if reference is not None and all(options.get(key) is None for key in ("factor", "voxel", "like")):
            options["like"] = reference.grid
        super().__init__(model, **options)
        self.variance, self.blocks, self.reference = variance, _sizes("blocks", blocks), reference
        self.doubter = Doubter(self.upsampler, method, [*strengths] * repeats, seed)
        self.stamp = _digest(
            self.stamp, self.doubter.method, [*strengths], repeats, seed, variance, self.blocks
        )

    def _run(self, volume: Volume, path: str | None, name: str) -> list[Volume]:
        spread, image = self.doubter(volume, self._target(volume.grid, name), self._hints(path))
        scores = {} if self.reference is None else calibration.report(spread, image, self.reference)
        spread.record["summary"] = {"sd_percent": calibration.percent(spread, image), **scores}
        spread = calibration.blocks(spread, self.blocks[0]) if self.blocks else spread
        spread.record["variance"] = self.variance
        return [replace(spread, data=np.square(spread.data)) if self.variance else spread, image]


class Denoise(Command):
    """With `residual`, its second output is what it removed."""

    def __init__(
        self,
        method: str | Path = registry.DENOISER,
        *,
        sigma: float | None = None,
        noise_model: str | None = None,
        residual: bool = False,
        runtime: Runtime = SILENT,
    ) -> None:
        if sigma is not None and not 0 < sigma < np.inf:
            raise InputError(f"sigma {sigma} is not a positive number")
        checks.check_choice("noise_model", noise_model, (None, *NOISE_MODELS))
        self.sigma, self.noise_model, self.residual = sigma, noise_model, residual
        self.denoiser = Denoiser(str(method), runtime, 1 + residual)
        self.stamp = _digest(self.denoiser.record, sigma, noise_model)

    def _run(self, volume: Volume, path: str | None, name: str) -> list[Volume]:
        clean = self.denoiser(volume, self.sigma, self.noise_model, Hints(sidecar=sidecar.beside(path)))
        if not self.residual:
            return [clean]
        record = self.denoiser.record | {"sigma": clean.record["sigma"], "residual": True}
        return [clean, replace(clean, data=volume.data - clean.data, record=record)]


class Downsample(Command):
    def __init__(
        self,
        *,
        factor: Sizes = None,
        voxel: Sizes = None,
        acquisition: str | None = None,
        slice_thickness: float | None = None,
        profile_width: float = 1.0,
        noise: float = 0.0,
        noise_model: str | None = None,
        seed: int = 0,
    ) -> None:
        if (factor is None) == (voxel is None):
            raise InputError("give one of factor and voxel")
        checks.check_seed(seed)
        narrowest, widest = checks.PROFILE_WIDTHS
        if not (0 <= noise <= 100 and narrowest <= profile_width <= widest):
            raise InputError(
                f"noise must be a percentage, and profile_width from {narrowest:g} to {widest:g}"
            )
        kind = acquisition or ("fsl" if slice_thickness is None else "box")
        checks.check_choice("acquisition", kind, KINDS)
        checks.check_choice("noise_model", noise_model, (None, *NOISE_MODELS))
        check_thickness(kind, slice_thickness)
        self.factor, self.voxel = _sizes("factor", factor), _sizes("voxel", voxel)
        self.settings = kind, slice_thickness, noise, noise_model, seed, profile_width
        self.stamp = _digest(self.factor, self.voxel, self.settings)

    def _run(self, volume: Volume, path: str | None, name: str) -> list[Volume]:
        grid = volume.grid
        coarse = (
            output_grid.with_voxel(grid, self.voxel) if self.voxel else output_grid.scaled(grid, self.factor)
        )
        return [downsample.scan(volume, coarse, *self.settings)]


def _digest(*values: object) -> str:
    # 2 and 2.0 are one setting.
    text = json.dumps(json.loads(json.dumps(values, default=float), parse_int=float))
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _sizes(name: str, given: Sizes) -> tuple[float, ...]:
    return () if given is None else checks.sizes(f"{name} {given}", np.ravel(given).tolist())
