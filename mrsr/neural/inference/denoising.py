"""A trained network as a denoiser."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from mrsr.image import separable
from mrsr.neural import device, filters
from mrsr.neural.inference import foreground, tiling
from mrsr.neural.inference.model import Tiled
from mrsr.neural.networks import noise_conditioning, noise_estimator, noise_features
from mrsr.neural.networks.conditioning import Context
from mrsr.utils.resources import Budget
from mrsr.utils.runtime import Runtime


class Net(Tiled):
    min_side = 2 * noise_features.BLOCK

    def __init__(self, path: Path, runtime: Runtime, budget: Budget) -> None:
        super().__init__(path, runtime, budget, "denoise")

    @torch.inference_mode()
    @device.memory_errors()
    def __call__(self, scan: np.ndarray, sigma: float | None, rician: bool) -> tuple[np.ndarray, float]:
        """Return the scan without its noise, and the noise's typical level; all on the unit scale.

        The scan is written over.
        """
        image = torch.from_numpy(scan).to(self.device).contiguous()[None, None]
        blocks = noise_features.whole_blocks(filters.mirrored(image, [self.min_side] * 3))
        levels, roughnesses = noise_estimator.of(self.network)(blocks)
        if sigma is not None:
            levels.fill_(np.log(sigma))
        typical = noise_estimator.typical(levels, blocks)
        condition = noise_conditioning.condition(typical.new_tensor([rician]), typical, roughnesses)

        def correction(box: tiling.Box) -> Tensor:
            tile = tiling.inside(image, box)
            sides = [self.padded(side) for side in tile.shape[2:]]
            wider = tuple(slice(s.start, s.start + side) for s, side in zip(box, sides, strict=True))
            noise = filters.enlarged(levels[:, None], noise_features.BLOCK, wider).exp_()
            context = Context([], condition, noise)
            output = self.wrapper.run(self.network, filters.mirrored(tile, sides).contiguous(), context)[0]
            change = self.wrapper.finish(output.new_zeros(()), output, 1, context)
            return tiling.inside(change, map(slice, tile.shape[2:]))

        # The correction is small beside the scan, so half the bytes hold it.
        like = image.new_empty((), dtype=torch.float16).expand(image.shape)
        corrections = self.over(correction, foreground.varying(scan[foreground.SAMPLE]), like)
        for box in separable.slabs(scan.shape):
            tiling.inside(image, box).add_(tiling.inside(corrections, box))
        return image[0, 0].cpu().numpy(), sigma or typical.item()
