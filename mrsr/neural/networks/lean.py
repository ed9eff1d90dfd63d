"""The default network: residual blocks at a half and a quarter of the output's resolution."""

import torch
from torch import Tensor, nn

from mrsr.neural.context import CONDITIONS, Context
from mrsr.neural.networks.base import Network
from mrsr.neural.networks.blocks import conv, shuffle, unshuffle
from mrsr.neural.symmetry import GROUP

EMBEDDING = 64


class Block(nn.Module):
    """A residual block whose hidden channels are scaled and shifted to suit the acquisition."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = conv(width, width), conv(width, width)
        self.modulation = nn.Linear(EMBEDDING, 2 * width // GROUP)

    def forward(self, x: Tensor, embedding: Tensor) -> Tensor:
        modulation = self.modulation(embedding).repeat_interleave(GROUP, 1)
        scale, shift = modulation[:, None, None, None].chunk(2, -1)
        hidden = self.first(x).movedim(1, -1)
        # Writing over the input saves an allocation, but a gradient needs it.
        hidden = torch.addcmul(shift, hidden, 1 + scale, out=None if hidden.requires_grad else hidden)
        return self.second(hidden.relu_().movedim(-1, 1)).add_(x)


class Feedback(nn.Module):
    """Drafts two images, and shows the later blocks what the scanner would have kept of them.

    This is how the network learns where the samples fell, and so which detail is an alias.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.draft, self.absorb = nn.Conv3d(width, 2 * GROUP, 1), nn.Conv3d(2 * GROUP, width, 1)

    def forward(self, x: Tensor, context: Context) -> Tensor:
        return self.absorb(unshuffle(context.project(shuffle(self.draft(x))))).add_(x)


class Lean(Network):
    multiple = 4
    halo = 20
    values_per_voxel = 40
    symmetric = True
    wrappers = ("residual",)

    def __init__(self, width: int = 48, blocks: int = 3, deep_width: int = 64, deep_blocks: int = 2) -> None:
        super().__init__(width=width, blocks=blocks, deep_width=deep_width, deep_blocks=deep_blocks)
        self.embed = nn.Sequential(
            nn.Linear(CONDITIONS, EMBEDDING), nn.SiLU(), nn.Linear(EMBEDDING, EMBEDDING), nn.SiLU()
        )
        self.stem, self.out = conv(2 * GROUP, width), conv(width, GROUP)
        self.blocks = nn.ModuleList(Block(width) for _ in range(blocks))
        self.feedback = nn.ModuleList(Feedback(width) for _ in range(blocks - 1))
        self.down, self.up = nn.Conv3d(width, deep_width, 2, 2), nn.ConvTranspose3d(deep_width, width, 2, 2)
        self.deep = nn.ModuleList(Block(deep_width) for _ in range(deep_blocks))

    def from_bands(self, bands: list[Tensor], context: Context) -> list[Tensor]:
        embedding = self.embed(context.condition)
        x = self.stem(unshuffle(torch.cat([band.to(embedding.dtype) for band in bands], 1)))
        for number, block in enumerate(self.blocks):
            if number:
                x = self.feedback[number - 1](x, context)
            if number == 1:
                x = self._surroundings(x, embedding).add_(x)
            x = block(x, embedding)
        return [shuffle(self.out(x))]

    def _surroundings(self, x: Tensor, embedding: Tensor) -> Tensor:
        x = self.down(x)
        for block in self.deep:
            x = block(x, embedding)
        return self.up(x)

    def output_layers(self) -> list[nn.Conv3d]:
        return [self.out]
