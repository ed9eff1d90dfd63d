"""A trained network as a denoiser."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from mrsr.core.runtime import Runtime
from mrsr.neural import device, gauge, need, tiling
from mrsr.neural.context import Context
from mrsr.neural.tiled import Tiled

MIN_SIDE = 2 * gauge.BLOCK  # a thinner scan is mirrored to this


class Net(Tiled):
    def __init__(self, path: Path, runtime: Runtime) -> None:
        super().__init__(path, runtime, "denoise")

    @torch.inference_mode()
    @device.memory_errors()
    def __call__(self, scan: np.ndarray, sigma: float | None, rician: bool) -> tuple[np.ndarray, float]:
        """Return the scan without its noise, and the noise's typical level; all on the unit scale."""
        multiple = max(gauge.BLOCK, self.network.multiple)
        padded = np.pad(scan, [(0, max(-n % multiple, MIN_SIDE - n)) for n in scan.shape], "symmetric")
        image = torch.from_numpy(padded).to(self.device).contiguous()[None, None]
        levels = gauge.of(self.network)(image)
        if sigma is not None:
            levels.fill_(np.log(sigma))
        condition = torch.tensor([[float(rician)]], device=self.device)

        def correction(box: tiling.Box) -> Tensor:
            context = Context([], condition, gauge.spread(levels, box).exp_())
            tile = tiling.inside(image, box).contiguous()
            return self.wrapper.finish(
                tile, self.wrapper.run(self.network, tile, context)[0], 1, context
            ).sub_(tile)

        result = self.over(correction, need.varying(padded), image).add_(image)
        typical = gauge.typical(levels, image) if sigma is None else sigma
        return tiling.inside(result, map(slice, scan.shape))[0, 0].cpu().numpy(), typical
