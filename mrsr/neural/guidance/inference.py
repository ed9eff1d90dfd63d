"""The gate, run over a whole scan."""

import numpy as np
import torch
from torch import Tensor

from mrsr import registry
from mrsr.neural import device, filters
from mrsr.neural.guidance.evidence import Evidence
from mrsr.neural.guidance.translation import Translation
from mrsr.neural.inference import foreground, tiling
from mrsr.neural.inference.model import TiledNetwork
from mrsr.neural.inference.wrappers import GAIN, consistency_weight
from mrsr.neural.networks.conditioning import AcquisitionConditioning
from mrsr.physics.operators import SeparableOperator
from mrsr.utils.resources import Budget
from mrsr.utils.runtime import Runtime


class GuidanceNetwork(TiledNetwork):
    min_side = 2

    def __init__(self, runtime: Runtime, budget: Budget) -> None:
        super().__init__(registry.GATE, runtime, budget, "guide")

    @torch.inference_mode()
    @device.memory_errors()
    def __call__(
        self,
        guide: np.ndarray,
        seen: np.ndarray,
        scan: np.ndarray,
        solution: np.ndarray,
        operator: SeparableOperator,
    ) -> np.ndarray:
        """What to add to `solution`, which is `scan` restored alone. The guide has a view where `seen`."""
        evidence = Evidence(
            guide, Translation(guide, scan, operator).image, scan, solution, operator, self.device
        )
        conditioning = AcquisitionConditioning.from_operator(operator, False, self.device)

        def in_tile(box: tiling.Box) -> Tensor:
            bands = evidence.bands(box)
            sides = bands.shape[2:]
            tile = filters.reflect_pad(bands, map(self.padded, sides))
            return tiling.inside(self.run(tile, conditioning)[0], map(slice, sides)).mul_(
                evidence.allowed(box)
            )

        image = evidence.solution
        cells = foreground.weights(solution[foreground.SAMPLE] * seen[foreground.SAMPLE], 0)
        change = self.over(in_tile, cells, image[None, None])[0, 0]
        change *= torch.from_numpy(seen).to(self.device)
        change -= operator.wiener(operator.sampling(change * consistency_weight(operator, lambda: image)))
        return change.div_(GAIN).cpu().numpy()
