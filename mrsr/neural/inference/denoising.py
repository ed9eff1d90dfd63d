"""A trained network as a denoiser."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from mrsr.estimation import noise
from mrsr.image import separable
from mrsr.neural import device, filters
from mrsr.neural.inference import foreground, tiling
from mrsr.neural.inference.model import TiledNetwork
from mrsr.neural.networks import noise_estimator
from mrsr.neural.networks.noise_estimator import NoiseEstimate
from mrsr.physics.noise import surprising
from mrsr.utils.resources import Budget
from mrsr.utils.runtime import Runtime


class DenoisingNetwork(TiledNetwork):
    min_side = noise.MIN_SIDE

    def __init__(self, path: Path, runtime: Runtime, budget: Budget) -> None:
        super().__init__(path, runtime, budget, "denoise")

    @torch.inference_mode()
    @device.memory_errors()
    def __call__(self, scan: np.ndarray, sigma: float | None, rician: bool) -> tuple[np.ndarray, float]:
        """Return the scan without its noise, and the noise's typical level; all on the unit scale.

        The scan is written over.
        """
        image, estimate = self._estimate(scan, sigma)
        flag = estimate.typical.new_tensor([rician])

        def correction(box: tiling.Box) -> Tensor:
            tile = tiling.inside(image, box)
            sides = [self.padded(side) for side in tile.shape[2:]]
            wider = tuple(slice(s.start, s.start + side) for s, side in zip(box, sides, strict=True))
            conditioning = estimate.conditioning(flag, wider)
            padded = filters.reflect_pad(tile, sides)
            output = self.run(padded, conditioning)[0]
            # The network takes a dot of one voxel for noise, however deep. Its output is in sigmas.
            measured = padded / conditioning.noise
            expected = (measured + output).square_().add_(1).sqrt_() if rician else measured + output
            output *= 1 - surprising(measured.sub_(expected))
            change = self.wrapper.to_image(output.new_zeros(()), output, 1, conditioning)
            return tiling.inside(change, map(slice, tile.shape[2:]))

        # The correction is small beside the scan, so half the bytes hold it.
        like = image.new_empty((), dtype=torch.float16).expand(image.shape)
        corrections = self.over(correction, foreground.varying(scan[foreground.SAMPLE]), like)
        for box in separable.slabs(scan.shape):
            tiling.inside(image, box).add_(tiling.inside(corrections, box))
        return image[0, 0].cpu().numpy(), sigma or estimate.typical.item()

    @torch.inference_mode()
    @device.memory_errors()
    def noise_map(self, scan: np.ndarray) -> np.ndarray:
        """The noise that it finds at each voxel, on the unit scale."""
        estimate = self._estimate(scan, None)[1]
        return estimate.at_voxels(tuple(slice(0, side) for side in scan.shape))[0, 0].cpu().numpy()

    def _estimate(self, scan: np.ndarray, sigma: float | None) -> tuple[Tensor, NoiseEstimate]:
        """Return the scan on the device, and its noise."""
        tissue = noise.readable(scan)
        image = self._on_device(scan)
        read = image if tissue is scan else self._on_device(tissue)
        estimate = noise_estimator.from_network(self.network).estimate(read, sigma)
        if sigma is not None:
            return image, estimate
        share = (noise.ceiling(tissue) / estimate.typical).clamp_(1e-4, 1)
        return image, replace(
            estimate, levels=estimate.levels + share.log(), typical=estimate.typical * share
        )

    def _on_device(self, scan: np.ndarray) -> Tensor:
        return torch.from_numpy(scan).to(self.device).contiguous()[None, None]
