"""The SPSR of Chatterjee et al., "Beyond Nyquist": a second trunk reads the image's gradient."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from mrsr.neural.networks.base import Network
from mrsr.neural.networks.blocks import gradient_magnitude
from mrsr.neural.networks.rrdb import FEATURES, RRDB, Trunk

GRADIENT_WEIGHT = 0.1  # the paper states none


class SPSR(Network):
    """Leaves out the two final ReLUs of the authors' code, which can be dead from the first step."""

    values_per_voxel = 290

    def __init__(self) -> None:
        super().__init__()
        self.image, self.gradient = Trunk(), Trunk()
        self.out, self.head = nn.Conv3d(2 * FEATURES, 1, 1), nn.Conv3d(FEATURES, 1, 1)

    def forward(self, image: Tensor) -> list[Tensor]:
        edges = self.gradient(gradient_magnitude(image))
        output = self.out(torch.cat([self.image(image), edges], 1))
        return [output, self.head(edges)] if self.training else [output]

    @torch.no_grad()
    def inherit(self, parent: Network) -> bool:
        if not isinstance(parent, RRDB):
            return super().inherit(parent)
        self.image.load_state_dict(parent.trunk.state_dict())
        weight = functional.pad(parent.out.weight, [0] * 7 + [FEATURES])
        self.out.load_state_dict({"weight": weight, "bias": parent.out.bias})
        return True

    def sites(self) -> list[nn.Module]:
        return [*self.image.blocks, *self.gradient.blocks]

    def objective(
        self,
        outputs: list[Tensor],
        to_image: Callable[[Tensor], Tensor],
        loss: Callable[[Tensor], Tensor],
        target: Tensor,
    ) -> Tensor:
        image, edges = to_image(outputs[0]), gradient_magnitude(target)
        terms = functional.l1_loss(gradient_magnitude(image), edges) + functional.l1_loss(outputs[1], edges)
        return loss(image) + GRADIENT_WEIGHT * terms
