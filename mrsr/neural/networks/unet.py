"""The U-Net of Chatterjee et al., "Beyond Nyquist", layer for layer."""

from torch import Tensor, nn

from mrsr.neural.networks.base import Network
from mrsr.neural.networks.blocks import DoubleConv, pool


class UNet(Network):
    """Pools by averaging, as the authors' code does; their text says by the maximum."""

    multiple = 4
    halo = 8
    symmetric = True

    def __init__(self) -> None:
        super().__init__()
        self.e1, self.e2, self.e3 = DoubleConv(1, 64), DoubleConv(64, 128), DoubleConv(128, 256)
        self.up2, self.d2 = nn.ConvTranspose3d(256, 128, 2, 2), DoubleConv(256, 128)
        self.up1, self.d1 = nn.ConvTranspose3d(128, 64, 2, 2), DoubleConv(128, 64)
        self.out = nn.Conv3d(64, 1, 1)

    def encode(self, image: Tensor) -> list[Tensor]:
        e1 = self.e1(image)
        e2 = self.e2(pool(e1))
        return [e1, e2, self.e3(pool(e2))]

    def decode(self, image: Tensor) -> list[Tensor]:
        """Return the features at full, half and quarter size."""
        e1, e2, e3 = self.encode(image)
        d2 = self.d2(self.up2(e3), e2)
        return [self.d1(self.up1(d2), e1), d2, e3]

    def forward(self, image: Tensor) -> list[Tensor]:
        return [self.out(self.decode(image)[0])]

    def sites(self) -> list[nn.Module]:
        return [self.e1, self.e2, self.e3, self.d2, self.d1]
