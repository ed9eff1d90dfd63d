"""The U-Net with multi-scale supervision, of Chatterjee et al., "Beyond Nyquist"."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional

from mrsr.neural.networks.unet import UNet

# The losses at full, half and quarter size count 1, 2/3 and 1/3, over their sum.
WEIGHTS = (1 / 2, 1 / 3, 1 / 6)


class UNetMSS(UNet):
    """Enlarges its heads trilinearly, as the authors' code does; their text says by nearest neighbour."""

    def __init__(self) -> None:
        super().__init__()
        self.heads = nn.ModuleList([nn.Conv3d(128, 1, 1), nn.Conv3d(256, 1, 1)])

    def forward(self, image: Tensor) -> list[Tensor]:
        full, *smaller = self.decode(image)
        outputs = [self.out(full)]
        if self.training:
            for head, features in zip(self.heads, smaller, strict=True):
                outputs.append(
                    functional.interpolate(head(features).float(), image.shape[2:], mode="trilinear")
                )
        return outputs

    def objective(
        self,
        outputs: list[Tensor],
        to_image: Callable[[Tensor], Tensor],
        loss: Callable[[Tensor], Tensor],
        target: Tensor,
    ) -> Tensor:
        first, *rest = (
            weight * loss(to_image(output)) for weight, output in zip(WEIGHTS, outputs, strict=True)
        )
        return sum(rest, first)
