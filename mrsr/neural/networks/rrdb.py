"""The residual-in-residual dense network of Chatterjee et al., "Beyond Nyquist", layer for layer."""

import torch
from torch import Tensor, nn

from mrsr.neural.networks.base import Network
from mrsr.neural.networks.blocks import conv

# The paper's text says four maps, but its parameter count needs six.
MAPS, GROWTH, LAYERS, BLOCKS = 6, 12, 6, 3
FEATURES = MAPS * (BLOCKS + 1)


class Dense(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(conv(inputs + GROWTH * j, GROWTH) for j in range(LAYERS))
        self.fuse = nn.Conv3d(inputs + GROWTH * LAYERS, MAPS, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            x = torch.cat([x, layer(x).relu_()], 1)
        return self.fuse(x)


class Trunk(nn.Module):
    """Every skip is a concatenation, as in the authors' code."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = conv(1, MAPS)
        self.blocks = nn.ModuleList(Dense(MAPS * (i + 1)) for i in range(BLOCKS))

    def forward(self, image: Tensor) -> Tensor:
        x = self.stem(image).relu_()
        for block in self.blocks:
            x = torch.cat([x, block(x)], 1)
        return x


class RRDB(Network):
    values_per_voxel = 260

    def __init__(self) -> None:
        super().__init__()
        self.trunk, self.out = Trunk(), nn.Conv3d(FEATURES, 1, 1)

    def forward(self, image: Tensor) -> list[Tensor]:
        return [self.out(self.trunk(image))]
