"""A scan with more noise than the networks were trained for is denoised before it is restored."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from mrsr.image.acquisition import MAX_NOISE, AcquisitionParameters
from mrsr.image.intensity import Scale
from mrsr.image.volume import Volume, frames

LOST = 0.45  # the denoiser's error, over the noise that lay above what the networks know


def is_in(scan: np.ndarray, sigma: float) -> bool:
    return bool(scan.any()) and sigma > MAX_NOISE * Scale.from_data(scan).span


def found_in(volume: Volume, each: Sequence[AcquisitionParameters]) -> list[int]:
    """The numbers of the frames that have it. A diffusion series has it in all but its first."""
    pairs = enumerate(zip(volume.frames, each, strict=True))
    return [number for number, (scan, parameters) in pairs if is_in(scan, parameters.noise)]


def reduced(
    volume: Volume,
    each: Sequence[AcquisitionParameters],
    numbers: Sequence[int],
    denoise: Callable[[Volume], Volume],
) -> tuple[Volume, list[AcquisitionParameters], float | None]:
    """Denoise those frames. Return the volume, each frame's acquisition now, and the first one's misfit."""
    part = volume.data if volume.data.ndim == 3 else volume.data[..., numbers if numbers[1:] else numbers[0]]
    clean = denoise(replace(volume, data=part, missing=None))
    data, each = volume.data.copy(order="K"), list(each)
    for number, denoised in zip(numbers, clean.frames, strict=True):
        scan, sigma = frames(data)[number], each[number].noise
        scale = Scale.from_data(scan)
        # A share of what was removed is given back, since fine anatomy went with it.
        share = (MAX_NOISE * scale.span / sigma) ** 2
        # In the dark, what was removed is mostly the Rician bias.
        shares = ((denoised - np.float32(scale.floor)) / np.float32(sigma) - 1).clip(0, 1) * np.float32(share)
        scan[...] = denoised + shares * (scan - denoised)
        each[number] = replace(
            each[number], noise=share * sigma, rician=False, removed=sigma * (1 - share) ** 0.5
        )
    quality = clean.provenance and clean.provenance.quality
    misfit = quality.misfit_percent if quality and numbers[0] == volume.first_filled else None
    return replace(volume, data=data), each, misfit


def error(parameters: AcquisitionParameters) -> float:
    """What denoising first adds to the error that a network predicts, in the scan's units."""
    return LOST * parameters.removed
