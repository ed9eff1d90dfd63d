"""The ShuffleUNet of Chatterjee et al., "Beyond Nyquist", layer for layer."""

import torch
from torch import Tensor, nn

from mrsr.neural.networks.base import Network
from mrsr.neural.networks.blocks import DoubleConv, conv, shuffle, unshuffle

# The paper's text says four levels, but its parameter count needs three.
WIDTH, LEVELS, BRANCHES = 64, 3, 4


class Level(nn.Module):
    """Its shuffle is the true inverse of its unshuffle; in the authors' code it is not."""

    def __init__(self, width: int, below: int) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(conv(width, width) for _ in range(BRANCHES))
        self.before_unshuffle = conv(width, width)
        self.down = nn.Sequential(
            conv(8 * width, width),
            nn.BatchNorm3d(width),
            nn.ReLU(True),
            conv(width, width),
            nn.BatchNorm3d(width),
            nn.ReLU(True),
            DoubleConv(width, 2 * width),
            Level(2 * width, below - 1) if below else nn.Identity(),
            conv(2 * width, 8 * width),
        )
        self.decoders = nn.ModuleList(conv(width, width) for _ in range(BRANCHES))
        self.merge = DoubleConv((BRANCHES + 1) * width, width)

    def forward(self, x: Tensor) -> Tensor:
        encoded = [layer(x).relu_() for layer in self.encoders]
        deep = shuffle(self.down(unshuffle(self.before_unshuffle(encoded[-1]))))
        sums = [e + layer(deep).relu_() for e, layer in zip(encoded, self.decoders, strict=True)]
        return self.merge(torch.cat([x, *sums], 1))


class ShuffleUNet(Network):
    multiple = 2**LEVELS
    halo = 16
    values_per_voxel = 1200

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(DoubleConv(1, WIDTH), Level(WIDTH, LEVELS - 1), nn.Conv3d(WIDTH, 1, 1))

    def forward(self, image: Tensor) -> list[Tensor]:
        return [self.layers(image)]

    def sites(self) -> list[nn.Module]:
        """The paper names none, so each level and the stem."""
        return [self.layers[0], *(layer for layer in self.modules() if isinstance(layer, Level))]
