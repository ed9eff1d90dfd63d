"""The network that decides, voxel by voxel, how much of a guide's detail a scan gets."""

from typing import Any

from torch import Tensor, nn

from mrsr.neural import device
from mrsr.neural.networks.base import Network
from mrsr.neural.networks.blocks import conv, fold, shuffle
from mrsr.neural.networks.conditioning import AcquisitionConditioning
from mrsr.neural.networks.equivariance import GROUP
from mrsr.neural.networks.lean import Block, embedder

BANDS, GATED = 10, 5  # of `guidance.evidence`: all of them, and the first few, which the output is made of


class Gate(Network):
    """Its output is a weighted sum of the gated bands, and a small correction of its own."""

    multiple = 2
    halo = 12
    values_per_voxel = 80
    int8_inputs = 40
    symmetric = True
    informed = True

    def __init__(self, width: int = 48, blocks: int = 2) -> None:
        super().__init__(width=width, blocks=blocks)
        self.embed = embedder(AcquisitionConditioning.SIZE)
        self.stem, self.out = conv(BANDS * GROUP, width), conv(width, GROUP)
        self.blocks = nn.ModuleList(Block(width) for _ in range(blocks))
        self.gates = nn.Conv3d(width, GATED * GROUP, 1)

    def from_bands(self, bands: list[Tensor], conditioning: Any, with_error: bool = False) -> list[Tensor]:
        embedding, folded = self.embed(conditioning.vector), fold(bands, device.precision(bands[0].device))
        x = self.stem(folded)
        for block in self.blocks:
            x = block(x, embedding)
        output = self.out(x)
        for gate, band in zip(self.gates(x).split(GROUP, 1), folded.split(GROUP, 1), strict=False):
            output = output.addcmul(gate, band)
        return [shuffle(output)]

    def output_layers(self) -> list[nn.Conv3d]:
        return [self.out, self.gates]
