"""The residual-in-residual dense network of Chatterjee et al., "Beyond Nyquist", layer for layer."""

import torch
from torch import Tensor, nn
from torch.nn import functional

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
        """Each layer reads all the maps before it.

        Pushing each new map to all later layers at once gives the same sums from wider convolutions,
        which run nearly twice as fast.
        """
        kernels, biases = zip(*(layer.parameters() for layer in self.layers), strict=True)
        weights = [kernel.split([x.shape[1], *[GROWTH] * j], 1) for j, kernel in enumerate(kernels)]
        maps, sums = [x], torch.cat(biases).to(x)[None, :, None, None, None]
        for j in range(LAYERS):
            pushed = functional.conv3d(maps[j], torch.cat([parts[j] for parts in weights[j:]]), padding=1)
            complete, sums = pushed.add_(sums).split([GROWTH, pushed.shape[1] - GROWTH], 1)
            maps.append(complete.relu())
        return self.fuse(torch.cat(maps, 1))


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

    def sites(self) -> list[nn.Module]:
        return list(self.trunk.blocks)
